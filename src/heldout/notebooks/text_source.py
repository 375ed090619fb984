"""An instructor's notebook that is written as text, in one of Jupytext's formats."""

import re
from pathlib import Path

from heldout.model.assignment import Json
from heldout.model.errors import HeldoutError
from heldout.model.trees import digest
from heldout.notebooks.code import lines_of, opening

SUFFIXES = (".py", ".md", ".qmd", ".Rmd")
# For each role, nbgrader's flags.
_ROLES = {
    "answer": ("solution",),
    "test": ("grade", "locked"),
    "written": ("solution", "grade"),
    "task": ("task", "locked"),
    "locked": ("locked",),
}
_ANY_ROLE = "|".join([*_ROLES, "nbgrader"])
# On the line that opens a cell, or as an option of MyST's.
_HAS_ROLE = re.compile(
    rf"^(# *%%|```|<!-- *#region).*\b({_ANY_ROLE}) *=|^:?({_ANY_ROLE}):( \w+)?\s*$".encode(),
    re.MULTILINE,
)
_HEADER = re.compile(rb"\A.{0,200}?---.{0,2000}?\bjupytext:", re.DOTALL)
_JUPYTEXT_KEYS = re.compile(r"lines_to_\w+|cell_marker|magic_args|region_name")
_OTHER_KEYS = (
    "tags",
    "nbgrader",
    "slideshow",
    "editable",
    "deletable",
    "jupyter",
    "id",
    "scrolled",
)
_WAY_OUT = (
    'Mark a cell with answer="ID", test="ID" points=N, written="ID" points=N, task="ID" points=N '
    'or locked="ID".'
)


def has_roles(name: str, data: bytes) -> bool:
    """Whether it is a notebook as text that gives cells their roles, and so holds solutions."""
    has_cells = (b"%%" if name.endswith(".py") else b"```") in data
    return name.endswith(SUFFIXES) and has_cells and bool(_HAS_ROLE.search(data))


def is_text_notebook(name: str, data: bytes) -> bool:
    return has_roles(name, data) or (name.endswith(SUFFIXES) and bool(_HEADER.match(data)))


def read_text_source(path: Path) -> Json:
    import jupytext

    try:
        text = path.read_text("utf-8-sig")
        is_percent = path.suffix == ".py" and "%%" in text
        read = jupytext.reads(text, "py:percent" if is_percent else path.suffix)
    except Exception as error:
        cause = " ".join(str(error).split())
        raise HeldoutError(f"{path} cannot be read as a notebook in UTF-8: {cause}") from None
    cells = []
    for position, cell in enumerate(read.cells, 1):
        try:
            metadata = _with_role(dict(cell.metadata))
        except ValueError as flaw:
            place = f"{path}, cell {position} ({opening(cell.source)})"
            raise HeldoutError(f"{place}: {flaw}. {_WAY_OUT}") from None
        # Jupytext's ids are random, and the same source must give the same release.
        name = metadata.get("nbgrader", {}).get("grade_id") or digest(cell.source)[:12]
        cells.append({**cell, "metadata": metadata, "id": str(name)[:64]})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, **read.metadata}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _with_role(metadata: Json) -> Json:
    """A marker that is misspelt would hand out a model answer, so none is passed over."""
    # Jupytext sets a value without quotes aside.
    for pair in str(metadata.pop("incorrectly_encoded_metadata", "")).split():
        key, _, value = pair.partition("=")
        metadata[key] = value.strip("\"',")
    title = str(metadata.pop("title", ""))
    if re.match(rf"({_ANY_ROLE})\b", title, re.IGNORECASE) and len(title.split()) < 4:
        raise ValueError(f"`{title}` is no marker")
    roles = {role: metadata.pop(role) for role in _ROLES if role in metadata}
    points = metadata.pop("points", None)
    for key in metadata:
        if key not in _OTHER_KEYS and not _JUPYTEXT_KEYS.fullmatch(key):
            raise ValueError(f"`{key}` is no marker")
    if len(roles) > 1 or (roles and "nbgrader" in metadata):
        raise ValueError("it has two roles")
    flags = next((_ROLES[role] for role in roles), ())
    if ("grade" in flags or "task" in flags) != (points is not None):
        raise ValueError("it needs points" if points is None else "it can have no points")
    for grade_id in roles.values():
        marks: Json = {flag: flag in flags for flag in ("grade", "solution", "locked", "task")}
        marks |= {"grade_id": "" if grade_id is None else str(grade_id), "schema_version": 3}
        metadata["nbgrader"] = marks if points is None else marks | {"points": points}
    return metadata


def refuse_if_ahead(text: Path, paired: Path, cells: list[Json]) -> None:
    """The notebook is the source, so an edit to its text alone would be lost."""
    if text.stat().st_mtime <= paired.stat().st_mtime:
        return
    import jupytext

    def essence(cells: list[Json]) -> list[str]:
        return [line for cell in cells for line in lines_of(cell["source"])]

    if essence(jupytext.read(text).cells) != essence(cells):
        raise HeldoutError(
            f"{text} has edits that {paired.name} lacks. Run `jupytext --sync` on it, or delete "
            "the notebook to make the text the source."
        )
