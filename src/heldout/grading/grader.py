"""Grading one submission: a function from its files to a result, with no database in it."""

from __future__ import annotations

import shutil
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

from heldout.grading.cache import Cache
from heldout.grading.environment import libraries_of, modules_in
from heldout.grading.follow_through import FollowThrough
from heldout.grading.judge import Judge
from heldout.grading.survey import survey_of
from heldout.grading.work import REFERENCE_SEED, Work
from heldout.model.assignment import Assignment, SourceNotebook, Submission
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Exercise, NotebookResult, Outcome, Result
from heldout.model.trees import digest
from heldout.notebooks.executed import executed_notebook
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.plan import GivenCell, Plan

if TYPE_CHECKING:
    from heldout.grading.exercise_grader import ExerciseGrader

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
        self,
        assignment: Assignment,
        launcher: Launcher | None = None,
        *,
        collect: bool = True,
        takes_shortcuts: bool = True,
    ) -> None:
        """Without `collect`, it is the caller's own pytest that runs the graders."""
        self.assignment = assignment
        self.graders: ExerciseGrader | None = None
        # A student's `heldout check` has no course behind it, and so no solution to ask.
        self._has_solution = assignment.sandbox.confined or bool(assignment.sandbox.private)
        self.planner = self._plan if takes_shortcuts and self._has_solution else None
        self._surveys: dict[str, list[GivenCell]] = {}
        with ExitStack() as stack:
            self.launcher = launcher = launcher or stack.enter_context(Launcher())
            self.cache = Cache(assignment, launcher.folder)
            # The solution runs twice: in a student's place, and as what that is compared with.
            self.solution = stack.enter_context(self.solved())
            self.reference = stack.enter_context(self.solved(REFERENCE_SEED))
            if collect and any(p.startswith(f"{assignment.name}/") for p in assignment.graders):
                # A plain nbgrader assignment has no need of pytest.
                from heldout.grading.exercise_grader import ExerciseGrader

                graders = ExerciseGrader(
                    assignment, self.solution, self.reference, launcher, self.cache
                )
                self.graders = stack.enter_context(closing(graders))
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def solved(self, seed: int = 0) -> Work:
        return Work.solved(self.launcher, self.assignment, seed=seed, planner=self.planner)

    def graded_ids(self, notebook: SourceNotebook) -> list[str]:
        """Of the test cells that have pytest graders, from the top down."""
        return list(self.graders.keys_in(notebook)) if self.graders else []

    def _plan(self, notebook: SourceNotebook, cells: list[Cell], shows: bool) -> Plan | None:
        name, graded = notebook.name, set(self.graded_ids(notebook))
        if name not in self._surveys:
            # The caller's may be a changed copy.
            (source,) = (one for one in self.assignment.notebooks if one.name == name)
            self._surveys[name] = survey_of(
                self.launcher, self.assignment, self.cache, source, graded
            )
        survey = self._surveys[name]
        return Plan(survey, cells, graded, shows=shows) if survey else None

    def grade(self, submission: Submission) -> Result:
        launcher, assignment, planner = self.launcher, self.assignment, self.planner
        with ExitStack() as stack:
            work = Work.submitted(
                launcher, assignment, submission, shows=not submission.only, planner=planner
            )
            stack.enter_context(work)
            follow_through = None
            if self.graders and assignment.follow_through:
                follow_through = FollowThrough(launcher, assignment, self.graders, work, planner)
                stack.callback(follow_through.close)
            notebooks = tuple(
                self._grade(notebook, submission, work, follow_through)
                for notebook in assignment.notebooks
            )
        return Result(
            submission.student, assignment.name, notebooks, libraries=_libraries(submission, work)
        )

    def _mark(
        self,
        notebook: SourceNotebook,
        submission: Submission,
        work: Work,
        follow_through: FollowThrough | None,
    ) -> list[Exercise]:
        """Takes what still holds from the last time that this very work was graded."""
        runtime = work.runtime(notebook)
        if submission.only or not self.assignment.cache:
            # Where there are several notebooks, one may need all that another writes.
            only = submission.only if len(self.assignment.notebooks) == 1 else ()
            exercises = Judge(notebook, work, self.graders, follow_through).exercises(set(only))
            self._rule_out_the_machine(notebook, runtime.cells, _lost(exercises))
            return exercises
        slot = "submission", submission.student, notebook.name
        code = [
            (cell.source, cell.grade_id, cell.part_of)
            for repaired in work.repaired.values()
            for cell in repaired.cells
            if cell.runs
        ]
        course = self.assignment.editable_files, self.graded_ids(notebook)
        key = digest(submission.files, code, course, _libraries(submission, work))
        records, judgements = self.cache.get(slot, key) or (None, None)
        if records:
            runtime.restore(records)
        judge = Judge(notebook, work, self.graders, follow_through, judgements)
        exercises = judge.exercises()
        self._rule_out_the_machine(notebook, runtime.cells, _lost(exercises))
        for exercise in exercises:
            if exercise.outcome is Outcome.GRADER_ERROR:
                judge.judgements.pop(exercise.grade_id, None)
        self.cache.put(slot, (runtime.record(), judge.judgements), key)
        return exercises

    def _grade(
        self,
        notebook: SourceNotebook,
        submission: Submission,
        work: Work,
        follow_through: FollowThrough | None,
    ) -> NotebookResult:
        try:
            exercises = self._mark(notebook, submission, work, follow_through)
            executed = executed_notebook(notebook, work.runtime(notebook).cells)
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
        if lost and self._has_solution and refusal_in(cells):
            solution = self.solution.runtime(notebook)
            solution.execute()
            advice = refusal_in(solution.cells)
            if advice and lost & _lost(Judge(notebook, self.solution, self.graders).exercises()):
                raise HeldoutError(
                    f"The instructor's solution cannot run in grading either. {advice}"
                )


def refusal_in(cells: list[Cell]) -> str | None:
    """The way out, if a cell failed in a way that the sandbox may have caused."""
    names = (error["ename"] for cell in cells for error in cell.unexpected_errors)
    return next((_REFUSALS[name] for name in names if name in _REFUSALS), None)


def _libraries(submission: Submission, work: Work) -> dict[str, str]:
    cells = (cell for repaired in work.repaired.values() for cell in repaired.cells)
    return libraries_of(modules_in((cell.source for cell in cells if cell.runs), submission.files))


def _lost(exercises: list[Exercise]) -> set[str]:
    return {e.grade_id for e in exercises if not e.manual and e.outcome is not Outcome.PASSED}
