"""A small course, and its gradebook as nbgrader reads it."""

import os
import subprocess
import sys
from pathlib import Path

from nbgrader.api import Gradebook
from support.building import (
    answer,
    make_course,
    markdown,
    notebook,
    submit,
    test_cell,
    written,
)

RIGHT = "def double(x):\n    return 2 * x"
# Passes the visible check only.
WRONG = "def double(x):\n    return 4"
SOLUTION = """
def double(x):
    ### BEGIN SOLUTION
    return x + x + 0 * 987654
    ### END SOLUTION
"""
VISIBLE = "assert double(2) == 4"
HIDDEN = f"{VISIBLE}\n### BEGIN HIDDEN TESTS\nassert double(31337) > 31337\n### END HIDDEN TESTS"
GRADER = '''
import pytest

pytestmark = pytest.mark.exercise("ex1")


def test_small(compare):
    """Doubles two."""
    compare("double", 2)


def test_negative(compare):
    """Doubles a negative number."""
    secret_grader_local = -5
    compare("double", secret_grader_local)
'''


def source(points=4, essay="essay", extra=()):
    return notebook(
        markdown("# Doubling"),
        answer("ex1_answer", SOLUTION),
        test_cell("ex1", VISIBLE, points),
        test_cell("ex2", HIDDEN, 2),
        *([written(essay, "The model answer is symmetry.", 3)] if essay else []),
        *extra,
    )


def work(code=RIGHT, essay="Because."):
    return notebook(
        markdown("# Doubling"),
        answer("ex1_answer", code),
        test_cell("ex1", VISIBLE, 4),
        test_cell("ex2", VISIBLE, 2),
        written("essay", essay, 3),
    )


def small_course(root, config="", **students):
    make_course(root, "hw", {"hw": source()}, {"test_ex1.py": GRADER}, config=config)
    for student, content in students.items():
        submit(root, student, "hw", {"hw.ipynb": content})
    return root


def gradebook(root):
    return Gradebook(f"sqlite:///{root}/gradebook.db", "course")


def grades(root):
    """{student: {grade_id: (automatic, manual, needs a person)}}, through nbgrader's objects."""
    with gradebook(root) as book:
        return {
            submission.student_id: {
                grade.name: (grade.auto_score, grade.manual_score, grade.needs_manual_grade)
                for submitted in submission.notebooks
                for grade in submitted.grades
            }
            for submission in book.assignment_submissions("hw")
        }


def mark(root, student, grade_id, score, comment=None):
    """As Formgrader saves one."""
    with gradebook(root) as book:
        grade = book.find_grade(grade_id, "hw", "hw", student)
        grade.manual_score, grade.needs_manual_grade = score, False
        if comment:
            book.find_comment(grade_id, "hw", "hw", student).manual_comment = comment
        book.db.commit()


# Runs `heldout grade` with a fault before the nth call of a function.
FAULTY = """
import errno, os, pkgutil, signal, sys
owner, function, nth, fault = sys.argv[1:]
sys.modules["rfc3987_syntax"] = None
owner = pkgutil.resolve_name(owner)
real, calls, command = getattr(owner, function), [], os.getpid()
def faulty(*args, **kwargs):
    calls.append(1)
    if len(calls) == int(nth) and os.getpid() == command:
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


def contents(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def nbgrader(cwd, *args):
    # Blocking this optional parser of jsonschema's saves a second for each command.
    start = (
        "import sys; sys.modules['rfc3987_syntax'] = None; "
        "from nbgrader.apps.nbgraderapp import main; main()"
    )
    command = [sys.executable, "-c", start, *map(str, args)]
    # nbgrader runs `alembic` to make a gradebook.
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
