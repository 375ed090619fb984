"""What a student's results have in common with a known mistake's, or with the solution's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from heldout.grading.remote import Ending
from heldout.grading.suite import Run
from heldout.model.results import Hint, Outcome
from heldout.sandbox.supervisor import TOO_SLOW
from heldout.values.difference import same
from heldout.values.slips import differing_parts, slip_in
from heldout.values.wire import decode


@dataclass(frozen=True)
class Behaviour:
    """What an answer did in one test."""

    passed: bool
    # Each step's root name and ending.
    steps: list[tuple[str, Ending]]
    # The same for those after its first wrong result.
    further_steps: list[tuple[str, Ending]]

    @classmethod
    def of(cls, run: Run) -> "Behaviour":
        parts = run.steps, run.further_steps
        steps, further = ([(step.root, step.ending) for step in part] for part in parts)
        # An error that the test went on from was expected, and its words are the student's own.
        for at, (root, ending) in enumerate(steps if run.passed else steps[:-1]):
            if isinstance(ending, str):
                steps[at] = root, ending.partition(":")[0]
        return cls(run.passed, steps, further)

    def _unlike(self, other: "Behaviour") -> Iterator[tuple[str, Ending, Ending]]:
        for (name, ending), (_, another) in zip(self.steps, other.steps, strict=False):
            if ending != another and not _same_ending(ending, another):
                yield name, ending, another

    def first_unlike(self, other: "Behaviour") -> str:
        """The name that first gave another result, or "". Errors and time-outs are left aside."""
        name, *endings = next(self._unlike(other), ("", None))
        return name if all(isinstance(ending, bytes) for ending in endings) else ""

    def is_like(self, other: "Behaviour") -> bool:
        return not any(self._unlike(other))

    def endings(self, name: str) -> list[Ending]:
        return [ending for root, ending in self.steps if root == name]

    def all_endings(self, name: str) -> list[Ending]:
        return [ending for root, ending in (*self.steps, *self.further_steps) if root == name]


def behave_alike(pairs: Iterable[tuple[Behaviour, Behaviour]], name: str) -> bool:
    """Whether `name` gave the mistake's results in every test, and a test failed on them."""
    explains_a_failure = False
    for own, mistake in pairs:
        endings, others = own.endings(name), mistake.endings(name)
        if not all(map(_same_ending, endings, others)):
            return False
        # One input may not tell two slips apart. An error's words vary with how it is written.
        for pair in zip(own.all_endings(name), mistake.all_endings(name), strict=False):
            if all(isinstance(ending, bytes) for ending in pair) and not _same_ending(*pair):
                return False
        # A test may stop short, on another of the student's functions.
        if not mistake.passed and len(endings) == len(others):
            if own.passed:
                return False
            explains_a_failure = True
    return explains_a_failure


def differences(pairs: Iterable[tuple[Behaviour, Behaviour]], name: str) -> dict[object, object]:
    """Each part of each result of `name` that is not the solution's, which is second in a pair."""
    found: dict[object, object] = {}
    for test, (own, solution) in enumerate(pairs):
        endings = zip(own.all_endings(name), solution.endings(name), strict=False)
        for call, (ending, right) in enumerate(endings):
            if isinstance(ending, bytes) and isinstance(right, bytes):
                parts = differing_parts(_value(ending), _value(right))
                found |= {(test, call, *path): got for path, got, _ in parts}
            elif not _same_ending(ending, right):
                found[test, call] = ending
    return found


def add_up_to(
    own: dict[object, object], one: dict[object, object], other: dict[object, object]
) -> bool:
    """Whether two mistakes' differences make up the student's, with each seen on its own."""
    apart = [
        {at: value for at, value in a.items() if at not in b}
        for a, b in ((one, other), (other, one))
    ]
    if not all(apart) or own.keys() != one.keys() | other.keys():
        return False
    return all(same(own[at], value) for part in apart for at, value in part.items())


def result_hints(failures: list[tuple[Run, Behaviour]]) -> Iterator[tuple[str, Hint]]:
    """From failed runs, each with what the solution did there: a name, and the slip in it."""
    unlike: defaultdict[str, list[tuple[Ending, Ending]]] = defaultdict(list)
    for run, solution in failures:
        # How a choice differs would give the key away.
        if run.check.outcome is Outcome.FAILED and not run.is_choice:
            further = takewhile(lambda step: isinstance(step.ending, bytes), run.further_steps)
            steps = Behaviour.of(run).steps + [(step.root, step.ending) for step in further]
            for (name, ending), (root, right) in zip(steps, solution.steps, strict=False):
                if name == root and not _same_ending(ending, right):
                    unlike[root].append((ending, right))
    # An earlier result that differs may be right in another way.
    blamed = dict.fromkeys(run.steps[-1].root for run, _ in failures if run.steps)
    for name in blamed:
        endings = unlike[name]
        if all(isinstance(ending, bytes) for pair in endings for ending in pair):
            results = [(_value(got), _value(right)) for got, right in endings]
            if slip := slip_in(results):
                yield name, Hint(slip[0], f"Where `{name}` goes wrong, the result {slip[1]}.")


def erratic_hint(name: str) -> Hint:
    text = (
        f"`{name}` gives different results for the same arguments. Look for a random step "
        "with no seed, or for something that it keeps from one call to the next."
    )
    return Hint("not_repeatable", text)


def _same_ending(one: Ending, other: Ending) -> bool:
    if isinstance(one, bytes) and isinstance(other, bytes):
        return one == other or same(_value(one), _value(other))
    if isinstance(one, str) and isinstance(other, str) and one.startswith(TOO_SLOW):
        # The limit that it names depends on the calls before it.
        return other.startswith(TOO_SLOW)
    return one is not None and one == other


def _value(ending: Ending) -> object:
    """An object in it goes by its class. What the grader asks of it are further steps."""
    assert isinstance(ending, bytes)
    return decode(ending, repr)
