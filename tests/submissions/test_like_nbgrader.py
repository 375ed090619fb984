"""An existing nbgrader course, graded by stock nbgrader in a real kernel and by heldout."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from nbgrader.api import Gradebook
from support.building import (
    answer,
    code,
    heldout,
    locked,
    make_course,
    markdown,
    notebook,
    submit,
    test_cell,
    write_notebook,
)
from support.homework import ANSWERS, FILES, SOURCE, Copy, solved, with_hidden

pytestmark = pytest.mark.xdist_group("like-nbgrader")

SHOWS = {
    "printed": "print('a'); print('b', file=sys.stderr)",
    "result": "{'a': [1, 2]}",
    "silenced": "1 + 1;",
    "imported": "from IPython.display import HTML, JSON, Math",
    "rich": "display(HTML('<b>x</b>'), JSON([1]))\nMath('x')",
    "updated": "shown = display('one', display_id=True)\nshown.update(HTML('two'))",
    "cleared": "from IPython.display import clear_output\nprint(1); clear_output(); display(2)",
    "table": "import pandas as pd\npd.DataFrame({'a': [1]})",
    "figure": "import matplotlib.pyplot as plt\nplt.plot([1, 2])",
    "shown_figure": "%matplotlib inline\nplt.figure(); plt.plot([1]); plt.show(); print('after')",
    "warned": "import warnings\nwarnings.warn('old')",
    "shell": "!echo hello",
    "timed": "%%time\n2",
    "captured": "%%capture\nprint(1)",
    "html_magic": "%%html\n<i>x</i>",
    "awaited": "import asyncio\nawait asyncio.sleep(0, 'done')",
    "raised": "print('before')\n1 / 0",
    "unparsed": "def f(:",
}


def with_marks(cell, **marks):
    cell["metadata"]["nbgrader"] = {**cell["metadata"].get("nbgrader", {}), **marks}
    return cell


SECOND = notebook(
    markdown("# Counting words"),
    code("import os, sys\nfrom tools import clean"),
    answer("count_answer", solved("def count(text):", "return len(clean(text).split())")),
    test_cell("count", "sum([count('a') == 1, count('a  b') == 2, count('') == 0]) / 2", 1.5),
    test_cell("hidden_only", with_hidden("", "assert count(open('data/text.txt').read()) == 3"), 2),
    test_cell("own_tools", "assert clean('A') == 'a'", 1),
    test_cell("free", "assert os.environ['NBGRADER_EXECUTION'] == 'autograde'", 0.5),
    with_marks(answer("sketch", solved("", "print('drawn')")), grade=True, points=3),
    with_marks(
        markdown("Tidy your code.\n\nBEGIN MARK SCHEME\n\nOne point a name.\n\nEND MARK SCHEME"),
        **{"grade": False, "solution": False, "locked": True, "task": True},
        **{"grade_id": "tidy", "points": 2, "schema_version": 3},
    ),
    {**code("count = None"), "metadata": {"tags": ["skip-execution"]}},
    test_cell("after_skip", "assert count('a') == 1", 1),
)
GALLERY = notebook(code("import sys"), *(locked(key, text) for key, text in SHOWS.items()))
STUDENTS = {
    "right": {**ANSWERS, "count_answer": "count = lambda t: len(t.split())", "sketch": "print(1)"},
    "partly": {
        "spread_answer": "def spread(values): return 3",
        "scaled_answer": "def scaled(x) return x",
        "total_answer": "total = 12",
        "count_answer": "count = lambda t: len(t.split(' '))",
    },
    "blank": {},
    "one-of-two": ANSWERS,
}


def nbgrader(root, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "IPYTHONDIR": str(root / ".ipython")}
    command = [sys.executable, "-m", "nbgrader", *arguments]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def hand_in(root, student, answers):
    for name in ["hw"] if student == "one-of-two" else ["hw", "words"]:
        work = Copy(json.loads((root / "release" / "hw" / f"{name}.ipynb").read_text()))
        ids = {cell["id"] for cell in work.cells}
        work.write(**{key: text for key, text in answers.items() if key in ids})
        submit(root, student, "hw", {f"{name}.ipynb": work.notebook})
    tools = "clean = str.lower" if student == "right" else "clean = str"
    submit(root, student, "hw", {"tools.py": tools, "data/text.txt": "edited"})


def to_oldest_metadata(content):
    def change(cell):
        marks = cell["metadata"].get("nbgrader", {})
        for key in [key for key in marks if key == "schema_version" or marks[key] is False]:
            del marks[key]
        if "points" in marks:
            marks["points"] = str(marks["points"])

    return Copy(content).each(change).notebook


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    theirs = make_course(
        tmp_path_factory.mktemp("nbgrader"),
        "hw",
        {"hw": SOURCE, "words": SECOND, "gallery": GALLERY},
        files={**FILES, "data/text.txt": "one two three", "tools.py": "clean = str"},
        config='c.Autograde.exclude_overwriting = {"hw": ["tools.py"]}',
    )
    nbgrader(theirs, "generate_assignment", "hw")
    for student, answers in STUDENTS.items():
        hand_in(theirs, student, answers)
    shutil.copy(theirs / "release/hw/gallery.ipynb", theirs / "submitted/right/hw")
    ours = shutil.copytree(theirs, tmp_path_factory.mktemp("heldout") / "course")
    # nbgrader itself reads such a source only after `nbgrader update`.
    write_notebook(ours / "source/hw/hw.ipynb", to_oldest_metadata(SOURCE))
    nbgrader(theirs, "autograde", "hw")
    done = heldout(ours, "grade", "hw")
    assert done.returncode == 0, done.stdout + done.stderr
    return theirs, ours


def marks(root, student):
    with closing(Gradebook(f"sqlite:///{root}/gradebook.db", "course")) as gradebook:
        return {
            (submitted.name, grade.name): (
                grade.auto_score,
                grade.max_score,
                grade.needs_manual_grade,
            )
            for submitted in gradebook.find_submission("hw", student).notebooks
            for grade in submitted.grades
        }


@pytest.mark.parametrize("student", STUDENTS)
def test_the_marks_are_nbgraders(courses, student):
    theirs, ours = (marks(root, student) for root in courses)
    assert len(theirs) == 11
    assert ours == theirs


def test_the_class_covers_full_partial_and_no_credit(courses):
    scores = [marks(courses[1], student)["words", "count"][0] for student in STUDENTS]
    assert scores == [1.5, 0.5, 0, 0]


def kinds_of_output(root, key):
    executed = Copy(json.loads((root / "autograded/right/hw/gallery.ipynb").read_text()))
    kinds = [
        (o["output_type"], o.get("name") or o.get("ename") or sorted(o["data"]))
        for o in executed.cell(key)["outputs"]
    ]
    # A kernel sends a stream in as many pieces as it likes.
    return [kind for n, kind in enumerate(kinds) if kind[0] != "stream" or kind not in kinds[:n]]


@pytest.mark.parametrize("key", SHOWS)
def test_the_kinds_of_output_are_a_real_kernels(courses, key):
    theirs, ours = (kinds_of_output(root, key) for root in courses)
    assert ours == theirs
