"""Proving an assignment, and making its student version."""

from collections.abc import Iterator

import nbformat

from heldout.course.compiling import compile_notebook
from heldout.course.feedback import settle
from heldout.course.leaks import find_leaks
from heldout.course.marking import starting_rubrics
from heldout.course.settings import Course
from heldout.gradebook.cells import align_cells, count_retired
from heldout.grading.grader import Grader
from heldout.grading.proof import Evidence, prove
from heldout.model.assignment import Assignment, Files
from heldout.model.errors import HeldoutError
from heldout.model.marks import Question
from heldout.notebooks.local import handout_files
from heldout.sandbox.launcher import Launcher


def verify(
    course: Course, assignment: Assignment, launcher: Launcher, only: str | None = None
) -> Iterator[Evidence]:
    written = {cell.grade_id: cell.points for cell in assignment.cells if cell.is_manual}
    starting_rubrics(course, assignment.name, written)
    with Grader(assignment, launcher) as grader:
        yield from prove(grader, only)
    if assignment.graders and "exporter_class" not in course.config.get("Autograde", {}):
        text = "`nbgrader autograde` would pass over the graders. `heldout init .` fixes that."
        yield Evidence(True, text, is_note=True)


def release_files(course: Course, assignment: Assignment) -> Files:
    if leaks := list(find_leaks(course, assignment)):
        folder = course.folder(course.source, assignment.name)
        lines = "".join(f"\n  {leak}" for leak in leaks)
        raise HeldoutError(f"{folder} would give students too much:{lines}")
    files = dict(assignment.files)
    for path in course.source_notebooks(assignment.name):
        _, released = compile_notebook(course, assignment.name, path)
        files[f"{path.stem}.ipynb"] = (
            nbformat.writes(nbformat.from_dict(released)) + "\n"
        ).encode()
    return files | handout_files(assignment, _forbidden(assignment))


def _forbidden(assignment: Assignment) -> dict[str, list[str]]:
    if not any(b"forbid" in data for data in assignment.graders.values()):
        return {}
    with Grader(assignment) as grader:
        return grader.graders.forbidden() if grader.graders else {}


def write_release(course: Course, assignment: Assignment, files: Files) -> dict[Question, int]:
    """Gives the marks that are set aside. The caller holds the assignment's lock."""
    with course.open_gradebook() as book:
        with course.replacing(course.folder(course.release, assignment.name), files):
            align_cells(book, assignment)
        settle(course, book, assignment.name)
        return count_retired(book, assignment.name)
