"""The instructor's notebook, checked and paired with what students received."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.errors import HeldoutError, NotGraded
from heldout.notebooks.code import only_types_values, opening
from heldout.notebooks.reading import grade_id_of, id_of, mapping, nbgrader_metadata, parse_notebook
from heldout.notebooks.text_source import read_text_source

CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
TEXT_STUB = "YOUR ANSWER HERE"

_FLAGS = ("grade", "solution", "locked", "task")
_AUTOTEST = re.compile(r"^\s*#.*AUTOTEST", re.MULTILINE)
# The name of each hidden region, the flag of the cells that may hold it, and their kind.
_REGIONS = (
    ("SOLUTION", "solution", "an answer"),
    ("HIDDEN TESTS", "grade", "Autograder tests"),
    ("MARK SCHEME", "task", "a task"),
)
# All the metadata that students get. Editors keep old code and outputs under other keys.
_PUBLIC_VALUES = {
    *("tags", "editable", "deletable", "collapsed", "scrolled", "format", "raw_mimetype"),
    *("id", "cellView", "accelerator", "title", "authors", "rise", "livereveal"),
}
_PUBLIC_TABLES = {
    "nbgrader": {*_FLAGS, "grade_id", "points", "checksum", "cell_type", "schema_version"},
    "jupyter": {"source_hidden", "outputs_hidden"},
    "slideshow": {"slide_type"},
    "kernelspec": {"name", "display_name", "language"},
    "language_info": {"name", "version", "file_extension", "mimetype", "pygments_lexer"},
}


class Flaw(Exception):
    """An authoring error in one cell."""


def parse_source(path: Path) -> Json:
    """An instructor's notebook, in a file of its own kind or as text."""
    data = (
        path.read_bytes()
        if path.suffix == ".ipynb"
        else json.dumps(read_text_source(path)).encode()
    )
    try:
        return parse_notebook(data, str(path))
    except NotGraded as error:
        raise HeldoutError(str(error)) from None


def read_source(path: Path, released: Json | None) -> SourceNotebook:
    source = parse_source(path)
    require_python(source, str(path))
    # This checks the markers too, which pairing with a release has no need to read.
    alone = build_source(path, source, None)
    return build_source(path, source, released) if released else alone


def build_source(path: Path, source: Json, released: Json | None) -> SourceNotebook:
    """Without `released`, the student's text is what nbgrader's default settings would give."""
    cells: list[SourceCell] = []
    for cell, twin in _pair(source["cells"], released["cells"] if released else []):
        try:
            made = _source_cell(cell, twin)
            _check_role(made, cells)
            if released and made.is_test and _AUTOTEST.search(made.source):
                raise Flaw(
                    "its AUTOTEST lines have not been written out, so it would pass any answer. "
                    "`heldout verify` and `heldout grade` write them out."
                )
        except Flaw as flaw:
            label = grade_id_of(cell) or opening(cell["source"])
            raise HeldoutError(f"{path}, cell {len(cells) + 1} ({label}): {flaw}") from None
        cells.append(made)
    return SourceNotebook(path.stem, tuple(cells), public_metadata(released or source))


def public_metadata(holder: Json) -> Json:
    """The part of a cell's or a notebook's metadata that students need."""
    kept = {}
    for key, value in holder["metadata"].items():
        if key in _PUBLIC_VALUES:
            kept[key] = value
        elif key in _PUBLIC_TABLES:
            kept[key] = {k: v for k, v in mapping(value).items() if k in _PUBLIC_TABLES[key]}
    return kept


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
    flags = {flag: bool(marks.get(flag)) for flag in _FLAGS}
    grade, solution, locked, task = flags.values()
    grade_id = grade_id_of(cell) if any(flags.values()) else ""
    points = _points(marks) if grade or task else 0
    shown = released or cell
    metadata = public_metadata(shown)
    given = metadata.pop("nbgrader", {})
    if any(flags.values()):
        kept = {key: given[key] for key in ("checksum", "cell_type") if key in given}
        metadata["nbgrader"] = {**kept, **flags, "grade_id": grade_id, "schema_version": 3}
        if grade or task:
            metadata["nbgrader"]["points"] = points
    stub = released["source"] if released else _student_text(cell)
    is_answer = solution and cell["cell_type"] == "code"
    return SourceCell(
        cell_type=cell["cell_type"],
        source=cell["source"],
        released=stub,
        id=id_of(shown),
        grade_id=grade_id,
        is_graded=grade and not task,
        is_solution=solution,
        is_locked=not solution and (locked or grade),
        is_task=task,
        is_choice=is_answer and only_types_values(cell["source"], stub),
        points=points,
        metadata=metadata,
        attachments=dict(shown.get("attachments", {})),
    )


def _pair(cells: list[Json], released: list[Json]) -> Iterator[tuple[Json, Json | None]]:
    if list(map(grade_id_of, cells)) == list(map(grade_id_of, released)):
        return zip(cells, released, strict=True)
    ours = [_role(cell) for cell in cells]
    theirs = [_role(cell) for cell in released]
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
        raise Flaw(f"its points are {marks['points']!r}. Give it a number, 0 or more.")
    return points


def _check_role(cell: SourceCell, earlier: list[SourceCell]) -> None:
    grade_ids = [other.grade_id for other in earlier]
    if cell.grade_id and cell.grade_id in grade_ids:
        raise Flaw(
            f"cell {grade_ids.index(cell.grade_id) + 1} has the same grade_id, as happens when a "
            "cell is copied. Give each its own."
        )
    if "nbgrader" in cell.metadata and not re.fullmatch(r"[\w-]+", cell.grade_id, re.ASCII):
        raise Flaw("it needs a grade_id made of letters, digits, _ and -.")
    if cell.is_task and cell.cell_type != "markdown":
        raise Flaw("a task must be a Markdown cell. Change its type.")
    if cell.cell_type == "markdown" and not cell.is_task and cell.is_graded != cell.is_solution:
        raise Flaw(
            "a Markdown cell cannot be graded automatically. "
            "Make it a code cell or a Manually graded answer."
        )


def _student_text(cell: Json) -> str:
    marks = nbgrader_metadata(cell)
    stub = CODE_STUB if cell["cell_type"] == "code" else TEXT_STUB
    text: str = cell["source"]
    has_solution = "BEGIN SOLUTION" in text
    for name, flag, kind in _REGIONS:
        if f"BEGIN {name}" in text and not marks.get(flag):
            raise Flaw(
                f"it has BEGIN {name} but is not marked as {kind}. "
                "Set its type with nbgrader's Create Assignment toolbar, or in text with a marker."
            )
        text = cut(text, name, stub if flag == "solution" else "")
    return stub if marks.get("solution") and not has_solution else text


def without_markers(text: str) -> str:
    """A model answer, as a student would have typed it."""
    return re.sub(r"(?m)^.*\b(BEGIN|END) (SOLUTION|MARK SCHEME)\b.*\n?", "", text)


def cut(text: str, name: str, stub: str) -> str:
    kept = []
    opened = 0  # The line on which the region began.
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
                raise Flaw(
                    f"END {name} on line {number} has no BEGIN {name}, so students would see "
                    "the lines above it. Add one."
                )
            opened = 0
        elif not opened:
            kept.append(line)
    if opened:
        raise Flaw(f"BEGIN {name} on line {opened} is never closed. Add END {name}.")
    return "\n".join(kept)
