"""Tables as people save them, read and filled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.lms import CANVAS_HEADER, MOODLE_HEADER, moodle_row, read_csv, write_csv

from heldout.lms.filling import find_mark_column
from heldout.lms.sheets import read_sheet
from heldout.lms.table import read_number
from heldout.model.errors import HeldoutError
from heldout.model.people import Person


def canvas(*titles, maximum="20.00"):
    return [
        [*CANVAS_HEADER, *titles, "Current Score"],
        ["", "", "", "", "", *("Manual Posting" for _ in titles), ""],
        ["    Points Possible", "", "", "", "", *(maximum for _ in titles), "(read only)"],
        ["Un, Élève", "101", "007", "s1", "A, B", *("" for _ in titles), ""],
    ]


def fill(path, share, title=None):
    sheet = read_sheet(path, "hw1")
    column = find_mark_column(sheet, "hw1", ["hw2"], title)
    column.fill(sheet.rows[0], share)
    path.write_bytes(sheet.table.to_bytes())
    return column


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_class_list_however_it_is_saved(tmp_path, delimiter, encoding):
    rows = [["Class list, autumn"], [], [" STUDENT ID", "Name ", "E-Mail"]]
    rows += [["007", "Élève Müller, Jr.", "s1@example.org"], ["", "", ""], ["", "1 in all"]]
    sheet = read_sheet(write_csv(tmp_path / "a.csv", rows, delimiter, encoding), "hw1")
    keys = ("id", "007"), ("email", "s1@example.org")
    assert [row.person for row in sheet.rows] == [Person("Élève Müller, Jr.", keys)]
    assert sheet.passed_over == [5]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no header row"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00b\xee", "not a CSV file"),
        (b"id,name\n", "no student ids"),
        (b"id,name\n1,A\n1,B\n", "row 2: 1 is on another row too"),
        (b"id,name,role\n1,Twin, A,student\n", "row 2 has more cells"),
        (b'id,name\n1,"A\n2,B\n', "row 2: check its quotes"),
        (b"id,name\n1.2E+11,A\n", "row 2: a spreadsheet has rounded the id"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, data, cause):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(HeldoutError, match=cause):
        read_sheet(tmp_path / "a.csv", "hw1")


@pytest.mark.parametrize(
    ("delimiter", "encoding", "maximum", "mark"),
    [
        (",", "utf-8", "20.00", "13.33"),
        (";", "utf-8-sig", "20,00", "13,33"),
        (";", "cp1252", "20", "13,33"),
        (";", "utf-8", "20.00", "13.33"),
        (",", "utf-8", "1.000,00", "666,67"),
    ],
)
def test_filling_changes_one_cell_and_keeps_the_style(tmp_path, delimiter, encoding, maximum, mark):
    rows = canvas("Quiz (5)", "HW 1 (6)", maximum=maximum)
    path = write_csv(tmp_path / "a.csv", rows, delimiter, encoding)
    fill(path, 2 / 3)
    rows[3][6] = mark
    assert (
        path.read_bytes() == write_csv(tmp_path / "b.csv", rows, delimiter, encoding).read_bytes()
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(comment=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_any_other_cell_is_kept(tmp_path_factory, comment):
    rows = [MOODLE_HEADER, [*moodle_row(1, "=1+1", "s@example.org")[:-1], comment]]
    path = write_csv(tmp_path_factory.mktemp("sheet") / "a.csv", rows)
    fill(path, 0.5)
    rows[1][4] = "50.00"
    assert read_csv(path) == rows


def test_a_class_list_with_sections_is_not_taken_for_canvas(tmp_path):
    rows = [["Student", "ID", "Section"], ["Ｓtudent One", "007", "A"]]  # noqa: RUF001
    [row] = read_sheet(write_csv(tmp_path / "a.csv", rows), "hw1").rows
    assert row.person == Person("Student One", (("id", "007"),))


def test_a_translated_worksheet(tmp_path):
    header = "ID;Vollständiger Name;Matrikelnummer;E-Mail-Adresse;Status;Bewertung;Bestwertung;"
    header += (
        "Bewertung kann geändert werden;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)"
    )
    row = "Teilnehmer/in71;Schüler Eins;007;s1@example.org;Abgegeben;5,00;30,00;Ja;Freitag;-"
    (path := tmp_path / "a.csv").write_text(f"{header}\n{row}\n")
    [found] = read_sheet(path, "hw1").rows
    keys = ("id", "007"), ("email", "s1@example.org"), ("moodle:hw1", "71")
    assert (found.person, found.handed_in) == (Person("Schüler Eins", keys), "Freitag")
    fill(path, 1.1)
    assert path.read_text() == f"{header}\n{row.replace('5,00', '30,00')}\n"


@pytest.mark.parametrize(
    ("titles", "asked", "chosen"),
    [
        (["HW 10 (5)", "HW 1 (6)"], None, "HW 1 (6)"),
        (["Quiz (5)", "Week 3: hw1 (6)"], None, "Week 3: hw1 (6)"),
        (["Neighbours (5)"], None, "Neighbours (5)"),
        (["Lab (5)", "Lab (6)"], "6", "Lab (6)"),
        (["Lab (5)", "Lab (6)"], "Lab", None),
        (["hw1 quiz (5)", "Lab (6)"], None, None),
        (["hw2 (5)"], None, None),
    ],
)
def test_which_canvas_column(tmp_path, titles, asked, chosen):
    path = write_csv(tmp_path / "a.csv", canvas(*titles))
    if chosen:
        assert fill(path, 1, asked).title == chosen
    else:
        with pytest.raises(HeldoutError, match="--column"):
            fill(path, 1, asked)


@pytest.mark.parametrize("maximum", ["", "0.00", "1,000", "(read only)"])
def test_an_unclear_maximum_is_refused(tmp_path, maximum):
    with pytest.raises(HeldoutError, match="row 3: the maximum mark"):
        fill(write_csv(tmp_path / "a.csv", canvas("hw1 (5)", maximum=maximum)), 1)


@pytest.mark.parametrize("text", ["1000.5", "1000,50", "1,000.50", "1.000,50", "1\u00a0000,5"])
def test_numbers(text):
    assert read_number(text) == 1000.5
