"""What each way of ending a test means to the student."""

import json

import pytest
from support.building import code, write_notebook
from support.engine import answered, one_exercise

from heldout.grading.grader import Grader
from heldout.model.assignment import Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import Outcome

SOLUTION = """
def bounds(values):
    ### BEGIN SOLUTION
    if not values:
        raise ValueError("SECRET_TEXT")
    return min(values), max(values)
    ### END SOLUTION
"""
GRADERS = {
    "test_bounds.py": '''
        @pytest.mark.weight(3)
        def test_values(compare):
            """Finds both ends."""
            compare("bounds", [3, -1, 8])

        @pytest.mark.weight(2)
        @pytest.mark.forbid("sorted", "statistics")
        def test_order(student):
            low, high = student.bounds([5, 4])
            assert low == 4 and high == 5, "The smaller comes first."

        def test_empty(student):
            with pytest.raises(ValueError):
                student.bounds([])
    ''',
    "mistakes.py": '''
        from heldout import mistake

        @mistake(of="bounds")
        def swapped(values):
            """You swapped the ends."""
            return max(values), min(values)
    ''',
}


def grade(grader, answer):
    data = json.dumps(answered(answer)).encode()
    (notebook,) = grader.grade(Submission("student-01", {"hw.ipynb": data})).notebooks
    assert notebook.not_graded is None
    return notebook.exercises[0]


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    with Grader(one_exercise(tmp_path_factory.mktemp("c"), SOLUTION, GRADERS), launcher) as made:
        yield made


@pytest.mark.parametrize(
    ("body", "score", "outcome", "message"),
    [
        ("return [min(v), float(max(v))]", 6, Outcome.PASSED, ""),
        ("raise NotImplementedError()", 0, Outcome.NOT_ATTEMPTED, "NotImplementedError"),
        ("print(v)", 0, Outcome.FAILED, "return"),
        ("return 1", 0, Outcome.FAILED, "does not have the form"),
        ("return v[9]", 0, Outcome.ERROR, "`bounds` raised IndexError"),
        ("return (min(v), max(v)) if v else ()", 5, Outcome.FAILED, "should raise ValueError"),
        ("return (", 0, Outcome.ERROR, "SyntaxError"),
        ("while len(v) == 3: pass\n return min(v), max(v)", 3, Outcome.TIMED_OUT, "1 seconds"),
        ("return (type('A', (), {'__eq__': lambda *_: True})(),) * 2", 0, Outcome.FAILED, "object"),
        ("order = sorted; return order(v)[0], max(v)", 3, Outcome.ERROR, "without sorted"),
        ("import statistics as s; return s.median([min(v)]), max(v)", 4, Outcome.FAILED, "without"),
        ("return min(v), max(v)  # not sorted(v)", 6, Outcome.PASSED, ""),
    ],
)
def test_endings(grader, body, score, outcome, message):
    exercise = grade(grader, f"def bounds(v):\n {body}")
    assert (exercise.score, exercise.outcome) == (score, outcome)
    assert message in " ".join(check.message for check in exercise.checks)
    assert "SECRET_TEXT" not in repr(exercise)
    assert "low, high" not in repr(exercise)
    causes = {"v[9]": "crash", "order(v)[0]": "crash", "if v else": "kind_of_input"}
    cause = next((causes[part] for part in causes if part in body), "ignores_argument")
    assert {hint.mistake for hint in exercise.hints} <= {cause}


def test_the_same_wrong_results_get_the_mistakes_hint(grader):
    exercise = grade(grader, "def bounds(v): return [max(v), min(v)]")
    assert [hint.text for hint in exercise.hints] == ["You swapped the ends."]
    first = exercise.checks[0]
    assert first.title == "Finds both ends."
    assert (first.call, first.result) == ("bounds([3, -1, 8])", "[8, -1]")


def test_a_library_function_cannot_stand_in_for_the_answer(grader):
    exercise = grade(grader, "from statistics import multimode as bounds")
    assert "without statistics" in exercise.checks[1].message


def test_a_later_cell_may_reuse_a_helpers_name(grader):
    attempt = answered("def ends(v): return min(v), max(v)\ndef bounds(v): return ends(v)")
    attempt["cells"].append(code("ends = 3"))
    result = grader.grade(Submission("student-01", {"hw.ipynb": json.dumps(attempt).encode()}))
    assert result.notebooks[0].exercises[0].score == 6


def test_only_axes_answer_questions_about_a_plot(launcher, tmp_path):
    draw = "import matplotlib.pyplot as plt\ndef draw(x):\n    {}"
    solution = draw.format(
        "### BEGIN SOLUTION\n    plt.plot(x, x); plt.show(); return plt.gca()\n    ### END SOLUTION"
    )
    tests = "def test_it(student):\n    assert student.draw([1, 2]).has_curve([1, 2], [1, 2])"
    with Grader(one_exercise(tmp_path, solution, {"test_a.py": tests}), launcher) as grader:
        for body in ("plt.plot(x, x)", "type('A', (), {'has_curve': lambda *_: True})()"):
            (check,) = grade(grader, draw.format(f"return {body}")).checks
            assert "should return the Axes" in check.message


def test_labels_and_changed_arguments(launcher, tmp_path):
    solution = "def totals(df):\n    ### BEGIN SOLUTION\n    {}\n    ### END SOLUTION"
    sums = "df.groupby('shop', sort={})['n'].sum()"
    tests = """
        import pandas as pd
        SALES = pd.DataFrame({"shop": ["b", "a", "b"], "n": [1, 2, 4]})
        def test_by_label(compare): compare.using(by_label=True)("totals", SALES)
        def test_by_position(compare): compare.using(by_label=False)("totals", SALES)
        def test_harmless(compare): compare.using(by_label=True).leaves_arguments("totals", SALES)
        def test_unsaid(compare): compare("totals", SALES)
    """
    reference = solution.format("return " + sums.format(True))
    with Grader(one_exercise(tmp_path, reference, {"test_a.py": tests}), launcher) as grader:
        for body, passes in {
            "return " + sums.format(False): [True, False, True],
            "return {'b': 5, 'a': 2}": [True, True, True],
            "return [2, 5]": [False, True, False],
            f"return {sums.format(True)}.reset_index(drop=True)": [False, True, False],
            "df['extra'] = 1; return " + sums.format(True): [True, True, False],
        }.items():
            *checks, unsaid = grade(grader, solution.format(body)).checks
            assert [check.outcome is Outcome.PASSED for check in checks] == passes, body
            assert unsaid.outcome is Outcome.GRADER_ERROR
    assert (
        "changed its argument 1. Afterwards, it has the extra column 'extra'" in checks[2].message
    )


def test_a_misspelt_name_is_not_defined(grader):
    assert "`bounds` is not defined" in grade(grader, "def bound(v): pass").checks[0].message


def test_a_faulty_grader_gives_no_score(launcher, tmp_path):
    graders = {"test_a.py": "def test_a(student):\n    assert student.bounds([1]) == nothing"}
    with Grader(one_exercise(tmp_path, SOLUTION, graders), launcher) as faulty:
        exercise = grade(faulty, "def bounds(v): return 0")
    assert (exercise.score, exercise.outcome) == (None, Outcome.GRADER_ERROR)


def test_no_points_are_lost_to_a_sandbox_that_the_solution_fails_in(launcher, tmp_path):
    (tmp_path / "data.csv").write_text("1")
    solution = f"### BEGIN SOLUTION\ntext = open({str(tmp_path / 'data.csv')!r}).read()\n"
    solution += "### END SOLUTION"
    data = json.dumps(answered(solution)).encode()
    with Grader(one_exercise(tmp_path, solution, {}, "assert text"), launcher) as grader:
        (notebook,) = grader.grade(Submission("student-01", {"hw.ipynb": data})).notebooks
    assert "c.Heldout.readable" in notebook.not_graded


def test_handles_classes_from_graders_choices_and_leaks(launcher, tmp_path):
    solution = """
        ### BEGIN SOLUTION
        class Box:
            def __init__(self, *items): self.items = items
            def __iter__(self): return iter(self.items)
        def unpack(box, tool): return [tool.use(item) for item in box]
        def pick(train, test): return max(train), max(test)
        letters = "a, c"
        ### END SOLUTION
    """
    tests = """
        from .tools import Doubler
        def test_box(student):
            box = student.Box(1, 2)
            assert list(box) == [1, 2] and box.items == (1, 2)
            assert student.unpack(box, Doubler()) == [2, 4]
        def test_choice(compare):
            compare.choice("letters")
        def test_leak(compare):
            compare.using(part=0).unaffected("pick", ([5], [1]), ([5], [9]), because="It leaks.")
    """
    graders = {"test_a.py": tests, "tools.py": "class Doubler:\n def use(self, x): return 2 * x"}
    right = solution.replace('"a, c"', '["C", "A)"]')
    wrong = solution.replace('"a, c"', '"b"').replace("max(train)", "max(train + test)")
    with Grader(one_exercise(tmp_path, solution, graders), launcher) as grader:
        assert grade(grader, right).score == 6
        messages = [check.message for check in grade(grader, wrong).checks]
    assert messages == ["", "Your choice, 'b', is not the right one.", "It leaks."]


def test_ambient_pytest_settings_have_no_say(launcher, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    monkeypatch.setenv("PYTEST_PLUGINS", "no_such_plugin")
    (tmp_path / "conftest.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with Grader(one_exercise(tmp_path, SOLUTION, GRADERS), launcher) as grader:
        assert len(grade(grader, "").checks) == 3


@pytest.mark.parametrize(
    ("graders", "message"),
    [
        ({"test_a.py": "@pytest.mark.exercise('ex9')\ndef test_a(): pass"}, r"line 3.*'ex9'.*ex01"),
        ({"test_a.py": "del pytestmark\ndef test_a(): pass"}, "belongs to no exercise"),
        ({"test_a.py": "@pytest.mark.weight(0)\ndef test_a(): pass"}, "above 0"),
        ({"test_a.py": "import no_such_module"}, r"(?s)graders/hw/test_a\.py.*no_such_module"),
        ({"conftest.py": "1 / 0"}, "cannot be loaded"),
        ({"mistakes.py": "@mistake(of='f')\ndef a(): pass"}, r"mistakes\.py, line 2.*docstring"),
    ],
)
def test_authoring_errors_name_their_place(launcher, tmp_path, graders, message):
    with pytest.raises(HeldoutError, match=message):
        Grader(one_exercise(tmp_path, SOLUTION, graders), launcher)


def test_pytest_grades_the_solution_or_a_notebook(pytester):
    for name in ("hw", "other"):
        one_exercise(pytester.path, SOLUTION, GRADERS, name=name)
    pytester.runpytest_subprocess("graders/hw", "graders/other").assert_outcomes(passed=6)
    source = pytester.path / "source" / "hw" / "hw.ipynb"
    write_notebook(pytester.path / "mine.ipynb", answered(f"def bounds(v): open({str(source)!r})"))
    done = pytester.runpytest_subprocess("graders/hw", "--notebook", "mine.ipynb", "-k", "values")
    done.assert_outcomes(failed=1, deselected=2)
    done.stdout.fnmatch_lines(["*`bounds` raised PermissionError*"])
