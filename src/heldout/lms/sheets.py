"""Who is on a Canvas gradebook, a Moodle grading worksheet or a class list."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct

from heldout.lms.directory import bare
from heldout.lms.table import SAVE_AS_UNICODE, Table, read_table
from heldout.lms.worksheet import Worksheet, is_worksheet
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import EMAIL, ID, Key, Person
from heldout.model.text import printable, shorten

# Headers in lower case, without accents, spaces and punctuation. Ids come in order of preference.
_IDS = """username login sisloginid loginid netid user userid id studentid studentnumber studentno
    sisuserid idnumber orgdefinedid sid uid matriculationnumber anmeldename matrikelnummer
    matricule""".split()  # noqa: SIM905
_EMAILS = ["email", "emailaddress", "mail", "emailadresse", "studentemail"]
_NAMES = ["name", "fullname", "student", "studentname"]
_FIRST_NAMES = ["firstname", "givenname", "first", "forename", "vorname", "prenom"]
_LAST_NAMES = ["lastname", "surname", "familyname", "last", "nachname", "nom"]
_NO_GROUP = ["", "0", "n/a", "na", "nan", "null", "none", "no group", "tbd", "alone", "solo"]
_EXPECTED = (
    "It reads a Canvas gradebook, a Moodle grading worksheet, "
    "or a class list that starts with a row such as: id,name,email"
)


class SheetRow(Struct, frozen=True):
    index: int
    person: Person
    # The names in the column of groups. Where Moodle's titles are not understood, any that may be.
    groups: tuple[str, ...] = ()

    def group_named(self, name: str) -> str:
        """A download's folders spell a group's name in their own way."""
        return next((group for group in self.groups if bare(group) == bare(name)), "")


class Sheet(Struct, frozen=True):
    # "canvas", "moodle" or "list".
    kind: str
    table: Table
    rows: list[SheetRow]
    notices: list[str] = []
    # Where Moodle keeps what it knows of each submission.
    worksheet: Worksheet | None = None

    def members(self, sender: Person) -> list[SheetRow]:
        """In a Moodle group assignment, the rows of those whom a folder of the download is from.

        Its number is a group's id if its name is a group's. Old versions of Moodle give each
        member a folder instead, named `Group-Member` and with the participant's number.
        """
        if not (self.worksheet and self.worksheet.groups):
            return []
        numbers, name = sender.values(self.worksheet.folder_kind), bare(sender.name)
        rows = [row for row in self.rows if name and row.group_named(sender.name)]
        if numbers and rows:
            return rows

        def is_named(row: SheetRow) -> bool:
            endings = [
                bare(row.person.name),
                *(f"{bare(group)}participant" for group in row.groups),
            ]
            return not sender.name or name.endswith(tuple(filter(None, endings)))

        keys = {(self.worksheet.id_kind, number) for number in numbers}
        return [row for row in self.rows if row.person.keys[-1] in keys and is_named(row)]


def read_sheet(path: Path, assignment: str, lms_kind: str = "lms", groups: str = "") -> Sheet:
    """A class list's `LMS id` column holds ids of `lms_kind`. `groups` is a column's title."""
    table = read_table(path, _known_titles, _EXPECTED)
    for index in table.body():
        if "".join(table.rows[index][len(table.header) :]).strip():
            raise HeldoutError(
                f"{table.where(index)} has more cells than the header. "
                f"Put quotes around any cell that holds a {table.delimiter!r}."
            )
    worksheet = Worksheet(table, assignment) if is_worksheet(table.header) else None
    if worksheet:
        kind, rows = "moodle", _moodle_rows(table, worksheet)
    elif _is_canvas(table.header):
        kind, rows = "canvas", _canvas_rows(table)
    else:
        kind, rows = "list", _list_rows(table, lms_kind)
    if groups:
        rows = _with_groups(table, rows, groups)
    if kind == "list":
        rows = list({row.person if row.person.keys else row.index: row for row in rows}.values())
    students = _distinct(table, [row for row in rows if row.person.keys])
    if not students:
        way = _EXPECTED if kind == "list" else "Use it with the columns as the LMS wrote them."
        raise HeldoutError(f"{path} has no student ids under its header. {way}")
    notices = [
        f"{table.where(row.index)} has no id or address, and was passed over."
        for row in rows
        if not row.person.keys
    ]
    if not table.encoding.startswith("utf"):
        texts = chain((row.person.name for row in rows), *table.rows)
        sample = shorten(printable(next((text for text in texts if not text.isascii()), "")), 60)
        notices.append(
            f'{path} is not Unicode, so it was read as {table.encoding}, which gives "{sample}". '
            f"Is that wrong? {SAVE_AS_UNICODE}, and run this again."
        )
    return Sheet(kind, table, students, notices, worksheet)


def is_points_row(table: Table, index: int) -> bool:
    return "pointspossible" in map(bare, table.rows[index][:8])


def _known_titles(cells: Sequence[str]) -> int:
    if is_worksheet(cells):
        return len(cells)
    titles = set(map(bare, cells))
    ids = titles & {*_IDS, *_EMAILS, "student"}
    return len(ids | titles & {*_NAMES, *_FIRST_NAMES, *_LAST_NAMES}) if ids else 0


def _is_canvas(cells: Sequence[str]) -> bool:
    titles = set(map(bare, cells))
    has_marks = "section" in titles and any(re.search(r" \(\d+\)\s*$", cell) for cell in cells)
    return "id" in titles and (has_marks or not titles.isdisjoint(["sisloginid", "sisuserid"]))


class _People:
    """Reads a person from a row, by the headers that all kinds of sheet share."""

    def __init__(self, table: Table, *, ignore: Sequence[str] = ()) -> None:
        self.table = table
        ids = (table.column(title) for title in _IDS if title not in ignore)
        self.ids = [column for column in ids if column is not None]
        self.email = table.column(*_EMAILS)
        self.first = table.column(*_FIRST_NAMES)
        self.last = table.column(*_LAST_NAMES)
        self.name = table.column(*_NAMES)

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
        keys = (key for key in [*ids, *emails, *own] if bare(key[1]))
        return Person(whole or " ".join(parts).strip(), tuple(dict.fromkeys(keys)))


def _canvas_rows(table: Table) -> list[SheetRow]:
    people, column = _People(table, ignore=["id"]), table.column("id")
    rows = []
    for index in table.body():
        if match := re.fullmatch(r"0*(\d+)(?:[.,]0+)?", table.cell(index, column)):
            rows.append(SheetRow(index, people.read(index, ("canvas", match[1]))))
        elif not is_points_row(table, index) and table.cell(index, people.name):
            rows.append(SheetRow(index, people.read(index)))
    return [row for row in rows if row.person.name != "Student, Test"]


def _moodle_rows(table: Table, worksheet: Worksheet) -> list[SheetRow]:
    people = _People(table, ignore=["id"])
    people.name, people.email = worksheet.name or people.name, worksheet.email or people.email
    rows = []
    for index in table.body():
        number = worksheet.participant(index)
        person = people.read(index, (worksheet.id_kind, number)) if number else Person()
        rows.append(SheetRow(index, person, tuple(worksheet.group_names(index))))
    return rows


def _list_rows(table: Table, lms_kind: str) -> list[SheetRow]:
    people, column = _People(table), table.column("lmsid")
    if not people.ids and people.email is None:
        # `student` heads a column of ids here.
        people.ids = [column for column in [table.column("student")] if column is not None]
    return [SheetRow(i, people.read(i, (lms_kind, table.cell(i, column)))) for i in table.body()]


def _with_groups(table: Table, rows: list[SheetRow], title: str) -> list[SheetRow]:
    """Someone who is on several rows is in the group of each."""
    if (column := table.column(bare(title))) is None:
        titles = ", ".join(f'"{one.strip()}"' for one in table.header if one.strip())
        raise UsageError(f"{table.path} has no column {title!r} for --groups. It has: {titles}.")
    spellings: dict[str, str] = {}
    groups: dict[Person, set[str]] = defaultdict(set)
    for row in rows:
        name = shorten(re.sub(r"^'|(?<=\d)[.,]0+$", "", table.cell(row.index, column)), 200)
        if name.casefold().strip("-–—#?. ") not in _NO_GROUP:
            groups[row.person].add(spellings.setdefault(name.casefold().rstrip(". "), name))
    return [SheetRow(row.index, row.person, tuple(sorted(groups[row.person]))) for row in rows]


def _distinct(table: Table, rows: list[SheetRow]) -> list[SheetRow]:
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
        distinct.append(SheetRow(row.index, Person(row.person.name, keys), row.groups))
    return distinct
