"""Grading one submission: a function from its files to a result, with no database in it."""

from __future__ import annotations

import shutil
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from heldout.grading.work import REFERENCE_SEED, Work
from heldout.model.assignment import Assignment, SourceCell, SourceNotebook, Submission
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Exercise, Hint, NotebookResult, Outcome, Result
from heldout.notebooks.arguments import argument_hints
from heldout.notebooks.executed import executed_notebook
from heldout.notebooks.scoring import answers_by_test, score_cells
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.warming import modules_to_warm

if TYPE_CHECKING:
    from heldout.grading.exercise_grader import ExerciseGrader
    from heldout.grading.follow_through import FollowThrough
    from heldout.grading.suite import Run

_NO_NETWORK = "It needs the network. Staff can put what it downloads in the assignment's folder."
_OUTSIDE = (
    "It needs a file or module that is outside the assignment, or not installed. Staff can put it "
    "in the assignment's folder, which students get. Or they can list its folder in "
    "c.Heldout.readable, and have the notebook name that folder by its absolute path."
)
_REFUSALS = {
    **dict.fromkeys(("URLError", "ConnectionError", "gaierror"), _NO_NETWORK),
    **dict.fromkeys(("PermissionError", "FileNotFoundError", "OSError"), _OUTSIDE),
    **dict.fromkeys(("ModuleNotFoundError", "ImportError"), _OUTSIDE),
    "Stopped": "It needs more than a limit allows. Staff can see which with `heldout verify`.",
}
_NEARLY_FULL = 2**20


class Grader:
    """Grades any number of submissions to one assignment, one at a time."""

    def __init__(
        self, assignment: Assignment, launcher: Launcher | None = None, *, collect: bool = True
    ) -> None:
        """Without `collect`, it is the caller's own pytest that runs the graders."""
        self.assignment = assignment
        self.graders: ExerciseGrader | None = None
        with ExitStack() as stack:
            self.launcher = launcher = launcher or stack.enter_context(Launcher())
            launcher.warm(modules_to_warm(assignment), assignment.sandbox)
            # The solution runs twice: in a student's place, and as what that is compared with.
            self.solution = stack.enter_context(Work.solved(launcher, assignment))
            self.reference = stack.enter_context(Work.solved(launcher, assignment, REFERENCE_SEED))
            if collect and any(p.startswith(f"{assignment.name}/") for p in assignment.graders):
                # A plain nbgrader assignment has no need of pytest.
                from heldout.grading.exercise_grader import ExerciseGrader

                graders = ExerciseGrader(assignment, self.solution, self.reference, launcher.folder)
                self.graders = stack.enter_context(closing(graders))
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, submission: Submission) -> Result:
        launcher, assignment, follow_through = self.launcher, self.assignment, None
        with Work.submitted(launcher, assignment, submission) as work, ExitStack() as stack:
            if self.graders and assignment.follow_through:
                from heldout.grading.follow_through import FollowThrough

                follow_through = FollowThrough(
                    launcher, assignment, self.graders, work, self.solution
                )
                stack.callback(follow_through.close)
            notebooks = tuple(self._grade(nb, work, follow_through) for nb in assignment.notebooks)
        return Result(submission.student, self.assignment.name, notebooks)

    def mark(
        self, notebook: SourceNotebook, work: Work, follow_through: FollowThrough | None = None
    ) -> list[Exercise]:
        """Runs the notebook, whose cells gain their outputs, and calls into it on the way."""
        runtime, graders, runs = work.runtime(notebook), self.graders, {}
        # A notebook that was left out of the submission has nothing to call.
        if graders and not all(cell.skip for cell in runtime.cells):
            for grade_id in graders.grade_ids(notebook):
                student = work.as_student(notebook, grade_id)
                runs[grade_id] = graders.run_answer(notebook, grade_id, student)
        runtime.execute()
        exercises = []
        for exercise in score_cells(notebook, runtime.cells):
            grade_id, own = exercise.grade_id, runs.get(exercise.grade_id, [])
            if graders and own:
                exercise = exercise.judged_by(graders.checks(notebook, grade_id, own))
            if any(run.is_choice for run in own):
                exercise = replace(exercise, is_choice=True)
            if follow_through:
                exercise, own = follow_through.apply(notebook, exercise, own)
            if exercise.has_failed:
                exercise = replace(exercise, hints=self._hints(notebook, grade_id, own, work))
            exercises.append(exercise)
        return exercises

    def _hints(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run], work: Work
    ) -> tuple[Hint, ...]:
        found = self.graders.hints(notebook, grade_id, runs) if self.graders else []
        explained = {name for name, _ in found}
        answers, cells = answers_by_test(notebook).get(grade_id, []), work.runtime(notebook).cells
        found += [pair for pair in argument_hints(answers, cells) if pair[0] not in explained]
        return tuple(hint for _, hint in found)

    def _grade(
        self, notebook: SourceNotebook, work: Work, follow_through: FollowThrough | None
    ) -> NotebookResult:
        try:
            exercises = self.mark(notebook, work, follow_through)
            cells = work.runtime(notebook).cells
            self._rule_out_the_machine(notebook, cells, _lost(exercises))
            executed = executed_notebook(notebook, cells)
        except HeldoutError as error:
            is_own_doing = isinstance(error, NotGraded)
            return NotebookResult(notebook.name, str(error), can_retry=not is_own_doing)
        except Exception as error:
            # One submission never stops the rest. The text could quote a solution, so it stays out.
            reason = f"heldout itself failed on it, with {type(error).__name__}."
            # Reading the same files would only fail again.
            was_read = notebook.name in work.repaired
            return NotebookResult(notebook.name, reason, can_retry=was_read)
        return NotebookResult(
            notebook.name,
            exercises=tuple(exercises),
            repairs=tuple(work.repaired[notebook.name].repairs),
            notebook=executed,
            can_retry=any(exercise.outcome is Outcome.GRADER_ERROR for exercise in exercises),
            path=work.repaired[notebook.name].path,
        )

    def _rule_out_the_machine(
        self, notebook: SourceNotebook, cells: list[Cell], lost: set[str]
    ) -> None:
        """Points must not be lost to a full disk, or to a sandbox that the solution fails in."""
        if lost and shutil.disk_usage(self.launcher.folder).free < _NEARLY_FULL:
            raise HeldoutError("The grading machine's temporary disk was full.")
        # A student's `heldout check` has no course behind it, and so no solution to ask.
        has_solution = self.assignment.sandbox.confined or self.assignment.sandbox.private
        if lost and has_solution and refusal_in(cells):
            solution = self.solution.runtime(notebook)
            solution.execute()
            advice = refusal_in(solution.cells)
            if advice and lost & _lost(self.mark(notebook, self.solution)):
                raise HeldoutError(
                    f"The instructor's solution cannot run in grading either. {advice}"
                )


def refusal_in(cells: list[Cell]) -> str | None:
    """The way out, if a cell failed in a way that the sandbox may have caused."""
    unexpected = (c for c in cells if not (c.origin and is_meant_to_fail(c.origin)))
    names = (output.get("ename") for cell in unexpected for output in cell.outputs)
    return next((_REFUSALS[name] for name in names if name in _REFUSALS), None)


def is_meant_to_fail(cell: SourceCell) -> bool:
    return "raises-exception" in cell.metadata.get("tags", ())


def _lost(exercises: list[Exercise]) -> set[str]:
    return {e.grade_id for e in exercises if not e.manual and e.outcome is not Outcome.PASSED}
