"""What holds for every assignment of the course."""

import shutil
import tomllib

import nbformat
import pytest
from nbclient import NotebookClient
from support.building import heldout
from support.lessons import COURSE, copy_course, read_lesson

from heldout.course.demo_class import fill_in

pytestmark = pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in COURSE.glob("source/*/*.ipynb"))
)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.system
def test_it_verifies_and_the_committed_release_is_current(name, tmp_path):
    run = heldout(copy_course(tmp_path, name), "release", name)
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"{name} is verified." in run.stdout
    built = files_in(tmp_path / "release" / name)
    committed = files_in(COURSE / "release" / name)
    assert built
    stale = [path for path in built | committed if built.get(path) != committed.get(path)]
    assert not stale, f"Run `heldout release {name}` and commit the result."


def test_it_is_worth_100_points_with_at_least_80_automatic(name):
    cells = read_lesson(name).cells
    assert sum(cell.points for cell in cells) == 100
    assert sum(cell.points for cell in cells if cell.is_test) >= 80


def test_every_written_answer_has_a_rubric_that_adds_up(name):
    rubrics = tomllib.loads((COURSE / "graders" / name / "rubrics.toml").read_text("utf-8"))
    totals = {cell: sum(item["points"] for item in items) for cell, items in rubrics.items()}
    assert totals == {c.grade_id: c.points for c in read_lesson(name).cells if c.is_manual}


def test_the_filled_in_release_runs_in_jupyter_without_heldout(name, tmp_path, monkeypatch):
    for variable in ["IPYTHONDIR", "JUPYTER_DATA_DIR"]:
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    folder = shutil.copytree(COURSE / "release" / name, tmp_path / name)
    notebook = nbformat.from_dict(fill_in(read_lesson(name)))
    hide_heldout = "import sys; sys.modules['heldout'] = None; import matplotlib.pyplot"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(hide_heldout))

    NotebookClient(notebook, resources={"metadata": {"path": str(folder)}}).execute()

    # The first cell may say that matplotlib is building its font cache.
    outputs = [output for cell in notebook.cells[1:] for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", ()) for output in outputs)
