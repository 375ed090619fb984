import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support.building import make_course, notebook, submit, test_cell, write_notebook
from support.courses import small_course, source, work

from heldout.course.assignment import load_assignment
from heldout.course.settings import HOOKS, load_course
from heldout.model.errors import HeldoutError, UsageError


def course_with(root, config):
    return load_course(small_course(root, config))


def test_defaults_are_nbgraders(tmp_path):
    from nbgrader.coursedir import CourseDirectory
    from nbgrader.preprocessors import Execute

    course, theirs = course_with(tmp_path, ""), CourseDirectory(root=str(tmp_path))
    assert (f"sqlite:///{course.database_file}", course.ignore, course.include) == (
        theirs.db_url,
        theirs.ignore,
        theirs.include,
    )
    assert course.folder(course.feedback, "hw", "s") == Path(
        theirs.format_path(theirs.feedback_directory, "s", "hw")
    )
    assert course.limits.cell_seconds == Execute().timeout


def test_honours_nbgraders_settings(tmp_path):
    course = course_with(
        tmp_path,
        """
        c.CourseDirectory.submitted_directory = "inbox"
        c.CourseDirectory.directory_structure = "{nbgrader_step}/{assignment_id}/{student_id}"
        c.CourseDirectory.db_url = "sqlite:///data/marks.db"
        c.CourseDirectory.student_id_exclude = "staff,guest"
        c.CourseDirectory.ignore.append("*.log")
        c.Exchange.root = "/srv/exchange"
        c.ExecutePreprocessor.timeout = 600
        c.Heldout.memory_mb = 100
        """,
    )
    for student in ("b[1]", "a", "staff"):
        (tmp_path / "inbox/hw" / student).mkdir(parents=True)
    assert course.assignment_names() == ["hw"]
    assert course.students("hw") == ["a", "b[1]"]
    assert course.database_file == tmp_path / "data/marks.db"
    assert {"*.log", ".ipynb_checkpoints"} <= set(course.ignore)
    assert (course.limits.cell_seconds, course.limits.memory_mb) == (600, 100)
    assert course.limits.submission_seconds > 600
    private = load_assignment(course, "hw", compile=False).sandbox.private
    for path in (tmp_path, tmp_path / "inbox", course.database_file, Path("/srv/exchange")):
        assert str(path.resolve()) in private


def test_the_courses_file_wins_over_jupyters(tmp_path, monkeypatch):
    shared = "c.Execute.timeout = 7\nc.CourseDirectory.course_id = 'shared'"
    write_notebook(tmp_path / "jupyter/nbgrader_config.py", shared)
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(tmp_path / "jupyter"))
    course = course_with(tmp_path / "course", "")
    assert (course.course_id, course.limits.cell_seconds) == ("course", 7)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("c.Heldout.cell_second = 5", "Did you mean cell_seconds"),
        ("c.Heldout.memory_mb = 'lots'", "memory_mb cannot be 'lots'"),
        ("c.Heldout.call_seconds = 0", "must be above 0"),
        ("c.Heldout.cell_seconds = (", "cannot be read: SyntaxError"),
    ],
)
def test_refuses_a_wrong_setting(tmp_path, config, message):
    with pytest.raises(HeldoutError, match=f"nbgrader_config.py.*{message}"):
        course_with(tmp_path, config)


def test_outside_a_course(tmp_path):
    with pytest.raises(UsageError, match="heldout init"):
        load_course(tmp_path)


def test_our_config_holds_the_hooks():
    assert HOOKS in (Path(__file__).parents[2] / "nbgrader_config.py").read_text()


def test_loading_without_compiling_imports_no_nbgrader(tmp_path):
    script = (
        "import sys\n"
        "from heldout.course.settings import load_course\n"
        "from heldout.course.assignment import load_assignment\n"
        "load_assignment(load_course(), 'hw', compile=False)\n"
        "assert not {'nbgrader', 'sqlalchemy'} & set(sys.modules)\n"
        "import heldout.commands.grade\n"
        "assert 'nbgrader' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=small_course(tmp_path, HOOKS), check=True)


def test_compiles_with_the_courses_delimiters_and_header(tmp_path):
    config = """
        c.ClearHiddenTests.begin_test_delimeter = "SECRET ON"
        c.ClearHiddenTests.end_test_delimeter = "SECRET OFF"
        c.ClearSolutions.code_stub = {"python": "pass"}
        c.IncludeHeaderFooter.header = "source/header.ipynb"
        c.Autograde.exclude_overwriting = {"hw": ["mine.py"]}
    """
    hidden = test_cell("ex3", "assert 1\n# SECRET ON\nassert 2\n# SECRET OFF", 1)
    make_course(tmp_path, "hw", {"hw": source(extra=[hidden])}, config=config)
    write_notebook(tmp_path / "source/header.ipynb", notebook(test_cell("top", "assert 3", 1)))
    submit(tmp_path, "a", "hw", {"hw.ipynb": work()})
    assignment = load_assignment(load_course(tmp_path), "hw")
    cells = {cell.grade_id: cell for cell in assignment.notebooks[0].cells}
    assert cells["top"].is_test
    assert cells["ex1_answer"].released == "def double(x):\n    pass"
    assert (cells["ex3"].released, "assert 2" in cells["ex3"].source) == ("assert 1", True)
    assert assignment.editable_files == ("mine.py",)


def test_a_shared_course_gets_files_that_the_group_can_replace(tmp_path):
    course = course_with(tmp_path, "c.CourseDirectory.groupshared = True")
    folder = course.folder(course.feedback, "hw", "a")
    course.write(folder, {"hw.html": b""})
    assert all(path.stat().st_mode & stat.S_IWGRP for path in (folder, folder / "hw.html"))
