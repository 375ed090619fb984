"""From a submission, or from the source itself, to cells and files that are ready to run."""

from pathlib import PurePosixPath

from msgspec.structs import replace

from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Cell, Repaired
from heldout.model.errors import NotGraded
from heldout.notebooks.finding import find_notebook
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
        return Repaired(cells, [*submission.notes, note], files=dict(assignment.files))
    cells, repairs = repair(notebook, found.cells)
    files, replaced = _scratch_files(assignment, submission.files, found.path)
    return Repaired(
        cells, [*submission.notes, *found.notes, *repairs, *replaced], found.path, files
    )


def solution_cells(notebook: SourceNotebook) -> list[Cell]:
    return [replace(released_cell(origin), source=origin.source) for origin in notebook.cells]


def blank_cells(notebook: SourceNotebook) -> list[Cell]:
    return [released_cell(origin) for origin in notebook.cells]


def _scratch_files(assignment: Assignment, submitted: Files, path: str) -> tuple[Files, list[str]]:
    """The notebook runs at the top of the folder, so what lay beside it is put there too."""
    folder = path.removesuffix(PurePosixPath(path).name)
    theirs = {name: data for name, data in submitted.items() if not name.startswith(folder)}
    beside = {name[len(folder) :]: data for name, data in submitted.items() if name not in theirs}
    theirs = _overlay(theirs, beside)
    ours = {
        name: data
        for name, data in assignment.files.items()
        if not (name in assignment.editable_files and name in theirs)
    }
    notes = [
        f"Your {name} differs from the assignment's, and the assignment's was used."
        for name, data in ours.items()
        if theirs.get(name, data) != data and theirs[name].splitlines() != data.splitlines()
    ]
    return _overlay(theirs, ours), notes


def _overlay(under: Files, over: Files) -> Files:
    """Where one side has a file and the other a folder of that name, `over` wins too."""

    def folders(name: str) -> list[str]:
        return [name[:end] for end, letter in enumerate(name) if letter == "/"]

    taken = {folder for name in over for folder in folders(name)}
    return {
        name: data
        for name, data in under.items()
        if name not in taken and over.keys().isdisjoint(folders(name))
    } | over
