"""The instructor's notebook, checked and paired with what students received."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.errors import HeldoutError, NotGraded
from heldout.notebooks.code import opening
from heldout.notebooks.reading import (
    grade_id_of,
    id_of,
    mapping,
    nbgrader_metadata,
    parse_notebook,
)

CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
TEXT_STUB = "YOUR ANSWER HERE"

_FLAGS = ("grade", "solution", "locked", "task")
_AUTOTEST = re.compile(r"^\s*#.*AUTOTEST", re.MULTILINE)


class _Region(NamedTuple):
    name: str
    flag: str
    cell_kind: str


_REGIONS = (
    _Region("SOLUTION", "solution", "an answer"),
    _Region("HIDDEN TESTS", "grade", "Autograder tests"),
    _Region("MARK SCHEME", "task", "a task"),
)


class _Flaw(Exception):
    """An authoring error in one cell."""


def read_source(path: Path, released: Json | None) -> SourceNotebook:
    try:
        source = parse_notebook(path.read_bytes(), str(path))
    except NotGraded as error:
        raise HeldoutError(str(error)) from None
    require_python(source, str(path))
    _check_cells(source["cells"], path)
    return build_source(path, source, released)


def build_source(path: Path, source: Json, released: Json | None) -> SourceNotebook:
    """Without `released`, the student's text is what nbgrader's default settings would give."""
    cells: list[SourceCell] = []
    for cell, twin in _pair(source["cells"], released["cells"] if released else []):
        with _naming(path, len(cells) + 1, cell):
            made = _source_cell(cell, twin)
        if released and made.is_test and _AUTOTEST.search(made.source):
            raise HeldoutError(
                f"{path}, cell {made.grade_id}: its AUTOTEST lines have not been written out, so "
                "it would pass any answer. `heldout verify` and `heldout grade` write them out."
            )
        cells.append(made)
    return SourceNotebook(path.stem, tuple(cells), dict((released or source)["metadata"]))


def require_python(notebook: Json, name: str) -> None:
    kernel = mapping(notebook["metadata"].get("kernelspec"))
    info = mapping(notebook["metadata"].get("language_info"))
    language = str(kernel.get("language") or info.get("name") or "python")
    if "python" not in language.lower():
        raise HeldoutError(
            f"{name} is written in {language}, and heldout runs only Python notebooks. "
            "Use nbgrader's own commands for it."
        )


def _source_cell(cell: Json, released: Json | None) -> SourceCell:
    """The cell's role, whichever version of nbgrader wrote its metadata."""
    marks = nbgrader_metadata(cell)
    grade, solution, locked, task = flags = [bool(marks.get(flag)) for flag in _FLAGS]
    shown = released or cell
    metadata = {key: value for key, value in shown["metadata"].items() if key != "nbgrader"}
    points = _points(marks) if grade or task else 0
    if any(flags):
        kept = {k: v for k, v in nbgrader_metadata(shown).items() if k in ("checksum", "cell_type")}
        metadata["nbgrader"] = {
            **kept,
            **dict(zip(_FLAGS, flags, strict=True)),
            **({"points": points} if grade or task else {}),
            "grade_id": grade_id_of(cell),
            "schema_version": 3,
        }
    return SourceCell(
        cell_type=cell["cell_type"],
        source=cell["source"],
        released=released["source"] if released else _student_text(cell),
        id=id_of(shown),
        grade_id=grade_id_of(cell) if any(flags) else "",
        is_graded=grade and not task,
        is_solution=solution,
        is_locked=not solution and (locked or grade),
        is_task=task,
        points=points,
        metadata=metadata,
        attachments=dict(shown.get("attachments", {})),
    )


def _pair(cells: list[Json], released: list[Json]) -> Iterator[tuple[Json, Json | None]]:
    if list(map(grade_id_of, cells)) == list(map(grade_id_of, released)):
        return zip(cells, released, strict=True)
    ours, theirs = ([_role(cell) for cell in side] for side in (cells, released))
    for start in range(len(released) - len(cells) + 1):
        if theirs[start : start + len(cells)] == ours:
            # What lies before and after is the course's header and footer.
            whole = released[:start] + cells + released[start + len(cells) :]
            return zip(whole, released, strict=True)
    by_grade_id = {grade_id_of(cell): cell for cell in released if grade_id_of(cell)}
    return ((cell, by_grade_id.get(grade_id_of(cell))) for cell in cells)


def _role(cell: Json) -> str:
    """A cell with no role is released as it is, so its text stands for it."""
    if any(nbgrader_metadata(cell).get(flag) for flag in _FLAGS):
        return grade_id_of(cell)
    return str(cell["source"])


def _points(marks: Json) -> float:
    try:
        points = float(marks.get("points") or 0)
    except (TypeError, ValueError):
        points = math.nan
    if not 0 <= points < math.inf:
        raise _Flaw(f"its points are {marks['points']!r}. Give it a number, 0 or more.")
    return points


def _check_cells(cells: list[Json], path: Path) -> None:
    seen: dict[str, int] = {}
    for position, cell in enumerate(cells, 1):
        with _naming(path, position, cell):
            made = _source_cell(cell, None)
            _check_role(made)
            if made.grade_id and seen.setdefault(made.grade_id, position) != position:
                raise _Flaw(
                    f"cell {seen[made.grade_id]} has the same grade_id, as happens when a cell "
                    "is copied. Give each its own."
                )


@contextmanager
def _naming(path: Path, position: int, cell: Json) -> Iterator[None]:
    try:
        yield
    except _Flaw as flaw:
        label = grade_id_of(cell) or opening(cell["source"])
        raise HeldoutError(f"{path}, cell {position} ({label}): {flaw}") from None


def _check_role(cell: SourceCell) -> None:
    if "nbgrader" in cell.metadata and not re.fullmatch(r"[\w-]+", cell.grade_id, re.ASCII):
        raise _Flaw("it needs a grade_id made of letters, digits, _ and -.")
    if cell.is_task and cell.cell_type != "markdown":
        raise _Flaw("a task must be a Markdown cell. Change its type.")
    if cell.cell_type == "markdown" and not cell.is_task and cell.is_graded != cell.is_solution:
        raise _Flaw(
            "a Markdown cell cannot be graded automatically. "
            "Make it a code cell or a Manually graded answer."
        )


def _student_text(cell: Json) -> str:
    marks = nbgrader_metadata(cell)
    stub = CODE_STUB if cell["cell_type"] == "code" else TEXT_STUB
    text: str = cell["source"]
    has_solution = "BEGIN SOLUTION" in text
    for region in _REGIONS:
        if f"BEGIN {region.name}" in text and not marks.get(region.flag):
            raise _Flaw(
                f"it has BEGIN {region.name} but is not marked as {region.cell_kind}. "
                "Set its type with nbgrader's Create Assignment toolbar."
            )
        text = _cut(text, region.name, stub if region.flag == "solution" else "")
    return stub if marks.get("solution") and not has_solution else text


def _cut(text: str, name: str, stub: str) -> str:
    kept, opened = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        if f"BEGIN {name}" in line:
            if opened:
                break
            opened = number
            indent = line[: len(line) - len(line.lstrip())]
            kept += [indent + stub_line for stub_line in stub.splitlines()]
        elif f"END {name}" in line:
            # With no region at all, nbgrader hides the whole of an answer.
            if not opened and (not stub or f"BEGIN {name}" in text):
                raise _Flaw(
                    f"END {name} on line {number} has no BEGIN {name}, so students would see "
                    "the lines above it. Add one."
                )
            opened = 0
        elif not opened:
            kept.append(line)
    if opened:
        raise _Flaw(f"BEGIN {name} on line {opened} is never closed. Add END {name}.")
    return "\n".join(kept)
