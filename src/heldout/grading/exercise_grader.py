"""Running one exercise's pytest graders, and finding the hints."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from msgspec import msgpack

from heldout.grading.remote import Ending
from heldout.grading.suite import Run, Suite
from heldout.grading.variants import Variant, read_variants
from heldout.grading.work import Side, Work
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.results import Check, Hint, Outcome
from heldout.sandbox.supervisor import TOO_SLOW
from heldout.values.difference import same
from heldout.values.wire import decode

_FAULTY_GRADER = "This check is faulty: the instructor's solution does not pass it either."


@dataclass(frozen=True)
class Behaviour:
    """What the solution or a variant did in one test."""

    passed: bool
    # Each step's root name and ending.
    steps: list[tuple[str, Ending]]

    @classmethod
    def of(cls, run: Run) -> "Behaviour":
        return cls(run.passed, [(step.root, step.ending) for step in run.steps])

    def is_like(self, other: "Behaviour") -> bool:
        pairs = zip(self.steps, other.steps, strict=False)
        return all(one == another or _same_ending(one[1], another[1]) for one, another in pairs)

    def endings(self, name: str) -> list[Ending]:
        return [ending for root, ending in self.steps if root == name]


class ExerciseGrader:
    """What the solution and each mistake do is worked out when first needed, and only once."""

    def __init__(
        self, assignment: Assignment, solution: Work, reference: Work, folder: Path
    ) -> None:
        self.variants = read_variants(assignment)
        self.suite = Suite(assignment, folder)
        self._solution, self._reference = solution, reference
        self._behaviours: dict[tuple[pytest.Item, str], Behaviour] = {}
        # The grading processes of one run leave theirs here for each other.
        self._shared = folder / hashlib.sha256(msgpack.encode(assignment)).hexdigest()
        self._shared.mkdir(exist_ok=True)

    def close(self) -> None:
        self.suite.close()

    def grade_ids(self, notebook: SourceNotebook) -> list[str]:
        """Of the test cells that have graders, from the top down."""
        tests = (cell.grade_id for cell in notebook.cells)
        return [grade_id for grade_id in tests if (notebook.name, grade_id) in self.suite.items]

    def run(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        items = self.suite.items[notebook.name, grade_id]
        return self.suite.run(items, student, self._reference.as_reference(notebook, grade_id))

    def run_variant(self, notebook: SourceNotebook, grade_id: str, variant: Variant) -> list[Run]:
        runs = self.run(
            notebook, grade_id, self._solution.as_student(notebook, grade_id, variant.code)
        )
        self._behaviours |= {(run.item, variant.code): Behaviour.of(run) for run in runs}
        return runs

    def checks(self, notebook: SourceNotebook, grade_id: str, runs: list[Run]) -> tuple[Check, ...]:
        return tuple(self._check(notebook, grade_id, run) for run in runs)

    def hints(self, notebook: SourceNotebook, grade_id: str, runs: list[Run]) -> tuple[Hint, ...]:
        mistakes = self.mistakes_like(notebook, grade_id, runs)
        return tuple(Hint(mistake.name, mistake.hint) for mistake in mistakes)

    def names_used(self, notebook: SourceNotebook, grade_id: str, runs: list[Run]) -> set[str]:
        """The notebook's names that these graders use. One that failed may have stopped short."""
        whole = (
            Behaviour.of(run) if run.passed else self._behaviour(notebook, grade_id, run.item)
            for run in runs
        )
        return {root for behaviour in whole for root, _ in behaviour.steps}

    def _check(self, notebook: SourceNotebook, grade_id: str, run: Run) -> Check:
        is_faulty = run.check.outcome is Outcome.GRADER_ERROR
        if run.passed or (not is_faulty and self._behaviour(notebook, grade_id, run.item).passed):
            return run.check
        return Check(run.check.title, Outcome.GRADER_ERROR, run.check.weight, _FAULTY_GRADER)

    def mistakes_like(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[Variant]:
        failed = [r for r in runs if r.check.outcome not in (Outcome.PASSED, Outcome.NOT_ATTEMPTED)]
        suspects = {step.root for run in failed for step in run.steps}
        # Failed tests come first, since the first of them rules out most mistakes.
        runs = sorted(runs, key=lambda run: run.passed)

        def pairs(mistake: Variant) -> Iterator[tuple[Behaviour, Behaviour]]:
            for run in runs:
                if (own := Behaviour.of(run)).endings(mistake.of):
                    yield own, self._behaviour(notebook, grade_id, run.item, mistake.code)

        mistakes = (v for v in self.variants if v.is_mistake and v.of in suspects)
        return [mistake for mistake in mistakes if _behave_alike(pairs(mistake), mistake.of)]

    def _behaviour(
        self, notebook: SourceNotebook, grade_id: str, item: pytest.Item, code: str = ""
    ) -> Behaviour:
        """Of the solution in this test, with `code` in the place of one of its answers."""
        if (item, code) not in self._behaviours:
            name = f"{item.session.items.index(item)} {code}"
            path = self._shared / hashlib.sha256(name.encode()).hexdigest()
            try:
                behaviour = pickle.loads(path.read_bytes())
            except (OSError, EOFError, pickle.UnpicklingError):  # Absent, or still being written.
                solution = self._solution.as_student(notebook, grade_id, code)
                (run,) = self.suite.run(
                    [item], solution, self._reference.as_reference(notebook, grade_id)
                )
                path.write_bytes(pickle.dumps(behaviour := Behaviour.of(run)))
            self._behaviours[item, code] = behaviour
        return self._behaviours[item, code]


def _behave_alike(pairs: Iterable[tuple[Behaviour, Behaviour]], name: str) -> bool:
    """Whether `name` gave the mistake's results in every test, and a test failed on them."""
    explains_a_failure = False
    for own, mistake in pairs:
        endings, others = own.endings(name), mistake.endings(name)
        if not all(map(_same_ending, endings, others)):
            return False
        # A test may stop short, on another of the student's functions.
        if not mistake.passed and len(endings) == len(others):
            if own.passed:
                return False
            explains_a_failure = True
    return explains_a_failure


def _same_ending(one: Ending, other: Ending) -> bool:
    if isinstance(one, bytes) and isinstance(other, bytes):
        return one == other or same(decode(one), decode(other))
    if isinstance(one, str) and isinstance(other, str) and one.startswith(TOO_SLOW):
        # The limit that it names depends on the calls before it.
        return other.startswith(TOO_SLOW)
    return one is not None and one == other
