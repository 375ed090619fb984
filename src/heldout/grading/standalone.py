"""The two sides when someone runs `pytest graders/NAME` themselves."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.grading.bench import Bench
from heldout.grading.markers import exercise_of, weight_of
from heldout.grading.side import Side
from heldout.model.assignment import SourceNotebook, Submission
from heldout.model.errors import HeldoutError
from heldout.notebooks.submission import prepare
from heldout.sandbox.confine import confinement_problem
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.runtime import Runtime, Session


class Standalone:
    def __init__(self, folder: Path, file: Path | None, stack: ExitStack) -> None:
        # Someone else's notebook is never run unconfined.
        confined = file is not None or confinement_problem() is None
        course = load_course(folder.parent.parent)
        self._assignment = load_assignment(course, folder.name, confined=confined, compile=False)
        self._file, self._stack = file, stack
        self._launcher = stack.enter_context(Launcher())
        self._bench = stack.enter_context(closing(Bench(self._launcher, self._assignment)))
        self._submitted: dict[str, Runtime] = {}
        self._exercise = ("", "")

    def sides(self, item: pytest.Item) -> tuple[Side, Side]:
        notebook, grade_id = exercise_of(item, self._assignment)
        weight_of(item)
        if (notebook.name, grade_id) != self._exercise:
            student = Side(self._runtime(notebook), Session(grade_id))
            self._sides = student, self._bench.reference(notebook, grade_id)
            self._exercise = notebook.name, grade_id
        return self._sides

    def _runtime(self, notebook: SourceNotebook) -> Runtime:
        if self._file is None:
            return self._bench.runtime(notebook)
        if notebook.name not in self._submitted:
            submission = Submission("", {f"{notebook.name}.ipynb": self._file.read_bytes()})
            repaired = prepare(self._assignment, notebook, submission)
            runtime = Runtime(self._launcher, self._assignment, repaired.cells, repaired.files)
            self._submitted[notebook.name] = self._stack.enter_context(closing(runtime))
        return self._submitted[notebook.name]


def assignment_folder(test_file: Path) -> Path:
    for folder in test_file.parents:
        if folder.parent.name == "graders":
            return folder
    raise HeldoutError(f"{test_file} uses heldout's fixtures. Move it into graders/ASSIGNMENT/.")
