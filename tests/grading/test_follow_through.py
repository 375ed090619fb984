"""A slip is charged once, and the second try gives nothing of the solution away."""

import csv
import io

import pytest
from support.building import heldout, locked, markdown, submit
from support.engine import Sheet, assignment_of, ex, graded, scores

from heldout.grading.grader import Grader

SECRET = "a_private_name_of_the_solution"
PICK = f"def pick(values):\n    {SECRET} = max(values)\n    return values.index({SECRET})"
SHEET = Sheet(
    locked("setup", "raw = [3, 1, 3, 2]"),
    ex("pick", PICK),
    ex("best", "def best(names, values): return names[values.index(max(values))]"),
    ex("data", "data = sorted(set(raw))"),
    ex("total", "total = sum(data)"),
    ex("grown", "data.append(total)"),
)
CHECKS = {
    "pick": "compare('pick', [1, 5, 2])",
    "best": ["compare('best', 'abcd', [1, 5, 2, 0])", "compare('best', 'abcd', [7, 5, 2, 0])"],
    "data": "compare.variable('data')",
    "total": "compare.variable('total')",
    "grown": "compare.variable('data')",
}
MISTAKES = '''
@mistake(of="total")
def sums_raw():
    """You summed raw."""
    return sum(raw)

@mistake(of="total")
def counts():
    """You counted."""
    return len(data)
'''
OFF_BY_ONE = "def pick(values): return values.index(max(values)) + 1"
USES_PICK = "def best(names, values): return names[pick(values)]"


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    config = "c.Heldout.call_seconds = 1"
    folder = tmp_path_factory.mktemp("course")
    with Grader(assignment_of(folder, SHEET, CHECKS, MISTAKES, config=config), launcher) as made:
        yield made


def exercises(grader, **answers):
    return {e.grade_id: e for e in graded(grader, SHEET.handed_in(**answers)).exercises}


@pytest.mark.parametrize(
    "slip",
    [
        OFF_BY_ONE,
        "def pick(values): return 1 / 0",
        "def pick(values) return 1",
        "def pick(values):\n    raise NotImplementedError()",
        "def pick(values):\n    while True: pass",
        "def pcik(values): return 1",
    ],
)
def test_a_faulty_function_costs_its_own_exercise(grader, slip):
    found = exercises(grader, pick=slip, best=USES_PICK)
    assert [e.score for e in found.values()] == [0, 1, 1, 1, 1]
    assert [e.builds_on for e in found.values()] == [(), ("pick",), (), (), ()]


@pytest.mark.parametrize(
    "slip", ["data = sorted(raw)", "data = sortd(raw)", "raw.pop()\ndata = sorted(set(raw))"]
)
def test_a_wrong_variable_costs_its_own_exercise_and_brings_no_false_hint(grader, slip):
    found = exercises(grader, data=slip)
    assert [e.score for e in found.values()] == [1, 1, 0, 1, 1]
    assert (found["total"].builds_on, found["total"].hints) == (("data",), ())


def test_a_second_slip_costs_too_and_gets_its_own_hint(grader):
    found = exercises(grader, data="data = sorted(raw)", total="total = len(data)")
    assert [e.score for e in found.values()] == [1, 1, 0, 0, 1]
    assert [hint.text for hint in found["total"].hints] == ["You counted."]
    assert found["grown"].builds_on == ("data", "total")
    assert "is 4," in found["total"].checks[0].message


def test_the_better_try_counts(grader):
    made_up_for = "def best(names, values): return names[(pick(values) - 1) * (values[0] < 7) + 0]"
    makes_half = made_up_for.replace("+ 0", "+ 2 * (values[0] == 7)")
    assert exercises(grader, pick=OFF_BY_ONE, best=made_up_for)["best"].score == 1
    best = exercises(grader, pick=OFF_BY_ONE, best=makes_half)["best"]
    assert (best.score, best.builds_on) == (0.5, ())


def test_an_answer_keeps_the_helpers_that_lay_beside_the_slip(grader):
    slip = f"import operator\n{OFF_BY_ONE}\ndef item(names, at): return operator.getitem(names, at)"
    best = "def best(names, values): return item(names, pick(values))"
    assert exercises(grader, pick=slip, best=best)["best"].score == 1


def test_a_blank_or_unrelated_answer_gains_nothing(grader):
    work = {"pick": OFF_BY_ONE, "best": "def best(names, values): return 'z'"}
    found = exercises(grader, **work, data="data = [1]", total="", grown="")
    assert [(e.score, e.builds_on) for e in found.values()] == [(0, ())] * 5


def test_the_solution_never_stands_in_for_what_is_being_marked(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "def f(): return 1\ndef g(): return 2"), ex("ex2", "def h(): return 3"))
    checks = {"ex1": "compare('f')", "ex2": "compare('h'); compare('g')"}
    work = sheet.handed_in(ex1="def f(): return 0\ndef g(): return 0")
    with Grader(assignment_of(tmp_path, sheet, checks), launcher) as grader:
        assert scores(grader, work) == [0, 0]


def test_a_step_of_an_earlier_solution_is_not_taken_for_a_later_answer(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "n = 4\nhalf = n / 2"), ex("ex2", "n = 4"))
    checks = {"ex1": "compare.variable('half')", "ex2": "compare.variable('n')"}
    with Grader(assignment_of(tmp_path, sheet, checks), launcher) as grader:
        assert scores(grader, sheet.handed_in(ex1="half = 1", ex2="# No idea.")) == [0, 0]


def test_the_solution_brings_what_it_needs_from_its_earlier_answers(launcher, tmp_path):
    sheet = Sheet(
        ex("ex1", "import math\ndef _half(x): return x / 2\none = 1"),
        ex("ex2", "two = math.floor(_half(5))"),
        ex("ex3", "three = two + 1"),
    )
    checks = {
        f"ex{n}": f"compare.variable({v!r})" for n, v in enumerate(["one", "two", "three"], 1)
    }
    with Grader(assignment_of(tmp_path, sheet, checks), launcher) as grader:
        assert scores(grader, sheet.handed_in(ex1="one = 1", ex2="two = 7")) == [1, 0, 1]


@pytest.mark.parametrize(
    ("checks", "config", "expected"),
    [
        ({"ex2": "assert student.b == 2"}, "", [0, 1]),
        ({"ex1": "assert student.a == 1"}, "", [0, 0]),
        ({"ex2": "assert student.b == 2"}, "c.Heldout.follow_through = False", [0, 0]),
    ],
)
def test_it_is_for_pytest_graders_and_can_be_turned_off(
    launcher, tmp_path, checks, config, expected
):
    sheet = Sheet(ex("ex1", "a = 1", "assert a == 1"), ex("ex2", "b = a + 1", "assert b == 2"))
    with Grader(assignment_of(tmp_path, sheet, checks, config=config), launcher) as grader:
        assert scores(grader, sheet.handed_in(ex1="a = 5")) == expected


def test_a_slip_is_followed_through_a_file_into_the_next_notebook(launcher, tmp_path):
    saves = "n = {}\nopen('n.txt', 'w').write(str(n))".format
    sheets = {
        "part1": Sheet(markdown("# Saving"), ex("ex1", saves(7))),
        "part2": Sheet(markdown("# Loading"), ex("ex2", "text = open('n.txt').read()")),
    }
    checks = {"ex1": "compare.variable('n')", "ex2": "compare.variable('text')"}
    work = {"part1.ipynb": sheets["part1"].handed_in(ex1=saves(8))}
    work["part2.ipynb"] = sheets["part2"].handed_in()
    with Grader(assignment_of(tmp_path, sheets, checks), launcher) as grader:
        (second,) = graded(grader, work).exercises
    assert (second.score, second.builds_on) == (1, ("part1: Saving",))


SOURCE_OF_PICK = "__import__('inspect').getsource(pick)"
PRYING = {
    "prints": f"print({SOURCE_OF_PICK}); return 'z'",
    "displays": f"display({SOURCE_OF_PICK}); return 'z'",
    "returns": f"return {SOURCE_OF_PICK}",
    "returns-names": "return pick.__code__.co_varnames",
    "raises": f"raise ValueError({SOURCE_OF_PICK})",
    "names-an-error": "raise type(pick.__code__.co_varnames[-1], (Exception,), {})()",
    "names-an-object": "return type(pick.__code__.co_varnames[-1], (), {})()",
    "saves": f"open('seen.png', 'w').write({SOURCE_OF_PICK}); return 'z'",
    "names-a-file": "open(pick.__code__.co_varnames[-1], 'w'); return 'z'",
    # This one shows that the others did have the source in their hands.
    "sees-it": f"return names[pick(values)] if {SECRET[:9]!r} in {SOURCE_OF_PICK} else 'z'",
}


def test_nothing_of_a_stand_in_reaches_any_file_or_page(tmp_path):
    assignment_of(tmp_path, SHEET, CHECKS, MISTAKES)
    for student, body in PRYING.items():
        answer = f"def best(names, values):\n    {body}\ntry: best('abcd', [1, 2])\nexcept: pass"
        later = "import os\nprint([(name, open(name).read()) for name in os.listdir()])"
        work = SHEET.handed_in(pick=OFF_BY_ONE, best=answer, after_best=later)
        submit(tmp_path, student, "hw", {"hw.ipynb": work})
    runs = [heldout(tmp_path, "grade", "hw"), heldout(tmp_path, "export", "hw", "--output", "out")]
    assert [run.returncode for run in runs] == [0, 0]
    rows = csv.DictReader(io.StringIO((tmp_path / "out").read_text("utf-8-sig")))
    assert [row["student"] for row in rows if row["best"] != "0"] == ["sees-it"]
    # The pages show nothing that these files do not hold.
    made = [p for p in tmp_path.rglob("*") if p.is_file() and "source" not in p.parts]
    texts = [path.read_bytes() for path in made] + [run.stdout.encode() for run in runs]
    assert len(made) > 3 * len(PRYING)
    assert not any(SECRET.encode() in text for text in texts)
    report = (tmp_path / "feedback/sees-it/hw/hw.html").read_text()
    assert "with a right answer to “pick” in place of yours" in report
