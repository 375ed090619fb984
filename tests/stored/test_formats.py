"""Courses that releases stored open whole: format 1 by b5b5c6b, and format 2 by 0fd11c5.

`exported.csv` in each is that release's own export.
"""

import csv
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from support.building import heldout, write_notebook, written
from support.courses import GRADER, source
from support.readers import agreed, exported, report, text
from support.reviewing import Client, Server

KEPT = "history rubric_item rubric_tick extension identity collected retired"


@pytest.fixture
def root(tmp_path):
    zipfile.ZipFile(Path(__file__).with_name("format-1.zip")).extractall(tmp_path / "course")
    return tmp_path / "course"


def stored(root):
    queries = [f"SELECT * FROM heldout_{table}" for table in KEPT.split()]
    queries += ["SELECT * FROM grade", "SELECT * FROM comment", "SELECT * FROM student"]
    with closing(sqlite3.connect(root / "gradebook.db")) as database:
        return [set(database.execute(query)) for query in queries]


def its_export(root):
    with (root / "exported.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def as_released(root):
    rows = its_export(root)
    # It gave 1.58, which with the total of 3.68 made more than the 5.25 that was earned.
    rows["student-03"]["late_penalty"] = "1.57"
    return rows


def test_every_mark_is_as_it_was_before_and_after_grading_again(root):
    before = stored(root)
    assert exported(root) == as_released(root)
    assert "0 would have other marks" in heldout(root, "grade", "hw", "--dry-run").stdout
    assert stored(root) == before
    done = heldout(root, "grade", "hw")
    assert "ran 7 submissions" in done.stdout and "hw: dropped  1 student" in done.stdout
    assert (exported(root), stored(root)) == (as_released(root), before)
    assert "From Formgrader." in text(report(root, "student-04"))


def test_its_ticks_history_and_flags_can_be_worked_on(root):
    with Server(root) as server:
        client = Client(server)
        assert agreed(root, client)["student-04"] == 7.65
        links = client.page("assignments/hw/students").select("#found a")
        first, second = (client.page(link["href"]) for link in links[:2])
        assert len(first.select("[name=items][checked]")) == 2
        assert first.find(id="hw/essay").textarea.text == "Well put."
        assert "2.5 → 3 Nearly. Nearly right. ta-2" in text(second.select_one("#history"))
        page = client.page("assignments/hw/mark?exercise=hw/essay&answer=" + links[5]["href"][-32:])
        assert text(page.select_one(".answer")) == "Second thoughts."
        assert "The answer has changed" in text(page)

        form = page.select_one(".item-form")
        version = form.select_one("[name=version]")["value"]
        assert client.post(form["action"], version=version, points=1.5, comment="Less.").ok
        totals = agreed(root, client)
    assert [totals[f"student-0{n}"] for n in (1, 2, 4)] == [8.25, 4, 7.2]


def test_what_changed_before_or_after_it_was_opened_waits(root):
    write_notebook(root / "submitted/student-01/hw/more.txt", "")
    assert [who for who, row in exported(root).items() if row["status"] == "not graded"] == [
        "student-01"
    ]
    write_notebook(root / "graders/hw/test_ex1.py", GRADER + "\n# Fixed.\n")
    assert set(agreed(root).values()) == {None}


def test_a_mark_that_was_set_aside_comes_back(root):
    write_notebook(root / "source/hw/hw.ipynb", source(extra=[written("dropped", "Again.", 1)]))
    heldout(root, "grade", "hw")
    assert exported(root)["student-01"]["dropped"] == "1"
    assert "Set aside later." in text(report(root, "student-01"))


def test_format_2_has_every_mark_before_and_after_grading_again(tmp_path):
    root = tmp_path / "course"
    zipfile.ZipFile(Path(__file__).with_name("format-2.zip")).extractall(root)
    before = stored(root)
    assert exported(root) == its_export(root)
    assert "ran 7 submissions" in heldout(root, "grade", "hw").stdout
    assert (exported(root), stored(root)) == (its_export(root), before)
    assert "Typed, and equal to the sum." in text(report(root, "student-07"))
