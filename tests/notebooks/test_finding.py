import pytest
from support.building import answer, code, markdown, notebook, test_cell
from support.homework import (
    ANSWERS,
    SOURCE,
    Copy,
    assignment_of,
    blank,
    release_of,
    right,
    solved,
    source_of,
    submission_of,
)

from heldout.model.errors import NotGraded
from heldout.notebooks.submission import prepare

HW = source_of(SOURCE)
RIGHT = right().notebook
OTHER_WORK = right().write(total_answer="total = 1").notebook
# Most of its text is the same as the first notebook's.
SECOND = Copy(SOURCE).write(total="assert total > 0", scaled="assert scaled(0) == 0").notebook
BOTH = assignment_of(HW, source_of(SECOND, "second"))


def prepared(files, assignment=None, index=0):
    assignment = assignment or assignment_of(HW)
    return prepare(assignment, assignment.notebooks[index], submission_of(files))


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"hw.ipynb.json": RIGHT}, "hw.ipynb.json"),
        ({"a.ipynb": RIGHT, "b.ipynb": RIGHT}, "a.ipynb"),
        ({"hw (1).ipynb": RIGHT, "hw.ipynb": RIGHT}, "hw.ipynb"),
        ({"a.ipynb": blank().notebook, "b.ipynb": RIGHT}, "b.ipynb"),
        ({"Untitled.ipynb": notebook(code("1 + 1")), "x.ipynb": RIGHT}, "x.ipynb"),
        ({"__MACOSX/._hw.ipynb": b"\0\5", "a/hw.ipynb": RIGHT}, "a/hw.ipynb"),
        ({"mine.ipynb": notebook(*map(code, list(ANSWERS.values())[:3]))}, "mine.ipynb"),
    ],
)
def test_the_notebook_is_found_by_content(files, path):
    assert prepared(files).path == path


def test_the_expected_name_wins_over_a_backup_and_the_student_is_told():
    repaired = prepared({"hw.ipynb": RIGHT, "hw-Copy1.ipynb": OTHER_WORK})
    assert repaired.repairs == [
        "hw.ipynb was graded, and not the different work in hw-Copy1.ipynb."
    ]


def test_a_backup_does_not_silently_stand_in_for_a_broken_notebook():
    with pytest.raises(NotGraded, match=r"hw\.ipynb is empty.*old\.ipynb may be an older copy"):
        prepared({"hw.ipynb": b"", "old.ipynb": RIGHT})


def test_an_empty_folder_is_not_graded():
    with pytest.raises(NotGraded, match=r"No notebook was handed in\. Hand in hw\.ipynb"):
        prepared({"timestamp.txt": b"", "numbers.txt": b""})


def test_several_notebooks_are_told_apart_under_each_others_names():
    files = {"hw.ipynb": release_of(SECOND), "second.ipynb": RIGHT}
    assert [prepared(files, BOTH, n).path for n in (0, 1)] == ["second.ipynb", "hw.ipynb"]


def test_a_notebook_left_out_of_several_is_not_attempted():
    repaired = prepared({"hw.ipynb": RIGHT}, BOTH, 1)
    assert all(cell.skip for cell in repaired.cells)
    assert "second.ipynb was not handed in" in repaired.repairs[0]


@pytest.mark.parametrize("other", ["x.ipynb", "second.pdf", "second.ipynb"])
def test_a_notebook_that_may_be_in_an_unreadable_file_is_not_graded(other):
    with pytest.raises(NotGraded, match=other):
        prepared({"hw.ipynb": RIGHT, other: b"%PDF"}, BOTH, 1)


def test_the_assignments_files_go_over_the_students_but_for_editable_ones():
    ours = {"data/x.csv": b"ours", "n.txt": b"1\n", "edit.py": b"stub", "spare.py": b"stub"}
    assignment = assignment_of(HW, files=ours, editable_files=("edit.py", "spare.py"))
    theirs = {"data": b"a file", "n.txt": b"1\r\n", "edit.py": b"theirs", "own.py": b"own"}
    repaired = prepared({"hw.ipynb": RIGHT, **theirs}, assignment)
    del repaired.files["hw.ipynb"], ours["spare.py"]
    assert repaired.files == {**ours, "edit.py": b"theirs", "own.py": b"own"}
    assert repaired.repairs == [
        "spare.py is yours to write and was not handed in, so the notebook ran without it."
    ]


def test_a_long_shared_preamble_does_not_make_another_assignment_this_one():
    def with_preamble(name):
        preamble = markdown("\n".join(f"Rule {n}." for n in range(12)))
        task = answer("q1_answer", solved(f"def {name}():", "pass"))
        return notebook(preamble, task, test_cell("q1", f"assert {name}()", 1))

    assignment = assignment_of(source_of(with_preamble("one")))
    with pytest.raises(NotGraded, match="another assignment"):
        prepared({"hw.ipynb": release_of(with_preamble("two"))}, assignment)


def test_a_notebook_with_most_of_its_cells_deleted_is_still_this_one():
    assert prepared({"x.ipynb": notebook(*blank().cells[:5])}).path == "x.ipynb"
