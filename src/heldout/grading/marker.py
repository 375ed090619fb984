"""Marking an executed notebook's exercises with the pytest graders, and finding the hints."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from heldout.grading.suite import Run, Suite
from heldout.grading.variants import Variant, read_variants
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.results import Check, Exercise, Hint, Outcome
from heldout.plugin.bench import Bench
from heldout.plugin.remote import Step
from heldout.plugin.side import Side
from heldout.values.difference import same
from heldout.values.wire import decode
from heldout.worker.runtime import Runtime, Session

_FAULTY_GRADER = "This check is faulty: the instructor's solution does not pass it either."


class Marker:
    """What the solution and each mistake do is worked out when first needed, and only once."""

    def __init__(self, assignment: Assignment, bench: Bench, folder: Path) -> None:
        self.variants = read_variants(assignment)
        self.suite = Suite(assignment, folder)
        self._bench = bench
        self._solution_passes: dict[pytest.Item, bool] = {}
        self._variant_runs: dict[tuple[str, str, Variant], list[Run]] = {}

    def close(self) -> None:
        self.suite.close()

    def run(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        items = self.suite.items[notebook.name, grade_id]
        return self.suite.run(items, student, self._bench.reference(notebook, grade_id))

    def run_variant(self, notebook: SourceNotebook, grade_id: str, variant: Variant) -> list[Run]:
        if (key := (notebook.name, grade_id, variant)) not in self._variant_runs:
            side = self._bench.solution(notebook, grade_id, variant.code)
            self._variant_runs[key] = self.run(notebook, grade_id, side)
        return self._variant_runs[key]

    def mark(self, notebook: SourceNotebook, exercise: Exercise, student: Runtime) -> Exercise:
        if (notebook.name, exercise.grade_id) not in self.suite.items:
            return exercise
        runs = self.run(notebook, exercise.grade_id, Side(student, Session(exercise.grade_id)))
        checks = tuple(self._check(notebook, exercise.grade_id, run) for run in runs)
        outcome = _overall(checks)
        mistakes = self.mistakes_like(notebook, exercise.grade_id, runs)
        return replace(
            exercise,
            checks=checks,
            outcome=outcome,
            score=None if outcome is Outcome.GRADER_ERROR else _score(checks, exercise.points),
            hints=tuple(Hint(mistake.name, mistake.hint) for mistake in mistakes),
        )

    def _check(self, notebook: SourceNotebook, grade_id: str, run: Run) -> Check:
        if run.passed:
            return run.check
        if run.item not in self._solution_passes:
            for own in self.run(notebook, grade_id, self._bench.solution(notebook, grade_id)):
                self._solution_passes[own.item] = own.passed
        if self._solution_passes[run.item] and run.check.outcome is not Outcome.GRADER_ERROR:
            return run.check
        return Check(run.check.title, Outcome.GRADER_ERROR, run.check.weight, _FAULTY_GRADER)

    def mistakes_like(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[Variant]:
        failed = (r for r in runs if r.check.outcome not in (Outcome.PASSED, Outcome.NOT_ATTEMPTED))
        suspects = {step.root for run in failed for step in run.steps}
        return [
            variant
            for variant in self.variants
            if variant.is_mistake
            and variant.of in suspects
            and _behave_alike(runs, self.run_variant(notebook, grade_id, variant), variant.of)
        ]


def _behave_alike(student: list[Run], mistake: list[Run], name: str) -> bool:
    """Whether `name` gave the mistake's results in every test, and a test failed on them."""
    explains_a_failure = False
    for own, other in zip(student, mistake, strict=True):
        steps, others = ([step for step in r.steps if step.root == name] for r in (own, other))
        if not all(map(_same_ending, steps, others)):
            return False
        # A test may stop short, on another of the student's functions.
        if not other.passed and len(steps) == len(others):
            if own.passed:
                return False
            explains_a_failure = True
    return explains_a_failure


def _same_ending(one: Step, other: Step) -> bool:
    if isinstance(one.ending, bytes) and isinstance(other.ending, bytes):
        return one.ending == other.ending or same(decode(one.ending), decode(other.ending))
    return one.ending is not None and one.ending == other.ending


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
