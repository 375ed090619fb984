"""An exercise is judged where it stands."""

import os

import pytest
from support.building import locked
from support.engine import Sheet, assignment_of, ex, graded, problems, scores

from heldout.grading.grader import Grader
from heldout.sandbox.launcher import Launcher

TOTAL = "def total(values): return sum(values) * math.pi * int(open('factor.txt').read())"
SHEET = Sheet(
    locked("setup", "import math\nopen('factor.txt', 'w').write('2')"),
    ex("ex1", f"{TOTAL}\nclean = [1, 2]"),
    ex("ex2", "clean.append(3)\nsize = len(clean)\ndef count(): return size", "print(count())"),
)
CHECKS = {
    "ex1": ["compare('total', [31337, 1])", "compare.variable('clean')"],
    "ex2": ["compare('count')", "assert student.clean == [1, 2, 3]"],
}
VARIANTS = '''
from heldout import alternative, mistake

@mistake(of="total")
def adds_the_length(values):
    """You added the length."""
    return sum(values) + len(clean)

@alternative(of="clean")
def from_a_range():
    return list(range(1, 3))
'''
THREAD = "import threading, time\nthreading.Thread(target=time.sleep, args=[60]).start()\n"
LATER_CELLS = "total = 0\nsum = 0\nclean.clear()\nmath.pi = 3\nopen('factor.txt', 'w').write('9')"


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    assignment = assignment_of(tmp_path_factory.mktemp("course"), SHEET, CHECKS, VARIANTS)
    with Grader(assignment, launcher) as made:
        yield made


@pytest.mark.parametrize("later", LATER_CELLS.split("\n"))
def test_a_later_cell_takes_no_mark_away(grader, later):
    assert scores(grader, SHEET.handed_in(after_ex2=later)) == [1, 1]


def test_a_later_cell_does_not_put_an_answer_right(grader):
    work = SHEET.handed_in(ex1=f"{TOTAL}\nclean = [1, 2, None]", after_ex1="clean.pop()")
    assert scores(grader, work) == [0.5, 1]


def test_mistakes_and_alternatives_are_seen_at_the_same_place(grader):
    work = SHEET.handed_in(ex1="def total(values): return sum(values) + 2\nclean = [1, 2]")
    assert [hint.text for hint in graded(grader, work).exercises[0].hints] == [
        "You added the length."
    ]
    assert problems(grader) == []


TRACES = {
    "global": ("seen = []", "seen.append(values)", "seen"),
    "new file": ("import os", "os.mkdir(str(values))", "os.listdir()"),
    "old file": (
        "open('log', 'w').write('-' * 10)",
        "open('log', 'w').write(str(values))",
        "open('log').read()",
    ),
    "nameless file": (
        "import tempfile; f = tempfile.TemporaryFile('w+')",
        "print(values, file=f, flush=True)",
        "f.seek(0), f.read()",
    ),
    "position": (
        "open('n', 'w').write('a' * 99999); f = open('n', 'rb', 0)",
        "f.read(values[0])",
        "f.tell()",
    ),
    "output file": ("", "open('../output', 'w').write(str(values))", "open('../output').read()"),
}


@pytest.mark.parametrize(
    ("start", "trace"),
    [*(("", trace) for trace in TRACES), (THREAD, "global"), (THREAD, "old file")],
)
def test_hidden_calls_leave_no_trace_for_later_cells(grader, start, trace):
    setup, leave, look = TRACES[trace]
    answer = f"{start}{setup}\nclean = [1, 2]\ndef total(values): {leave}"
    result = graded(grader, SHEET.handed_in(ex1=answer, after_ex1=f"print({look})"))
    assert "31337" not in str(result.notebook)
    assert "error" not in str(result.notebook)
    assert result.exercises[1].score == 1


def test_a_call_that_writes_a_file_costs_no_later_mark(grader):
    answer = f"{TOTAL}\nclean = [1, 2]\nreal = total\n"
    answer += "def total(v): return real(v) * open('factor.txt', 'w').write('5')"
    count = "clean.append(3)\ndef count(): return 1 + int(open('factor.txt').read())"
    assert scores(grader, SHEET.handed_in(ex1=answer, ex2=count)) == [1, 1]


def test_with_a_thread_running(grader):
    work = SHEET.handed_in(ex1=f"{THREAD}{TOTAL}\nclean = [1, 2]", after_ex2=LATER_CELLS)
    assert scores(grader, work) == [1, 1]


def test_without_fork(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "fork")
    assignment = assignment_of(tmp_path, SHEET, CHECKS, confined=False)
    with Launcher() as launcher, Grader(assignment, launcher) as grader:
        assert scores(grader, SHEET.handed_in(after_ex2=LATER_CELLS)) == [1, 1]


@pytest.mark.parametrize(
    ("uses", "further_down"),
    [
        ("helper()", "def helper(): return inner()\ndef inner(): return 2"),
        ("operator.add(1, 1)", "import operator"),
        ("add(1, 1)", "from operator import *"),
        ("xml.dom.Node.ATTRIBUTE_NODE", "import xml.dom"),
        ("TABLE['k']", "TABLE = {}\nfor key in 'k':\n    TABLE[key] = 2"),
        ("K", "base = 1\nK = base + 1"),
        ("K", "def set_up():\n    global K\n    K = 2\nset_up()"),
        ("stub()", "def stub(): return 2"),
    ],
)
def test_what_is_only_defined_further_down_is_found(grader, uses, further_down):
    answer = "import xml\nbase = 0\nclean = [1, 2]\ndef stub(): raise NotImplementedError()\n"
    answer += f"def total(values): return sum(values) * math.pi * ({uses} + base)"
    between = f"math.pi = 3\nsum = 0\n{further_down}"
    work = SHEET.handed_in(ex1=answer, after_ex1=between, after_ex2="helper = K = TABLE = None")
    assert scores(grader, work) == [1, 1]


def test_what_the_test_cell_defines_is_found(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "def f(): return LIMIT", "LIMIT = 3\nresult = f()"))
    checks = {"ex1": "assert student.f() == student.result == 3"}
    with Grader(assignment_of(tmp_path, sheet, checks), launcher) as grader:
        assert scores(grader, sheet.handed_in()) == [1]


def test_the_reference_goes_back_to_each_place_for_each_student(launcher, tmp_path):
    box = "class Box:\n    def size(self): return len(items)"
    sheet = Sheet(ex("ex1", f"items = [1]\n{box}"), ex("ex2", "items.append(2)"))
    check = "assert student.Box().size() == reference.Box().size() == {}".format
    with Grader(assignment_of(tmp_path, sheet, {"ex1": check(1), "ex2": check(2)}), launcher) as g:
        assert [scores(g, sheet.handed_in()) for _ in range(4)] == [[1, 1]] * 4
