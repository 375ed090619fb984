"""What a check shows, whatever the student's code does with a hidden call."""

from datetime import UTC, datetime, timedelta

import msgspec
import pandas as pd
import pytest
from support.engine import Sheet, assignment_of, ex, graded

from heldout.grading.grader import Grader
from heldout.model.practice import Allowance, Finding, allowance, practice
from heldout.model.results import Check, Exercise, NotebookResult, Outcome
from heldout.values.difference import difference

INPUT, EXPECTED = "73519", "147038"
HIDDEN = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS"
SHEET = Sheet(
    ex("double", "def double(x):\n    return 2 * x"),
    ex("plain", "def same(x):\n    return x", HIDDEN.format(f"assert same({INPUT}) == {INPUT}")),
    ex("letter", "letter = 'b'"),
    ex("worked_out", "worked_out = chr(99)"),
    ex("typed", "typed = 'a'", HIDDEN.format("assert typed == 'a'")),
    ex("later", "def later(x):\n    return double(x) + ord(letter)"),
)
CHECKS = {
    "double": [
        f"compare('double', {INPUT})",
        f"got = student.double({INPUT}); assert got == {EXPECTED}, f'{{got}} is not {EXPECTED}'",
    ],
    "letter": "compare.choice('letter')",
    "worked_out": "compare.choice('worked_out')",
    "later": "compare('later', 3)",
}
MISTAKES = '''
@mistake(of="double")
def squares(x):
    """You squared it."""
    return x * x

@mistake(of="letter")
def picks_a():
    """It is not a."""
    return "a"
'''
TELLING = [
    "print(x)",
    "return x + 0.5",
    "return f'Is a `return` missing? {x}'",
    "raise ValueError(x)",
    "raise type(f'Got{x}Error', (Exception,), {})()",
    "raise NameError('no', name=f'v{x}')",
    "raise ValueError(f'\\nCell In[1], line 2, in f\\n    {x}')",
    "import linecache; linecache.getline = lambda *_: str(x); 1 / 0",
    "exec(compile(f'1 / 0 # {x}', __import__('sys')._getframe().f_code.co_filename, 'exec'))",
    "return type(f'Got{x}', (), {})()",
]


@pytest.fixture(scope="module")
def shown(tmp_path_factory, launcher):
    assignment = assignment_of(tmp_path_factory.mktemp("course"), SHEET, CHECKS, MISTAKES)
    with Grader(assignment, launcher) as grader:

        def check(**answers):
            result = graded(grader, SHEET.handed_in(**answers))
            return {one.grade_id: practice(one, result) for one in result.exercises}

        yield check


@pytest.mark.parametrize("body", TELLING)
def test_no_answer_can_make_it_show_an_input_or_an_expected_value(shown, body):
    found = shown(double=f"def double(x):\n    {body}", plain=f"def same(x):\n    {body}")

    assert found["double"].finding is found["plain"].finding is Finding.FAILED
    text = msgspec.json.encode(found).decode()
    assert INPUT not in text
    assert EXPECTED not in text


def test_it_names_the_checks_the_hint_and_the_exercise_to_blame(shown):
    found = shown(double="def double(x):\n    return x * x")

    assert [(one.title, one.passed) for one in found["double"].checks] == [
        ("Double 0", False),
        ("Double 1", False),
    ]
    assert found["double"].hints == ("You squared it.",)
    assert (found["later"].finding, found["later"].builds_on) == (Finding.PASSED, ("double",))


@pytest.mark.parametrize(
    ("code", "error", "line"),
    [
        ("def double(x):\n    y = 1\n    return [][x]", "IndexError", "return [][x]"),
        ("def double(x)\n    return x", "SyntaxError", "def double(x)"),
        ("def double(x):\n    2 * x", "`return` missing", ""),
        ("def dubble(x):\n    return 2 * x", "not defined", ""),
    ],
)
def test_it_names_the_kind_of_error_and_the_students_line(shown, code, error, line):
    found = shown(double=code)["double"]

    assert error in found.error
    assert found.line == line


@pytest.mark.parametrize(
    ("got", "expected", "said"),
    [
        (None, 1, "`return` missing"),
        ({"Total": 1}, {"total": 1}, "wrong columns or keys"),
        (pd.DataFrame({"A": [1]}), pd.DataFrame({"a": [1]}), "wrong columns or keys"),
        ([1], [1, 2], "wrong size or shape"),
        ([[1, 2, 3]] * 2, [[1, 2]] * 3, "wrong size or shape"),
        ("2", 2, "wrong kind of value"),
        (1, 2, ""),
    ],
)
def test_it_names_the_kind_of_difference_that_compare_found(got, expected, said):
    check = Check("A check", Outcome.FAILED, message=difference(got, expected))
    exercise = Exercise("ex1", "One", 1, 0, Outcome.FAILED, checks=(check,), answer="x")
    error = practice(exercise, NotebookResult("hw")).error

    assert said in error
    assert bool(error) == bool(said)


def test_an_error_is_not_laid_on_an_answer_that_builds_on_its_cause(shown):
    found = shown(double="def double(x):\n    1 / 0", later="def later(x):\n    return double(x)")
    blame, *_, error, line, _ = (remark.as_text for remark in found["later"].remarks)

    assert blame.startswith("It builds on “double”")
    assert error.startswith("With the earlier answer as you have it: Your code stopped")
    assert line == "    return double(x)"


def test_a_wrong_choice_looks_like_the_right_one_and_is_never_blamed(shown):
    right = shown()
    wrong = shown(letter="letter = 'a'", worked_out="worked_out = 'a'", typed="typed = 'c'")

    assert wrong == right
    for name in ("letter", "worked_out", "typed"):
        assert (right[name].finding, right[name].costs_a_check) == (Finding.CHOICE, False)


def test_a_check_comes_back_a_day_after_it_was_spent():
    now = datetime(2030, 1, 1, tzinfo=UTC)
    spent = [now - timedelta(hours=hours) for hours in (1, 30, 23, 2)]

    assert allowance(spent, now, 5) == Allowance(2)
    assert allowance(spent, now, 3) == Allowance(0, now + timedelta(hours=1))
    assert allowance(spent, now, 2) == Allowance(0, now + timedelta(hours=22))
    assert allowance(spent, now, 0) == Allowance(0)
