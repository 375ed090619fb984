import json

import nbformat
import pytest
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.utils import compute_checksum
from support.building import answer, code, heldout, markdown, notebook, write_notebook, written
from support.courses import GRADER, contents, gradebook, small_course, source, work

from heldout.course.assignment import load_assignment
from heldout.course.release import release_files
from heldout.course.settings import load_course
from heldout.model.errors import HeldoutError

LONG = "total = sum(value * value for value in range(1, 1000) if value % 7 == 3)"


def build(root, extra=(), files=None):
    small_course(root)
    write_notebook(root / "source/hw/hw.ipynb", source(extra=[answer("long", LONG), *extra]))
    for name, content in (files or {}).items():
        write_notebook(root / "source/hw" / name, content)
    course = load_course(root)
    return release_files(course, load_assignment(course, "hw"))


def test_releases_then_keeps_the_last_good_one(tmp_path):
    write_notebook(small_course(tmp_path, a=work()) / "release/hw/old.csv", "")
    write_notebook(tmp_path / "source/hw/data/x.csv", "1,2")
    done = heldout(tmp_path, "release")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Run `heldout grade hw`" in done.stdout
    assert "\n  data/x.csv\n" in done.stdout
    released = contents(tmp_path / "release")
    assert released.keys() == {"hw/hw.ipynb", "hw/data/x.csv", "hw/heldout-check.json"}
    for secret in (b"987654", b"31337", b"symmetry", b"secret_grader_local"):
        assert secret not in b"".join(released.values())

    failing = GRADER + "\n\ndef test_impossible(student):\n    assert student.double(1) == 3\n"
    write_notebook(tmp_path / "graders/hw/test_ex1.py", failing)
    write_notebook(tmp_path / "source/hw/hw.ipynb", source(points=40))
    done = heldout(tmp_path, "release", "hw")
    assert (done.returncode, "was not released" in done.stderr) == (1, True)
    assert contents(tmp_path / "release") == released
    with gradebook(tmp_path) as book:
        assert book.find_assignment("hw").max_score == 9


def test_the_instructors_run_and_leftovers_leave_no_trace(tmp_path):
    def cells():
        return [code("1 + 1"), written("figure", "![](attachment:key.png)", 1), markdown("End")]

    clean = cells()
    ran, figure, _ = used = cells()
    output = {"output_type": "stream", "name": "stdout", "text": "the answer"}
    ran |= {"outputs": [output], "execution_count": 3, "metadata": {"execution": {"at": "noon"}}}
    figure["attachments"] = {"key.png": {"image/png": "AAAA"}}
    for version in (clean, used):
        version[2]["id"] = "ex1"
    names = [".ipynb_checkpoints/hw-checkpoint.ipynb", "hw.ipynb.bak", "hw.ipynb~", "old/hw.ipynb"]
    leftovers = dict.fromkeys([*names, ".virtual_documents/hw.py"], source())
    released = build(tmp_path / "used", used, leftovers)
    assert released == build(tmp_path / "clean", clean)
    ids = [cell["id"] for cell in json.loads(released["hw.ipynb"])["cells"]]
    assert len(set(ids)) == len(ids)


def test_students_get_only_the_metadata_that_they_need(tmp_path):
    needed = {
        "tags": ["a"],
        "slideshow": {"slide_type": "slide"},
        "jupyter": {"source_hidden": True},
    }
    left = {"lastSuccessfullyExecutedCode": "LEFT", "nbdime-conflicts": {"local_diff": ["LEFT"]}}
    content = source()
    kernel = dict(content["metadata"]["kernelspec"])
    content["metadata"] |= {**left, "rise": {"scroll": True}}
    content["metadata"]["kernelspec"] |= left
    content["history"] = "LEFT"
    for cell in content["cells"]:
        cell["metadata"] |= needed | left
        cell["previous_source"] = "LEFT"
    content["cells"][1]["metadata"]["nbgrader"] |= left
    write_notebook(small_course(tmp_path, a=work()) / "source/hw/hw.ipynb", content)
    for command in ("release", "grade"):
        done = heldout(tmp_path, command, "hw")
        assert done.returncode == 0, done.stdout + done.stderr

    for folder in ("release", "autograded", "feedback"):
        files = contents(tmp_path / folder)
        assert files and not [name for name, data in files.items() if b"LEFT" in data]
    for folder in ("release", "autograded/a"):
        given = nbformat.read(tmp_path / folder / "hw/hw.ipynb", 4)
        MetadataValidator().validate_nb(given)
        assert given.metadata == {"kernelspec": kernel, "rise": {"scroll": True}}
        assert all(needed.items() <= cell.metadata.items() for cell in given.cells)
        test = given.cells[2]
        assert (test.metadata.editable, test.metadata.deletable) == (False, False)
        assert test.metadata.nbgrader.checksum == compute_checksum(test)


@pytest.mark.parametrize(
    ("extra", "files", "message"),
    [
        ([], {"hw.py": "### BEGIN SOLUTION\nx = 1"}, "hw.py: BEGIN SOLUTION on line 1"),
        ([], {"hw.R": "### BEGIN SOLUTION\nx = 1"}, "hw.R holds BEGIN SOLUTION"),
        ([], {"notes.txt": f"try {LONG}"}, "notes.txt holds the solution of long"),
        ([], {"Untitled.ipynb": notebook(code(LONG))}, "Untitled.ipynb holds the solution"),
        ([], {"hw-Copy1.ipynb": source()}, "hw-Copy1.ipynb is a copy of hw.ipynb"),
        ([], {"hw_old.ipynb": source()}, "hw_old.ipynb is a copy of hw.ipynb"),
        ([], {"hw.pdf": b"%PDF"}, "hw.pdf may be an export"),
        ([], {"test_ex1.py": GRADER}, "test_ex1.py is a grader"),
        ([code("### BEGIN SOLUTION\nx = 1\n### END SOLUTION")], {}, "cell 7"),
        ([code("### Begin solution\nx = 1\n### End solution")], {}, "cell 7.*Begin solution"),
        ([code("### BEGIN HIDDEN TEST\n1\n### END HIDDEN TEST")], {}, "cell 7.*HIDDEN TEST"),
    ],
)
def test_refuses_a_leak(tmp_path, extra, files, message):
    with pytest.raises(HeldoutError, match=message):
        build(tmp_path, extra, files)
