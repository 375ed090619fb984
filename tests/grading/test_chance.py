"""The same file gets the same mark."""

import os

import pytest
from support.building import markdown
from support.engine import Sheet, assignment_of, ex, graded, problems, run, scores

from heldout.grading.grader import Grader
from heldout.model.assignment import Limits, Sandbox
from heldout.sandbox.launcher import Launcher

DRAWS = """
import random, tempfile, numpy as np
def draw():
    tempfile.TemporaryFile().close()
    return [
        random.random(), random.Random().random(), random.Random().random(), np.random.rand(),
        np.random.default_rng().random(), np.random.default_rng().random(),
        np.random.RandomState().rand(),
        random.seed() or random.random(), np.random.seed() or np.random.rand(),
    ]
"""
SHEET = Sheet(ex("ex1", DRAWS, "print(draw())"), ex("ex2", "shown = None"))
CHECKS = {
    "ex1": "assert len({*student.draw(), *student.draw()}) == 18",
    "ex2": "student.shown and pytest.fail(str([student.shown, student.draw()]))",
}


def drawn(grader, sheet):
    """What a cell printed, what a variable held and what a call gave."""
    result = graded(grader, sheet.handed_in(ex2="shown = draw()"))
    assert [exercise.score for exercise in result.exercises] == [1, 0]
    return result.notebook["cells"][-3]["outputs"], result.exercises[1].checks[0].message


def test_draws_do_not_depend_on_prose_order_process_or_system(launcher, tmp_path, monkeypatch):
    assignment = assignment_of(tmp_path, SHEET, CHECKS, confined=False)
    with Grader(assignment, launcher) as grader:
        first = drawn(grader, SHEET)
        assert drawn(grader, Sheet(markdown("# A typo, fixed"), *SHEET.parts)) == first
    monkeypatch.delattr(os, "fork")
    with Launcher() as without_fork, Grader(assignment, without_fork) as grader:
        assert drawn(grader, SHEET) == first


def test_an_unseeded_estimator_fits_alike_with_or_without_a_warm_template(launcher):
    fit = """
        import numpy as np
        from sklearn.tree import ExtraTreeRegressor
        ExtraTreeRegressor().fit(np.eye(3), [1, 2, 3]).tree_.threshold[0]
    """
    limits = Limits()
    cold = run(launcher, fit, limits=limits)
    launcher.warm(("sklearn.tree",), Sandbox())
    assert run(launcher, fit, limits=limits) == cold
    assert cold[0].removeprefix("np.float64(").startswith("0.")


def test_child_processes_draw_apart_and_alike_on_each_run(launcher):
    code = """
        import multiprocessing, random, numpy as np
        def draw(_): return random.random(), np.random.default_rng().random()
        draws = [*draw(0)]
        for _ in range(2):
            with multiprocessing.Pool(1) as pool:
                draws += pool.apply(draw, [0])
    """
    shown = run(launcher, code, "len(set(draws))", "draws")
    assert shown[1] == "6"
    assert run(launcher, code, "len(set(draws))", "draws") == shown


@pytest.mark.parametrize(
    ("solution", "visible", "check", "message"),
    [
        ("def f(): return random.random()", "pass", "compare('f')", "nothing seeds"),
        ("x = random.random()", "pass", "compare.variable('x')", "nothing seeds"),
        ("x = random.random()", "pass", "assert student.x {} 0.5", "test_ex1_0"),
        ("x = random.random()", "assert x {} 0.5", None, "ex1"),
    ],
)
@pytest.mark.parametrize("side", "<>")
def test_verify_refuses_a_mark_that_rests_on_luck(
    launcher, tmp_path, solution, visible, check, message, side
):
    sheet = Sheet(ex("ex1", f"import random\n{solution}", visible.format(side)))
    with Grader(
        assignment_of(tmp_path, sheet, check and {"ex1": check.format(side)}), launcher
    ) as grader:
        assert message in problems(grader)[0]


def test_a_grader_of_unseeded_values_marks_nobody_wrong(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "import random\nx = random.random()"))
    with Grader(
        assignment_of(tmp_path, sheet, {"ex1": "compare.variable('x')"}), launcher
    ) as grader:
        other_order = sheet.handed_in(ex1="import random\nrandom.random()\nx = random.random()")
        assert scores(grader, other_order) == [None]


def test_verify_accepts_a_statistical_grader(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "import random\ndef f(): return random.random()"))
    checks = {"ex1": "assert len({student.f() for _ in range(9)}) == 9"}
    with Grader(assignment_of(tmp_path, sheet, checks), launcher) as grader:
        assert problems(grader) == []
