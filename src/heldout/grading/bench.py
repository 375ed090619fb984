"""The instructor's solution, kept running for an assignment's graders."""

from collections import defaultdict

from heldout.grading.side import Side
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.notebooks.submission import solution_cells
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Access, Reply
from heldout.sandbox.runtime import Runtime, Session
from heldout.sandbox.warming import modules_to_warm


class Bench:
    """Nothing runs until a grader needs it."""

    def __init__(self, launcher: Launcher, assignment: Assignment) -> None:
        self._launcher, self._assignment = launcher, assignment
        self._runtimes: dict[tuple[str, str], Runtime] = {}
        self._memory: defaultdict[tuple[str, str], dict[Access, Reply]] = defaultdict(dict)
        launcher.warm(modules_to_warm(assignment), assignment.sandbox)

    def close(self) -> None:
        for runtime in self._runtimes.values():
            runtime.close()

    def reference(self, notebook: SourceNotebook, grade_id: str) -> Side:
        memory = self._memory[notebook.name, grade_id]
        return Side(self.runtime(notebook, "reference"), Session(grade_id), memory)

    def solution(self, notebook: SourceNotebook, grade_id: str, prelude: str = "") -> Side:
        """The solution in a student's place, apart from the reference that it is compared with."""
        return Side(self.runtime(notebook), Session(grade_id, prelude))

    def runtime(self, notebook: SourceNotebook, role: str = "student") -> Runtime:
        if (key := (notebook.name, role)) not in self._runtimes:
            assignment, cells = self._assignment, solution_cells(notebook)
            self._runtimes[key] = Runtime(
                self._launcher, assignment, cells, assignment.files, is_submission=False
            )
        return self._runtimes[key]
