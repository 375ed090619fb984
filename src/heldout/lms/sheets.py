"""Who is on a Canvas gradebook, a Moodle grading worksheet or a class list."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from heldout.lms.matching import words
from heldout.lms.table import Table, read_table
from heldout.model.errors import HeldoutError
from heldout.model.people import EMAIL, ID, Key, Person, within

# Headers in lower case, without accents, spaces and punctuation. Ids come in order of preference.
_IDS = """username login sisloginid loginid netid user userid id studentid studentnumber studentno
    sisuserid idnumber orgdefinedid sid uid matriculationnumber anmeldename matrikelnummer
    matricule""".split()  # noqa: SIM905
_EMAILS = ["email", "emailaddress", "mail", "emailadresse", "studentemail"]
_NAMES = ["name", "fullname", "student", "studentname"]
_FIRST_NAMES = ["firstname", "givenname", "first", "forename", "vorname", "prenom"]
_LAST_NAMES = ["lastname", "surname", "familyname", "last", "nachname", "nom"]
_EXPECTED = (
    "It reads a Canvas gradebook, a Moodle grading worksheet, "
    "or a class list that starts with a row such as: id,name,email"
)
_PARTICIPANT = re.compile(r"\D+(\d+)")


class Row(Struct, frozen=True):
    index: int
    person: Person
    # Moodle's own words.
    handed_in: str = ""
    status: str = ""


class Sheet(Struct, frozen=True):
    # "canvas", "moodle" or "list".
    kind: str
    table: Table
    rows: list[Row]
    # Where rows with some text but no student are.
    passed_over: list[int] = []


def read_sheet(path: Path, assignment: str, lms_kind: str = "lms") -> Sheet:
    """A class list's `LMS id` column holds ids of `lms_kind`."""
    table = read_table(path, _known_titles, _EXPECTED)
    titles = plain_titles(table.header)
    for index in table.body():
        if "".join(table.rows[index][len(titles) :]).strip():
            raise HeldoutError(
                f"{table.where(index)} has more cells than the header. "
                f"Put quotes around any cell that holds a {table.delimiter!r}."
            )
    if _is_moodle(table.header):
        kind, rows = "moodle", _moodle_rows(table, assignment)
    elif _is_canvas(table.header):
        kind, rows = "canvas", _canvas_rows(table)
    else:
        kind, rows = "list", _list_rows(table, lms_kind)
    passed_over = [row.index for row in rows if not row.person.keys]
    if len(passed_over) == len(rows):
        way = _EXPECTED if kind == "list" else "Use it with the columns as the LMS wrote them."
        raise HeldoutError(f"{path} has no student ids under its header. {way}")
    return Sheet(kind, table, _distinct(table, [r for r in rows if r.person.keys]), passed_over)


def plain_titles(cells: Sequence[str]) -> list[str]:
    return ["".join(words(cell)) for cell in cells]


def find_column(table: Table, *wanted: str) -> int | None:
    titles = plain_titles(table.header)
    return next((titles.index(title) for title in wanted if title in titles), None)


def is_points_row(table: Table, index: int) -> bool:
    return "pointspossible" in plain_titles(table.rows[index][:8])


def _known_titles(cells: Sequence[str]) -> int:
    if _is_moodle(cells):
        return len(cells)
    titles = set(plain_titles(cells))
    ids = titles & {*_IDS, *_EMAILS, "student"}
    return len(ids | titles & {*_NAMES, *_FIRST_NAMES, *_LAST_NAMES}) if ids else 0


def _is_canvas(cells: Sequence[str]) -> bool:
    titles = set(plain_titles(cells))
    has_marks = "section" in titles and any(re.search(r" \(\d+\)\s*$", cell) for cell in cells)
    return "id" in titles and (has_marks or not titles.isdisjoint(["sisloginid", "sisuserid"]))


def _is_moodle(cells: Sequence[str]) -> bool:
    english = {"identifier", "grade"} <= set(plain_titles(cells))
    return english or (len(cells) >= 7 and _submission_time_column(cells) is not None)


def _submission_time_column(header: Sequence[str]) -> int | None:
    """In any language: the first of `Last modified (submission)` and `Last modified (grade)`."""
    if "lastmodifiedsubmission" in (titles := plain_titles(header)):
        return titles.index("lastmodifiedsubmission")
    stems = [re.fullmatch(r"(.+)[(（]\D+[)）]", cell.strip()) for cell in header]  # noqa: RUF001
    counts = Counter(stem[1] for stem in stems if stem)
    return next((i for i, stem in enumerate(stems) if stem and counts[stem[1]] == 2), None)


class _People:
    """Reads a person from a row, by the headers that all kinds of sheet share."""

    def __init__(self, table: Table, *, ignore: Sequence[str] = ()) -> None:
        self.table = table
        ids = (find_column(table, title) for title in _IDS if title not in ignore)
        self.ids = [column for column in ids if column is not None]
        self.email = find_column(table, *_EMAILS)
        self.first = find_column(table, *_FIRST_NAMES)
        self.last = find_column(table, *_LAST_NAMES)
        self.name = find_column(table, *_NAMES)

    def read(self, index: int, *own: Key) -> Person:
        def cell(column: int | None) -> str:
            # Brightspace puts `#` before an id, and a spreadsheet keeps zeros as `="007"`.
            text = self.table.cell(index, column)
            return re.sub(r'^[#\']|^="(.*)"$', lambda match: match[1] or "", text)

        parts = [cell(self.first), cell(self.last) or cell(self.name)]
        whole = self.last is not None and cell(self.name)
        ids = [(ID, re.sub(r"^(\d+)[.,]0+$", r"\1", cell(column))) for column in self.ids]
        for _, value in ids:
            if re.fullmatch(r"\d[.,]\d+E\+\d+", value):
                raise HeldoutError(
                    f"{self.table.where(index)}: a spreadsheet has rounded the id {value}. "
                    "Download the file again, or save that column as text."
                )
        emails = [(EMAIL, cell(self.email))] if "@" in cell(self.email) else []
        keys = (key for key in [*ids, *emails, *own] if words(key[1]))
        return Person(whole or " ".join(parts).strip(), tuple(dict.fromkeys(keys)))


def _canvas_rows(table: Table) -> list[Row]:
    people, column = _People(table, ignore=["id"]), find_column(table, "id")
    rows = []
    for index in table.body():
        if match := re.fullmatch(r"0*(\d+)(?:[.,]0+)?", table.cell(index, column)):
            rows.append(Row(index, people.read(index, ("canvas", match[1]))))
        elif not is_points_row(table, index) and table.cell(index, people.name):
            rows.append(Row(index, people.read(index)))
    return [row for row in rows if row.person.name != "Student, Test"]


def _moodle_rows(table: Table, assignment: str) -> list[Row]:
    people = _People(table, ignore=["id"])
    identifier = find_column(table, "identifier")
    if identifier is None:
        identifier = next(i for i, title in enumerate(table.header) if title.strip())
        # Blind marking leaves the name out, and then the status or the grade comes second.
        named = "@" not in table.cell(next(iter(table.body()), table.top), identifier + 1)
        if named and (_submission_time_column(table.header) or 0) - identifier > 5:
            people.name = identifier + 1
    if people.email is None:
        cells = ((c, table.cell(i, c)) for i in table.body() for c in range(len(table.header)))
        people.email = next((c for c, text in cells if re.fullmatch(r"\S+@\S+", text)), None)
    time, status = _submission_time_column(table.header), find_column(table, "status")
    rows = []
    for index in table.body():
        person = Person()
        if match := _PARTICIPANT.fullmatch(table.cell(index, identifier)):
            person = people.read(index, (within("moodle", assignment), match[1]))
        rows.append(Row(index, person, table.cell(index, time), table.cell(index, status)))
    return rows


def _list_rows(table: Table, lms_kind: str) -> list[Row]:
    people, column = _People(table), find_column(table, "lmsid")
    if not people.ids and people.email is None:
        # `student` heads a column of ids here.
        people.ids = [column for column in [find_column(table, "student")] if column is not None]
    rows = (Row(i, people.read(i, (lms_kind, table.cell(i, column)))) for i in table.body())
    return list({row.person if row.person.keys else row.index: row for row in rows}.values())


def _distinct(table: Table, rows: list[Row]) -> list[Row]:
    """Refuses two rows with one id. An address that several share tells nobody apart."""
    uses = Counter(key for row in rows for key in {(k, v.casefold()) for k, v in row.person.keys})
    distinct = []
    for row in rows:
        shared = [key for key in row.person.keys if uses[key[0], key[1].casefold()] > 1]
        keys = tuple(key for key in row.person.keys if key not in shared)
        if not keys or any(kind != EMAIL for kind, _ in shared):
            raise HeldoutError(
                f"{table.where(row.index)}: {shared[0][1]} is on another row too. "
                "Give each student one row and an id of their own."
            )
        distinct.append(Row(row.index, Person(row.person.name, keys), row.handed_in, row.status))
    return distinct
