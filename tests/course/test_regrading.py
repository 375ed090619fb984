"""After an edit, `grade` and `verify` run only what it bears on."""

import os
import shutil
import subprocess
import sys

import pytest
from support.building import heldout, markdown, submit, write_notebook
from support.courses import contents
from support.engine import Sheet, assignment_of, ex

from heldout.course.assignment import load_assignment
from heldout.course.attempts import read_submission
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.grading.proof import prove
from heldout.sandbox.protocol import Access
from heldout.sandbox.supervisor import Worker

PARTS = [
    ex("ex1", "def double(x):\n    return 2 * x"),
    ex("ex2", "def triple(x):\n    return double(x) + x"),
    ex("ex3", "def negate(x):\n    return -x"),
]
SHEET = Sheet(markdown("# First"), *PARTS)
CHECKS = {
    "ex1": "compare('double', 3)",
    "ex2": "compare('triple', 3)",
    "ex3": "compare('negate', 3)",
}
MISTAKES = '''
@mistake(of="double")
def squares(x):
    """You squared it."""
    return x * x

@mistake(of="negate")
def keeps(x):
    """You kept it."""
    return x
'''
WORK = SHEET.handed_in(ex1="def double(x):\n    return x * x", ex3="def negate(x):\n    return -3")


@pytest.fixture
def root(tmp_path):
    assignment_of(tmp_path, SHEET, CHECKS, MISTAKES)
    submit(tmp_path, "student-01", "hw", {"hw.ipynb": WORK})
    return tmp_path


@pytest.fixture
def asked(monkeypatch):
    """Every request that reaches any worker."""
    requests, ask = [], Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda *given: requests.append(given[1]) or ask(*given))
    return requests


def names_in(asked):
    names = {one.target for one in asked if isinstance(one, Access) and isinstance(one.target, str)}
    asked.clear()
    return names


def edit(root, file, old, new):
    path = root / "graders/hw" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def graded(root, launcher, asked):
    """With the requests that it took. The result must be that of a run with nothing kept."""
    course = load_course(root)
    submission = read_submission(course, "hw", "student-01")
    with Grader(load_assignment(course, "hw"), launcher) as grader:
        result = grader.grade(submission)
    requests = list(asked)
    kept = shutil.move(root / ".heldout/cache", root / "aside")
    with Grader(load_assignment(course, "hw"), launcher, takes_shortcuts=False) as grader:
        assert grader.grade(submission) == result
    shutil.rmtree(root / ".heldout/cache")
    shutil.move(kept, root / ".heldout/cache")
    asked.clear()
    return result.notebooks[0].exercises, requests


def test_each_edit_runs_only_what_it_bears_on(root, launcher, asked):
    first, _ = graded(root, launcher, asked)
    assert [exercise.score for exercise in first] == [0, 1, 1]

    write_notebook(
        root / "source/hw/hw.ipynb", Sheet(markdown("Hello."), markdown("# New"), *PARTS).source()
    )
    exercises, requests = graded(root, launcher, asked)
    assert (exercises[1].builds_on, requests) == (("New",), [])

    edit(root, "test_all.py", "'negate', 3", "'negate', 4")
    exercises, requests = graded(root, launcher, asked)
    assert (exercises[2].score, names_in(requests)) == (0, {"negate"})

    edit(root, "mistakes.py", "You kept it.", "You left it.")
    assert names_in(graded(root, launcher, asked)[1]) == {"negate"}

    # With the first exercise passed, the second has nothing to blame.
    edit(root, "test_all.py", "'double', 3", "'double', 2")
    exercises, _ = graded(root, launcher, asked)
    assert [exercise.score for exercise in exercises] == [1, 0, 0]


def test_verify_proves_again_only_what_an_edit_bears_on(root, launcher, asked):
    def findings():
        with Grader(load_assignment(load_course(root), "hw"), launcher) as grader:
            return list(prove(grader))

    first = findings()
    assert all(finding.holds for finding in first)
    asked.clear()
    assert (findings(), asked) == (first, [])

    edit(root, "test_all.py", "'negate', 3", "'negate', 0")
    for _ in range(2):
        (problem,) = (finding.text for finding in findings() if not finding.holds)
        assert "Too lax" in problem and "keeps" in problem
        assert names_in(asked) == {"negate"}


def test_grade_takes_over_its_dry_run_unless_forced(root):
    probe = SHEET.handed_in(after_ex3="import time\nprint(time.time_ns())")
    submit(root, "student-01", "hw", {"hw.ipynb": probe})
    assert heldout(root, "grade", "hw", "--dry-run").returncode == 0
    kept = b"".join(contents(root / ".heldout/cache").values())

    def printed():
        notebook = (root / "autograded/student-01/hw/hw.ipynb").read_bytes()
        return notebook.rpartition(b'"text": "')[2][:19]

    heldout(root, "grade", "hw")
    assert printed().isdigit() and printed() in kept
    heldout(root, "grade", "hw", "--force")
    assert printed().isdigit() and printed() not in kept


def test_a_new_package_regrades_only_those_who_import_it(root, tmp_path_factory):
    site = tmp_path_factory.mktemp("site") / "site-packages"
    submit(root, "student-02", "hw", {"hw.ipynb": SHEET.handed_in(after_ex3="import wanted")})

    def grade_with(package):
        write_notebook(site / f"{package}.py", "")
        write_notebook(site / f"{package}-1.0.dist-info/RECORD", f"{package}.py,,\n")
        command = [sys.executable, "-m", "heldout", "grade", "hw"]
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True).stdout

    assert "ran 2 submissions" in grade_with("first")
    assert "nothing has changed" in grade_with("unrelated")
    assert "ran 1 submission " in grade_with("wanted")
