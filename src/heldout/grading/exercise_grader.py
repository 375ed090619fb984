"""Running one exercise's pytest graders, and finding the hints."""

import hashlib
import pickle
from collections.abc import Iterator
from pathlib import Path

import pytest
from msgspec import msgpack

from heldout.grading.hints import Behaviour, behave_alike, erratic_hint, result_hints
from heldout.grading.suite import Run, Suite
from heldout.grading.variants import Variant, read_variants
from heldout.grading.work import Side, Work
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.results import Check, Hint, Outcome

_FAULTY_GRADER = "This check is faulty: the instructor's solution does not pass it either."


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

    def run_answer(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        """For the hints' sake, the first check with a wrong result runs once more, to its end."""
        runs = self.run(notebook, grade_id, student)
        if failed := next((run for run in runs if run.check.outcome is Outcome.FAILED), None):
            again = self._run_one(notebook, grade_id, failed.item, student, goes_on=True)
            failed.erratic = Behaviour.of(failed).first_unlike(Behaviour.of(again))
            if len(again.steps) == len(failed.steps) and not failed.erratic:
                failed.further_steps = again.further_steps
        return runs

    def _run_one(
        self,
        notebook: SourceNotebook,
        grade_id: str,
        item: pytest.Item,
        student: Side,
        *,
        goes_on: bool = False,
    ) -> Run:
        reference = self._reference.as_reference(notebook, grade_id)
        return self.suite.run([item], student, reference, goes_on=goes_on)[0]

    def hints(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[tuple[str, Hint]]:
        """Each with the name that it is about. An author's come first."""
        mistakes = self.mistakes_like(notebook, grade_id, runs)
        found = [(mistake.of, Hint(mistake.name, mistake.hint)) for mistake in mistakes]
        failed = [run for run in runs if not run.passed]
        pairs = [(run, self._behaviour(notebook, grade_id, run.item)) for run in failed]
        general = list(result_hints(pairs))
        for run in (run for run in failed if run.erratic):
            solution = self._solution.as_student(notebook, grade_id)
            twice = (self._run_one(notebook, grade_id, run.item, solution) for _ in range(2))
            if Behaviour.is_like(*map(Behaviour.of, twice)):
                general = [(run.erratic, erratic_hint(run.erratic))]
        explained = {name for name, _ in found}
        return found + [(name, hint) for name, hint in general if name not in explained]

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
        return [mistake for mistake in mistakes if behave_alike(pairs(mistake), mistake.of)]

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
                run = self._run_one(notebook, grade_id, item, solution, goes_on=bool(code))
                path.write_bytes(pickle.dumps(behaviour := Behaviour.of(run)))
            self._behaviours[item, code] = behaviour
        return self._behaviours[item, code]
