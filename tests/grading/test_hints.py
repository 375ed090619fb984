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
        ("shares", SHARES.replace("count / total", "count // total"), "comparisons and operators"),
        ("shares", SHARES.replace("count / total", "total / count"), "the order of things"),
        ("shares", SHARES.replace("count / total", "counts / total"), "which variables it uses"),
        (
            "draw",
            DRAW.replace("(seed)", "(42)"),
            "never uses the value that it is given for `seed`",
        ),
        ("draw", DRAW.replace(": return", ":\n seed = 37\n return"), "given for `seed`"),
        ("draw", DRAW.replace("random.Random(seed)", "(seed and random)"), "different results"),
        ("noise", "def noise(): return 2 + random.random() + 3", None),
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
    found = [[hint.mistake for hint in one.hints] for one in (same, other, crashing)]
    assert found == [["top"], ["one_line"], ["one_line"]]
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


def hints_for(launcher, folder, solution, checks, answer, mistakes="", config=""):
    sheet = Sheet(locked("setup", "import numpy as np"), ex("ex1", solution))
    with Grader(
        assignment_of(folder, sheet, {"ex1": checks}, mistakes, config=config), launcher
    ) as grader:
        (exercise,) = graded(grader, sheet.handed_in(ex1=answer)).exercises
    return exercise, [hint.text for hint in exercise.hints]


COUNTDOWN = """
def steps(n):
    done = 0
    while n > 0:
        n -= 2
        done += 1
    return done
"""


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("n > 0", "n >= 0", "while n >= 0:"), ("    return", "        return", "return done")],
)
def test_the_line_at_fault_is_named_but_not_its_mend(launcher, tmp_path, old, new, line):
    checks = ["compare('steps', 4)", "compare('steps', 7)"]
    _, (hint,) = hints_for(launcher, tmp_path, COUNTDOWN, checks, COUNTDOWN.replace(old, new))
    assert f"the line `{line}`" in hint and "n > 0" not in hint


def test_an_edit_that_loops_costs_the_student_nothing(launcher, tmp_path):
    answer = COUNTDOWN.replace("return done", "return [done, done]")
    limits = "c.Heldout.call_seconds = 2\nc.Heldout.submission_seconds = 2"
    checks = ["compare('steps', 4)", "assert len(student.steps(0) * [0]) == 0"]
    exercise, hints = hints_for(launcher, tmp_path, COUNTDOWN, checks, answer, config=limits)
    assert (exercise.outcome, hints) == ("failed", [])


def test_the_kind_of_input_that_it_fails_on_is_named(launcher, tmp_path):
    solution = "def commonest(labels): return max(labels, key=labels.count)"
    checks = [f"compare('commonest', {labels})" for labels in ([1, 1, 2], [3, 0, 3], ["a", "a"])]
    answer = "def commonest(labels): return np.bincount(labels).argmax()"
    assert hints_for(launcher, tmp_path, solution, checks, answer)[1] == [
        "`commonest` passes its other checks, and fails those where `labels` holds text."
    ]


PARTS = "return {{'low': {}, 'high': {}, 'size': {}}}"
SUMMARY = f"def summary(a): {PARTS}"
TWO_SLIPS = "\n".join(
    f'@mistake(of="summary")\ndef {name}(a):\n    "{name}"\n    {PARTS.format(*parts)}'
    for name, parts in {
        "first": ("a[0]", "max(a)", "len(a)"),
        "last": ("min(a)", "a[-1]", "len(a)"),
        "distinct": ("min(a)", "max(a)", "len(set(a))"),
    }.items()
)


@pytest.mark.parametrize(("size", "expected"), [("len(a)", ["first", "last"]), ("sum(a)", [])])
def test_two_slips_get_both_hints_if_they_explain_everything(launcher, tmp_path, size, expected):
    solution, answer = (
        SUMMARY.format("min(a)", "max(a)", "len(a)"),
        SUMMARY.format("a[0]", "a[-1]", size),
    )
    checks = ["compare('summary', [5, 1, 9, 5])", "compare('summary', [2, 8, 4])"]
    assert hints_for(launcher, tmp_path, solution, checks, answer, TWO_SLIPS)[1] == expected


def test_a_title_says_so_when_only_the_result_was_wrong(launcher, tmp_path):
    solution, check = "def top(a): return max(a)", "compare.leaves_arguments('top', [1, 3, 2])"
    titles = [
        hints_for(launcher, tmp_path, solution, check, f"def top(a): {body}")[0].checks[0].title
        for body in ("return 0", "a.sort(); return a[-1]")
    ]
    assert titles == ["Ex1 0, with the right result.", "Ex1 0"]


def test_a_small_call_is_shown_as_code_that_gives_the_same_arguments(launcher, tmp_path):
    table = "pd.DataFrame({'a': [0.1, np.nan], 'b': ['x', 'y']}, index=[4, 2])"
    arguments = f"np.array([[1, 2], [3, 4]]), {table}, {{'k': (1,)}}"
    large = "np.zeros(900), np.ones(70, int), [1, 2]"
    checks = [f"import numpy as np, pandas as pd; compare('f', {a})" for a in (arguments, large)]
    exercise, _ = hints_for(launcher, tmp_path, "def f(*a): return 1", checks, "def f(*a): pass")
    assert [check.call for check in exercise.checks] == [
        f"f({arguments})",
        "f(<array of 900>, <array of 70>, [1, 2])",
    ]


def test_a_crash_is_explained_at_the_students_own_line_in_no_words_of_its_own(launcher, tmp_path):
    answer = "def pair(a):\n    first, second = a\n    return [[second], first, a]"
    check = "compare('pair', [73519, 2, 3])"
    _, (hint,) = hints_for(launcher, tmp_path, "def pair(a): return a[:2]", check, answer)
    assert hint.startswith("`pair` stops at the line `first, second = a`, where two sizes")

    forged = "def pair(a):\n    raise KeyError(f'\\n    {a}')"
    assert "73519" not in str(
        hints_for(launcher, tmp_path, "def pair(a): return 1", check, forged)[1]
    )


def test_the_words_of_an_expected_error_do_not_hide_a_known_mistake(launcher, tmp_path):
    half = "def half(n):\n    if n < 0: raise ValueError({!r})\n    return n {} 2"
    mistake = '@mistake(of="half")\n' + half.format("negative", "//").replace(
        ":\n", ':\n    "You round down."\n', 1
    )
    check = "with pytest.raises(ValueError): student.half(-1)\n    compare('half', 5)"
    answer = half.format("below zero", "//")
    _, hints = hints_for(launcher, tmp_path, half.format("negative", "/"), check, answer, mistake)
    assert hints == ["You round down."]


def test_a_right_function_is_not_blamed_for_one_that_has_its_hint(launcher, tmp_path):
    both = "def low(a): return min(a){}\ndef span(a): return max(a) - low(a) + 1".format
    mistake = '@mistake(of="low")\ndef above(a):\n    "One above."\n    return min(a) + 1'
    checks = [f"compare({name!r}, [3, 9]); compare({name!r}, [0, 2])" for name in ("low", "span")]
    _, hints = hints_for(launcher, tmp_path, both(""), checks, both(" + 1"), mistake)
    assert hints[0] == "One above."
    assert not any("line" in hint for hint in hints)
