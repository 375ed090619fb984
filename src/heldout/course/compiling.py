"""Running nbgrader's own release steps on a notebook, in memory and without the gradebook."""

import copy
import logging
from pathlib import Path

import nbformat
from nbgrader import preprocessors
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import MetadataValidator
from traitlets import import_item

from heldout.course.settings import Course, inside
from heldout.model.assignment import Json
from heldout.model.errors import HeldoutError
from heldout.notebooks.code import shows_attachment
from heldout.notebooks.source import parse_source, public_metadata

# These add to what the instructor wrote. The others take away from it.
_EXPANDING = (preprocessors.IncludeHeaderFooter, preprocessors.InstantiateTests)
# The gradebook is written elsewhere, and the metadata is checked, faster, when the source is read.
_SKIPPED = (preprocessors.SaveCells, preprocessors.CheckCellMetadata)


def compile_notebook(course: Course, name: str, path: Path) -> tuple[Json, Json]:
    """The instructor's whole notebook, and the students' version of it."""
    notebook = nbformat.from_dict(parse_source(path))
    resources = {
        "metadata": {"name": path.stem, "path": str(path.parent)},
        "nbgrader": {"assignment": name, "notebook": path.stem, "student": "."},
    }
    # nbgrader logs the failing cell's text, then raises.
    log = logging.Logger("compiling")
    log.addHandler(logging.NullHandler())
    try:
        with inside(course.root):
            config = copy.deepcopy(course.config)
            converter = GenerateAssignment(CourseDirectory(), config=config, log=log)
            source = copy.deepcopy(MetadataValidator().upgrade_notebook_metadata(notebook))
            for declared in converter.preprocessors:
                # A course may give a step by its name, as a class, or ready-made.
                step = import_item(declared) if isinstance(declared, str) else declared
                step = step(parent=converter, log=log) if isinstance(step, type) else step
                if isinstance(step, _SKIPPED):
                    continue
                notebook, resources = step(notebook, resources)
                if isinstance(step, _EXPANDING):
                    source = copy.deepcopy(notebook)
    except Exception as error:
        cause = " ".join(str(error).split())
        raise HeldoutError(f"{path}: nbgrader cannot make the student version: {cause}") from error
    _settle_ids(notebook)
    return source, {
        "cells": [_without_traces(cell) for cell in notebook["cells"]],
        "metadata": public_metadata(notebook),
        "nbformat": notebook.get("nbformat", 4),
        "nbformat_minor": notebook.get("nbformat_minor", 0),
    }


def _without_traces(cell: Json) -> Json:
    """nbgrader leaves in what editors record, and the pictures of a model answer."""
    keys = ["id", "cell_type", "source"]
    if cell["cell_type"] == "code":
        keys += ["outputs", "execution_count"]
    clean = {key: cell[key] for key in keys if key in cell}
    clean["metadata"] = public_metadata(cell)
    pictures = cell.get("attachments", {})
    shown = {name: pictures[name] for name in pictures if shows_attachment(cell["source"], name)}
    if shown:
        clean["attachments"] = shown
    return clean


def _settle_ids(notebook: Json) -> None:
    """nbformat would fill in missing and repeated ids at random."""
    seen = set()
    for position, cell in enumerate(notebook["cells"], 1):
        if notebook.get("nbformat_minor", 0) < 5:
            cell.pop("id", None)
        elif cell.setdefault("id", f"position-{position}") in seen:
            cell["id"] = f"position-{position}"
        seen.add(cell.get("id"))
