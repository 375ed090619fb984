"""An assignment and a submission made from a student's own folder, for `heldout check`."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from heldout.model.assignment import (
    Assignment,
    Files,
    Json,
    Limits,
    Sandbox,
    SourceCell,
    SourceNotebook,
    Submission,
)
from heldout.model.errors import HeldoutError
from heldout.notebooks.finding import identify
from heldout.notebooks.handout import HANDOUT, Handout, read_handout
from heldout.notebooks.reading import (
    MAX_BYTES,
    grade_id_of,
    is_as_released,
    nbgrader_metadata,
    parse_notebook,
)
from heldout.notebooks.source import build_source, require_python

# The notebook may lie in a folder full of other things, such as Downloads.
MAX_OTHER_FILES = 2_000
MAX_OTHER_BYTES = 200_000_000


def read_local(path: Path) -> tuple[Assignment, Submission]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    parsed = parse_notebook(data, str(path))
    notes: list[str] = []
    handout = read_handout(path.parent)
    notebook = handout and identify(handout.notebooks, path.name, parsed["cells"])
    if not (handout and notebook):
        notebook = _own_source(path, parsed, notes)
        handout = Handout((notebook,), (), Limits())
    files = _folder_files(path, handout.files, notes)
    assignment = Assignment(
        notebook.name, (notebook,), files, limits=handout.limits, sandbox=Sandbox(confined=False)
    )
    return assignment, Submission("you", {path.name: data}, tuple(notes))


def _own_source(path: Path, parsed: Json, notes: list[str]) -> SourceNotebook:
    """With a plain nbgrader release, its checksums are all that is known of the original."""
    require_python(parsed, str(path))
    first = {grade_id_of(cell): cell for cell in reversed(parsed["cells"])}
    cells = [
        cell
        for cell in parsed["cells"]
        if (first[key] is cell if (key := grade_id_of(cell)) else cell["cell_type"] == "markdown")
    ]
    plain = {**parsed, "cells": [{**cell, "cell_type": _own_type(cell)} for cell in cells]}
    notebook = build_source(path, plain, plain)
    if not any(cell.is_test or cell.is_manual for cell in notebook.cells):
        raise HeldoutError(
            f"{path} has no cells marked for grading, and no {HANDOUT} for it lies beside it. "
            "Some editors remove those marks. Put the notebook in the folder that it came in, or "
            "paste your answers into a fresh copy."
        )
    pairs = zip(notebook.cells, plain["cells"], strict=True)
    return replace(notebook, cells=tuple(_as_released(*pair, notes) for pair in pairs))


def _own_type(cell: Json) -> str:
    recorded = nbgrader_metadata(cell).get("cell_type")
    return str(recorded if recorded in ("code", "markdown") else cell["cell_type"])


def _as_released(origin: SourceCell, cell: Json, notes: list[str]) -> SourceCell:
    if is_as_released(cell):
        return origin
    if origin.is_fixed and "checksum" in nbgrader_metadata(cell):
        notes.append(
            f"The cell {origin.grade_id} has been changed. It ran as it is now, but grading "
            "uses the original: copy that back from a fresh copy of the assignment."
        )
    return replace(origin, released="") if origin.is_solution else origin


def _folder_files(notebook: Path, released: tuple[str, ...], notes: list[str]) -> Files:
    folder = notebook.parent
    files = {}
    for name in released:
        if (folder / name).is_file():
            files[name] = (folder / name).read_bytes()
        else:
            notes.append(f"{name} came with the assignment and is not here. Grading will have it.")
    others = list(islice(_walk(folder), MAX_OTHER_FILES + 1))
    room = MAX_OTHER_BYTES
    for path in sorted(others[:MAX_OTHER_FILES], key=lambda path: path.stat().st_size):
        name = path.relative_to(folder).as_posix()
        if name not in files and path != notebook and (room := room - path.stat().st_size) >= 0:
            files[name] = path.read_bytes()
    if room < 0 or len(others) > MAX_OTHER_FILES:
        notes.append(
            "This folder holds too much to copy, so the notebook ran without some of its files. "
            "Keep the assignment in a folder of its own."
        )
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "__pycache__"))
            and not os.access(Path(parent, name, "pyvenv.cfg"), os.F_OK)
        ]
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if os.access(path, os.R_OK) and path.is_file())
