"""Leaving out the lesson's cells and the visible checks changes no mark and no output."""

import json
import random
from collections import Counter

import pytest
from msgspec.structs import replace
from support.building import answer, code, locked, make_course, markdown, notebook, test_cell

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.model.assignment import Submission
from heldout.sandbox.protocol import RunCell
from heldout.sandbox.supervisor import Worker

ANSWERS = {
    "ex1": "def centre(a):\n    return a - a.mean()",
    "ex2": "def size(a):\n    return float(norm(centre(a)))",
    "ex3": "total = float(table['x'].sum())",
    "ex4": "def draw(a):\n    plt.plot(a)\n    return plt.gca()",
    "ex5": "def noisy():\n    return round(float(noise[0]), 6)",
}
LESSON = [
    locked("imports", "import numpy as np\nimport pandas as pd\nimport matplotlib.pyplot as plt"),
    locked("data", "v = np.arange(6.0) / 7\nview = v[2:]\nSCALE = 2\nprint(v)"),
    locked("norm", "def norm(a):\n    return SCALE * np.abs(a).sum()"),
    "ex1",
    test_cell("ex1", "shown = centre(v)\nassert abs(shown.sum()) < 1e-9", 1),
    locked("uses_data", "for k in (1, 2):\n    print(k, norm(view) * k, max(v))\nview"),
    code("doubled = 2 * v\nprint(len(doubled))"),
    locked("table", "table = pd.DataFrame({'x': doubled})\ntable"),
    "ex2",
    test_cell("ex2", "for k in (1, 3):\n    assert size(k * v) > 0", 1),
    locked("changes", "table['x'] += 1\ntable.describe()"),
    locked("reads_file", "with open('words.txt') as file:\n    words = file.read().split()"),
    locked("uses_file", "print(sorted(words))"),
    "ex3",
    test_cell("ex3", "assert total > 0", 1),
    locked("figure", "fig, ax = plt.subplots(figsize=(1, 1))\nax.plot(v)\nplt.show()"),
    "ex4",
    test_cell("ex4", "plt.figure(figsize=(1, 1))\nax = draw(v)\nplt.show()", 1),
    locked("chance", "noise = np.random.rand(2)\nprint(noise, np.random.default_rng().random())"),
    locked("seeds", "np.random.seed(3)\nnoise = np.random.rand(2)"),
    locked("writes_file", "table.to_csv('table.csv')"),
    locked("uses_answer", "print(size(doubled))"),
    "ex5",
    test_cell("ex5", "kept = [noisy()]", 1),
    locked("uses_check", "print(kept, round(float(np.random.rand()), 3))"),
    locked("last", "print(np.round(v, 12), table.shape)"),
]
GRADERS = """
import numpy as np, pytest
exercise = pytest.mark.exercise

@exercise("ex1")
def test_centre(compare):
    compare("centre", np.array([1.0, 5.0]))

@exercise("ex2")
def test_size(compare, student, reference):
    size = student.size
    compare.values(size(student.doubled), reference.size(reference.doubled))

@exercise("ex3")
def test_total(compare):
    compare.variable("total")

@exercise("ex4")
def test_draw(student):
    assert student.draw([1, 4]).has_curve([0, 1], [1, 4]), "No curve."

@exercise("ex5")
def test_noisy(compare):
    compare("noisy")
"""
MISTAKES = '''
@mistake(of="centre")
def uses_the_lessons(a):
    """You used the lesson's mean."""
    return a - doubled.mean()
'''
ADDED = [
    *("v = v + 1", "v[3] = 9", "view[0] = -4", "del v", "SCALE = 5", "doubled *= 3", "k = 7"),
    *("table = table.head(2)", "table.loc[0, 'x'] = 50", "words = ['mine']", "max = min"),
    *("def norm(a):\n    return 1", "print(k)", "print(shown)", "ax.get_ylim()", "print(_)"),
    *("np.random.seed(1)", "np.random.rand(3)", "np.random.default_rng().random()", "noise"),
    *("np.set_printoptions(precision=1)", "pd.set_option('display.precision', 1)"),
    *("plt.rcParams['lines.linewidth'] = 9", "np.abs = np.square", "import numpy as np"),
    *("open('words.txt', 'w').write('b a')", "import os\nos.remove('words.txt')", "%cd .."),
    *("print(open('table.csv').read())", "globals()['SCALE'] = 3", "1 / 0", "x = (", "centre(v)"),
    *(
        "table.query('x > @SCALE')",
        "%time print(doubled)",
        "import warnings as w\nw.simplefilter('error')",
    ),
]
CHANGED = [
    ("ex1", "def centre(a):\n    return a - doubled.mean()"),
    ("ex1", "def centre(a):\n    a -= a.mean()\n    return a"),
    ("ex1", "def centre(a):\n    v[:] = 1\n    return a - a.mean()"),
    ("ex1", "def centre(a):\n    np.random.seed(9)\n    return a - a.mean()"),
    ("ex1", "def centre(a):\n    global SCALE\n    SCALE = 1\n    return a - a.mean()"),
    ("ex1", "seen = []\ndef centre(a):\n    seen.append(1)\n    return a - a.mean() + len(seen)"),
    ("ex1", "def centre(a):\n    raise NotImplementedError()"),
    ("ex2", "def size(a):\n    open('words.txt', 'a').write(' z')\n    return norm(centre(a))"),
    ("ex2", "def size(a):\n    return float(norm(shown))"),
    ("ex3", "total = float(v.sum() * 2 + 6)"),
    ("ex3", "table['x'] = 0\ntotal = 0"),
    ("ex4", "def draw(a):\n    plt.style.use('ggplot')\n    plt.plot(a)\n    return plt.gca()"),
    ("ex5", "def noisy():\n    return np.random.rand()"),
]


def sheet(answers, wrap=str):
    cells = [answer(f"{c}_answer", wrap(answers[c])) if isinstance(c, str) else c for c in LESSON]
    return [markdown("# Lesson"), *cells]


def handed_in(cells, **options):
    return Submission("student-01", {"hw.ipynb": json.dumps(notebook(*cells)).encode()}, **options)


def meddled(seed):
    """Over the seeds, every way of meddling is used, each beside others drawn by chance."""
    chance = random.Random(seed)
    changed = [CHANGED[seed % len(CHANGED)]] * (seed % 3 != 0)
    cells = sheet(ANSWERS | dict(changed))
    if seed % 8 == 0:
        cells[7] = chance.choice([markdown("Gone."), code("doubled = 3 * v")])
    for source in [ADDED[seed % len(ADDED)], *chance.sample(ADDED, chance.choice([0, 0, 1]))]:
        cells.insert(chance.randrange(3, len(cells) - 3), code(source))
    return handed_in(cells)


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    cells = sheet(ANSWERS, "### BEGIN SOLUTION\n{}\n### END SOLUTION".format)
    graders = {"test_all.py": GRADERS, "mistakes.py": MISTAKES}
    root = tmp_path_factory.mktemp("course")
    make_course(root, "hw", {"hw": notebook(*cells)}, graders, {"words.txt": "one two"})
    return load_assignment(load_course(root), "hw", compile=False)


@pytest.fixture(scope="module")
def quick(assignment, launcher):
    with Grader(assignment, launcher) as grader:
        yield grader


@pytest.fixture(scope="module")
def plain(assignment, launcher):
    with Grader(assignment, launcher, takes_shortcuts=False) as grader:
        yield grader


@pytest.fixture
def ran(monkeypatch):
    """How often each cell's text has been sent to a worker."""
    sources, ask = Counter(), Worker.ask

    def counting(worker, request, seconds):
        sources.update([request.source] if isinstance(request, RunCell) else [])
        return ask(worker, request, seconds)

    monkeypatch.setattr(Worker, "ask", counting)
    return sources


def ids_of(ran):
    return {cell.get("id") for cell in LESSON if not isinstance(cell, str) and ran[cell["source"]]}


def assert_alike(quick, plain, submission):
    (ours,), (theirs,) = quick.grade(submission).notebooks, plain.grade(submission).notebooks
    assert ours.not_graded is None
    assert ours.exercises == theirs.exercises
    for cell, other in zip(ours.notebook["cells"], theirs.notebook["cells"], strict=True):
        is_timed = "%time" in cell["source"] or "%cd" in cell["source"]
        if cell["id"] in ANSWERS and "Not run here" in str(cell["outputs"]):
            assert "image/png" not in str(other["outputs"])
        elif not is_timed:
            assert cell == other


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.system] * (seed >= 8)) for seed in range(39)]
)
def test_a_meddling_submission_gets_the_marks_and_outputs_of_a_plain_run(quick, plain, seed):
    assert_alike(quick, plain, meddled(seed))


def test_only_what_is_needed_runs(quick, plain, ran):
    right = handed_in(sheet(ANSWERS))
    assert_alike(quick, plain, right)
    ran.clear()
    (result,) = quick.grade(right).notebooks

    assert [exercise.score for exercise in result.exercises] == [1] * 5
    assert ids_of(ran).isdisjoint(["uses_data", "uses_file", "figure", "last"])
    assert ids_of(ran) >= {"chance", "seeds", "writes_file", "uses_answer", "ex4", "ex5"}


def test_a_check_of_one_exercise_stops_there_and_gives_its_mark(quick, ran):
    cells = sheet(ANSWERS | {"ex1": "def centre(a):\n    return a"})
    whole = quick.grade(handed_in(cells)).notebooks[0].exercises
    ran.clear()
    (alone,) = quick.grade(handed_in(cells, only=("ex2",))).notebooks[0].exercises

    assert alone == whole[1]
    assert (alone.score, alone.builds_on) == (1, ("Lesson",))
    assert not ran[ANSWERS["ex3"]]


def test_the_outputs_that_students_see_come_from_a_worker_without_the_solution(
    assignment, launcher
):
    spy = "try:\n    print(centre.__code__.co_names)\nexcept NameError:\n    print('none')"
    (source,) = assignment.notebooks
    cells = (
        *source.cells,
        replace(source.cells[2], source=spy, released=spy, grade_id="spy", id="spy"),
    )
    with Grader(replace(assignment, notebooks=(replace(source, cells=cells),)), launcher) as grader:
        work = [*sheet(ANSWERS | {"ex1": "centre = abs"}), locked("spy", spy)]
        (result,) = grader.grade(handed_in(work)).notebooks

    assert "mean" not in str(result.notebook["cells"][-1]["outputs"])
