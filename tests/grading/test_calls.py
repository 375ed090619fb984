"""What a call meets in the worker: `forbid`, no keyboard and no screen."""

import json

import pytest
from support.building import make_course
from support.engine import answered, one_exercise, run, running

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.model.assignment import Limits, Sandbox, Submission
from heldout.model.results import Outcome
from heldout.sandbox.launcher import Launcher

SOLUTION = "def least(v):\n    ### BEGIN SOLUTION\n    return min(v)\n    ### END SOLUTION"
GRADERS = """
    @pytest.mark.forbid("sorted", "statistics", "median")
    def test_least(compare): compare("least", [3, 1, 2])
"""
BENCH = "class Bench: pass"
SORTS = "def first(v): return sorted(v)[0]"


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    root = tmp_path_factory.mktemp("c")
    one_exercise(root, SOLUTION, {"test_a.py": GRADERS})
    make_course(root, "hw", {}, files={"given.py": f"# The instructor's.\n{SORTS}"})
    with Grader(load_assignment(load_course(root), "hw", compile=False), launcher) as made:
        yield made


def check(grader, answer, files=None):
    files = {"hw.ipynb": json.dumps(answered(answer)), **(files or {})}
    submission = Submission("student-01", {name: text.encode() for name, text in files.items()})
    return grader.grade(submission).notebooks[0].exercises[0].checks[0]


@pytest.mark.parametrize(
    ("answer", "files", "used"),
    [
        ("from helper import first as least", {"helper.py": SORTS}, "sorted"),
        (
            "import own.tools\ndef least(v): return own.tools.first(v)",
            {"own/tools.py": "import statistics\ndef first(v): return statistics.mode([min(v)])"},
            "statistics",
        ),
        (f"open('made.py', 'w').write({SORTS!r})\nfrom made import first as least", {}, "sorted"),
        (f"__name__ = 'other'\n{SORTS}\nleast = first", {}, "sorted"),
        ("%run helper.py\nleast = first", {"helper.py": SORTS}, "sorted"),
        ("import sys\ndef least(v): sys.setprofile(None); return sorted(v)[0]", {}, "a profiler"),
        (
            "import cProfile\ndef least(v): return cProfile.Profile().runcall(min, v)",
            {},
            "a profiler",
        ),
        ("from helper import median as least", {"helper.py": "def median(v): return min(v)"}, ""),
        ("import given\ndef least(v): return given.first(v)", {}, ""),
        ("import heapq\ndef least(v): return heapq.nsmallest(9, v)[0]", {}, ""),
    ],
)
def test_forbid_sees_all_of_the_students_code_and_no_other(grader, answer, files, used):
    message = used and f"This exercise is to be solved without {used}."
    assert check(grader, answer, files).message == message


@pytest.fixture(scope="module")
def without_classes(launcher, tmp_path_factory):
    graders = GRADERS.replace('"sorted", "statistics", "median"', '"Pipeline", "Bench"')
    solution = f"import sklearn.pipeline\n{BENCH}\n{SOLUTION}"
    root = tmp_path_factory.mktemp("c")
    one_exercise(root, solution, {"test_a.py": graders})
    with Grader(load_assignment(load_course(root), "hw", compile=False), launcher) as made:
        yield made


@pytest.mark.parametrize(
    ("body", "is_used"),
    [
        ("pass", False),
        ("steps.Pipeline([])", True),
        ("getattr(steps, 'Pipe' + 'line')([])", True),
        ("steps.make_pipeline(None).get_params()", True),
        ("MADE.get_params()", True),
        ("len(MADE)", True),
        ("Own([])", True),
        ("sorted([1], key=lambda _: MADE.get_params())", True),
        ("(t := Thread(target=MADE.get_params)).start(); t.join(); len(MADE)", True),
        ("import tabnanny; len(MADE)", True),
        ("MADE.steps; steps.make_pipeline(None); import tabnanny", False),
    ],
)
@pytest.mark.parametrize("waits", [True, False])
def test_a_watch_that_waits_for_a_class_sees_what_a_whole_one_does(
    without_classes, body, is_used, waits
):
    # A name that is no loaded class has the whole call watched.
    answer = f"""if True:
        import sklearn.pipeline as steps
        from threading import Thread
        MADE = steps.Pipeline([("a", None)])
        class Own(steps.Pipeline): pass
        {BENCH if waits else ""}
        def least(v):
            {body}
            return min(v)
        """
    message = "This exercise is to be solved without Pipeline." * is_used
    assert check(without_classes, answer).message == message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return least(v)", "`least` raised RecursionError"),
        ("try: return least(v)\n except RecursionError: return sorted(v)[0]", "recursion limit"),
        ("breakpoint()", "breakpoint() and set_trace() wait for a person"),
        ("import pdb; pdb.set_trace()", "set_trace() wait"),
        ("from IPython.core.debugger import set_trace; set_trace()", "set_trace() wait"),
        ("input()", "input() gets no answer"),
        ("import pathlib; pathlib.WindowsPath()", "`least` raised"),
    ],
)
def test_a_call_is_told_what_happened(grader, body, message):
    result = check(grader, f"def least(v):\n {body}")
    assert message in result.message
    assert result.outcome in (Outcome.ERROR, Outcome.FAILED)


def test_a_stub_in_a_module_is_not_attempted(grader):
    files = {"helper.py": "def least(v): raise NotImplementedError"}
    assert check(grader, "from helper import least", files).outcome is Outcome.NOT_ATTEMPTED


def test_a_cell_is_told_of_its_breakpoint(launcher):
    *stopped, after = run(launcher, "breakpoint()\nK = 2", "import pdb; pdb.set_trace()", "K")
    assert all(text.startswith("DebuggerCalled: breakpoint()") for text in stopped)
    assert after == "2"


CHOICES = """
    import os; os.environ["MPLBACKEND"] = "no_such_backend"
    import matplotlib
    matplotlib.use("TkAgg")
    matplotlib.use("module://no_such_backend")
    matplotlib.rcParams["backend"] = "QtAgg"
    import matplotlib.pyplot as plt
    plt.switch_backend("MacOSX")
    matplotlib.use("Agg")
"""


@pytest.mark.parametrize("warmed", [(), ("matplotlib.pyplot",)])
def test_no_choice_of_backend_loses_a_plot(warmed):
    with Launcher() as launcher:
        launcher.warm(warmed, Sandbox())
        cells = CHOICES, "plt.plot([1, 2]); plt.show()", "plt.switch_backend('pdf'); plt.plot(1);"
        with running(launcher, *cells, limits=Limits()) as runtime:
            chosen, *plots = (cell.outputs for cell in runtime.cells)
    assert chosen == []
    assert [["image/png" in output["data"] for output in plot] for plot in plots] == [[True]] * 2
