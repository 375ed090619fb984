"""nbgrader's own commands on a heldout course."""

import shutil

import pytest
from support.building import heldout, locked, make_course, submit, test_cell, write_notebook
from support.courses import WRONG, contents, grades, mark, nbgrader, small_course, source, work

from heldout.course.settings import HOOKS

SECRETS = (b"987654", b"31337", b"secret_grader_local", b"symmetry")


def run(cwd, *arguments):
    done = nbgrader(cwd, *arguments)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def autograded(tmp_path_factory):
    root = small_course(tmp_path_factory.mktemp("course"), HOOKS, wrong=work(WRONG))
    submit(root, "renamed", "hw", {"Copy of hw.ipynb": work()})
    (root / "submitted/renamed/hw/key.txt").symlink_to(root / "source/hw/hw.ipynb")
    run(root, "autograde", "hw")
    return root


@pytest.fixture
def root(autograded, tmp_path):
    return shutil.copytree(autograded, tmp_path / "course", symlinks=True)


def test_autograde_gives_the_graders_marks(autograded):
    marks = grades(autograded)
    assert (marks["wrong"]["ex1"][0], marks["renamed"]["ex1"][0]) == (2, 4)


def test_formgraders_button_grades_one_student_and_names_heldout_on_failure(root, monkeypatch):
    from nbgrader.apps import NbGraderAPI
    from traitlets.config.loader import PyFileConfigLoader

    monkeypatch.chdir(root)
    api = NbGraderAPI(config=PyFileConfigLoader("nbgrader_config.py", str(root)).load_config())
    submit(root, "wrong", "hw", {"hw.ipynb": b'{"cells": ['})
    submit(root, "renamed", "hw", {"Copy of hw.ipynb": work(WRONG)})
    answer = api.autograde("hw", "wrong")
    assert not answer["success"]
    assert "`heldout grade`" in answer["log"] and "cut short" in answer["log"]
    marks = grades(root)
    assert (marks["wrong"]["ex1"][0], marks["renamed"]["ex1"][0]) == (None, 4)
    assert api.get_autograded_students("hw") == {"wrong", "renamed"}


def test_autograde_refuses_another_gradebook(root):
    before = contents(root)
    done = nbgrader(root, "autograde", "hw", "--force", "--db=sqlite:///other.db")
    assert (done.returncode, "`heldout grade`" in done.stderr) == (1, True)
    assert contents(root) == before


@pytest.mark.parametrize("hooks", [True, False])
def test_generate_feedback_leaks_nothing(root, hooks):
    if not hooks:
        write_notebook(root / "nbgrader_config.py", "")
    mark(root, "wrong", "essay", 1, "Say more.")
    run(root, "generate_feedback", "hw", "--force")
    feedback = contents(root / "feedback")
    assert b"Say more." in feedback["wrong/hw/hw.html"]
    assert (b"Doubles a negative number" in feedback["wrong/hw/hw.html"]) == hooks
    assert not [secret for secret in SECRETS if secret in b"".join(feedback.values())]


@pytest.mark.system
@pytest.mark.parametrize("saved_as", ["hw", "My hw (1)"])
def test_the_exchange_round_trip(tmp_path, saved_as):
    exchange, home = tmp_path / "exchange", tmp_path / "student"
    exchange.mkdir()
    settings = f"c.Exchange.root = {str(exchange)!r}\nc.Exchange.cache = {str(tmp_path / 'c')!r}\n"
    root = small_course(tmp_path / "course", settings + HOOKS)
    write_notebook(
        home / "nbgrader_config.py", f"c.CourseDirectory.course_id = 'course'\n{settings}"
    )

    assert heldout(root, "release", "hw").returncode == 0
    run(root, "release_assignment", "hw")
    run(home, "fetch_assignment", "hw")
    fetched = home / "hw/hw.ipynb"
    fetched.write_text(fetched.read_text().replace("raise NotImplementedError()", "return 4"))
    fetched = fetched.rename(fetched.with_stem(saved_as))
    run(home, "submit", "hw")
    run(root, "collect", "hw")
    (student,) = (path.name for path in (root / "submitted").iterdir())
    # Work that came another way has none of the exchange's receipts.
    write_notebook(root / "submitted/by-mail/hw/hw.ipynb", fetched.read_bytes())
    assert heldout(root, "grade", "hw").returncode == 0
    if saved_as != "hw":
        run(root, "generate_feedback", "hw", "--force")
    run(root, "release_feedback", "hw")
    run(home, "fetch_feedback", "hw")

    marks = grades(root)[student]
    assert (marks["ex1"][0], marks["essay"]) == (2, (0, None, False))
    (returned,) = home.glob(f"hw/feedback/*/{saved_as}.html")
    assert returned.read_bytes() == (root / "feedback" / student / "hw/hw.html").read_bytes()


AUTOTESTS = """
python3:
  setup: ""
  dispatch: "type({{snippet}})"
  normalize: "str({{snippet}})"
  check: 'assert {{snippet}} == "{{value}}"'
  templates:
    default:
      - test: "{{snippet}}"
        fail: "wrong"
"""


def test_takes_over_a_course_that_nbgrader_has_graded(tmp_path):
    task = locked("task", "Tidy up.") | {"cell_type": "markdown"}
    del task["outputs"], task["execution_count"]
    task["metadata"]["nbgrader"] |= {"task": True, "points": 2}
    generated = test_cell("generated", "### AUTOTEST double(3)", 1)
    files = {"autotests.yml": AUTOTESTS}
    root = make_course(tmp_path, "hw", {"hw": source(extra=[task, generated])}, files=files)
    run(root, "generate_assignment", "hw")
    released = (root / "release/hw/hw.ipynb").read_text()
    submit(
        root, "a", "hw", {"hw.ipynb": released.replace("raise NotImplementedError()", "return 4")}
    )
    run(root, "autograde", "hw")
    mark(root, "a", "task", 1.5, "Mostly.")
    before = grades(root)
    assert (before["a"]["ex1"][0], before["a"]["generated"][0]) == (4, 0)

    assert heldout(root, "grade", "hw").returncode == 0
    assert grades(root) == before
    assert "Mostly." in (root / "feedback/a/hw/hw.html").read_text()
