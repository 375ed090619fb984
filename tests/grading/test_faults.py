"""One fault costs one exercise, and the grader says whether another try could help."""

import shutil

import pytest
from msgspec.structs import replace
from support.engine import Sheet, assignment_of, ex, graded, scores

from heldout.grading.grader import Grader
from heldout.sandbox.launcher import Launcher

NAMES = [f"ex{number}" for number in range(12)]
NEEDS_HELPER = [number % 4 != 3 for number in range(12)]
LIMITS = """
c.Heldout.call_seconds = 0.2
c.Heldout.submission_seconds = 3
c.Heldout.memory_mb = 200
"""


@pytest.mark.parametrize(
    "fault",
    [
        "while True: __import__('time').sleep(1)",
        "__import__('os')._exit(1)",
        "bytearray(300_000_000)",
    ],
)
def test_a_faulty_helper_costs_the_exercises_that_call_it(launcher, tmp_path, fault):
    parts = [
        ex(name, f"def {name}(x): return {'helper(x)' if needs else 'x'}", f"{name}(1)")
        for name, needs in zip(NAMES, NEEDS_HELPER, strict=True)
    ]
    sheet = Sheet(ex("helps", "def helper(x): return x"), *parts)
    checks = {name: [f"compare({name!r}, {x})" for x in range(1)] for name in NAMES}
    checks["ex0"] *= 20
    with Grader(assignment_of(tmp_path, sheet, checks, config=LIMITS), launcher) as grader:
        result = graded(grader, sheet.handed_in(helps=f"def helper(x):\n    {fault}"))
    assert (result.not_graded, result.can_retry) == (None, False)
    assert [e.score for e in result.exercises[1:]] == [not needs for needs in NEEDS_HELPER]
    messages = [check.message for check in result.exercises[1].checks]
    assert sum("was not run" in message for message in messages) == 20 - 6
    if "while" in fault:
        assert "within 0.2 seconds" in messages[0]
        assert "within 0.04 seconds" in messages[1]
        assert "within 0.2 seconds" in result.notebook["cells"][3]["outputs"][0]["evalue"]


def test_a_looping_mistake_keeps_its_hint(launcher, tmp_path):
    loop = "def f(x):\n    'It never ends.'\n    while True: pass"
    sheet, checks = Sheet(ex("ex1", "def f(x): return x")), {"ex1": ["compare('f', 1)"] * 2}
    assignment = assignment_of(tmp_path, sheet, checks, f"@mistake(of='f')\n{loop}", config=LIMITS)
    with Grader(assignment, launcher) as grader:
        (hint,) = graded(grader, sheet.handed_in(ex1=loop)).exercises[0].hints
    assert hint.text == "It never ends."


@pytest.mark.parametrize(("usual", "own", "score"), [(0.1, 20, 1), (20, 0.1, 0)])
def test_a_cell_may_have_a_time_limit_of_its_own(launcher, tmp_path, usual, own, score):
    sheet = Sheet(ex("ex1", "x = 1", "import time; time.sleep(0.6)"))
    assignment = assignment_of(tmp_path, sheet, config=f"c.Heldout.cell_seconds = {usual}")
    (notebook,) = assignment.notebooks
    cells = notebook.cells[0], replace(notebook.cells[1], seconds=own)
    with Grader(replace(assignment, notebooks=(replace(notebook, cells=cells),)), launcher) as g:
        assert scores(g, sheet.handed_in()) == [score]


def test_only_a_failure_that_is_not_the_submissions_is_worth_another_try(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "x = 1"))
    config = "c.Heldout.submission_seconds = 0.2"
    checks = {"ex1": "assert student.x == 2"}
    with Grader(assignment_of(tmp_path, sheet, checks, config=config), launcher) as grader:
        slow = graded(grader, sheet.handed_in(ex1="import time; time.sleep(0.6)"))
        assert "seconds allowed" in slow.not_graded
        assert not slow.can_retry
        assert not graded(grader, b"{").can_retry
        assert not graded(grader, sheet.handed_in(ex1="x = 2")).can_retry
        faulty_grader = graded(grader, sheet.handed_in())
        assert faulty_grader.can_retry
    with Launcher() as lost, Grader(assignment_of(tmp_path, sheet), lost) as grader:
        lost._template.kill()
        lost._template.wait()
        assert graded(grader, sheet.handed_in()).can_retry
    shutil.rmtree(lost.folder)
