"""Grading one submission: a function from its files to a result, with no database in it."""

from __future__ import annotations

import shutil
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

from heldout.grading.bench import Bench
from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Exercise, NotebookResult, Outcome, Result
from heldout.notebooks.executed import executed_notebook
from heldout.notebooks.scoring import score_cells
from heldout.notebooks.submission import prepare
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.runtime import Runtime

if TYPE_CHECKING:
    from heldout.grading.marker import Marker

_NO_NETWORK = "It needs the network. Staff can put what it downloads in the assignment's folder."
_REFUSALS = {
    **dict.fromkeys(("URLError", "ConnectionError", "gaierror"), _NO_NETWORK),
    "PermissionError": "It opens a file outside the assignment. Staff can set c.Heldout.readable.",
    "Stopped": "It needs more than a limit allows. Staff can see which with `heldout verify`.",
}
_NEARLY_FULL = 2**20


class Grader:
    """Grades any number of submissions to one assignment, one at a time."""

    def __init__(self, assignment: Assignment, launcher: Launcher | None = None) -> None:
        self.assignment = assignment
        self.marker: Marker | None = None
        with ExitStack() as stack:
            self.launcher = launcher or stack.enter_context(Launcher())
            self.bench = stack.enter_context(closing(Bench(self.launcher, assignment)))
            if any(path.startswith(f"{assignment.name}/") for path in assignment.graders):
                # A plain nbgrader assignment has no need of pytest.
                from heldout.grading.marker import Marker

                marker = Marker(assignment, self.bench, self.launcher.folder)
                self.marker = stack.enter_context(closing(marker))
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, submission: Submission) -> Result:
        notebooks = (self._grade(notebook, submission) for notebook in self.assignment.notebooks)
        return Result(submission.student, self.assignment.name, tuple(notebooks))

    def _grade(self, notebook: SourceNotebook, submission: Submission) -> NotebookResult:
        try:
            repaired = prepare(self.assignment, notebook, submission)
            exercises = self.grade_cells(notebook, repaired.cells, repaired.files)
            executed = executed_notebook(notebook, repaired.cells)
        except HeldoutError as error:
            return NotebookResult(notebook.name, str(error))
        except Exception as error:
            # One submission never stops the rest. The text could quote a solution, so it stays out.
            reason = f"heldout itself failed on it, with {type(error).__name__}."
            return NotebookResult(notebook.name, reason)
        return NotebookResult(
            notebook.name, None, exercises, tuple(repaired.repairs), executed, path=repaired.path
        )

    def grade_cells(
        self, notebook: SourceNotebook, cells: list[Cell], files: Files
    ) -> tuple[Exercise, ...]:
        """Runs the cells, which gain their outputs, and marks each exercise."""
        with closing(Runtime(self.launcher, self.assignment, cells, files)) as runtime:
            runtime.execute()
            exercises = score_cells(notebook, cells)
            # A notebook that was left out of the submission has nothing to call.
            if self.marker and not all(cell.skip for cell in cells):
                exercises = [self.marker.mark(notebook, e, runtime) for e in exercises]
            self._rule_out_the_machine(notebook, cells, _lost(exercises))
        return tuple(exercises)

    def _rule_out_the_machine(
        self, notebook: SourceNotebook, cells: list[Cell], lost: set[str]
    ) -> None:
        """Points must not be lost to a full disk, or to a sandbox that the solution fails in."""
        if lost and shutil.disk_usage(self.launcher.folder).free < _NEARLY_FULL:
            raise NotGraded("The grading machine's temporary disk was full.")
        if lost and _refusal_in(cells):
            solution = self.bench.runtime(notebook)
            solution.execute()
            advice = _refusal_in(solution.cells)
            if advice and lost & _lost(score_cells(notebook, solution.cells)):
                raise NotGraded(f"The instructor's solution cannot run in grading either. {advice}")


def _lost(exercises: list[Exercise]) -> set[str]:
    return {e.grade_id for e in exercises if not e.manual and e.outcome is not Outcome.PASSED}


def _refusal_in(cells: list[Cell]) -> str | None:
    names = (output.get("ename") for cell in cells for output in cell.outputs)
    return next((_REFUSALS[name] for name in names if name in _REFUSALS), None)
