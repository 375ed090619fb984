"""The manual's recipes, as one homework in text: released, checked and graded."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_moons
from support.building import code, heldout, make_course
from support.courses import contents

from heldout.cli import main
from heldout.course.assignment import load_assignment
from heldout.course.demo_class import fill_in
from heldout.course.settings import load_course
from heldout.course.uploads import read_upload
from heldout.grading.grader import Grader
from heldout.model.assignment import Submission
from heldout.sandbox.protocol import Access
from heldout.sandbox.supervisor import Worker

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
MISTAKE = '''
@mistake(of="rmse")
def no_root(y_true, y_pred):
    """The root is missing."""
    return np.mean(errors(y_true, y_pred) ** 2)
'''
MODULE = """
import numpy

def errors(y_true, y_pred):
    return {}

def rmse(y_true, y_pred):
    return {}
"""
ERRORS, RMSE = "y_pred - y_true", "numpy.mean(errors(y_true, y_pred) ** 2) ** 0.5"
FULL = {"ex1": 3, "ex2": 2, "ex3": 3, "ex4": 4, "ex5": 1, "ex6": 2}
X_HIDDEN, Y_HIDDEN = make_moons(200, noise=0.25, random_state=5)
X_HIDDEN[:, 1] *= 100


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("course"), "hw", {}, {"mistakes.py": MISTAKE})
    for path, text in re.findall(r"^```python\n# (\S+)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("a") as file:
            file.write(text + "\n")
    np.savetxt(root / "graders/hw/hidden.csv", np.c_[X_HIDDEN, Y_HIDDEN], delimiter=",")
    done = heldout(root, "release", "hw")
    assert done.returncode == 0, done.stdout + done.stderr
    return root


@pytest.fixture(scope="module")
def grader(root, launcher):
    with Grader(load_assignment(load_course(root), "hw", compile=False), launcher) as made:
        yield made


def work(grader, errors=ERRORS, rmse=RMSE, module="metrics.py", **answers):
    notebook = json.dumps(fill_in(grader.assignment.notebooks[0], answers)).encode()
    return {"hw.ipynb": notebook, module: MODULE.format(errors, rmse).encode()}


def marked(grader, files):
    (result,) = grader.grade(Submission("student-01", files)).notebooks
    assert result.not_graded is None
    return result, {one.grade_id: one for one in result.exercises if not one.manual}


def lost(exercises):
    return {name: one.score for name, one in exercises.items() if one.score != FULL[name]}


def test_the_release_has_a_notebook_and_stubs_and_no_solution(root):
    released = contents(root / "release/hw")
    assert released.keys() == {"hw.ipynb", "metrics.py", "heldout-check.json"}
    assert released["metrics.py"].count(b"    raise NotImplementedError()") == 2
    for secret in (b"y_pred - y_true", b"np.sqrt", b"drop_duplicates", b"SOLUTION"):
        assert not any(secret in data for data in released.values())


@pytest.mark.parametrize("module", ["metrics.py", "Metrics (1).py", "code/metrics-2.py"])
def test_right_work_earns_everything_and_the_labels_stay_hidden(grader, module, monkeypatch):
    sent, ask = [], Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda *given: sent.append(given[1]) or ask(*given))
    result, exercises = marked(grader, work(grader, module=module))

    assert lost(exercises) == {}
    assert result.repairs == (f"{module} was taken for metrics.py.",) * (module != "metrics.py")
    assert RMSE in exercises["ex6"].answer and RMSE not in exercises["ex5"].answer
    arguments = b"".join(one.arguments or b"" for one in sent if isinstance(one, Access))
    assert X_HIDDEN[0].tobytes() in arguments
    assert np.append(X_HIDDEN[0], Y_HIDDEN[0]).tobytes() not in arguments
    assert Y_HIDDEN.astype(float).tobytes() not in arguments


def test_a_slip_in_a_module_is_charged_once_and_hinted_at(grader):
    _, exercises = marked(grader, work(grader, errors="y_pred + y_true"))
    assert lost(exercises) == {"ex5": 0}
    assert exercises["ex6"].builds_on == ("Errors",)
    assert "the line `return y_pred + y_true`" in exercises["ex5"].hints[0].text

    result, exercises = marked(grader, work(grader, "1 / 0", RMSE.removesuffix(" ** 0.5")))
    assert [hint.text for hint in exercises["ex6"].hints] == ["The root is missing."]
    assert "metrics.py, line 5, in errors\n    return 1 / 0" in exercises["ex5"].checks[0].traceback
    assert "y_pred - y_true" not in str(result)


def test_a_try_out_line_that_fails_costs_no_answer(grader):
    files = work(grader)
    files["metrics.py"] = b"print(errors(1))\n" + files["metrics.py"] + b"rmse(None, None)\n"
    result, exercises = marked(grader, files)
    assert lost(exercises) == {}
    assert "metrics.py, line 1 was passed over: it stops with NameError" in str(result.notebook)


def test_a_try_out_variable_does_not_hide_the_modules_answer(grader):
    tried = "import metrics\nerrors = metrics.errors(2, 1)\nrmse = metrics.rmse(2, 1)\n"
    model = "model = fit_knn(X_train, y_train, 15)"
    assert lost(marked(grader, work(grader, model=tried + model))[1]) == {}


def test_a_second_try_gives_the_same_credit_as_a_first(grader):
    weak = "model = fit_knn(X_train, y_train, 251)"
    first = marked(grader, work(grader, model=weak))[1]["ex4"]
    second = marked(grader, work(grader, model=weak, fit_knn="def fit_knn(X, y, k): 1 / 0"))[1]
    assert 0 < first.score == second["ex4"].score < 4
    assert round(first.score / 4 * 100) % 10


def test_a_mistake_in_one_method_gets_its_hint(grader):
    own = (
        "class Centre:\n    def fit(s, X): return s\n    def transform(s, X): return X - X.mean(0)"
    )
    _, exercises = marked(grader, work(grader, Centre=own))
    assert [hint.mistake for hint in exercises["ex2"].hints] == ["uses_the_new_means"]


def test_a_module_that_is_missing_or_broken_says_so(grader):
    files = work(grader)
    result, exercises = marked(grader, {"hw.ipynb": files["hw.ipynb"]})
    assert [exercises[name].outcome for name in lost(exercises)] == ["not attempted"] * 2
    assert "metrics.py holds answers of yours, but is not with the notebook" in result.repairs[0]

    _, exercises = marked(grader, work(grader, rmse="("))
    assert lost(exercises) == {"ex6": 0}
    assert "SyntaxError: '(' was never closed" in exercises["ex6"].checks[0].message
    assert "metrics.py, line 8, in rmse\n    return (" in exercises["ex6"].checks[0].traceback


@pytest.mark.parametrize(
    ("old", "new", "loss"),
    [
        ("import numpy", "%matplotlib inline\nimport numpy", {}),
        ("import numpy", "import numpy\nprint('done'\nreturn 1", {}),
        ("def errors(y_true, y_pred):", "def errors(y_true, y_pred)", {"ex5": 0}),
        (f"    return {ERRORS}", "    # Not yet.", {"ex5": 0}),
        (f"    return {ERRORS}", f"  x = 1\n    return {ERRORS}", {"ex5": 0}),
    ],
)
def test_a_syntax_error_in_a_module_costs_only_its_own_definition(grader, old, new, loss):
    files = work(grader)
    files["metrics.py"] = files["metrics.py"].replace(old.encode(), new.encode())
    assert lost(marked(grader, files)[1]) == loss


@pytest.mark.parametrize(("errors", "loss"), [(ERRORS, {}), ("y_pred + y_true", {"ex5": 0})])
def test_a_modules_answers_count_when_written_in_the_notebook(grader, errors, loss):
    content = fill_in(grader.assignment.notebooks[0])
    content["cells"].insert(2, code(MODULE.format(errors, RMSE)))
    files = {"hw.ipynb": json.dumps(content).encode()}

    assert lost(marked(grader, files)[1]) == loss
    checked = read_upload(grader.assignment, files, {}).answers
    assert [answer.finding for answer in checked if answer.can_pass] == [None] * 6


def test_an_accuracy_between_the_baseline_and_the_target_earns_its_share(grader):
    from sklearn.neighbors import KNeighborsClassifier

    X, y = make_moons(300, noise=0.25, random_state=0)
    accuracy = KNeighborsClassifier(1).fit(X * [1, 100], y).score(X_HIDDEN, Y_HIDDEN)
    unscaled = "model = KNeighborsClassifier(1).fit(X_train, y_train)"
    _, exercises = marked(grader, work(grader, model=unscaled))

    assert 0.75 < accuracy < 0.9
    assert lost(exercises) == {"ex4": pytest.approx(4 * (accuracy - 0.75) / 0.15, abs=0.04)}
    assert exercises["ex4"].checks[0].message == f"Its accuracy is {accuracy:.1%}."
    assert exercises["ex4"].hints == ()


def test_check_reads_the_students_module(root, grader, tmp_path, capsys):
    folder = shutil.copytree(root / "release/hw", tmp_path / "hw")
    for name, data in work(grader, rmse="errors(y_true, y_true).sum() / 0 + undefined").items():
        (folder / name).write_bytes(data)
    assert main(["check", str(folder / "hw.ipynb")]) == 1

    printed = " ".join(capsys.readouterr().out.split())
    assert "5 of 6 visible checks passed" in printed
    assert "metrics.py, line 8: return errors(y_true, y_true)" in printed
