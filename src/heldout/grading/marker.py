"""Marking an executed notebook's exercises with the pytest graders, and finding the hints."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from heldout.grading.bench import Bench
from heldout.grading.remote import Ending
from heldout.grading.side import Side
from heldout.grading.suite import Run, Suite
from heldout.grading.variants import Variant, read_variants
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.results import Check, Exercise, Hint, Outcome
from heldout.sandbox.runtime import Runtime, Session
from heldout.values.difference import same
from heldout.values.wire import decode

_FAULTY_GRADER = "This check is faulty: the instructor's solution does not pass it either."


@dataclass(frozen=True)
class Trace:
    """What the solution or a variant did in one test."""

    passed: bool
    # Each step's root name and ending.
    steps: list[tuple[str, Ending]]

    @classmethod
    def of(cls, run: Run) -> "Trace":
        return cls(run.passed, [(step.root, step.ending) for step in run.steps])

    def endings(self, name: str) -> list[Ending]:
        return [ending for root, ending in self.steps if root == name]


class Marker:
    """What the solution and each mistake do is worked out when first needed, and only once."""

    def __init__(self, assignment: Assignment, bench: Bench, folder: Path) -> None:
        self.variants = read_variants(assignment)
        self.suite = Suite(assignment, folder)
        self._bench = bench
        self._traces: dict[tuple[pytest.Item, str], Trace] = {}
        # The grading processes of one run leave their traces here for each other.
        self._shared = folder / hashlib.sha256(msgpack.encode(assignment)).hexdigest()
        self._shared.mkdir(exist_ok=True)

    def close(self) -> None:
        self.suite.close()

    def run(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        items = self.suite.items[notebook.name, grade_id]
        return self.suite.run(items, student, self._bench.reference(notebook, grade_id))

    def run_variant(self, notebook: SourceNotebook, grade_id: str, variant: Variant) -> list[Run]:
        runs = self.run(notebook, grade_id, self._bench.solution(notebook, grade_id, variant.code))
        self._traces |= {(run.item, variant.code): Trace.of(run) for run in runs}
        return runs

    def mark(self, notebook: SourceNotebook, exercise: Exercise, student: Runtime) -> Exercise:
        grade_id = exercise.grade_id
        if (notebook.name, grade_id) not in self.suite.items:
            return exercise
        runs = self.run(notebook, grade_id, Side(student, Session(grade_id)))
        checks = tuple(self._check(notebook, grade_id, run) for run in runs)
        outcome = _overall(checks)
        mistakes = self.mistakes_like(notebook, grade_id, runs)
        return replace(
            exercise,
            checks=checks,
            outcome=outcome,
            score=None if outcome is Outcome.GRADER_ERROR else _score(checks, exercise.points),
            hints=tuple(Hint(mistake.name, mistake.hint) for mistake in mistakes),
        )

    def _check(self, notebook: SourceNotebook, grade_id: str, run: Run) -> Check:
        is_faulty = run.check.outcome is Outcome.GRADER_ERROR
        if run.passed or (not is_faulty and self._trace(notebook, grade_id, run.item).passed):
            return run.check
        return Check(run.check.title, Outcome.GRADER_ERROR, run.check.weight, _FAULTY_GRADER)

    def mistakes_like(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[Variant]:
        failed = [r for r in runs if r.check.outcome not in (Outcome.PASSED, Outcome.NOT_ATTEMPTED)]
        suspects = {step.root for run in failed for step in run.steps}
        # Failed tests come first, since the first of them rules out most mistakes.
        runs = sorted(runs, key=lambda run: run.passed)

        def pairs(mistake: Variant) -> Iterator[tuple[Trace, Trace]]:
            for run in runs:
                if (own := Trace.of(run)).endings(mistake.of):
                    yield own, self._trace(notebook, grade_id, run.item, mistake.code)

        mistakes = (v for v in self.variants if v.is_mistake and v.of in suspects)
        return [mistake for mistake in mistakes if _behave_alike(pairs(mistake), mistake.of)]

    def _trace(
        self, notebook: SourceNotebook, grade_id: str, item: pytest.Item, code: str = ""
    ) -> Trace:
        """Of the solution in this test, with `code` in the place of one of its answers."""
        if (item, code) not in self._traces:
            name = f"{item.session.items.index(item)} {code}"
            path = self._shared / hashlib.sha256(name.encode()).hexdigest()
            try:
                trace = pickle.loads(path.read_bytes())
            except (OSError, EOFError, pickle.UnpicklingError):  # Absent, or still being written.
                solution = self._bench.solution(notebook, grade_id, code)
                (run,) = self.suite.run([item], solution, self._bench.reference(notebook, grade_id))
                path.write_bytes(pickle.dumps(trace := Trace.of(run)))
            self._traces[item, code] = trace
        return self._traces[item, code]


def _behave_alike(pairs: Iterable[tuple[Trace, Trace]], name: str) -> bool:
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
    return one is not None and one == other


def _overall(checks: tuple[Check, ...]) -> Outcome:
    outcomes = {check.outcome for check in checks}
    if len(outcomes) == 1:
        return outcomes.pop()
    worst_first = (Outcome.GRADER_ERROR, Outcome.TIMED_OUT, Outcome.ERROR)
    return next((outcome for outcome in worst_first if outcome in outcomes), Outcome.FAILED)


def _score(checks: tuple[Check, ...], points: float) -> float:
    earned = sum(check.weight for check in checks if check.outcome is Outcome.PASSED)
    share = earned / sum(check.weight for check in checks)
    # Rounded as it is shown, so that the marks in a report add up.
    return points if share == 1 else min(round(points * share, 2), points)
