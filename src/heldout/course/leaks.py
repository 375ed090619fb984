"""The search for what students must not find in a release."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from heldout.course.file_text import Unsearchable, bare, readings, unpack
from heldout.course.settings import Course, setting
from heldout.model.assignment import Assignment, SourceCell, SourceNotebook
from heldout.model.errors import NotGraded
from heldout.notebooks.modules import text_of
from heldout.notebooks.reading import is_as_released, nbgrader_metadata, parse_notebook

_MARKER = re.compile(
    r"^\W*(begin|end)[\W_]*(solution|hidden[\W_]*test|mark(ing)?[\W_]*scheme)s?\W*$", re.I | re.M
)
_DELIMITERS = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
}
_GRADER_SIGNS = (b"pytest.mark.exercise(", b"@mistake(of=", b"@alternative(of=")
# These can hold a solution as a picture, or an earlier one, so their names are judged too.
_DOCUMENTS = {".pdf", ".ps", ".html", ".htm", ".doc", ".docx", ".odt", ".rtf", ".tex"}
_SOLVED = re.compile(r"(?<!re)(?<!dis)(solutions?|solved)|solns?|answers|answer.?key", re.I)
_NEXT_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A shorter solution may turn up anywhere by chance.
_DISTINCTIVE_CHARACTERS = 60
_MAY_BE_EXPORT = "may be an export of the solved notebook, going by its name."
_MOVE_IT = "Move it out of the folder, or add it to c.CourseDirectory.ignore."


def find_leaks(course: Course, assignment: Assignment) -> Iterator[str]:
    search = _FileSearch(course, assignment)
    for name, data in assignment.files.items():
        if leak := search.leak_in(name, data):
            yield leak
        elif name.endswith(".py") and (marker := _MARKER.search(text_of(data))):
            yield f"{name}: `{marker[0].strip()}` hides nothing there. Check its spelling and case."

    for notebook in assignment.notebooks:
        file = f"{notebook.name}.ipynb"
        others = tuple(other for other in assignment.notebooks if other is not notebook)
        if twin := next((other for other in others if _is_copy(notebook, other)), None):
            yield f"{file} is a copy of {twin.name}.ipynb. {_MOVE_IT}"
        elif not any(cell.grade_id for cell in notebook.cells):
            text = "\n".join(cell.released for cell in notebook.cells)
            if secret := _secret_in([bare(text.encode())], _secrets(others)):
                yield f"{file} holds {secret}. {_MOVE_IT}"
            elif file not in search.safe and _is_named_as_export(file, others):
                yield f"{file} {_MAY_BE_EXPORT} {search.ways_out(file)}"
        yield from _mistyped_markers(notebook)


class _FileSearch:
    """Looks through an assignment's other files. Staff can overrule a doubt, but not a find."""

    def __init__(self, course: Course, assignment: Assignment) -> None:
        self._assignment = assignment
        self._secrets = {}
        for key, default in _DELIMITERS.items():
            delimiter = setting(course.config, key, str, default)
            self._secrets[delimiter] = [bare(delimiter.encode())]
        self._secrets |= _secrets(assignment.notebooks)
        self._graders = {readings(data)[0]: name for name, data in assignment.graders.items()}
        self._graders.pop(b"", None)
        prefix = f"{assignment.name}/"
        listed = course.safe_to_release
        self.safe = {path.removeprefix(prefix) for path in listed if path.startswith(prefix)}

    def leak_in(self, name: str, data: bytes) -> str | None:
        # An Office document's own name is not among those of its parts.
        doubt = self._doubt(name, name, b"")
        try:
            for inner, content in unpack(name, data):
                where = name if inner == name else f"{inner} in {name}"
                texts = readings(content)
                if find := self._find(inner, content, texts):
                    return f"{where} {find}"
                doubt = doubt or self._doubt(where, inner, texts[0])
        except Unsearchable as reason:
            doubt = f"{name} cannot be searched: {reason}."
        if doubt and name not in self.safe:
            return f"{doubt} {self.ways_out(name)}"
        return None

    def ways_out(self, name: str) -> str:
        return (
            "Move it out of the folder. If students may have it, rename or repack it, or add "
            f'"{self._assignment.name}/{name}" to c.Heldout.safe_to_release.'
        )

    def _find(self, name: str, data: bytes, texts: list[bytes]) -> str | None:
        is_rubric = PurePosixPath(name).name.casefold() == "rubrics.toml"
        if is_rubric or any(sign in text for text in texts for sign in _GRADER_SIGNS):
            return f"is a grader's file. Move it to graders/{self._assignment.name}/."
        if secret := _secret_in(texts, self._secrets):
            return f"holds {secret}. {_MOVE_IT}"
        if b"nbgrader:" in texts[0] and _is_answered_notebook(data):
            return f"is a notebook with answers in it. {_MOVE_IT}"
        return None

    def _doubt(self, where: str, name: str, text: bytes) -> str | None:
        if text in self._graders:
            return f"{where} is a copy of graders/{self._graders[text]}."
        if _is_named_as_export(name, self._assignment.notebooks):
            return f"{where} {_MAY_BE_EXPORT}"
        return None


def _is_named_as_export(name: str, notebooks: tuple[SourceNotebook, ...]) -> bool:
    path = PurePosixPath(name)
    stem, says_solved = _SOLVED.subn(" ", path.stem)
    stem = _NEXT_WORD.sub(" ", stem)
    names_notebook = any(_has_words(stem, notebook.name) for notebook in notebooks)
    if path.suffix.lower() in _DOCUMENTS:
        return names_notebook or bool(says_solved)
    return names_notebook and bool(says_solved)


def _has_words(text: str, name: str) -> bool:
    """In any letter case and with any punctuation, but not as part of a longer word."""
    letters = r"[\W_]*".join(filter(str.isalnum, name))
    return bool(re.search(rf"(?<![a-z]){letters}(?![a-z])", text, re.IGNORECASE))


def _is_answered_notebook(data: bytes) -> bool:
    """Whichever assignment or year it is from. A release's checksums show its answers blank."""
    with suppress(NotGraded):
        cells = parse_notebook(data, "")["cells"]
        answers = [cell for cell in cells if nbgrader_metadata(cell).get("solution")]
        return not all(map(is_as_released, answers))
    return False


def _mistyped_markers(notebook: SourceNotebook) -> Iterator[str]:
    for position, cell in enumerate(notebook.cells, 1):
        if marker := _MARKER.search(cell.released):
            yield (
                f"{notebook.name}.ipynb, cell {position}: nbgrader does not know the marker "
                f"`{marker[0].strip()}`, so nothing is hidden there. Check its spelling and case."
            )


def _is_copy(notebook: SourceNotebook, other: SourceNotebook) -> bool:
    """Of two with the same tests, the one with the longer name."""
    tests = [cell.source for cell in notebook.cells if cell.is_test]
    other_tests = [cell.source for cell in other.cells if cell.is_test]
    is_later = (len(notebook.name), notebook.name) > (len(other.name), other.name)
    is_named_so = re.fullmatch(re.escape(other.name) + r"(-Copy\d+| \(\d+\)| copy)", notebook.name)
    return bool(is_named_so or (tests and tests == other_tests and is_later))


def _secrets(notebooks: tuple[SourceNotebook, ...]) -> dict[str, list[bytes]]:
    """What each cell hides from students, in words, and the bare text of its hidden lines."""
    secrets = {}
    for notebook in notebooks:
        for cell in (*notebook.cells, *(answer.cell for answer in notebook.module_answers)):
            lines = _hidden_lines(cell)
            if sum(map(len, lines)) >= _DISTINCTIVE_CHARACTERS:
                part = "solution" if cell.is_solution else "hidden part"
                what = f"the {part} of {cell.grade_id} in {notebook.name}.ipynb"
                secrets[what] = [bare(line.encode()) for line in lines]
    return secrets


def _hidden_lines(cell: SourceCell) -> list[str]:
    shown = {line.strip() for line in cell.released.splitlines()}
    lines = (line.strip() for line in cell.source.splitlines())
    hidden = (line for line in lines if bare(line.encode()) and line not in shown)
    return [line for line in hidden if not line.startswith("#") and not _MARKER.match(line)]


def _secret_in(texts: list[bytes], secrets: dict[str, list[bytes]]) -> str | None:
    for what, lines in secrets.items():
        if any(all(line in text for line in lines) for text in texts):
            return what
    return None
