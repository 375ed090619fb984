"""Small notebooks and courses for tests."""

import json
import subprocess
import sys
from textwrap import dedent


def _cell(cell_type, source, grade_id=None, **nbgrader):
    cell = {"cell_type": cell_type, "metadata": {}, "source": dedent(source).strip("\n")}
    if cell_type == "code":
        cell |= {"outputs": [], "execution_count": None}
    if grade_id:
        flags = {"grade": False, "solution": False, "locked": False, "task": False}
        cell["id"] = grade_id
        cell["metadata"]["nbgrader"] = {
            "grade_id": grade_id,
            "schema_version": 3,
            **flags,
            **nbgrader,
        }
    return cell


def code(source):
    return _cell("code", source)


def markdown(source):
    return _cell("markdown", source)


def answer(grade_id, source):
    return _cell("code", source, grade_id, solution=True)


def locked(grade_id, source):
    return _cell("code", source, grade_id, locked=True)


def written(grade_id, text, points):
    return _cell("markdown", text, grade_id, solution=True, grade=True, points=points)


def test_cell(grade_id, source, points):
    return _cell("code", source, grade_id, grade=True, locked=True, points=points)


test_cell.__test__ = False


def notebook(*cells):
    return {
        "cells": [{"id": f"cell-{index}", **cell} for index, cell in enumerate(cells)],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def write_notebook(path, content):
    """Writes a notebook, text or bytes, making the folders that it needs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def make_course(root, name, notebooks, graders=None, files=None, config=""):
    for stem, content in notebooks.items():
        write_notebook(root / "source" / name / f"{stem}.ipynb", content)
    for path, content in (files or {}).items():
        write_notebook(root / "source" / name / path, content)
    for path, text in (graders or {}).items():
        write_notebook(root / "graders" / name / path, dedent(text))
    (root / "nbgrader_config.py").write_text(
        'c = get_config()\nc.CourseDirectory.course_id = "course"\n' + dedent(config)
    )
    return root


def submit(root, student, name, files):
    for path, content in files.items():
        write_notebook(root / "submitted" / student / name / path, content)


def heldout(cwd, *args):
    command = [sys.executable, "-m", "heldout", *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
