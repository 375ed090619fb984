import subprocess

import pytest
from support.building import code, make_course, notebook

from heldout.commands import init, new
from heldout.course.settings import HOOKS, load_course
from heldout.model.errors import HeldoutError, UsageError


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_new_course_keeps_student_data_out_of_git(tmp_path):
    root = tmp_path / 'my "stats" course'
    assert init.run(root) == 0
    course = load_course(root)
    assert (course.course_id, course.assignment_names()) == ("my-stats-course", ["starter"])
    private = ["submitted/a", "autograded/a", "feedback/a", "gradebook.db-wal", ".heldout/a"]
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    command = ["git", "check-ignore", *private, "source/a", "graders/a", "release/a"]
    assert subprocess.check_output(command, cwd=root, text=True).split() == private


def test_running_it_again_changes_nothing(tmp_path, capsys):
    init.run(tmp_path)
    before = contents(tmp_path)
    init.run(tmp_path)
    assert contents(tmp_path) == before
    assert "already has all" in capsys.readouterr().out


def test_an_nbgrader_course_is_only_added_to(tmp_path):
    config = 'c.CourseDirectory.submitted_directory = "inbox"  # no newline'
    make_course(tmp_path, "ps1", {"ps1": notebook(code("1"))}, config=config)
    (tmp_path / ".gitignore").write_bytes(b"/feedback/\r\ncaf\xe9")
    before = contents(tmp_path)
    init.run(tmp_path)
    after = contents(tmp_path)
    assert after.keys() == before.keys()
    assert all(after[path].startswith(data) for path, data in before.items())
    assert load_course(tmp_path).config.Autograde.exporter_class.startswith("heldout.")
    ignored = after[tmp_path / ".gitignore"].splitlines()
    assert b"/inbox/" in ignored
    assert b"caf\xe9" in ignored
    assert ignored.count(b"/feedback/") == 1


def test_a_courses_own_exporter_is_not_overridden(tmp_path, capsys):
    make_course(tmp_path, "ps1", {}, config='c.GenerateFeedback.exporter_class = "my.Exporter"')
    init.run(tmp_path)
    assert load_course(tmp_path).config.GenerateFeedback.exporter_class == "my.Exporter"
    assert HOOKS in capsys.readouterr().out


def test_a_course_named_in_jupyters_config_is_left_alone(tmp_path, monkeypatch):
    other = make_course(tmp_path / "other", "ps1", {"ps1": notebook(code("1"))})
    (tmp_path / "nbgrader_config.py").write_text(f"c.CourseDirectory.root = {str(other)!r}")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    before = contents(other)
    init.run(tmp_path / "fresh")
    assert contents(other) == before
    assert (tmp_path / "fresh/source/starter/starter.ipynb").is_file()


def test_a_file_is_not_a_course(tmp_path):
    (tmp_path / "notes").write_text("")
    with pytest.raises(UsageError, match="is a file"):
        init.run(tmp_path / "notes")


def test_new_adds_an_assignment_and_overwrites_none(tmp_path, monkeypatch):
    make_course(tmp_path, "ps1", {"ps1": notebook(code("1"))}, graders={})
    (tmp_path / "graders/ps3").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert new.run("ps2") == 0
    assert load_course().assignment_names() == ["ps1", "ps2"]
    assert (tmp_path / "graders/ps2/mistakes.py").is_file()
    before = contents(tmp_path)
    for name in ("ps1", "ps2", "ps3", "../out", ""):
        with pytest.raises(HeldoutError, match=r"already exists|cannot be"):
            new.run(name)
    assert contents(tmp_path) == before
