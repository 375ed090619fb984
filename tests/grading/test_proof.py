import pytest
from support.building import heldout, locked, markdown
from support.engine import Sheet, assignment_of, ex, one_exercise, problems

from heldout.grading.grader import Grader
from heldout.grading.proof import prove

SOLUTION = """
def spread(values):
    ### BEGIN SOLUTION
    return max(values) - min(values)
    ### END SOLUTION
"""
VARIANTS = '''
import numpy as np
from heldout import alternative, mistake

@mistake(of="spread")
def largest(values):
    """You returned the largest value."""
    return max(values)

@alternative(of="spread")
def as_float(values):
    return float(np.ptp(values))
'''
TWIN = '@mistake(of="spread")\ndef last(values):\n    "The last."\n    return values[-1]'
SOUND = "compare('spread', [2, 7])"


def course(root, body, variants="", visible="pass"):
    tests = f"import random\ndef test_it(compare, student):\n    {body}"
    return one_exercise(
        root, SOLUTION, {"test_a.py": tests, "mistakes.py": VARIANTS + variants}, visible
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"body": "compare('spread', [0, 7])"}, "Too lax: the mistake graders/hw/mistakes.py"),
        ({"body": f"assert type({SOUND}) is int"}, "Too strict: graders/hw/test_a.py, line 4"),
        ({"body": SOUND, "visible": "assert type(spread([1])) is int"}, "the cell ex01 refuses"),
        ({"body": f"{SOUND} / 0"}, "ZeroDivisionError at graders/hw/test_a.py, line 5"),
        ({"body": "student.spread"}, "The blank hw.ipynb earns 6 in ex01"),
        ({"body": "compare('spread', [random.random(), 7])"}, "Two runs of graders/hw/test_a.py"),
        ({"body": SOUND, "variants": TWIN}, "also gets the hint of last"),
        ({"body": SOUND, "variants": TWIN.replace("spread", "sprad")}, "which no grader uses"),
        ({"body": SOUND, "variants": TWIN.replace("values[", "vs[")}, "does not run"),
        ({"body": SOUND, "visible": "assert spread([1])"}, "The solution fails in cell ex01"),
    ],
)
def test_an_unsound_grader_is_named(launcher, tmp_path, changes, message):
    with Grader(course(tmp_path, **changes), launcher) as grader:
        assert message in problems(grader)[0]


@pytest.mark.parametrize(
    ("values", "status", "line"),
    [("[2, 7]", 0, "largest is caught by test_it."), ("[0, 7]", 1, "hw has 1 problem.")],
)
def test_the_command_prints_what_caught_what(tmp_path, values, status, line):
    course(tmp_path, f"compare('spread', {values})")
    done = heldout(tmp_path, "verify")
    assert done.returncode == status, done.stderr
    assert line in done.stdout


def test_a_rubric_for_no_written_answer_is_refused(tmp_path):
    course(tmp_path, SOUND)
    (tmp_path / "graders/hw/rubrics.toml").write_text('[[why]]\npoints = 1\ncomment = "Says why."')
    done = heldout(tmp_path, "verify")
    assert done.returncode == 1
    assert "rubrics.toml cannot be used: why is not one of" in done.stderr


def test_a_cell_with_only_visible_checks_is_noted(launcher, tmp_path):
    assignment = one_exercise(tmp_path, SOLUTION, {"conftest.py": ""}, "assert spread([1, 2])")
    with Grader(assignment, launcher) as grader:
        (note,) = (finding.text for finding in prove(grader) if finding.is_note)
    assert note.startswith("ex01 has no grader and no hidden tests")


COLOURS = "def colours(): return ['blue', 'red']"
REVERSED = "@alternative(of='colours')\ndef reverse(): return ['red', 'blue']"
SAVED = "def save(): open('first', 'w').write(colours()[0])\nsave()"


@pytest.mark.parametrize(
    ("same_cell", "later", "check", "is_lost"),
    [
        ("", "first = colours()[0]", "compare.variable('first')", True),
        ("\nboth = colours()", "first = both[0]", "compare.variable('first')", True),
        ("", "def first(): return colours()[0]", "compare('first')", True),
        ("", "first = []\nfirst.extend(colours())", "compare.variable('first')", True),
        (f"\n{SAVED}", "first = open('first').read()", "compare.variable('first')", True),
        ("", "first = colours()[0]", None, True),
        ("", "first = min(colours())", "compare.variable('first')", False),
    ],
)
def test_an_alternative_is_followed_into_later_exercises(
    launcher, tmp_path, same_cell, later, check, is_lost
):
    visible = "pass" if check else "assert first == 'blue'"
    sheet = Sheet(ex("ex1", COLOURS + same_cell), ex("ex2", later, visible))
    checks = {"ex1": "assert sorted(student.colours()) == ['blue', 'red']", "ex2": check or []}
    with Grader(assignment_of(tmp_path, sheet, checks, REVERSED), launcher) as grader:
        found = problems(grader)
    assert ["goes on to lose marks in ex2" in text for text in found] == [True] * is_lost


def test_an_alternative_is_followed_into_a_notebook_that_runs_its_own(launcher, tmp_path):
    uses = locked("run", "%run part1.ipynb"), ex("ex2", "first = colours()[0]")
    sheets = {"part1": Sheet(ex("ex1", COLOURS)), "part2": Sheet(markdown("# Two"), *uses)}
    checks = {"ex1": "assert len(student.colours()) == 2", "ex2": "compare.variable('first')"}
    with Grader(assignment_of(tmp_path, sheets, checks, REVERSED), launcher) as grader:
        (problem,) = problems(grader)
    assert "goes on to lose marks in ex2" in problem


def test_an_alternative_may_stand_for_a_variable_that_a_later_answer_sets_again(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "rows = [1, 2]"), ex("ex2", "rows = [*rows, 3]"))
    checks = dict.fromkeys(("ex1", "ex2"), "compare.variable('rows')")
    variants = "@alternative(of='rows')\ndef as_tuple(): return (1, 2)"
    with Grader(assignment_of(tmp_path, sheet, checks, variants), launcher) as grader:
        assert problems(grader) == []
