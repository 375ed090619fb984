"""A grader that pytest would pass over or misread earns nothing, and its author is told."""

import json
import re

import pytest
from support.building import answer, make_course, notebook, test_cell, write_notebook
from support.engine import answered, one_exercise

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.grading.proof import prove
from heldout.model.assignment import Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import Outcome

SOLUTION = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
GOOD = "def test_a(compare): compare('double', 2)\n"
FIXTURE = "import pytest\n@pytest.fixture\ndef four(student): return student.double(2)\n"


def exercise(grader, text):
    data = json.dumps(answered(text)).encode()
    return grader.grade(Submission("student-01", {"hw.ipynb": data})).notebooks[0].exercises[0]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("tests_ex02.py", GOOD, r"graders/hw/tests_ex02.py, line 1 \(test_a\).*test_\*\.py"),
        ("build/test_b.py", GOOD, "does not collect"),
        ("ex02.py", FIXTURE + "def test_b(four): assert four == 4", "does not collect"),
        ("test_b.py", "class Checks:\n def test_b(self, compare): pass", "does not collect"),
        ("test_b.py", "class TestB:\n def __init__(self): pass\n " + GOOD, "does not collect"),
        ("test_b.py", "def check_b(student): pass", "does not collect"),
        ("test_b.py", GOOD + GOOD, r"line 3 \(test_a\).*once only"),
        ("test_b.py", "def test_b(student):\n " + GOOD, "does not collect"),
        ("test_b.py", "def test_b(student):\n if student.double(1) != 2: return 0.5", "returns a"),
        ("test_b.py", "def test_b(student): yield student.double(1)", "yield"),
        ("test_b.py", "def test_b(student):\n if student.double(1) != 2: pytest.skip()", "skip"),
        ("test_b.py", "@pytest.mark.xfail\n" + GOOD, "marked xfail"),
        ("test_b.py", "@pytest.mark.skipif(False, reason='')\n" + GOOD, "marked skipif"),
        ("test_b.py", "@pytest.mark.wieght(2)\n" + GOOD, "Write weight"),
        ("test_b.py", "@pytest.mark.forbid(['sorted'])\n" + GOOD, "as a string"),
    ],
)
def test_it_is_refused_on_loading(launcher, tmp_path, file, text, message):
    with pytest.raises(HeldoutError, match=message):
        Grader(one_exercise(tmp_path, SOLUTION, {"test_a.py": GOOD, file: text}), launcher)


def test_helpers_and_inherited_or_wrapped_tests_load(launcher, tmp_path):
    tools = """
        class Shared:
            def test_inherited(self, compare): compare("double", 1)
        class Spy:
            def test_size(self): return 3
            def enrol(self, student): pass
        def four(student): return student.double(2)
        def twice(test):
            def wrapper(compare): test(compare); test(compare)
            return wrapper
    """
    tests = """
        from .tools import Shared, four, twice
        class TestIt(Shared): pass
        @twice
        def test_wrapped(compare): compare("double", 3)
        @pytest.mark.slow
        def test_helped(student):
            def expected(): return 4
            assert four(student) == expected()
            return
    """
    graders = {"test_a.py": tests, "tools.py": tools}
    with Grader(one_exercise(tmp_path, SOLUTION, graders), launcher) as grader:
        assert [check.outcome for check in exercise(grader, SOLUTION).checks] == ["passed"] * 3


def test_what_shows_only_in_a_run_earns_nothing(launcher, tmp_path):
    tests = """
        import unittest
        from pytest import skip
        test_returned = lambda student: student.double(1) and 0.5
        async def test_awaited(student): assert student.double(1) == 2
        def test_skipped(student): student.double(1) and skip()
        class TestCase(unittest.TestCase):
            def test_unit(self): self.assertEqual(1, 2)
    """
    with Grader(one_exercise(tmp_path, SOLUTION, {"test_a.py": tests}), launcher) as grader:
        problems = [finding.text for finding in prove(grader) if not finding.holds]
        graded = exercise(grader, SOLUTION)
    for problem, cause in zip(
        problems, ["0.5|float", "async", "no verdict", "1 != 2"], strict=True
    ):
        assert re.search(cause, problem)
    assert graded.score is None
    assert {check.outcome for check in graded.checks} == {Outcome.GRADER_ERROR}


@pytest.mark.parametrize("place", ["test_a.py", "HW/test_a.py", "old_name/more/test_a.py"])
def test_a_grader_outside_its_assignments_folder_is_refused(tmp_path, place):
    cells = answer("ex01_answer", SOLUTION), test_cell("ex01", "pass", 1)
    course = load_course(make_course(tmp_path, "hw", {"hw": notebook(*cells)}))
    write_notebook(course.graders / place, f'@pytest.mark.exercise("ex01")\n{GOOD}')
    with pytest.raises(HeldoutError, match=f"{place} holds a grader for ex01.*graders/hw. Move"):
        load_assignment(course, "hw", compile=False)
    course.graders.rename(tmp_path / "_unused")
    course.graders.mkdir()
    (tmp_path / "_unused").rename(course.graders / "_unused")
    assert load_assignment(course, "hw", compile=False).graders == {}
