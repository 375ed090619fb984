"""`pytest graders/NAME`. Every pytest run loads this, so it imports little until a grader runs."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from heldout.grading import fixtures
from heldout.grading.fixtures import CONVERSATIONS, START_CONVERSATIONS
from heldout.grading.markers import check_markers, exercise_of, forbidden_in
from heldout.model.errors import HeldoutError

if TYPE_CHECKING:
    from heldout.grading.grader import Grader
    from heldout.grading.work import Side, Work


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("heldout").addoption(
        "--notebook",
        type=lambda text: Path(text).absolute(),
        metavar="FILE",
        help="grade this notebook, confined, in place of the instructor's solution",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(fixtures)
    stack = ExitStack()
    config.add_cleanup(stack.close)
    config.stash[START_CONVERSATIONS] = _Assignments(config.getoption("notebook"), stack).start
    if any("graders" in Path(arg.split("::")[0]).absolute().parts for arg in config.args):
        # Two assignments may both have a test_ex01.py.
        config.option.importmode = "importlib"


class _Assignments:
    """Those whose graders have run so far, each with the work that stands in a student's place."""

    def __init__(self, file: Path | None, stack: ExitStack) -> None:
        self._file, self._stack = file, stack
        self._loaded: dict[Path, tuple[Grader, Work]] = {}
        # The tests of one exercise share its sides.
        self._sides: dict[tuple[Path, str, str], tuple[Side, Side]] = {}

    def start(self, item: pytest.Item) -> None:
        from heldout.grading.remote import Conversation

        try:
            folder = _assignment_folder(item.path)
            student, reference = self._sides_of(item, folder)
        except (HeldoutError, OSError) as error:
            pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
        item.stash[CONVERSATIONS] = (
            Conversation(student, folder.parent, forbidden_in(item)),
            Conversation(reference, folder.parent),
        )

    def _sides_of(self, item: pytest.Item, folder: Path) -> tuple[Side, Side]:
        if folder not in self._loaded:
            self._loaded[folder] = self._load(folder)
        grader, work = self._loaded[folder]
        notebook, grade_id = exercise_of(item, grader.assignment)
        check_markers(item)
        if (key := (folder, notebook.name, grade_id)) not in self._sides:
            reference = grader.reference.as_reference(notebook, grade_id, {})
            self._sides[key] = work.as_student(notebook, grade_id), reference
        return self._sides[key]

    def _load(self, folder: Path) -> tuple[Grader, Work]:
        from heldout.course.assignment import load_assignment, load_own
        from heldout.course.settings import load_course
        from heldout.grading.grader import Grader
        from heldout.grading.work import Work
        from heldout.model.assignment import Submission

        course = load_course(folder.parent.parent)
        # Someone else's notebook is never run unconfined.
        load = load_assignment if self._file else load_own
        assignment = load(course, folder.name, compile=False)
        grader = self._stack.enter_context(Grader(assignment, collect=False))
        if self._file is None:
            return grader, grader.solution
        name = self._file.with_suffix(".ipynb").name
        submission = Submission("", {name: self._file.read_bytes()})
        work = Work.submitted(grader.launcher, assignment, submission)
        return grader, self._stack.enter_context(work)


def _assignment_folder(test_file: Path) -> Path:
    for folder in test_file.parents:
        if folder.parent.name == "graders":
            return folder
    raise HeldoutError(f"{test_file} uses heldout's fixtures. Move it into graders/ASSIGNMENT/.")
