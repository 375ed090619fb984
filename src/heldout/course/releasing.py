"""The files of a release, and the search for what students must not find in them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import nbformat

from heldout.course.assignment import source_notebooks
from heldout.course.compiling import compile_notebook
from heldout.course.settings import Course
from heldout.model.assignment import Assignment, Files, SourceCell, SourceNotebook
from heldout.model.errors import HeldoutError

_MARKER = re.compile(
    r"^\W*(begin|end)[\W_]*(solution|hidden[\W_]*test|mark(ing)?[\W_]*scheme)s?\W*$", re.I | re.M
)
_DELIMITERS = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
}
_GRADER_SIGNS = (b"pytest.mark.exercise(", b"@mistake(of=", b"@alternative(of=")
# What these hold cannot be searched as text.
_EXPORTS = (".pdf", ".html", ".zip", ".docx")
# A shorter solution may turn up anywhere by chance.
_DISTINCTIVE_CHARACTERS = 60


def release_files(course: Course, assignment: Assignment) -> Files:
    if leaks := list(_find_leaks(course, assignment)):
        folder = course.folder(course.source, assignment.name)
        lines = "".join(f"\n  {leak}" for leak in leaks)
        raise HeldoutError(f"{folder} would give students too much:{lines}")
    files = dict(assignment.files)
    for path in source_notebooks(course, assignment.name):
        _, released = compile_notebook(course, assignment.name, path)
        files[path.name] = (nbformat.writes(nbformat.from_dict(released)) + "\n").encode()
    return files


def _find_leaks(course: Course, assignment: Assignment) -> Iterator[str]:
    away = "Move it out of the folder, or add it to c.CourseDirectory.ignore."
    names = {notebook.name for notebook in assignment.notebooks}
    delimiters = [course.setting(name, str, text).encode() for name, text in _DELIMITERS.items()]
    graders = {data for name, data in assignment.graders.items() if name.endswith(".py") and data}
    for name, data in assignment.files.items():
        path = PurePosixPath(name)
        if delimiter := next((text for text in delimiters if text in data), None):
            yield f"{name} holds {delimiter.decode()}, and only notebooks are compiled. {away}"
        elif data in graders or any(sign in data for sign in _GRADER_SIGNS):
            yield f"{name} is a grader. Move it to graders/{assignment.name}/."
        elif path.stem in names and path.suffix.lower() in _EXPORTS:
            yield f"{name} may be an export of the solved notebook. If it is not, rename it."
        elif cell := _solution_in(data, assignment.notebooks):
            yield f"{name} holds the solution of {cell}. {away}"

    for notebook in assignment.notebooks:
        others = tuple(other for other in assignment.notebooks if other is not notebook)
        if twin := next((other for other in others if _is_copy(notebook, other)), None):
            yield f"{notebook.name}.ipynb is a copy of {twin.name}.ipynb. {away}"
        elif not any(cell.grade_id for cell in notebook.cells):
            text = "\n".join(cell.released for cell in notebook.cells)
            if cell := _solution_in(text.encode(), others):
                yield f"{notebook.name}.ipynb holds the solution of {cell}. {away}"
        yield from _mistyped_markers(notebook)


def _mistyped_markers(notebook: SourceNotebook) -> Iterator[str]:
    for position, cell in enumerate(notebook.cells, 1):
        if marker := _MARKER.search(cell.released):
            yield (
                f"{notebook.name}.ipynb, cell {position}: nbgrader does not know the marker "
                f"`{marker[0].strip()}`, so nothing is hidden there. Check its spelling and case."
            )


def _is_copy(notebook: SourceNotebook, other: SourceNotebook) -> bool:
    """Of two with the same tests, the one with the longer name."""
    tests = [[cell.source for cell in nb.cells if cell.is_test] for nb in (notebook, other)]
    is_later = (len(notebook.name), notebook.name) > (len(other.name), other.name)
    is_named_so = re.fullmatch(re.escape(other.name) + r"(-Copy\d+| \(\d+\)| copy)", notebook.name)
    return bool(is_named_so or (tests[0] and tests[0] == tests[1] and is_later))


def _solution_in(data: bytes, notebooks: tuple[SourceNotebook, ...]) -> str | None:
    """The grade_id of an answer all of whose hidden lines are in the data."""
    for cell in (cell for notebook in notebooks for cell in notebook.cells if cell.is_solution):
        lines = _hidden_lines(cell)
        if sum(map(len, lines)) >= _DISTINCTIVE_CHARACTERS and all(line in data for line in lines):
            return cell.grade_id
    return None


def _hidden_lines(cell: SourceCell) -> list[bytes]:
    shown = {line.strip() for line in cell.released.splitlines()}
    lines = (line.strip() for line in cell.source.splitlines())
    return [
        line.encode()
        for line in lines
        if line and line not in shown and not line.startswith("#") and not _MARKER.match(line)
    ]
