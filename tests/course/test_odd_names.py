"""Folders and settings that real nbgrader courses have."""

import shutil

import pytest
from support.building import answer, code, heldout, make_course, notebook, submit, test_cell
from support.courses import WRONG, nbgrader, small_course, work
from support.readers import exported


def test_a_login_with_a_backslash_is_graded_and_an_unusable_name_is_told(tmp_path):
    root = small_course(tmp_path / "course", **{"CAMPUS\\kim": work(), "line\nbreak": work()})
    done = heldout(root, "grade", "hw")
    assert (done.returncode, "'line\\nbreak' in" in done.stdout) == (1, True)
    assert {who: row["ex1"] for who, row in exported(root).items()} == {"CAMPUS\\kim": "4"}


def test_each_course_has_its_own_gradebook_whatever_its_folder_is_called(tmp_path):
    names = ["Why? 2027", "Why? 2028", "My%20Course"]
    for number, name in enumerate(names):
        root = small_course(tmp_path / name, **{f"s{number}": work(WRONG)})
        assert heldout(root, "grade", "hw").returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(names)
    assert [list(exported(tmp_path / name)) for name in names] == [["s0"], ["s1"], ["s2"]]
    assert heldout(root := tmp_path / names[0], "init", ".").returncode == 0
    assert "s0" in nbgrader(root, "db", "student", "list").stdout
    assert nbgrader(root, "autograde", "hw").returncode == 0


def test_marks_in_a_stray_gradebook_are_not_left_behind(tmp_path):
    root = small_course(tmp_path / "Why? 2027", a=work())
    heldout(root, "grade", "hw")
    (root / "gradebook.db").rename(tmp_path / "Why")
    done = heldout(root, "grade", "hw")
    assert (done.returncode, f"may be in {tmp_path / 'Why'}," in done.stderr) == (1, True)
    shutil.copy(tmp_path / "Why", root / "gradebook.db")
    assert "nothing has changed" in heldout(root, "grade", "hw").stdout


@pytest.mark.parametrize("section", ["Execute", "ExecutePreprocessor"])
def test_timeout_func_gives_each_cell_its_own_time(tmp_path, section):
    def content(tags):
        cells = [answer("a", "import time"), code("import time")]
        cells += [test_cell(name, "time.sleep(1.5)", 1) for name in ("slow", "quick")]
        cells[2]["metadata"]["seconds"] = 20
        cells[3]["metadata"] |= tags
        return notebook(*cells)

    config = f"c.{section}.timeout_func = lambda cell: cell.metadata.get('seconds', 0.5)"
    root = make_course(tmp_path / "course", "hw", {"hw": content({})}, config=config)
    submit(root, "a", "hw", {"hw.ipynb": content({"seconds": 20})})
    heldout(root, "grade", "hw")
    assert [exported(root)["a"][name] for name in ("slow", "quick")] == ["1", "0"]
