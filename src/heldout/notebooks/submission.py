"""From a submission, or from the source itself, to cells and files that are ready to run."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from heldout.model.assignment import Assignment, Files, Json, SourceNotebook, Submission
from heldout.model.cells import Cell, Repaired
from heldout.model.errors import NotGraded
from heldout.notebooks.finding import find_notebook
from heldout.notebooks.modules import with_answer_cells
from heldout.notebooks.repair import released_cell, repair


def prepare(assignment: Assignment, notebook: SourceNotebook, submission: Submission) -> Repaired:
    try:
        found = find_notebook(assignment, notebook, submission.files)
    except NotGraded as error:
        # What was passed over may be the very reason that nothing was found.
        raise NotGraded(" ".join([str(error), *submission.notes])) from None
    if found is None:
        note = f"{notebook.name}.ipynb was not handed in, so it counts as not attempted."
        cells = [replace(cell, skip=True) for cell in blank_cells(notebook)]
        return Repaired(cells, [*submission.notes, note])
    cells, repairs = repair(notebook, found.cells)
    files, replaced = _scratch_files(assignment, submission.files, found.path)
    cells = with_answer_cells(notebook, cells, files)
    siblings = _siblings(assignment, notebook, cells, partial(_handed_in, assignment, submission))
    notes = [*submission.notes, *found.notes, *repairs, *replaced]
    return Repaired(cells, notes, found.path, overlay(files, siblings))


def prepare_solution(assignment: Assignment, notebook: SourceNotebook) -> Repaired:
    cells = solution_cells(notebook)
    siblings = _siblings(assignment, notebook, cells, solution_cells)
    return Repaired(cells, files=assignment.files | assignment.solved_modules | siblings)


def prepare_blank(assignment: Assignment, notebook: SourceNotebook) -> Repaired:
    cells = blank_cells(notebook)
    siblings = _siblings(assignment, notebook, cells, blank_cells)
    return Repaired(cells, files=assignment.files | siblings)


def solution_cells(notebook: SourceNotebook) -> list[Cell]:
    return [replace(released_cell(origin), source=origin.source) for origin in notebook.cells]


def blank_cells(notebook: SourceNotebook) -> list[Cell]:
    return [released_cell(origin) for origin in notebook.cells]


def _handed_in(
    assignment: Assignment, submission: Submission, notebook: SourceNotebook
) -> list[Cell]:
    """The student's copy, whatever it is called, or else the release."""
    try:
        found = find_notebook(assignment, notebook, submission.files)
    except NotGraded:
        found = None
    return repair(notebook, found.cells)[0] if found else blank_cells(notebook)


def _siblings(
    assignment: Assignment,
    notebook: SourceNotebook,
    cells: list[Cell],
    cells_of: Callable[[SourceNotebook], list[Cell]],
) -> Files:
    """The assignment's other notebooks, where the cells may `%run` or import one."""
    if not any(cell.cell_type == "code" and "ipynb" in cell.source for cell in cells):
        return {}
    others = (other for other in assignment.notebooks if other.name != notebook.name)
    return {f"{other.name}.ipynb": _as_file(cells_of(other)) for other in others}


def _as_file(cells: list[Cell]) -> bytes:
    """The code that runs, without hidden tests."""
    sources = (
        cell.origin.released if cell.origin and cell.origin.is_test else cell.source
        for cell in cells
        if cell.runs
    )
    empty: Json = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    code = [{**empty, "source": source} for source in sources]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def _scratch_files(assignment: Assignment, submitted: Files, path: str) -> tuple[Files, list[str]]:
    """The notebook runs at the top of the folder, so what lay beside it is put there too."""
    folder = path.removesuffix(PurePosixPath(path).name)
    theirs = {name: data for name, data in submitted.items() if not name.startswith(folder)}
    beside = {name[len(folder) :]: data for name, data in submitted.items() if name not in theirs}
    theirs = overlay(theirs, beside)
    # An LMS drops a module's folder, and a browser may number its name.
    copies = {module: copy_of(module, theirs) for module in assignment.solved_modules}
    theirs |= {module: theirs[copy] for module, copy in copies.items() if copy}
    own = {*assignment.editable_files, *(assignment.solved_modules.keys() & theirs.keys())}
    ours = {name: data for name, data in assignment.files.items() if name not in own}
    notes = [
        f"Your {name} differs from the assignment's, and the assignment's was used."
        for name, data in ours.items()
        if theirs.get(name, data) != data and theirs[name].splitlines() != data.splitlines()
    ]
    notes += [
        f"{name} is yours to write and was not handed in, so the notebook ran without it."
        for name in assignment.editable_files
        if name in assignment.files and name not in theirs
    ]
    notes += [
        f"{name} holds answers of yours, but is not with the notebook. Hand in both."
        for name in assignment.solved_modules
        if name not in theirs
    ]
    notes += [
        f"{copy} was taken for {name}." for name, copy in copies.items() if copy not in (None, name)
    ]
    return overlay(theirs, ours), notes


def copy_of(module: str, files: Files) -> str | None:
    name = re.escape(PurePosixPath(module).stem)
    alike = [
        path for path in files if re.fullmatch(rf"(.*/)?{name}( ?\(\d+\)|-\d+)?\.py", path, re.I)
    ]
    return module if module in files else alike[0] if len(alike) == 1 else None


def overlay(under: Files, over: Files) -> Files:
    """Where one side has a file and the other a folder of that name, `over` wins too."""

    def folders(name: str) -> list[str]:
        return [name[:end] for end, letter in enumerate(name) if letter == "/"]

    taken = {folder for name in over for folder in folders(name)}
    return {
        name: data
        for name, data in under.items()
        if name not in taken and over.keys().isdisjoint(folders(name))
    } | over
