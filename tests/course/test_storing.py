"""The gradebook's side of grading, with made-up results."""

import json
import sqlite3

import pytest
from nbgrader.api import Gradebook
from support.building import notebook, test_cell, write_notebook
from support.courses import gradebook, grades, mark, nbgrader, small_course, source

from heldout.course.assignment import load_assignment
from heldout.course.attempts import Attempt
from heldout.course.grade import store_result
from heldout.course.settings import load_course
from heldout.course.status import read_status
from heldout.gradebook.cells import align_cells, count_retired
from heldout.gradebook.marks import read_marks
from heldout.model.assignment import Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import Exercise, NotebookResult, Outcome, Result


@pytest.fixture
def root(tmp_path):
    store(small_course(tmp_path, a=""))
    return tmp_path


def align(root, new_source=None):
    if new_source:
        write_notebook(root / "source/hw/hw.ipynb", new_source)
    course = load_course(root)
    with course.open_gradebook() as book:
        return align_cells(book, load_assignment(course, "hw")), count_retired(book, "hw")


def store(root, ex1=4, essay="Because.", attempt="first", not_graded=None):
    exercises = (
        Exercise("ex1", "", 4, ex1, Outcome.PASSED, answer="code"),
        Exercise("ex2", "", 2, 2, Outcome.PASSED, answer="code"),
        Exercise("essay", "", 3, None, None, manual=True, answer=essay),
    )
    result = Result("a", "hw", (NotebookResult("hw", not_graded, () if not_graded else exercises),))
    notebooks, _ = align(root)
    course = load_course(root)
    with course.open_gradebook() as book:
        graded = Attempt(attempt), Submission("a", {}), result
        store_result(course, book, read_status(course, book, "hw"), notebooks, graded)


def marks(root):
    with load_course(root).open_gradebook() as book:
        return read_marks(book, "hw")["a"].marks


def flags(root):
    return {mark.grade_id: mark.flag for mark in marks(root).marks if mark.flag}


def cells(book):
    found = book.find_notebook("hw", "hw")
    groups = found.grade_cells, found.solution_cells, found.task_cells, found.source_cells
    rows = ({**cell.to_dict(), "id": ""} for group in groups for cell in group)
    return sorted(sorted(row.items()) for row in rows), json.loads(found.kernelspec)


def test_the_cells_are_those_that_nbgrader_would_record(root, tmp_path_factory):
    other = tmp_path_factory.mktemp("other") / "stock.db"
    assert nbgrader(root, "generate_assignment", "hw", f"--db=sqlite:///{other}").returncode == 0
    with gradebook(root) as ours, Gradebook(f"sqlite:///{other}") as theirs:
        assert cells(ours) == cells(theirs)
    versions = [
        sqlite3.connect(path).execute("SELECT * FROM alembic_version").fetchall()
        for path in (other, root / "gradebook.db")
    ]
    assert versions[0] == versions[1]


def test_needs_no_alembic_and_writes_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    align(small_course(tmp_path))
    before = (tmp_path / "gradebook.db").read_bytes()
    align(tmp_path)
    assert (tmp_path / "gradebook.db").read_bytes() == before


def test_a_regrade_keeps_manual_marks_and_comments(root):
    mark(root, "a", "essay", 2.5, "Good.")
    with gradebook(root) as book:
        book.find_comment("ex1_answer", "hw", "hw", "a").manual_comment = "Neat."
        book.db.commit()
    store(root, ex1=1, attempt="second")
    now = marks(root)
    assert (now.total, now.marks[0].comment, flags(root)) == (5.5, "Good.", {})
    assert now.cell_comments == {"hw": {"ex1_answer": "Neat."}}
    assert grades(root)["a"]["essay"] == (None, 2.5, False)


def test_a_changed_answer_is_flagged_until_someone_marks_it(root):
    mark(root, "a", "essay", 3)
    for _ in range(2):
        store(root, essay="Another.", attempt="second")
        assert flags(root) == {"essay": "The answer has changed since this mark was given."}
        assert grades(root)["a"]["essay"] == (None, 3, True)
    mark(root, "a", "essay", 3)
    store(root, essay="Another.", attempt="second")
    assert flags(root) == {}


def test_an_override_is_flagged_when_the_automatic_score_moves(root):
    mark(root, "a", "ex1", 3)
    store(root, not_graded="The worker was lost.")
    store(root)
    assert flags(root) == {}
    store(root, ex1=1)
    assert "from 4 to 1" in flags(root)["ex1"]
    mark(root, "a", "ex1", 3)
    assert (flags(root), grades(root)["a"]["ex1"]) == ({}, (1, 3, False))


def test_not_graded_keeps_no_automatic_score_and_can_be_marked_by_hand(root):
    mark(root, "a", "essay", 3)
    store(root, attempt="second", not_graded="It is a PDF.")
    empty = (None, None, True)
    assert grades(root)["a"] == {"ex1": empty, "ex2": empty, "essay": (None, 3, True)}
    assert (marks(root).not_graded, marks(root).total) == ({"hw": "It is a PDF."}, None)
    for grade_id in ("ex1", "ex2", "essay"):
        mark(root, "a", grade_id, 1)
    store(root, attempt="second", not_graded="It is a PDF.")
    assert marks(root).total == 3


@pytest.mark.parametrize(("essay", "flagged"), [("Because.", False), ("Another.", True)])
def test_a_resubmission_that_is_graded_late_is_flagged_only_if_it_differs(root, essay, flagged):
    mark(root, "a", "essay", 3)
    store(root, attempt="second", not_graded="The worker was lost.")
    assert "not graded" in flags(root)["essay"]
    store(root, attempt="second", essay=essay)
    assert ("has changed" in flags(root).get("essay", ""), bool(flags(root))) == (flagged, flagged)


def test_new_points_void_the_old_scores(root):
    mark(root, "a", "ex1", 3)
    align(root, source(points=2, extra=[test_cell("ex3", "assert True", 1)]))
    assert flags(root) == {"ex1": "It was marked out of 4, and is now out of 2."}
    assert grades(root)["a"]["ex1"] == (None, 3, True)
    assert grades(root)["a"]["ex3"] == (None, None, True)
    assert marks(root).points == 8


@pytest.mark.parametrize("change", ["removed", "renamed", "notebook renamed"])
def test_marks_of_a_cell_that_leaves_are_set_aside_and_come_back(root, change):
    mark(root, "a", "essay", 2.5, "Good.")
    path = root / "source/hw/hw.ipynb"
    if change == "notebook renamed":
        path.rename(path.with_stem("other"))
    else:
        write_notebook(path, source(essay="reasons" if change == "renamed" else None))
    assert align(root)[1] == {("hw", "essay"): 1}
    assert all(mark.manual is None for mark in marks(root).marks)

    path.with_stem("other").unlink(missing_ok=True)
    assert align(root, source())[1] == {}
    essay = marks(root).marks[0]
    assert (essay.manual, essay.comment, bool(essay.flag)) == (2.5, "Good.", True)
    with gradebook(root) as book:
        assert book.find_comment("essay", "hw", "hw", "a").comment == "Good."
        assert book.find_submission("hw", "a").max_score == 9


def test_a_notebook_can_be_added(root):
    write_notebook(root / "source/hw/two.ipynb", notebook(test_cell("more", "assert True", 1)))
    align(root)
    assert grades(root)["a"]["more"] == (None, None, True)


def test_a_damaged_gradebook_is_named(tmp_path):
    (small_course(tmp_path) / "gradebook.db").write_text("not a database, but long enough" * 9)
    with pytest.raises(HeldoutError, match=r"gradebook\.db cannot be used: file is not a database"):
        align(tmp_path)
