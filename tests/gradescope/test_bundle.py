"""`heldout bundle`, and its autograder at work on this machine's Python.

scripts/containers.py also runs `setup.sh`, in a fresh root file system.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from datetime import datetime, timedelta
from importlib.metadata import version

import pytest
from support import container
from support.building import code, heldout, make_course, write_notebook, written
from support.engine import Sheet, ex
from support.gradescope import PRYING, marks_of, with_cells

from heldout.cli import main
from heldout.commands import autograder as entry
from heldout.course.autograder import Autograder
from heldout.model.errors import HeldoutError

SHEET = Sheet(
    code("import babel"),
    ex("ex1", "def double(x):\n    return 2 * x"),
    ex("ex2", "def triple(x):\n    return 3 * x"),
    ex("ex3", "ex3_choice = 'b'"),
    written("why", "### BEGIN SOLUTION\nBecause.\n### END SOLUTION", 2),
    ex("ex4", "credit = 1", "credit"),
)
GRADERS = {
    "test_all.py": """
        import pytest

        @pytest.mark.exercise("ex1")
        def test_double(student):
            "Doubles."
            assert student.double(31337) == 62674, "A secret message."

        @pytest.mark.exercise("ex2")
        def test_triple(compare):
            compare("triple", 31337)
            compare("triple", 5)

        @pytest.mark.exercise("ex3")
        def test_choice(compare):
            compare.choice("ex3_choice")
    """,
    "mistakes.py": """
        from heldout import mistake

        @mistake(of="triple")
        def adds(x):
            "Multiply, and do not add."
            return 3 + x
    """,
}
START = datetime.fromisoformat("2027-03-01T10:00:00-08:00")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root, data = tmp_path_factory.mktemp("course"), tmp_path_factory.mktemp("data")
    (data / "table.csv").write_text("1,2")
    config = f"c.Heldout.checks_per_day = 2\nc.Heldout.readable = [{str(data)!r}]"
    return make_course(root, "hw", {"hw": SHEET.source()}, GRADERS, config=config)


@pytest.fixture(scope="module")
def bundle(course):
    done = heldout(course, "bundle", "hw", "--output", "autograder.zip")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "with 4 autograder points" in done.stdout
    assert "why  2 points" in done.stdout
    return course / "autograder.zip"


@pytest.fixture(scope="module")
def top(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradescope") / "autograder"
    shutil.unpack_archive(bundle, folder / "source")
    return folder


class Student:
    """Uploads as Gradescope does, which keeps only the newest upload's results."""

    def __init__(self, top):
        self.top, self.now, self.earlier = top, START, []

    def prepare(self, files):
        self.now += timedelta(minutes=1)
        shutil.rmtree(self.top / "submission", ignore_errors=True)
        for name, data in files.items():
            write_notebook(self.top / "submission" / name, data)
        metadata = {"created_at": self.now.isoformat(), "previous_submissions": self.earlier}
        write_notebook(self.top / "submission_metadata.json", metadata)

    def upload(self, files=None, **changes):
        self.prepare(files or {"hw.ipynb": SHEET.handed_in(**changes)})
        for earlier in self.earlier:
            earlier.pop("results", None)
        self.earlier.append({"submission_time": self.now.isoformat(), "autograder_error": True})
        Autograder(self.top).grade()
        self.earlier[-1] |= {"autograder_error": False, "results": self.results()}
        return self.results()

    def results(self):
        return json.loads((self.top / "results/results.json").read_bytes())


@pytest.fixture
def student(top, launcher, monkeypatch):
    # One template for all uploads, to save time.
    monkeypatch.setattr("heldout.grading.grader.Launcher", lambda: nullcontext(launcher))
    return Student(top)


def visible(results):
    return [test for test in results["tests"] if test["visibility"] == "visible"]


def test_the_zip_is_what_gradescope_takes(bundle):
    with zipfile.ZipFile(bundle) as archive:
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111
            subprocess.run(["bash", "-n"], input=archive.read(script), check=True)
        pins, needed = (archive.read(name).decode().split() for name in ("pins.txt", "needed.txt"))
        assert f"numpy=={version('numpy')}" in pins
        assert "babel" in map(str.lower, needed)
        assert not [line for line in pins + needed if line.startswith("heldout")]
        (data,) = (name for name in archive.namelist() if name.startswith("readable/"))
        assert os.path.isfile(data.removeprefix("readable"))  # noqa: PTH113


def test_marks_wait_and_checks_show_no_more_than_a_check_may(student):
    prying = "def double(x):\n    print(x); raise ValueError(x)"
    results = student.upload(ex1=prying, ex2="triple = lambda x: x + 3")
    assert marks_of(results) == [0, 0, 1, 1]
    waiting = [test for test in results["tests"] if test["visibility"] == "after_published"]
    assert [test["max_score"] for test in waiting] == [1, 1, 1, 1]
    assert "31337" in waiting[0]["output"]
    assert "Multiply, and do not add." in waiting[1]["output"]
    first, second, _, why, _ = visible(results)
    assert (first["status"], second["status"]) == ("failed", "failed")
    assert "stopped with ValueError.\n    print(x); raise ValueError(x)" in first["output"]
    assert "Hint: Multiply, and do not add." in second["output"]
    assert "marked by a person" in why["output"]
    shown = json.dumps([visible(results), results["output"], results["extra_data"]])
    assert not any(secret in shown for secret in ("31337", "31340", "62674", "secret", "score"))


def test_a_right_choice_looks_like_a_wrong_one(student):
    right, wrong = (student.upload(ex3=f"ex3_choice = {letter!r}") for letter in "bc")
    assert (right["score"], wrong["score"]) == (4, 3)
    assert visible(right)[2] == visible(wrong)[2]


def test_checks_are_spent_by_changes_and_come_back_after_a_day(student):
    def second(body):
        results = student.upload(ex2=f"def triple(x): return {body}")
        return marks_of(results)[1], visible(results)[1], visible(results)[0]["output"]

    assert "1 check left" in second("0")[1]["output"]
    assert "cost no check. You have 1 check left" in second("0")[1]["output"]
    assert "0 checks left" in second("1")[1]["output"]
    right, wrong = second("3 * x"), second("2")
    assert (right[0], wrong[0]) == (1, 0)
    assert right[1] == wrong[1]
    assert "no check left until 2027-03-02 10:01" in right[1]["output"]
    assert "cost no check. You have 1 check left" in right[2]
    student.now = START + timedelta(days=1)
    assert second("3 * x")[1]["status"] == "passed"


def test_a_changed_helper_is_a_changed_answer(student):
    for factor, status in [(1, "failed"), (2, "passed")]:
        results = student.upload(ex1="def double(x): return k * x", after_ex2=f"k = {factor}")
        assert visible(results)[0]["status"] == status
    assert "0 checks left" in visible(results)[0]["output"]


def test_a_file_that_cannot_be_read_says_why_and_replaces_nothing(student):
    first = student.upload({"hw.pdf": b"%PDF"})
    assert "No notebook was handed in, only hw.pdf" in first["output"]
    assert (first["score"], marks_of(first)) == (0, [])
    assert "1 check left" in visible(student.upload())[0]["output"]
    cut = student.upload({"hw.ipynb": SHEET.handed_in()[:200]})
    assert "hw.ipynb" in visible(cut)[0]["output"]
    assert marks_of(cut) == [1, 1, 1, 1]
    assert "cost no check" in visible(student.upload())[0]["output"]


def test_a_fault_of_a_grader_gives_no_mark_and_no_fresh_checks(student):
    student.upload(ex1="double = abs")
    student.upload(ex1="double = int")
    with pytest.raises(HeldoutError, match=r"no mark\. ex4: The test gave more"):
        student.upload(ex4="credit = 5")
    assert not (student.top / "results/results.json").exists()
    assert "no check left" in visible(student.upload())[0]["output"]


def test_another_autograders_results_do_no_harm(student):
    results = {"score": "1.0", "tests": None, "extra_data": "theirs"}
    student.earlier = [{"submission_time": START.isoformat(), "results": results}]
    assert student.upload()["score"] == 4


def test_it_says_so_before_gradescope_would_stop_it(student):
    student.prepare({"hw.ipynb": SHEET.handed_in(ex1="import time; time.sleep(20)")})
    program = (
        f"import {entry.__name__} as entry, pathlib; entry._SPARE_SECONDS = 598\n"
        f"entry.grade(entry.Autograder(pathlib.Path({str(student.top)!r})))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert "did not finish within 10 minutes" in student.results()["output"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hw", "--output", "source/hw/a.zip"], "goes to students"),
        (["hw", "--output", "a.zip", "--memory", "384"], "568 MB or more"),
        (["other", "--output", "a.zip"], "no assignment called 'other'"),
    ],
)
def test_wrong_usage(course, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(course)
    assert main(["bundle", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(course.rglob("a.zip"))


def test_a_library_that_gradescope_cannot_fetch_is_refused(tmp_path, monkeypatch, capsys):
    write_notebook(tmp_path / "elsewhere/homemade.py", "")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    sheet = Sheet(code("import homemade"), ex("ex1", "x = 1"))
    monkeypatch.chdir(make_course(tmp_path, "hw", {"hw": sheet.source()}))
    assert main(["bundle", "hw", "--output", "a.zip"]) == 1
    assert "imports homemade, which was not installed from PyPI" in capsys.readouterr().err


@pytest.mark.system
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_run_autograder_confines_as_root_without_landlock(tmp_path):
    assert heldout(tmp_path, "init", "course").returncode == 0
    assert heldout(tmp_path / "course", "bundle", "starter", "--output", "a.zip").returncode == 0
    top = tmp_path / "container/autograder"
    shutil.unpack_archive(tmp_path / "course/a.zip", top / "source")
    script = shutil.copy(top / "source/run_autograder", top)
    python = top.with_name("autograder-python") / "bin/python"
    write_notebook(python, f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    python.chmod(0o755)
    (top / "results").mkdir()
    with_cells(tmp_path / "course/source/starter", top / "submission", PRYING.format(top))
    steps = f"mkdir -m 1777 /drop; bash {script} --prepare && bash {script}; stat -c %a /drop"
    command = [sys.executable, container.__file__, top.parent, "/bin/sh", "-c", steps]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "starter is verified on this system.\n1777\n", done.stderr
    results = Student(top).results()
    assert results["score"] == sum(test.get("max_score", 0) for test in results["tests"]) > 0
