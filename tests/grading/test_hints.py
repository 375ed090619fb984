"""Hints that need no author, and authors' hints on results that hold objects."""

import json

import pytest
from support.building import locked
from support.engine import Sheet, answered, assignment_of, ex, graded, one_exercise

from heldout.grading.grader import Grader

SHARES = "def shares(counts, total, unused=0): return [count / total for count in counts]"
DRAW = "def draw(n, seed): return random.Random(seed).sample(range(99), n)"
SHEET = Sheet(
    locked("setup", "import random, numpy as np\nsample = [1, 2, 4]\nclass Model: pass"),
    ex("shares", SHARES),
    ex("draw", DRAW),
    ex("noise", "def noise(): return random.random()"),
    ex("fit", "def fit(k): return k, Model()"),
    ex("choice", "choice = 0.125"),
    ex("plain", "def double(values): return values * 2", "assert double([5]) == [5, 5]"),
)
CHECKS = {
    "shares": ["compare('shares', [1, 2, 4], 7)", "compare('shares', [3, 5, 9], 17)"],
    "draw": "compare('draw', 5, 1)",
    "noise": "assert 0 <= student.noise() < 1",
    "fit": "assert student.fit(3)[0] == 3",
    "choice": "compare.choice('choice')",
}
MISTAKES = '''
@mistake(of="shares")
def in_percent(counts, total):
    """The author's words."""
    return [100 * count / total for count in counts]

@mistake(of="fit")
def halves(k):
    """You halved k."""
    return k // 2, Model()
'''


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    assignment = assignment_of(tmp_path_factory.mktemp("course"), SHEET, CHECKS, MISTAKES)
    with Grader(assignment, launcher) as made:
        yield made


@pytest.mark.parametrize(
    ("exercise", "answer", "hint"),
    [
        ("shares", SHARES.replace("count / total", "round(count / total, 2)"), "is rounded"),
        ("shares", SHARES.replace("count / total", "1 - count / total"), "1 minus"),
        ("shares", SHARES.replace("in counts", "in counts[::-1]"), "in reverse order"),
        ("shares", SHARES.replace("count / total", "100 * count / total"), "The author's words"),
        (
            "shares",
            SHARES.replace("in counts", "in sample"),
            "ignores what it is given for `counts`, and reads the notebook's `sample`",
        ),
        ("shares", SHARES.replace("count / total", "count * total"), "right proportions"),
        ("shares", SHARES.replace("count / total", "count + total"), None),
        (
            "draw",
            DRAW.replace("(seed)", "(42)"),
            "never uses the value that it is given for `seed`",
        ),
        ("draw", DRAW.replace(": return", ":\n seed = 37\n return"), "given for `seed`"),
        ("draw", DRAW.replace("random.Random(seed)", "(seed and random)"), "different results"),
        ("noise", "def noise(): return 2 + random.random()", None),
        ("fit", "def fit(k): return np.float32(k // 2), Model()", "You halved k"),
        ("choice", "choice = 0.875", None),
        ("plain", "def double(values): return sample * 2", "reads the notebook's `sample`"),
    ],
)
def test_a_wrong_answer_gets_its_one_true_hint(grader, exercise, answer, hint):
    exercises = graded(grader, SHEET.handed_in(**{exercise: answer})).exercises
    assert [e.grade_id for e in exercises if e.score < e.points] == [exercise]
    texts = [found.text for e in exercises for found in e.hints]
    assert [hint in text for text in texts] == [True] if hint else texts == []


def test_an_answer_that_lost_nothing_gets_none(grader):
    work = SHEET.handed_in(plain="def double(values): return [5] * len(sample[1:])")
    assert [(e.score, e.hints) for e in graded(grader, work).exercises] == [(1, ())] * 6


def test_a_hint_must_fit_every_input_and_the_first_failure_is_the_one_shown(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "def pick(values): return sorted(values)[1]"))
    checks = {"ex1": "for values in [1, 2, 3], [6, 5, 4], [7, 8]: compare('pick', values)"}
    mistake = '@mistake(of="pick")\ndef top(values):\n    "The largest."\n    return max(values)'
    with Grader(assignment_of(tmp_path, sheet, checks, mistake), launcher) as grader:
        same, other, crashing = (
            graded(grader, sheet.handed_in(ex1=f"def pick(values): return {body}")).exercises[0]
            for body in ("sorted(values)[-1]", "values[-1]", "values[2]")
        )
    assert [len(one.hints) for one in (same, other, crashing)] == [1, 0, 0]
    for check in (one.checks[0] for one in (same, other, crashing)):
        assert (check.outcome, check.call, check.result) == ("failed", "pick([1, 2, 3])", "3")


def test_parts_and_cases_go_by_the_graders_names(launcher, tmp_path):
    graders = """
        @pytest.mark.parametrize("n", [pytest.param(2, marks=pytest.mark.case("two rows")), 3])
        def test_folds(compare, n):
            compare.using(names={"folds[{}][0]": "the training part of fold {}"})("folds", n)
    """
    solution = "def folds(n): return [([0] * n, 1), (list(range(n)), 1)]"
    assignment = one_exercise(tmp_path, solution, {"test_a.py": graders})
    wrong = solution.replace("list(range(n))", "[0, 1, 9]")
    with Grader(assignment, launcher) as grader:
        (exercise,) = graded(grader, json.dumps(answered(wrong)).encode()).exercises
    assert [(check.title, check.message.partition(".")[0]) for check in exercise.checks] == [
        ("Folds (two rows)", "The training part of fold 1 has 3 values instead of 2"),
        ("Folds (case 2)", "Item [2] of the training part of fold 1 is 9, but should be 2"),
    ]


def test_a_grader_may_try_one_comparison_and_then_another(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "def f(): return 1"))
    either = "try: compare('f')\n    except pytest.fail.Exception: compare.values(student.f(), -1)"
    with Grader(assignment_of(tmp_path, sheet, {"ex1": either}), launcher) as grader:
        answers = (sheet.handed_in(ex1=f"def f(): return {value}") for value in (1, -1, 2))
        assert [graded(grader, work).exercises[0].score for work in answers] == [1, 1, 0]
