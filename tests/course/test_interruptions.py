"""A kill, a full disk, a locked gradebook and a second run lose nothing."""

import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
from support.building import heldout, submit, write_notebook
from support.courses import WRONG, contents, grade_with_fault, grades, mark, small_course, work
from support.readers import exported

from heldout.cli import main

STUDENTS = ("a", "b", "c")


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
    killed = grade_with_fault(root, "heldout.gradebook.tables:OURS", "create_all", 1, "kill")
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
    for point, finished in [
        (("heldout.gradebook.marks", "write_marks", 1), 0),  # The results are written aside.
        (("heldout.gradebook.marks", "write_result", 2), 1),  # Inside the second transaction.
    ]:
        assert grade_with_fault(root, *point, "kill").returncode == -signal.SIGKILL
        assert len(graded(root, course)) == finished

    # Just after a commit, before its results take their place. No tool pairs it with the old ones.
    killed = grade_with_fault(root, "heldout.model.trees", "_swap", 1, "kill")
    assert (killed.returncode, grades(root)["b"]) == (-signal.SIGKILL, course[2]["b"][0])
    assert [row["status"] for row in exported(root).values()] == [
        "graded",
        "not graded",
        "not graded",
    ]
    assert b"Waiting to be graded" in states(root)["b"][1][1]["hw.html"]

    # Between the results and the report.
    killed = grade_with_fault(root, "heldout.model.trees", "_swap", 2, "kill")
    assert killed.returncode == -signal.SIGKILL
    assert "ran 1 submission " in heldout(root, "grade", "hw").stdout
    assert states(root) == course[2]
    assert not list(root.rglob(".hw.heldout-*"))


def test_a_full_disk(root, course):
    # The third folder written holds the second student's results.
    done = grade_with_fault(root, "heldout.model.trees", "write_files", 3, "full")
    assert (done.returncode, "No space left on device" in done.stderr) == (1, True)
    assert len(graded(root, course)) == 1
    assert not list(root.rglob(".hw.heldout-*"))


def test_a_report_that_cannot_be_made_is_tried_again(root, course):
    done = grade_with_fault(root, "heldout.reports.report", "render_report", 1, "bug")
    assert (done.returncode, states(root)) == (0, course[2])


def test_each_report_is_made_once(tmp_path):
    root = small_course(tmp_path / "course", blank=work("", essay=""), right=work())
    done = grade_with_fault(root, "heldout.reports.report", "render_report", 3, "kill")
    assert done.returncode == 0


@pytest.mark.parametrize("step", ["feedback", "autograded"])
def test_a_read_only_folder_costs_that_student_alone(root, course, step):
    folders = [root / step / "a/hw", root / step / "a"]
    for folder in folders:
        folder.chmod(0o555)
    # Without this, root writes anywhere.
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*powerless, sys.executable, "-m", "heldout", "grade", "hw"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert (done.returncode, f"{step}/a/hw cannot be written" in done.stdout) == (1, True)
    assert [states(root)[student] for student in "bc"] == [course[2][student] for student in "bc"]
    for folder in folders:
        folder.chmod(0o755)
    assert heldout(root, "grade", "hw").returncode == 0
    assert states(root) == course[2]


def test_an_interrupted_collect_leaves_each_student_a_whole_folder(tmp_path, monkeypatch):
    """Ctrl-C comes before each step that changes the disk, in turn."""
    monkeypatch.chdir(root := small_course(tmp_path / "course"))
    attempts = [{"hw.ipynb": b"1", "old.csv": b"1"}, {"hw.ipynb": b"2", "new.csv": b"2"}]
    for number, files in enumerate(attempts):
        for name, data in files.items():
            write_notebook(tmp_path / f"download-{number}/a/{name}", data)
    steps = []

    def interrupting(real):
        def step(*arguments, **options):
            steps.append(1)
            if len(steps) == nth:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        return step

    main(["collect", "hw", str(tmp_path / "download-0")])
    before = shutil.copytree(root, tmp_path / "before")
    for nth in itertools.count(1):  # noqa: B007
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "mkdir"):
                patch.setattr(os, name, interrupting(getattr(os, name)))
            status = main(["collect", "hw", str(tmp_path / "download-1")])
        assert contents(root / "submitted/a/hw") in attempts
        main(["collect", "hw", str(tmp_path / "download-1")])
        assert contents(root / "submitted/a/hw") == attempts[1]
        assert [contents(kept) for kept in root.glob(".heldout/attempts/hw/a/*")] == attempts[:1]
        if status != 130:
            break
        steps.clear()
        for folder in ("submitted", ".heldout"):
            shutil.rmtree(root / folder)
        shutil.copytree(before, root, dirs_exist_ok=True)
    assert nth > 3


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
