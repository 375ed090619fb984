"""Tables as people save them, read and filled."""

import zipfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from support.lms import CANVAS_HEADER, MOODLE_HEADER, moodle_row, read_csv, write_csv, write_xlsx

from heldout.lms import table
from heldout.lms.gradesheet import read_gradesheet
from heldout.lms.sheets import read_sheet
from heldout.lms.table import read_number
from heldout.model.errors import HeldoutError
from heldout.model.people import Person
from heldout.model.text import rounded


def canvas(*titles, maximum="20.00"):
    return [
        [*CANVAS_HEADER, *titles, "Current Score"],
        ["", "", "", "", "", *("Manual Posting" for _ in titles), ""],
        ["    Points Possible", "", "", "", "", *(maximum for _ in titles), "(read only)"],
        ["Un, Élève", "101", "007", "s1", "A, B", *("" for _ in titles), ""],
    ]


def fill(path, share, title=None):
    known = {"s1": read_sheet(path, "hw1").rows[0].person}
    target = read_gradesheet(path, "csv", title, "hw1", ["hw1", "hw2"], known, ["s1"])
    path.write_bytes(target.fill({"s1": (share, 1)}).data)
    return target


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_class_list_however_it_is_saved(tmp_path, delimiter, encoding):
    rows = [["Class list, autumn"], [], [" STUDENT ID", "Name ", "E-Mail"]]
    rows += [["007", "Élève Müller, Jr.", "s1@example.org"], ["", "", ""], ["", "1 in all"]]
    sheet = read_sheet(write_csv(tmp_path / "a.csv", rows, delimiter, encoding), "hw1")
    keys = ("id", "007"), ("email", "s1@example.org")
    assert [row.person for row in sheet.rows] == [Person("Élève Müller, Jr.", keys)]
    assert "row 6 has no id" in sheet.notices[0]
    assert len(sheet.notices) == 1 + (encoding == "cp1252")


def names_in(letters):
    return st.lists(st.text(letters, min_size=1, max_size=8), min_size=1, max_size=3)


WESTERN = "abcdefghijklmnop" + "àáâäåæçèéêëíîïñóôöøùúüýßœšžÀÉÖØÜŠŽ’ª\u00b4"
WORLD = WESTERN + "ŞşığİłćřőơễЖдяΩλ李明김さمحש😀🎓"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.tuples(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]), names_in(WORLD))
    # A capital after a space, as in a name. `Éš` alone is also the UTF-8 of another letter.
    | st.tuples(st.just("cp1252"), names_in(WESTERN).map(lambda names: [f"Ó {n}" for n in names]))
)
@example(("utf-8", ["Şükrü Öztürk", "Student One", "Student Two"]))
@example(("utf-8", ["Student 🎓"]))
def test_names_are_read_as_they_were_saved(tmp_path_factory, saved):
    encoding, names = saved
    text = "id,name\n" + "".join(f"s{number},{name}\n" for number, name in enumerate(names))
    path = tmp_path_factory.getbasetemp() / "names.csv"
    path.write_text("\ufeff" * (encoding == "utf-16-be") + text, encoding)
    assert [row.person.name for row in read_sheet(path, "hw1").rows] == names


def test_a_workbook_keeps_the_zeros_of_ids(tmp_path):
    book = Workbook()
    book.active.append(["Notes on the class"])
    sheet = book.create_sheet()
    for row in [["id", "name"], ["007", "Şükrü"], [8, "B"], [123456789012, "C"]]:
        sheet.append(row)
    sheet["A3"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    people = [str(row.person) for row in read_sheet(tmp_path / "a.xlsx", "hw1").rows]
    assert people == ["Şükrü (007)", "B (008)", "C (123456789012)"]


def test_a_workbook_is_bounded(tmp_path, monkeypatch):
    path = write_xlsx(tmp_path / "a.xlsx", [["id"], *([number] for number in range(20))])
    monkeypatch.setattr(table, "MAX_CELLS", 20)
    with pytest.raises(HeldoutError, match="over 20 cells"):
        read_sheet(path, "hw1")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2_000_000))
    monkeypatch.setattr(table, "MAX_BYTES", 1_000_000)
    with pytest.raises(HeldoutError, match="unpacks to over 1 MB"):
        read_sheet(path, "hw1")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no header row"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00b\xee", "cannot be read as .xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00", "not a CSV file"),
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
        (",", "utf-16", "2.500E+01", "16.67"),
    ],
)
def test_canvas_gets_back_only_what_changes(tmp_path, delimiter, encoding, maximum, mark):
    rows = canvas("Notes", "Quiz (5)", "HW 1 (6)", maximum=maximum)
    rows.append(["Other, Student", "102", "008", "s2", "A"])
    path = write_csv(tmp_path / "a.csv", rows, delimiter, encoding)
    fill(path, 2 / 3)
    expected = [[*CANVAS_HEADER, "HW 1 (6)"], [*rows[3][:5], mark]]
    assert read_csv(path, delimiter, "utf-8") == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(comment=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_moodle_gets_back_no_comment_and_no_formula(tmp_path_factory, comment):
    row = moodle_row(1, "=1+1", "s@example.org")[:-1]
    path = write_csv(tmp_path_factory.mktemp("sheet") / "a.csv", [MOODLE_HEADER, [*row, comment]])
    fill(path, 0.5)
    row[1], row[4] = "'=1+1", "50.00"
    assert read_csv(path) == [MOODLE_HEADER[:-1], row]


def test_a_class_list_with_sections_is_not_taken_for_canvas(tmp_path):
    rows = [["Student", "ID", "Section"], ["Ｓtudent One", "007", "A"]]  # noqa: RUF001
    [row] = read_sheet(write_csv(tmp_path / "a.csv", rows), "hw1").rows
    assert row.person == Person("Student One", (("id", "007"),))


def test_a_translated_worksheet(tmp_path):
    header = "ID;Vollständiger Name;Matrikelnummer;E-Mail-Adresse;Status;Bewertung;Bestwertung;"
    header += (
        "Bewertung kann geändert werden;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)"
    )
    row = "Teilnehmer/in\u00a071;Schüler Eins;007;s1@example.org;Abgegeben;5,00;30,00;Ja;-;-"
    (path := tmp_path / "a.csv").write_text(f"{header}\n{row}\n")
    [found] = read_sheet(path, "hw1").rows
    keys = ("id", "007"), ("email", "s1@example.org"), ("moodle:hw1", "71")
    assert found.person == Person("Schüler Eins", keys)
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


@pytest.mark.parametrize(("value", "result"), [(5.25 * 0.7, 3.68), (0.125, 0.13), (2.004, 2)])
def test_rounding_is_half_up(value, result):
    assert rounded(value) == result
