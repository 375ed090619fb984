"""Running nbgrader's own release steps on a notebook, in memory and without the gradebook."""

import contextlib
import copy
import logging
import sys
from pathlib import Path

import nbformat
from nbconvert.exporters import NotebookExporter
from nbgrader import preprocessors
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import MetadataValidator

from heldout.course.settings import Course
from heldout.model.assignment import Json
from heldout.model.errors import HeldoutError
from heldout.notebooks.reading import parse_notebook

# These add to what the instructor wrote. The others take away from it.
_EXPANDING = (preprocessors.IncludeHeaderFooter, preprocessors.InstantiateTests)
# The gradebook is written elsewhere, and the metadata is checked, faster, when the source is read.
_SKIPPED = (preprocessors.SaveCells, preprocessors.CheckCellMetadata)


def compile_notebook(course: Course, name: str, path: Path) -> tuple[Json, Json]:
    """The instructor's whole notebook, and the students' version of it."""
    notebook = nbformat.from_dict(parse_notebook(path.read_bytes(), str(path)))
    resources = {
        "metadata": {"name": path.stem, "path": str(path.parent)},
        "nbgrader": {"assignment": name, "notebook": path.stem, "student": "."},
    }
    # nbgrader logs the failing cell's text, then raises.
    log = logging.Logger("compiling")
    log.addHandler(logging.NullHandler())
    sys.path.insert(0, str(course.root))
    try:
        with contextlib.chdir(course.root):
            config = copy.deepcopy(course.config)
            converter = GenerateAssignment(CourseDirectory(), config=config, log=log)
            exporter = NotebookExporter(parent=converter, log=log)
            source = copy.deepcopy(MetadataValidator().upgrade_notebook_metadata(notebook))
            for declared in converter.preprocessors:
                step = exporter.register_preprocessor(declared)
                if isinstance(step, _SKIPPED):
                    continue
                notebook, resources = step(notebook, resources)
                if isinstance(step, _EXPANDING):
                    source = copy.deepcopy(notebook)
    except Exception as error:
        cause = " ".join(str(error).split())
        raise HeldoutError(f"{path}: nbgrader cannot make the student version: {cause}") from error
    finally:
        sys.path.remove(str(course.root))
    return source, notebook
