"""The course's own assignments, for tests of what they teach and how they are graded."""

import contextlib
import io
import json
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt

from heldout.model.assignment import SKIP_TAG
from heldout.notebooks.reading import parse_notebook
from heldout.notebooks.source import read_source

COURSE = Path(__file__).parents[2]


def source_path(name):
    return COURSE / "source" / name / f"{name}.ipynb"


def read_lesson(name):
    """The instructor's notebook, paired with the release that is committed."""
    released = (COURSE / "release" / name / f"{name}.ipynb").read_bytes()
    return read_source(source_path(name), parse_notebook(released, name))


def copy_course(root, name):
    """A course in `root` with that one assignment, as a fresh clone has it but for the release."""
    for folder in ["source", "graders"]:
        shutil.copytree(COURSE / folder / name, root / folder / name)
    shutil.copy(COURSE / "graders/conftest.py", root / "graders")
    shutil.copy(COURSE / "nbgrader_config.py", root)
    return root


def run_lesson(name, optional=()):
    """What the instructor's notebook defines, as attributes, after a run from top to bottom.

    `optional` holds the grade ids of the optional cells to run too.
    """
    path = source_path(name)
    namespace = {"__name__": "__main__", "display": print}
    plt.switch_backend("agg")
    with (
        contextlib.chdir(path.parent),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "code" and _is_wanted(cell["metadata"], optional):
                exec(compile("".join(cell["source"]), f"<{cell['id']}>", "exec"), namespace)
                plt.close("all")
    return SimpleNamespace(**namespace)


def _is_wanted(metadata, optional):
    return SKIP_TAG not in metadata.get("tags", ()) or metadata["nbgrader"]["grade_id"] in optional
