"""Test cells with no pytest grader, run in a real worker."""

import msgspec
import pytest
from support.building import answer, locked, markdown, notebook, test_cell
from support.homework import (
    Copy,
    assignment_of,
    release_of,
    solved,
    source_of,
    submission_of,
    with_hidden,
)

from heldout.grading.grader import Grader
from heldout.model.results import Outcome

PASSED, FAILED, ERROR = Outcome.PASSED, Outcome.FAILED, Outcome.ERROR
ENDINGS = {
    "1.5": (1.5, FAILED),
    "2": (2, PASSED),
    "True": (2, PASSED),
    "'text'": (2, PASSED),
    "np.float64(2)": (2, PASSED),
    "np.float64(5)": (None, Outcome.GRADER_ERROR),
    "np.int8(5)": (None, Outcome.GRADER_ERROR),
    "np.longdouble(0.5)": (0.5, FAILED),
    "np.float64(0.5)": (0.5, FAILED),
    "np.float64(0.0)": (0, FAILED),
    "False": (0, FAILED),
    "np.isclose(1, 2)": (0, FAILED),
    "np.nan": (0, FAILED),
    "-1": (0, FAILED),
    "3": (None, Outcome.GRADER_ERROR),
    "warnings.warn('old')": (2, PASSED),
    "print('wrong', file=sys.stderr)": (0, FAILED),
    "unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))": (0, FAILED),
}
SECRET = "assert half(7331) == 3665.5, 'not 3665.5'"
HIDING = {
    "after": with_hidden("print('visible')\nassert half(2) == 1", SECRET),
    "before": with_hidden("", SECRET) + "\nassert half(2) == 1",
    "blank_lines": "\n\n" + with_hidden("assert half(2) == 1", SECRET) + "\npass\npass",
    "magic": with_hidden("%%time\nassert half(2) == 1", SECRET),
    "helper": with_hidden("", f"def check():\n    {SECRET}") + "\ncheck()",
}


def grade(grader, work):
    (result,) = grader.grade(submission_of({"hw.ipynb": work.notebook})).notebooks
    return result


@pytest.fixture(scope="module")
def endings():
    tests = [test_cell(f"t{n}", text, 2) for n, text in enumerate(ENDINGS)]
    source = notebook(locked("imports", "import sys, unittest, warnings, numpy as np"), *tests)
    with Grader(assignment_of(source_of(source))) as grader:
        return dict(zip(ENDINGS, grade(grader, Copy(release_of(source))).exercises, strict=True))


@pytest.mark.parametrize("ending", ENDINGS)
def test_how_a_test_cell_ends_decides_its_credit(endings, ending):
    assert (endings[ending].score, endings[ending].outcome) == ENDINGS[ending]


@pytest.fixture(scope="module")
def halve():
    source = notebook(
        markdown("# Halves\n\n## The `half` ##\n\n```\n# not a heading\n```"),
        answer("a", solved("def half(x):", "return x / 2")),
        *({**test_cell(key, "", 1), "source": text} for key, text in HIDING.items()),
    )
    with Grader(assignment_of(source_of(source))) as grader:
        yield lambda text, last="": grade(grader, Copy(release_of(source)).write(a=text).add(last))


@pytest.mark.parametrize(
    "body",
    [
        "return x // 2",
        "print(x); display(x); return x // 2",
        "print(x); return x / 2",
        "return {2: 1}[x]",
    ],
)
@pytest.mark.parametrize("last", ["check()", "print(In)"])
def test_hidden_tests_stay_out_of_messages_tracebacks_and_outputs(halve, body, last):
    result = halve(f"def half(x): {body}", last if "[x]" not in body else "")
    if last == "check()":  # The student's own call shows what it prints and its message.
        result.notebook["cells"][-1]["outputs"] = [
            output["traceback"][:-1]
            for output in result.notebook["cells"][-1]["outputs"]
            if "traceback" in output
        ]
    assert "7331" not in msgspec.json.encode(result).decode()
    assert "3665" not in msgspec.json.encode(result).decode()


def test_a_hidden_failure_still_shows_the_students_own_line(halve):
    (check,) = halve("def half(x):\n    return {2: 1}[x]").exercises[0].checks
    assert (check.outcome, check.message) == (ERROR, "A hidden test stopped with KeyError.")
    assert "return {2: 1}[x]" in check.traceback


def test_a_visible_failure_is_quoted_with_what_was_printed(halve):
    result = halve("def half(x): return 0")
    exercise = result.exercises[0]
    assert (exercise.title, exercise.answer) == ("The half", "def half(x): return 0")
    assert exercise.checks[0].message == "A test failed: assert half(2) == 1"
    assert result.notebook["cells"][2]["outputs"][0]["text"] == "visible\n"


def test_a_raise_left_above_the_answer_is_pointed_out(halve):
    exercise = halve("def half(x):\n    raise NotImplementedError()\n    return x / 2").exercises[0]
    assert exercise.outcome is Outcome.NOT_ATTEMPTED
    assert "raise NotImplementedError()" in exercise.checks[0].message
