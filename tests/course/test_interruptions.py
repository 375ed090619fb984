"""A kill, a full disk, a locked gradebook and a second run lose nothing."""

import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
from support.building import heldout, submit
from support.courses import WRONG, contents, grades, mark, small_course, work

from heldout.commands.reporting import refresh_reports
from heldout.course.gradebook import open_gradebook
from heldout.course.settings import load_course

STUDENTS = ("a", "b", "c")
# Runs `heldout grade` with a fault before the nth call of a function.
FAULTY = """
import errno, os, pkgutil, signal, sys
owner, function, nth, fault = sys.argv[1:]
sys.modules["rfc3987_syntax"] = None
owner = pkgutil.resolve_name(owner)
real, calls = getattr(owner, function), []
def faulty(*args, **kwargs):
    calls.append(1)
    if len(calls) == int(nth):
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "bug":
            raise RecursionError
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return real(*args, **kwargs)
setattr(owner, function, faulty)
from heldout.cli import main
sys.exit(main(["grade", "hw", "--jobs", "1"]))
"""


def grade_with_fault(root, *fault):
    command = [sys.executable, "-c", FAULTY, *map(str, fault)]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


def states(root):
    """For each student, their marks and their files."""
    marks = grades(root)
    steps = ("autograded", "feedback")
    return {s: (marks[s], [contents(root / step / s / "hw") for step in steps]) for s in STUDENTS}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A graded and marked class that has handed in again; its state now, and after a regrade."""
    root = small_course(tmp_path_factory.mktemp("course"), **dict.fromkeys(STUDENTS, work(WRONG)))
    # While the gradebook is being made.
    killed = grade_with_fault(root, "heldout.course.gradebook:TABLES", "create_all", 1, "kill")
    assert killed.returncode == -signal.SIGKILL
    assert heldout(root, "grade", "hw").returncode == 0
    for student in STUDENTS:
        mark(root, student, "essay", 2, "Kept.")
        submit(root, student, "hw", {"hw.ipynb": work()})
    unbroken = shutil.copytree(root, tmp_path_factory.mktemp("unbroken") / "course")
    assert heldout(unbroken, "grade", "hw").returncode == 0
    return root, states(root), states(unbroken)


@pytest.fixture
def root(course, tmp_path):
    return shutil.copytree(course[0], tmp_path / "course")


def graded(root, course):
    """Those who are wholly graded. Everyone else must be untouched."""
    _, before, after = course
    now = states(root)
    assert all(now[student] in (before[student], after[student]) for student in STUDENTS)
    return [student for student in STUDENTS if now[student] == after[student]]


def test_killed_at_several_points(root, course):
    run = "heldout.commands.grading_run"
    for point, finished in [
        ((run, "store_result", 1), 0),  # The executed notebook is written aside.
        ((run, "report_files", 2), 1),  # Inside the second transaction.
    ]:
        assert grade_with_fault(root, *point, "kill").returncode == -signal.SIGKILL
        assert len(graded(root, course)) == finished

    # Just after a commit, with none and then some of its files renamed.
    for nth in (1, 2):
        killed = grade_with_fault(root, "heldout.course.files", "_move_in", nth, "kill")
        assert killed.returncode == -signal.SIGKILL
        assert grades(root)["b"] == course[2]["b"][0]
    # Another tool must not put the old results into a report with the new marks.
    with open_gradebook(settings := load_course(root)) as book:
        refresh_reports(settings, book, "hw", ["b"])
    assert states(root)["b"][1][1] == course[2]["b"][1][1]
    assert "ran 2 submissions" in heldout(root, "grade", "hw").stdout
    assert states(root) == course[2]


def test_a_full_disk(root, course):
    # The fourth folder written is the second report.
    done = grade_with_fault(root, "heldout.course.files", "_write", 4, "full")
    assert (done.returncode, "No space left on device" in done.stderr) == (1, True)
    assert len(graded(root, course)) == 1
    assert not list(root.rglob(".heldout-staging*"))


def test_a_report_that_cannot_be_made_costs_one_submission_until_the_next_run(root, course):
    done = grade_with_fault(root, "heldout.commands.grading_run", "report_files", 1, "bug")
    assert "a: heldout could not store or report it" in done.stdout
    assert [marks["ex1"][0] for marks, _ in states(root).values()] == [None, 4, 4]
    assert "ran 1 submission " in heldout(root, "grade", "hw").stdout
    assert states(root) == course[2]


def test_a_locked_gradebook(root, course):
    with (root / "nbgrader_config.py").open("a") as config:
        config.write('c.CourseDirectory.db_url = "sqlite:///gradebook.db?timeout=0.1"\n')
    reader = sqlite3.connect(root / "gradebook.db")
    # A reader lets the writing begin, and blocks the commit.
    reader.executescript("BEGIN; SELECT * FROM grade;")
    done = heldout(root, "grade", "hw")
    reader.close()
    assert (done.returncode, "database is locked. Close the program" in done.stderr) == (1, True)
    assert graded(root, course) == []


def test_two_runs_at_once(root, course):
    command = [sys.executable, "-m", "heldout", "grade", "hw"]
    runs = [subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) for _ in "12"]
    said = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert (said.count("ran 3 submissions"), said.count("nothing has changed")) == (1, 1)
    assert states(root) == course[2]
