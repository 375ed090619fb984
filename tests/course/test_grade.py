"""`heldout grade` through a term: the first run, then each kind of change."""

import json
import shutil

import pytest
from support.building import heldout, submit, test_cell, write_notebook
from support.courses import (
    GRADER,
    WRONG,
    contents,
    gradebook,
    grades,
    mark,
    small_course,
    source,
    work,
)

from heldout.cli import main
from heldout.sandbox import confine


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    root = tmp_path_factory.mktemp("graded")
    small_course(root, right=work(), wrong=work(WRONG), broken=b"%PDF-1.7")
    submit(root, "renamed", "hw", {"hw (1).ipynb": work(), "heldout.json/a.png": "", "b.png": ""})
    (root / "submitted/linked").mkdir()
    (root / "submitted/linked/hw").symlink_to("../right/hw")
    return root, heldout(root, "grade", "hw")


@pytest.fixture
def root(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "course", symlinks=True)


def report(root, student):
    return (root / "feedback" / student / "hw/hw.html").read_text()


def test_nbgrader_reads_the_scores(first):
    waiting = (None, None, True)
    marks = grades(first[0])
    assert marks["right"] == {"ex1": (4, None, False), "ex2": (2, None, False), "essay": waiting}
    assert marks["wrong"] == {"ex1": (2, None, False), "ex2": (0, None, False), "essay": waiting}
    assert marks["renamed"] == marks["right"]
    assert marks["broken"] == marks["linked"] == dict.fromkeys(marks["right"], waiting)
    with gradebook(first[0]) as book:
        submission = book.find_submission("hw", "right")
        assert (submission.score, submission.max_score) == (6, 9)


def test_the_summary_says_what_needs_a_person(first):
    done = first[1]
    assert done.returncode == 1
    for text in (
        "ran 5 submissions",
        "out of 9. On the 6 points marked for everyone: lowest 2, median 6, highest 6",
        "Waiting for a TA: 3 answers from 3 students",
        "Repaired: 1 submission",
        "Not graded: 2 submissions",
        "is a PDF",
        "linked: The submission's folder is a link",
    ):
        assert text in done.stdout
    assert "is a PDF" in report(first[0], "broken")


def test_nothing_secret_is_written(first):
    written = contents(first[0] / "autograded") | contents(first[0] / "feedback")
    assert {
        "wrong/hw/hw.ipynb",
        "wrong/hw/hw.html",
        "wrong/hw/heldout.json",
        "renamed/hw/b.png",
    } <= written.keys()
    for secret in (b"987654", b"31337", b"secret_grader_local", b"symmetry"):
        assert [name for name, data in written.items() if secret in data] == []


def test_an_unchanged_class_is_skipped_wherever_the_course_is(root):
    before = contents(root / "feedback")
    assert "nothing has changed" in heldout(root, "grade", "hw").stdout
    again = heldout(root, "grade", "hw")
    assert "nothing has changed" in again.stdout
    assert (again.returncode, "is a PDF" in again.stdout) == (1, True)
    assert contents(root / "feedback") == before


def test_only_changed_work_is_run_and_reports_follow_other_tools(root):
    heldout(root, "grade", "hw")
    mark(root, "right", "essay", 2.5, "Marked in Formgrader.")
    with gradebook(root) as book:
        book.update_or_create_student("right", first_name="Student", last_name="Zero-One")
    assert "nothing has changed" in heldout(root, "grade", "hw").stdout
    assert "Marked in Formgrader." in report(root, "right")
    assert "Zero-One" in report(root, "right")

    mark(root, "wrong", "essay", 1)
    submit(root, "wrong", "hw", {"hw.ipynb": work(essay="New thoughts.")})
    submit(root, "right", "hw", {"hw.ipynb": b""})
    (root / "autograded/renamed/hw/hw.ipynb").unlink()
    done = heldout(root, "grade", "hw")
    assert "ran 3 submissions" in done.stdout
    assert "wrong: essay: The answer has changed" in done.stdout
    marks = grades(root)
    assert (marks["wrong"]["ex1"], marks["wrong"]["essay"]) == ((4, None, False), (None, 1, True))
    assert (marks["right"]["ex1"], marks["right"]["essay"][1]) == ((None, None, True), 2.5)
    assert not (root / "autograded/right/hw/hw.ipynb").exists()


def beside_the_cache(root):
    """A dry run keeps its work there, for the real one."""
    kept = (".heldout/cache/", ".heldout/.gitignore")
    return {path: data for path, data in contents(root).items() if not path.startswith(kept)}


def test_a_fix_after_release_is_previewed_then_applied(root):
    mark(root, "right", "essay", 3)
    mark(root, "wrong", "ex1", 3)
    write_notebook(root / "graders/hw/test_ex1.py", GRADER.replace("-5", "2"))
    write_notebook(root / "source/hw/hw.ipynb", source(extra=[test_cell("ex3", "assert 1", 1)]))
    before = beside_the_cache(root)
    preview = heldout(root, "grade", "hw", "--dry-run").stdout
    assert beside_the_cache(root) == before
    rows = {line.split()[0]: line for line in preview.splitlines()}
    assert rows["right"].split()[1:4] == ["9", "10", "+1"]
    assert "ex1 keeps its manual 3/4, flagged" in rows["wrong"]

    assert "went from 2 to 4" in heldout(root, "grade", "hw").stdout
    marks = grades(root)
    assert (marks["right"]["essay"][1], marks["right"]["ex3"][0]) == (3, 1)
    assert marks["wrong"]["ex1"] == (4, 3, True)
    assert not (root / "release").exists()


def test_a_grader_error_gives_no_score_and_is_tried_again(tmp_path):
    root = small_course(tmp_path / "course", a=work())
    ready = tmp_path / "ready"
    check = f'\n\ndef test_data():\n    """Has its data."""\n    open({str(ready)!r}).close()\n'
    write_notebook(root / "graders/hw/test_ex1.py", GRADER + check)
    done = heldout(root, "grade", "hw")
    assert (done.returncode, "Grader errors" in done.stdout) == (1, True)
    assert grades(root)["a"]["ex1"] == (None, None, True)
    ready.touch()
    assert heldout(root, "grade", "hw").returncode == 0
    assert grades(root)["a"]["ex1"] == (4, None, False)


def test_a_first_dry_run_makes_no_gradebook(tmp_path):
    before = contents(small_course(tmp_path, a=work()))
    done = heldout(tmp_path, "grade", "hw", "--dry-run")
    assert done.stdout.splitlines()[-1].split() == ["a", "-", "6"]
    assert beside_the_cache(tmp_path) == before


def test_results_of_a_newer_heldout_are_left_alone(root):
    path = root / "autograded/right/hw/heldout.json"
    path.write_text(newer := json.dumps({"format": 99}))
    done = heldout(root, "grade", "hw", "--force")
    assert (done.returncode, path.read_text()) == (1, newer)
    assert "newer heldout (format 99" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["homework"], 2, "It has: hw"),
        (["hw", "--student", "nobody"], 2, "no submission"),
        (["hw", "--student", "../right"], 2, "cannot be a student id"),
    ],
)
def test_wrong_usage(first, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(first[0])
    assert main(["grade", *arguments]) == status
    assert message in capsys.readouterr().err


def test_stops_where_it_cannot_confine(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(small_course(tmp_path, a=work()))
    monkeypatch.setattr(confine, "ways_to_try", list)
    assert main(["grade", "hw"]) == 1
    message = capsys.readouterr().err
    assert all(text in message for text in ("no Landlock", "--unconfined"))
    assert not (tmp_path / "gradebook.db").exists()
