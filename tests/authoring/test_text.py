"""Sources in text, and what keeps their solutions from students."""

import os

import jupytext
import nbformat
import pytest
from support.building import heldout, make_course, write_notebook
from support.courses import GRADER, contents, nbgrader, source
from support.engine import Sheet, assignment_of, ex, graded

from heldout.course.assignment import load_assignment
from heldout.course.release import release_files
from heldout.course.settings import RELEASE_HOOK, load_course
from heldout.grading.grader import Grader
from heldout.grading.proof import prove
from heldout.model.errors import HeldoutError

CODE = "def f():\n    ### BEGIN SOLUTION\n    return 7331\n    ### END SOLUTION"
PERCENT = f"""# %% [markdown]
# # Résumé

# %% answer="a"
{CODE}

# %% test="t" points=2.5
assert f()

# %% [markdown] written="w" points=1
# The model answer.
"""
MARKDOWN = f"""# Résumé

```python answer="a"
{CODE}
```

```python test="t" points=2.5
assert f()
```

<!-- #region written="w" points=1 -->
The model answer.
<!-- #endregion -->
"""


def released(root, files, config=""):
    course = load_course(make_course(root, "hw", {}, files=files, config=config))
    return release_files(course, load_assignment(course, "hw"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hw.md", MARKDOWN.encode()),
        ("hw.py", PERCENT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("hw.py", PERCENT.replace('"', "").replace("# %%", "#%%").encode()),
        ("hw.py", PERCENT.replace('"', "'").encode()),
    ],
)
def test_each_way_of_typing_it_gives_the_same_release(tmp_path, name, text):
    clean = released(tmp_path / "clean", {"hw.py": PERCENT})
    assert released(tmp_path / "other", {name: text}) == clean
    assert clean.keys() == {"hw.ipynb", "heldout-check.json"}
    assert not any(b"7331" in data or b"model answer" in data for data in clean.values())
    nbformat.validate(nbformat.reads(clean["hw.ipynb"].decode(), 4))


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('written="w"', 'writen="w"', "`writen` is no marker"),
        ('written="w" points=1', "written w", "`written w` is no marker"),
        (" points=2.5", "", "it needs points"),
        ('answer="a"', 'answer="a" points=1', "it can have no points"),
        ('answer="a"', 'answer="a" locked="b"', "two roles"),
        ('answer="a"', "", "is not marked as an answer"),
        ('test="t"', 'test="a"', "the same grade_id"),
    ],
)
def test_a_wrong_marker_is_refused_with_its_cell(tmp_path, old, new, told):
    with pytest.raises(HeldoutError, match=r"hw\.py, cell \d") as refusal:
        released(tmp_path, {"hw.py": PERCENT.replace(old, new)})
    assert told in str(refusal.value)


def test_paired_text_is_left_out_unless_it_is_ahead(tmp_path):
    text = jupytext.writes(nbformat.from_dict(source()), "py:percent")
    files = {"hw.ipynb": source(), "hw.py": text}
    with pytest.raises(HeldoutError, match="heldout init"):
        released(tmp_path, files)
    assert released(tmp_path, files, RELEASE_HOOK).keys() == {"hw.ipynb", "heldout-check.json"}

    write_notebook(tmp_path / "source/hw/hw.py", text.replace("x + x", "2 * x"))
    os.utime(tmp_path / "source/hw/hw.ipynb", (0, 0))
    with pytest.raises(HeldoutError, match="jupytext --sync"):
        released(tmp_path, {}, RELEASE_HOOK)


def test_nbgraders_own_command_hands_out_neither_a_text_nor_a_modules_solution(tmp_path):
    text = jupytext.writes(nbformat.from_dict(source()), "md")
    make_course(
        tmp_path, "hw", {"hw": source()}, {"test_a.py": GRADER}, {"hw.md": text, "m.py": CODE}
    )
    make_course(tmp_path, "plain", {"plain": source()})
    make_course(tmp_path, "text", {}, files={"text.py": PERCENT})
    assert heldout(tmp_path, "init", ".").returncode == 0
    done = nbgrader(tmp_path, "generate_assignment", "*")

    assert done.returncode == 0, done.stderr
    files = contents(tmp_path / "release")
    assert files.keys() == {"hw/hw.ipynb", "hw/m.py", "hw/heldout-check.json", "plain/plain.ipynb"}
    assert not any(b"7331" in data or b"987654" in data for data in files.values())


CLASS = """
class Line:
    def slope(self):
        {}
    def at(self, x):
        {}
"""


def test_a_classs_methods_can_be_separate_exercises(tmp_path, launcher):
    marked = "### BEGIN SOLUTION\n        return {}\n        ### END SOLUTION".format
    solution = "import math\n" + CLASS.format(marked("math.floor(2.5)"), marked("self.slope() * x"))
    sheet = Sheet(
        ex("ex1", "", "from line import Line\nLine().slope()"), ex("ex2", "", "Line().at(1)")
    )
    checks = {
        "ex1": "assert student.Line().slope() == 2",
        "ex2": "assert student.Line().at(4) == 8",
    }
    mistake = '@mistake(of="Line.slope")\ndef steep(self):\n    "Too steep."\n    return 30'
    assignment = assignment_of(
        tmp_path, sheet, checks, mistake, files={"line.py": solution}, config=RELEASE_HOOK
    )
    own = CLASS.format("return 30", "return x * self.slope()").replace("    ", "  ")
    with Grader(assignment, launcher) as grader:
        first, second = graded(
            grader, {"hw.ipynb": sheet.handed_in(), "line.py": own.encode()}
        ).exercises
    assert (first.score, second.score, second.builds_on) == (0, 1, ("ex1",))
    assert [hint.text for hint in first.hints] == ["Too steep."]


def test_one_exercise_is_proved_without_the_cells_below_it(tmp_path, launcher):
    sheet = Sheet(ex("ex1", "def f(x): return x"), ex("ex2", "def g(): return 1 / 0"))
    checks = {"ex1": "compare('f', 0)", "ex2": "compare('g')"}
    mistakes = '@mistake(of="f")\ndef twice(x):\n    "Twice."\n    return 2 * x\n'
    mistakes += '@mistake(of="g")\ndef none():\n    "None."\n'
    with Grader(assignment_of(tmp_path, sheet, checks, mistakes), launcher) as grader:
        problems = [finding.text for finding in prove(grader, "ex1") if not finding.holds]
    assert [problem.partition(":")[0] for problem in problems] == ["Too lax"]
    assert "It has: ex1, ex2" in heldout(tmp_path, "verify", "hw", "--exercise", "ex3").stderr


def test_by_label_takes_a_scalar_and_a_frame_of_one_column(tmp_path, launcher):
    solution = "import pandas as pd\ndef f(): return pd.Series({'a': 1, 'b': 2})\ndef g(): return 3"
    sheet = Sheet(ex("ex1", solution))
    checks = [
        f"compare.using(by_label={by})('{name}')"
        for by, name in ((True, "f"), (False, "f"), (True, "g"))
    ]
    with Grader(assignment_of(tmp_path, sheet, {"ex1": checks}), launcher) as grader:

        def passed(labels, number):
            answer = solution.replace("{'a': 1, 'b': 2})", f"{labels}).to_frame('n')").replace(
                "3", number
            )
            (exercise,) = graded(grader, sheet.handed_in(ex1=answer)).exercises
            return [check.outcome == "passed" for check in exercise.checks]

        assert passed({"a": 1, "b": 2}, "3") == [True, True, True]
        assert passed({"b": 2, "a": 1}, "4") == [True, False, False]
