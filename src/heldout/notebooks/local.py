"""A student's own folder as `heldout check` reads it, and the record that a release puts there."""

import os
from pathlib import Path

import msgspec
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
from heldout.model.trees import TreeTooLarge, walk
from heldout.notebooks.finding import identify
from heldout.notebooks.reading import (
    MAX_BYTES,
    grade_id_of,
    is_as_released,
    nbgrader_metadata,
    parse_notebook,
)
from heldout.notebooks.source import build_source, require_python

HANDOUT = "heldout-check.json"
# The notebook may lie in a folder full of other things, such as Downloads.
MAX_OTHER_FILES = 2_000
MAX_OTHER_BYTES = 200_000_000


class Handout(msgspec.Struct, frozen=True, omit_defaults=True):
    """Lets `check` repair a notebook as grading will. Students have been given all of it anyway."""

    notebooks: tuple[SourceNotebook, ...]
    files: tuple[str, ...]
    limits: Limits
    # For each function, what it must not call.
    forbidden: dict[str, list[str]] = {}
    # Those of the files that hold answers.
    modules: tuple[str, ...] = ()

    def assignment(self, name: str) -> Assignment:
        """With the names of its files, and none of their contents."""
        files, modules = dict.fromkeys(self.files, b""), dict.fromkeys(self.modules, b"")
        return Assignment(name, self.notebooks, files, limits=self.limits, solved_modules=modules)


def handout_files(assignment: Assignment, forbidden: dict[str, list[str]]) -> Files:
    notebooks = tuple(
        replace(
            notebook,
            cells=tuple(map(_as_released, notebook.cells)),
            module_answers=tuple(
                replace(a, cell=_as_released(a.cell)) for a in notebook.module_answers
            ),
        )
        for notebook in assignment.notebooks
    )
    files, modules = tuple(sorted(assignment.files)), tuple(sorted(assignment.solved_modules))
    handout = Handout(notebooks, files, assignment.limits, forbidden, modules)
    return {HANDOUT: msgspec.json.encode(handout, order="sorted") + b"\n"}


def _as_released(cell: SourceCell) -> SourceCell:
    return replace(cell, source=cell.released)


def read_local(path: Path) -> tuple[Assignment, Submission, Handout]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    parsed = parse_notebook(data, str(path))
    notes: list[str] = []
    handout = _read_handout(path.parent / HANDOUT)
    notebook = handout and identify(handout.notebooks, path.name, parsed["cells"])
    if not (handout and notebook):
        notebook = _own_source(path, parsed, notes)
        handout = Handout((notebook,), (), Limits())
    given = tuple(name for name in handout.files if name not in handout.modules)
    files = _folder_files(path, given, notes)
    bare, unconfined = handout.assignment(notebook.name), Sandbox(confined=False)
    assignment = replace(bare, notebooks=(notebook,), files=files, sandbox=unconfined)
    own = {name: files[name] for name in handout.modules if name in files}
    return assignment, Submission("you", {path.name: data, **own}, tuple(notes)), handout


def _read_handout(path: Path) -> Handout | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Handout)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, RecursionError) as error:
        raise HeldoutError(
            f"{path} is damaged ({error}). Fetch it again, or delete it to check without it."
        ) from None


def _own_source(path: Path, parsed: Json, notes: list[str]) -> SourceNotebook:
    """With a plain nbgrader release, its checksums are all that is known of the original."""
    require_python(parsed, str(path))
    cells = []
    seen = set()
    for cell in parsed["cells"]:
        grade_id = grade_id_of(cell)
        recorded_type = nbgrader_metadata(cell).get("cell_type")
        if grade_id and grade_id not in seen:
            seen.add(grade_id)
            is_known = recorded_type in ("code", "markdown")
            cells.append({**cell, "cell_type": recorded_type} if is_known else cell)
        elif not grade_id and cell["cell_type"] == "markdown":
            cells.append(cell)
    plain = {**parsed, "cells": cells}
    notebook = build_source(path, plain, plain)
    if not any(cell.is_test or cell.is_manual for cell in notebook.cells):
        raise HeldoutError(
            f"{path} has no cells marked for grading, and no {HANDOUT} for it lies beside it. "
            "Some editors remove those marks. Put the notebook in the folder that it came in, or "
            "paste your answers into a fresh copy."
        )
    origins = list(notebook.cells)
    for position, (origin, cell) in enumerate(zip(notebook.cells, cells, strict=True)):
        if is_as_released(cell):
            continue
        if origin.is_solution:
            origins[position] = replace(origin, released="")
        elif origin.is_fixed and "checksum" in nbgrader_metadata(cell):
            notes.append(
                f"The cell {origin.grade_id} has been changed. It ran as it is now, but grading "
                "uses the original: copy that back from a fresh copy of the assignment."
            )
    return replace(notebook, cells=tuple(origins))


def _folder_files(notebook: Path, released: tuple[str, ...], notes: list[str]) -> Files:
    folder = notebook.parent
    files = {}
    for name in released:
        if (folder / name).is_file():
            files[name] = (folder / name).read_bytes()
        else:
            notes.append(f"{name} came with the assignment and is not here. Grading will have it.")
    others: list[tuple[int, str]] = []
    room = MAX_OTHER_BYTES
    try:
        for name, entry in walk(folder, [".*"], most=MAX_OTHER_FILES):
            is_new = name not in files and name != notebook.name
            if is_new and os.access(entry, os.R_OK) and entry.is_file():
                others.append((entry.stat().st_size, name))
        is_whole = sum(size for size, _ in others) <= room
    except (TreeTooLarge, PermissionError):
        is_whole = False
    for size, name in sorted(others):
        room -= size
        if room >= 0:
            files[name] = (folder / name).read_bytes()
    if not is_whole:
        notes.append(
            "This folder holds too much to copy, so the notebook ran without some of its files. "
            "Keep the assignment in a folder of its own."
        )
    return files
