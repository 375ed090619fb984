import json
import shutil
import subprocess
import sys

import pytest
from support.building import heldout, make_course, write_notebook
from support.engine import Sheet, assignment_of, ex
from support.homework import ANSWERS, FILES, SOURCE, Copy

from heldout.cli import main
from heldout.notebooks.local import HANDOUT


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("course"), "hw", {"hw": SOURCE}, files=FILES)
    done = heldout(root, "release", "hw")
    assert done.returncode == 0, done.stdout + done.stderr
    return root / "release" / "hw"


@pytest.fixture
def folder(release, tmp_path):
    return shutil.copytree(release, tmp_path / "hw")


@pytest.fixture
def work(folder):
    released = json.loads((folder / "hw.ipynb").read_text())
    return Copy(released).each(lambda cell: cell.update(source="".join(cell["source"])))


@pytest.fixture
def check(folder, capsys):
    def check(work, name="hw.ipynb"):
        write_notebook(folder / name, work.notebook)
        status = main(["check", str(folder / name)])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return check


def test_right_work_passes_without_nbgrader_and_changes_no_file(folder, work):
    work.write(**ANSWERS).add("open('numbers.txt', 'w').close()\nopen('new.txt', 'w').close()")
    write_notebook(folder / "hw.ipynb", work.notebook)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    script = (
        "import sys; sys.modules['nbgrader'] = None\n"
        "from heldout.cli import main; sys.exit(main(['check', 'hw.ipynb']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 of 3 visible checks passed" in done.stdout
    assert "hidden checks come later" in done.stdout
    assert "About your notebook" not in done.stdout
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("handout", [True, False], ids=["heldout", "nbgrader"])
def test_each_exercise_has_its_state_and_reason(folder, work, check, handout):
    if not handout:
        (folder / HANDOUT).unlink()
    work.write(spread_answer="def spread(values): return 0", total_answer="total = 12", why="So.")
    status, printed = check(work.paste("total_answer").write(total="pass"))
    assert status == 1
    assert "failed spread The spread A test failed: 0 is not 3" in printed
    assert "not attempted scaled Scaling passed total" in printed
    assert "for a person why" in printed
    assert "cell total ha" in printed and "been changed" in printed
    assert "total_answer had been copied" in printed


def test_a_renamed_notebook_that_lost_its_metadata_is_checked(work, check):
    status, printed = check(work.write(**ANSWERS).strip(ids=True), "Copy of hw.ipynb")
    assert status == 0
    assert "grading labels" in printed


def test_with_neither_metadata_nor_handout_it_says_what_to_do(folder, work, check):
    (folder / HANDOUT).unlink()
    status, printed = check(work.strip())
    assert status == 1
    assert "Put the notebook in the folder that it came in" in printed


def test_a_missing_data_file_and_the_error_that_follows_are_named(folder, work, check):
    (folder / "numbers.txt").unlink()
    status, printed = check(work.write(**ANSWERS))
    assert status == 1
    assert "numbers.txt came with the assignment" in printed
    assert "total_answer: FileNotFoundError" in printed


def test_a_test_corrected_since_the_release_is_not_blamed_on_the_student(folder, work, check):
    handout = folder / HANDOUT
    handout.write_text(handout.read_text().replace("scaled(4) == 20", "scaled(9) == 30"))
    status, printed = check(work.write(**ANSWERS))
    assert (status, "About your notebook" in printed) == (0, False)


def test_a_wrong_path_is_a_usage_error(tmp_path, capsys):
    assert main(["check", str(tmp_path / "none.ipynb")]) == 2
    assert "none.ipynb" in capsys.readouterr().err


def test_an_error_names_the_cell_and_line_as_the_student_knows_them(work, check):
    _, printed = check(work.write(spread_answer="def spread(values):\n    return values[9]"))
    assert "error spread The spread A test stopped with IndexError" in printed
    assert "spread_answer, line 2: return values[9]" in printed


def test_a_notebook_variable_in_place_of_an_argument_is_told_though_the_check_passes(check, work):
    work.write(**ANSWERS)
    assert "ignores" not in check(work)[1]
    work.write(spread_answer="gap = 3\ndef spread(values):\n    return gap")
    status, printed = check(work)
    assert status == 0
    assert "ignores what it is given for `values`, and reads the notebook's `gap`" in printed


def test_it_tells_of_calls_that_an_exercise_rules_out(tmp_path, capsys):
    sheet = Sheet(
        ex("ex1", "def low(a):\n    return min(a)"), ex("ex2", "def high(a):\n    return 9")
    )
    assignment_of(tmp_path, sheet, {"ex1": "compare('low', [2, 1])", "ex2": "compare('high', [9])"})
    graders = tmp_path / "graders/hw/test_all.py"
    rule = '@pytest.mark.forbid("sorted", "numpy")\ndef test_ex1'
    graders.write_text(graders.read_text().replace("def test_ex1", rule))
    assert heldout(tmp_path, "release", "hw").returncode == 0
    own = "import numpy as n\ndef first(a):\n    return n.sort(a)[0]\n"
    own += "def low(a):\n    return first(sorted(a))  # not n.min(a)"
    path = tmp_path / "release/hw/hw.ipynb"
    path.write_bytes(sheet.handed_in(ex1=own, ex2="def high(a):\n    return sorted(a)[-1]"))
    main(["check", str(path)])

    told = [
        line.split("`")[1::2] for line in capsys.readouterr().out.split("\n") if "calls `" in line
    ]
    assert told == [["low", "sorted"], ["low", "n.sort"]]
