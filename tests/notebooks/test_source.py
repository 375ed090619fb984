import msgspec
import pytest
from support.building import answer, code, locked, markdown, notebook, test_cell, write_notebook
from support.homework import RELEASE, SECRETS, SOURCE, Copy, as_bytes, assignment_of, source_of

from heldout.model.errors import HeldoutError
from heldout.notebooks.local import handout_files
from heldout.notebooks.reading import parse_notebook
from heldout.notebooks.source import read_source


@pytest.fixture
def read(tmp_path):
    def read(content, released=None):
        write_notebook(tmp_path / "hw.ipynb", content)
        parsed = released and parse_notebook(as_bytes(released), "release")
        return read_source(tmp_path / "hw.ipynb", parsed)

    return read


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (locked("first", "y = 2"), r"\(first\): cell 1 has the same grade_id"),
        (answer("a", "x\n### BEGIN SOLUTION\ny"), "SOLUTION on line 2 is never closed"),
        (answer("a", "# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION"), "1 is never closed"),
        (test_cell("t", "### BEGIN HIDDEN TESTS", 1), "HIDDEN TESTS on line 1 is never closed"),
        (test_cell("t", "# BEGIN HIDEN TESTS\nx\n# END HIDDEN TESTS", 1), "line 3 has no BEGIN"),
        (code("### BEGIN SOLUTION\n### END SOLUTION"), "not marked as an answer"),
        (locked("l", "# BEGIN HIDDEN TESTS\n# END HIDDEN TESTS"), "not marked as Autograder"),
        (markdown("BEGIN MARK SCHEME\n\nEND MARK SCHEME"), "not marked as a task"),
        (test_cell("t", "", -1), "its points are -1"),
        (test_cell("t", "", "many"), "its points are 'many'"),
        (test_cell("a b", "", 1), "needs a grade_id"),
        ({**test_cell("t", "", 1), "cell_type": "markdown"}, "cannot be graded automatically"),
    ],
)
def test_an_authoring_error_names_the_file_and_the_cell(read, cell, message):
    with pytest.raises(HeldoutError, match=rf"hw\.ipynb, cell 2 .*{message}"):
        read(notebook(locked("first", "x = 1"), cell))


def test_another_language_is_refused(read):
    kernel = {"kernelspec": {"name": "ir", "language": "R"}}
    with pytest.raises(HeldoutError, match="written in R"):
        read({**SOURCE, "metadata": kernel})


def test_the_oldest_metadata_is_understood(read):
    old = {
        **code("pass"),
        "metadata": {"nbgrader": {"grade": True, "grade_id": "t", "points": "2"}},
    }
    (cell,) = read(notebook(old)).cells
    assert (cell.is_test, cell.is_locked, cell.points) == (True, True, 2)
    assert cell.metadata["nbgrader"]["schema_version"] == 3


def test_a_header_and_footer_in_the_release_belong_to_the_notebook(read):
    released = Copy(RELEASE).add(locked("footer", "pass")).notebook
    released["cells"].insert(0, markdown("Header"))
    cells = read(SOURCE, released).cells
    assert (cells[0].released, cells[-1].grade_id) == ("Header", "footer")
    assert [cell.source for cell in cells[1:-1]] == [cell["source"] for cell in SOURCE["cells"]]


@pytest.mark.parametrize(
    "released", [None, Copy(RELEASE).delete("scaled_answer", "spread").notebook]
)
def test_the_students_text_holds_no_secret_without_a_current_release(read, released):
    text = "\n".join(cell.released for cell in read(SOURCE, released).cells)
    assert text == "\n".join(cell["source"] for cell in RELEASE["cells"])
    assert not [secret for secret in SECRETS if secret in text]


def test_autotest_lines_are_never_run_as_mere_comments(read):
    source = notebook(test_cell("t", "### AUTOTEST x", 1))
    with pytest.raises(HeldoutError, match="AUTOTEST"):
        read(source, notebook(test_cell("t", "assert x == 1", 1)))


def test_the_handout_holds_only_what_was_released():
    (data,) = handout_files(assignment_of(source_of(SOURCE), graders={"g": b"7331"}), {}).values()
    assert msgspec.json.decode(data)["files"] == ["numbers.txt"]
    assert not [secret for secret in (*SECRETS, "ptp") if secret.encode() in data]
