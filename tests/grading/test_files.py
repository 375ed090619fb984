"""Which files a notebook finds when it runs."""

import pytest
from support.building import code, locked, markdown
from support.engine import Sheet, assignment_of, ex, graded, problems, scores

from heldout.grading.grader import Grader

HIDDEN = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS".format


def test_a_file_that_is_the_students_to_write_is_never_the_instructors(launcher, tmp_path):
    sheet = Sheet(ex("ex1", "import shapes", "assert shapes.SIDES == 4"))
    config = 'c.Autograde.exclude_overwriting = {"hw": ["shapes.py"]}'
    assignment = assignment_of(tmp_path, sheet, files={"shapes.py": "SIDES = 4"}, config=config)
    with Grader(assignment, launcher) as grader:
        without = graded(grader, sheet.handed_in())
        assert scores(grader, {"hw.ipynb": sheet.handed_in(), "shapes.py": b"SIDES = 4"}) == [1]
    assert without.exercises[0].score == 0
    assert "shapes.py is yours to write" in without.repairs[0]


SAVES = "import os\nos.mkdir('empty')\nopen('n.txt', 'w').write('{}')".format
PARTS = {
    "part1": Sheet(markdown("# Saving"), ex("ex1", SAVES(7), "open('n.txt')")),
    "part2": Sheet(
        markdown("# Loading"),
        locked("load", "import os\nos.listdir('empty')"),
        ex("ex2", "def load(): return open('n.txt').read()", "assert load() == '7'"),
    ),
}


@pytest.mark.parametrize("checks", [None, {"ex2": "compare('load')"}])
def test_a_notebook_reads_what_an_earlier_one_wrote(launcher, tmp_path, checks):
    def work(first):
        return {
            "part1.ipynb": PARTS["part1"].handed_in(ex1=first),
            "part2.ipynb": PARTS["part2"].handed_in(),
        }

    (secret := tmp_path / "secret").write_text("7")
    config = "c.Heldout.follow_through = False"
    with Grader(assignment_of(tmp_path, PARTS, checks, config=config), launcher) as grader:
        assert scores(grader, work(SAVES(7))) == [1]
        assert scores(grader, work(SAVES(8))) == [0]
        assert scores(grader, work(f"import os; os.symlink({str(secret)!r}, 'n.txt')")) == [0]
        assert problems(grader) == []


def test_a_notebook_runs_its_sibling(launcher, tmp_path):
    sheets = {
        "given": Sheet(markdown("# Given"), code("def three(): return 3")),
        "tools": Sheet(
            markdown("# Tools"),
            ex("ex1", "def two(): return 2 + 0 * 987654", HIDDEN("assert two() != 31337")),
        ),
        "work": Sheet(
            markdown("# Work"),
            locked("run", "%run given.ipynb\n%run tools.ipynb"),
            ex("ex2", "def six(): return two() * three()"),
        ),
    }
    work = sheets["work"].handed_in(after_ex2="print(open('tools.ipynb').read())")
    tools = sheets["tools"].handed_in(ex1="def two(): return 2")
    with Grader(assignment_of(tmp_path, sheets, {"ex2": "compare('six')"}), launcher) as grader:
        renamed = graded(grader, {"work.ipynb": work, "tools (1).ipynb": tools})
        left_out = graded(grader, {"work.ipynb": work})
        assert problems(grader) == []
    assert (renamed.exercises[0].score, left_out.exercises[0].score) == (1, 0)
    for shown in (str(renamed.notebook), str(left_out.notebook)):
        assert 'nbformat_minor": 4' in shown
        assert "987654" not in shown
        assert "hidden test" not in shown.lower()


@pytest.mark.parametrize("checks", [None, {"ex1": "assert student.f() == student.EXPECTED"}])
def test_a_module_outside_the_assignment_is_not_graded_and_the_way_out_works(
    launcher, tmp_path, checks
):
    def grade(folder, config=""):
        load = f"import sys\nsys.path.append({folder!r})\nfrom key import EXPECTED"
        test = "pass" if checks else HIDDEN(f"{load}\nassert f() == EXPECTED")
        sheet = Sheet(
            locked("load", load if checks else "pass"), ex("ex1", "def f(): return 1", test)
        )
        with Grader(assignment_of(tmp_path, sheet, checks, config=config), launcher) as grader:
            return graded(grader, sheet.handed_in()), problems(grader)

    (tmp_path / "common").mkdir()
    (tmp_path / "common/key.py").write_text("EXPECTED = 1")
    result, found = grade("../../../common")
    assert "c.Heldout.readable" in result.not_graded
    assert "absolute path" in found[-1] + found[0]
    result, found = grade(str(tmp_path / "common"), 'c.Heldout.readable = ["common"]')
    assert (result.exercises[0].score, found) == (1, [])
