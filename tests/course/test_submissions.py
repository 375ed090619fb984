import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import submit
from support.courses import small_course

from heldout.course import attempts
from heldout.course.attempts import latest_attempt, read_submission
from heldout.course.settings import load_course
from heldout.model.errors import NotGraded, UsageError


def read(root, files, config=""):
    submit(small_course(root, config), "a", "hw", files)
    return read_submission(load_course(root), "hw", "a")


def test_passes_over_links_and_pipes(tmp_path):
    folder = tmp_path / "submitted/a/hw"
    folder.mkdir(parents=True)
    (folder / "answers.ipynb").symlink_to(tmp_path / "source/hw/hw.ipynb")
    (folder / "graders").symlink_to(tmp_path / "graders")
    os.mkfifo(folder / "pipe")
    submission = read(tmp_path, {"data/x.csv": "1"})
    assert submission.files == {"data/x.csv": b"1"}
    assert [note.split()[0] for note in submission.notes] == ["answers.ipynb", "graders", "pipe"]


def test_refuses_a_folder_that_is_a_link(tmp_path):
    (tmp_path / "submitted/a").mkdir(parents=True)
    (tmp_path / "submitted/a/hw").symlink_to(tmp_path / "source/hw")
    with pytest.raises(NotGraded, match="is a link"):
        read(tmp_path, {})


def test_honours_ignore_include_and_the_largest_file(tmp_path):
    config = "c.CourseDirectory.include = ['*.csv']\nc.CourseDirectory.max_file_size = 1"
    kept = {"HW.IPYNB": b"{}", "a.csv": b"1", "timestamp.txt": b"now"}
    clutter = ["feedback/a.csv", "b.txt", "env/pyvenv.cfg", "env/lib/a.csv", "__MACOSX/a.csv"]
    submission = read(tmp_path, kept | dict.fromkeys(clutter, "") | {"big.csv": "1" * 1001}, config)
    assert submission.files == kept
    assert submission.notes == ("big.csv was left out: it is over the limit of 0.001 MB.",)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a": b"1" * 600_000, "b": b"1" * 600_000}, "limit of 1 MB"),
        ({"d/" * 34 + "a": ""}, "nested more than 32"),
        ({f"{n}.txt": "" for n in range(51)}, "more than 50 files"),
    ],
)
def test_limits(tmp_path, monkeypatch, files, reason):
    monkeypatch.setattr(attempts, "MAX_ENTRIES", 50)
    with pytest.raises(NotGraded, match=reason):
        read(tmp_path, files, "c.Heldout.scratch_mb = 1")


def test_the_digest_follows_names_and_contents_only(tmp_path):
    course = load_course(small_course(tmp_path))
    handed_in = {"a": {"x": "12", "y": ""}, "b": {"y": "", "x": "12"}, "c": {"x": "1", "y": "2"}}
    for student, files in handed_in.items():
        submit(tmp_path, student, "hw", files)
    a, b, c = (latest_attempt(course, "hw", student).work for student in handed_in)
    assert a == b != c


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return load_course(small_course(tmp_path_factory.mktemp("course")))


@settings(derandomize=True, deadline=None)
@given(st.text("./\\a \0{}", max_size=6))
def test_an_id_names_one_folder_or_is_refused(course, student):
    try:
        folder = course.folder(course.submitted, "hw", student)
    except UsageError:
        return
    assert folder.resolve().parts == (*course.submitted.parts, student, "hw")
