from pathlib import Path

import nbformat
import pytest
from support.building import answer, make_course, notebook, test_cell, write_notebook, written

from heldout.commands import demo
from heldout.course.assignment import load_assignment
from heldout.course.demo import make_demo
from heldout.course.demo_class import fill_in, hand_in
from heldout.course.results import read_result
from heldout.course.settings import load_course
from heldout.model.errors import HeldoutError, UsageError
from heldout.sandbox import confine

ANSWER = """
%time 1
### BEGIN SOLUTION
low, high = 1, 9
### END SOLUTION

@staticmethod
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
"""
LESSON = notebook(
    answer("ex01_answer", ANSWER),
    test_cell(
        "ex01", "double\n### BEGIN HIDDEN TESTS\nassert double(2) == 4\n### END HIDDEN TESTS", 2
    ),
    written("ex02", "One reason. Another reason. A third.", 1),
)


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A plain nbgrader course, whose settings name its own data by absolute paths."""
    config = f"""
        c.CourseDirectory.root = {str(tmp_path)!r}
        c.CourseDirectory.db_url = "sqlite:///{tmp_path}/marks.db"
        c.ClearSolutions.text_stub = "Write here."
    """
    make_course(tmp_path, "long", {"lesson": LESSON}, config=config)
    write_notebook(tmp_path / "source/brief/brief.ipynb", notebook(written("ex01", "Yes.", 5)))
    monkeypatch.chdir(tmp_path)
    return load_course()


def test_filling_in(course):
    lesson = load_assignment(course, "long", compile=False).notebooks[0]
    replace = {"double": "def double(x):\n    return x", "low": "low = 0"}
    filled = fill_in(lesson, replace, blank=["ex02"])
    nbformat.validate(filled)
    assert [cell["source"] for cell in filled["cells"]] == [
        "%time 1\nlow, high = 1, 9\nlow = 0\n\ndef double(x):\n    return x",
        lesson.cells[1].released,
        lesson.cells[2].released,
    ]
    assert "HIDDEN" not in str(filled)


def test_the_class_is_the_same_every_time(course):
    assignment = load_assignment(course, "long", compile=False)
    assert hand_in("student-12", assignment, []) == hand_in("student-12", assignment, [])


def test_demo_of_a_plain_course_where_nothing_can_be_confined(course, monkeypatch, capsys):
    for module in ("heldout.commands.demo", "heldout.sandbox.confine"):
        monkeypatch.setattr(f"{module}.confinement_problem", lambda _: "this is not Linux")
    write_notebook(course.root / "heldout-demo/notes.txt", "mine")
    before = set(course.root.rglob("*"))

    assert demo.run() == 0

    folder = course.root / "heldout-demo-2"
    assert {path for path in course.root.rglob("*") if not path.is_relative_to(folder)} == before
    assert (folder / ".gitignore").read_text() == "*\n"
    assert "Write here." in (folder / "release/long/lesson.ipynb").read_text()
    copy = load_course(folder)
    results = [read_result(copy, "long", student).notebooks[0] for student in copy.students("long")]
    assert len(results) == 24
    assert [bool(result.not_graded) for result in results] == [False] * 22 + [True] * 2
    assert sum(bool(result.repairs) for result in results) == 3
    outcomes = {result.exercises[0].outcome for result in results[:22]}
    assert outcomes >= {"passed", "failed", "not attempted"}
    assert len({result.exercises[1].answer for result in results[:22]}) > 5

    said = capsys.readouterr().out
    assert "unconfined. Students' code cannot be confined here: this is not Linux" in said
    named = [word for word in said.split() if word.startswith("heldout-demo-2/")]
    assert len(named) == 6
    assert all(Path(path).is_file() for path in named)


def test_a_folder_in_use_is_refused(course):
    with pytest.raises(UsageError, match="is in use"):
        demo.run(output=course.source)
    assert not (course.source / ".gitignore").exists()


def test_an_unknown_assignment_makes_no_folder(course):
    with pytest.raises(UsageError, match="It has: brief, long"):
        demo.run("other")
    assert not list(course.root.glob("heldout-demo*"))


def test_made_up_students_never_reach_a_shared_gradebook(course, monkeypatch):
    shared = course.root / "jupyter/nbgrader_config.py"
    write_notebook(shared, f'c.NbGrader.db_url = "sqlite:///{course.root}/shared.db"')
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(shared.parent))
    with pytest.raises(HeldoutError, match="must not go"):
        demo.run()
    assert not (course.root / "shared.db").exists()


def test_the_starter_is_made_up_where_nothing_can_be_confined(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(confine, "ways_to_try", list)
    _, course, assignment = make_demo(None, None)

    assert not assignment.sandbox.confined
    assert b"forbidden" in (course.release / "starter/heldout-check.json").read_bytes()
