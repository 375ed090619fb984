"""nbgrader salts a hashed test anew when its cell moves, and older versions did so at random."""

import json
import re

import pytest
from support.building import answer, make_course, markdown, notebook, test_cell
from support.homework import Copy, submission_of

from heldout.course.assignment import load_assignment
from heldout.course.release import release_files
from heldout.course.settings import load_course
from heldout.grading.grader import Grader

TEMPLATES = """
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode()+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
    templates:
        default:
            - {test: "type({{snippet}})", fail: "{{snippet}} has the wrong type"}
            - {test: "{{snippet}}", fail: "{{snippet}} has the wrong value"}
"""
CELLS = [
    cell
    for name, value in {"a": 5, "b": 6, "c": 7}.items()
    for cell in (
        answer(f"{name}_answer", f"{name} = {value}"),
        test_cell(name, f"### HASHED AUTOTEST {name}", 1),
    )
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    (root / "autotests.yml").write_text(TEMPLATES)
    make_course(root, "before", {"hw": notebook(*CELLS)})
    return load_course(make_course(root, "hw", {"hw": notebook(markdown("# Letters"), *CELLS)}))


@pytest.fixture(scope="module")
def before(course):
    return load_assignment(course, "before")


@pytest.fixture(scope="module")
def released(course, before):
    return json.loads(release_files(course, before)["hw.ipynb"])


@pytest.fixture(scope="module")
def grader(course):
    with Grader(load_assignment(course, "hw")) as grader:
        yield grader


def test_the_same_source_gives_the_same_salts(before, released):
    texts = ["".join(cell["source"]) for cell in released["cells"]]
    assert texts == [cell.released for cell in before.notebooks[0].cells]
    assert re.search("[0-9a-f]{40}", texts[1])


@pytest.mark.parametrize("labels", [True, False])
@pytest.mark.parametrize(("text", "scores"), [("a = 5", [1, 0, 0]), ("", [0, 0, 0])])
def test_work_with_other_salts_is_marked(grader, released, text, scores, labels):
    work = Copy(released).write(a_answer=text)
    assert "".join(work.cell("a")["source"]) != grader.assignment.notebooks[0].cells[2].released
    files = {"hw.ipynb": (work if labels else work.strip(ids=True)).notebook}
    (result,) = grader.grade(submission_of(files)).notebooks
    assert [exercise.score for exercise in result.exercises] == scores, result.not_graded


def test_an_untouched_release_with_other_salts_does_not_hide_the_work(grader, released):
    work = Copy(released).write(a_answer="a = 5", b_answer="b = 6")
    files = {"hw.ipynb": released, "hw (1).ipynb": work.notebook}
    (result,) = grader.grade(submission_of(files)).notebooks
    assert [exercise.score for exercise in result.exercises] == [1, 1, 0], result.not_graded
