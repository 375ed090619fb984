"""What goes back to an LMS: its sheet with one assignment's marks, and Moodle's zip of reports."""

import itertools
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from heldout.lms.directory import bare, lasting, match_people
from heldout.lms.sheets import Sheet, SheetRow, is_points_row, read_sheet
from heldout.lms.table import Table, as_text, read_number, write_rows
from heldout.lms.times import CourseClock
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import Person, within
from heldout.model.text import count, rounded
from heldout.model.trees import zipped

_KINDS = {"canvas": "Canvas gradebook", "moodle": "Moodle grading worksheet", "list": "class list"}
_CANVAS_TITLE = re.compile(r"(.*) \((\d+)\)")
_CANVAS_IDENTITY = """student lastname firstname id sisuserid sisloginid integrationid rootaccount
    section""".split()  # noqa: SIM905


class FilledSheet(Struct):
    data: bytes = b""
    # Students whose marks it holds, and students whose marks Moodle would skip.
    written: list[str] = []
    locked: list[str] = []
    notices: list[str] = []


class GradeSheet(Struct, frozen=True):
    sheet: Sheet
    # The column that takes the marks.
    column: int
    maximum: float
    decimal_mark: str
    # By student id.
    rows: dict[str, SheetRow]
    notices: list[str]

    @property
    def title(self) -> str:
        return self.sheet.table.cell(self.sheet.table.top, self.column)

    def strangers(self) -> list[Person]:
        """Those on the sheet who are not certainly a student of the course."""
        matched = set(self.rows.values())
        return [row.person for row in self.sheet.rows if row not in matched]

    def dues(self, clock: CourseClock) -> dict[str, datetime | None]:
        rows = {student: row.index for student, row in self.rows.items()}
        return self.sheet.worksheet.dues(rows, clock) if self.sheet.worksheet else {}

    def time_handed_in(self, student: str) -> datetime | None:
        """None where the sheet has none that can be read."""
        worksheet, row = self.sheet.worksheet, self.rows[student].index
        return worksheet.time_handed_in(row, CourseClock()) if worksheet else None

    def fill(self, marks: Mapping[str, tuple[float, float] | None]) -> FilledSheet:
        """Takes the total and the points of each who handed in, or None while the mark waits."""
        table, worksheet = self.sheet.table, self.sheet.worksheet
        filled = FilledSheet(notices=list(self.notices))
        texts, changed = {}, 0
        for student, row in self.rows.items():
            mark, before = marks.get(student), table.cell(row.index, self.column).strip("-")
            # Canvas has the student as excused, or as not given this assignment.
            if not mark or before.upper() in ("EX", "N/A"):
                if before and student in marks:
                    filled.notices.append(f"{student} keeps the sheet's own {before!r}.")
            elif worksheet and worksheet.is_locked(row.index):
                filled.locked.append(student)
            else:
                value = self._scale(student, *mark, filled.notices)
                texts[row.index] = f"{value:.2f}".replace(".", self.decimal_mark)
                changed += bool(before) and read_number(before) != value
                filled.written.append(student)
                filled.notices += worksheet.draft_notices(student, row.index) if worksheet else []
        if changed:
            filled.notices.append(f"Changed from what the sheet held: {count(changed, 'mark')}.")
        if worksheet and any(table.cell(row, c) for row in texts for c in worksheet.feedback):
            filled.notices.append("The sheet's comments are left out, so Moodle keeps its own.")
        filled.data = self._write(texts)
        return filled

    def keep_original(self, output: Path) -> list[str]:
        """Copies the sheet if `output` is about to replace it. Returns a notice of that."""
        path = self.sheet.table.path
        if not (output.exists() and output.samefile(path)):
            return []
        copies = (path.with_stem(f"{path.stem}-original-{n}") for n in itertools.count(1))
        copy = next(copy for copy in copies if not copy.exists())
        copy.write_bytes(path.read_bytes())
        return [f"The whole sheet is kept as {copy}. Use that as --sheet from now on."]

    def _scale(self, student: str, total: float, points: float, notices: list[str]) -> float:
        value = scaled(total, points, self.maximum)
        allowed = min(max(value, 0), self.maximum) if self.sheet.worksheet else value
        if allowed != value:
            notices.append(f"{student} has {value:g}, which Moodle skips: it is now {allowed:g}.")
        return allowed

    def _write(self, texts: Mapping[int, str]) -> bytes:
        """An importer takes any stale cell as a change, so only what it needs goes back."""
        table, worksheet = self.sheet.table, self.sheet.worksheet
        if worksheet:
            columns = [c for c in range(len(table.header)) if c not in worksheet.feedback]
        else:
            identity = (table.column(title) for title in _CANVAS_IDENTITY)
            columns = [*(column for column in identity if column is not None), self.column]
        columns = [column for column in columns if table.header[column].strip()]
        rows = [[table.header[column].strip() for column in columns]]
        for row, text in texts.items():
            # Untouched, since Moodle finds the participant's number by counting bytes.
            cells = {column: as_text(table.raw(row, column)) for column in columns}
            cells[self.column] = text
            rows.append(list(cells.values()))
        return write_rows(rows, ";" if table.delimiter == ";" else ",").encode()


def scaled(total: float, points: float, maximum: float) -> float:
    if not points:
        raise HeldoutError("The assignment has no points, so there is nothing to scale.")
    return rounded(total / points * maximum)


def read_gradesheet(
    path: Path | None,
    to: str,
    title: str | None,
    assignment: str,
    assignments: Collection[str],
    known: Mapping[str, Person],
    handed_in: Collection[str],
) -> GradeSheet | None:
    """The first three are --sheet, --to and --column. None means the plain table."""
    if path is None:
        if to != "csv":
            raise UsageError(f"--to {to} fills in the {_KINDS[to]}. Download it and add --sheet.")
        return None
    sheet = read_sheet(path, assignment)
    if sheet.kind == "list" or to not in ("csv", sheet.kind):
        wanted = _KINDS.get(to, "sheet from Canvas or Moodle")
        raise UsageError(f"{path} reads as a {_KINDS[sheet.kind]}, not a {wanted}.")
    table = sheet.table
    if sheet.worksheet:
        column, limit = sheet.worksheet.mark_columns()
        maxima = [row.index for row in sheet.rows]
    else:
        column = limit = _canvas_column(table, assignment, set(assignments) - {assignment}, title)
        maxima = [row for row in table.body() if is_points_row(table, row)]
    if not maxima:
        raise HeldoutError(
            f"{path} has no Points Possible row. Use the gradebook as Canvas wrote it."
        )
    maximum = read_number(table.cell(maxima[0], limit)) or 0
    for row in maxima:
        if not maximum or read_number(table.cell(row, limit)) != maximum:
            raise HeldoutError(
                f"{table.where(row)}: the maximum mark {table.cell(row, limit)!r} is not one clear "
                "number above 0. Set the assignment's points in the LMS and download it again."
            )
    rows, notices = _match_rows(sheet, known, handed_in)
    if handed_in and rows.keys().isdisjoint(handed_in):
        problem = (
            f"Nobody who handed in {assignment} is on {path}. Check that it is this course's "
            "sheet, and for Moodle this assignment's."
        )
        raise HeldoutError("\n  ".join([problem, *notices]))
    decimal_mark = _decimal_mark(table, table.cell(maxima[0], limit))
    return GradeSheet(sheet, column, maximum, decimal_mark, rows, sheet.notices + notices)


def pack_reports(
    reports: Mapping[str, Collection[Path]],
    assignment: str,
    known: Mapping[str, Person],
    target: GradeSheet | None,
) -> tuple[bytes, int]:
    """The zip for Moodle's upload of feedback files, and how many it holds."""
    if target and target.sheet.worksheet:
        people = {student: row.person for student, row in target.rows.items()}
    else:
        # The number of someone who is on no roster could be a group's.
        people = {student: person for student, person in known.items() if lasting(person).keys}
    kind = within("moodle", assignment)
    if not any(person.values(kind) for person in people.values()):
        raise UsageError(
            "--reports needs Moodle's participant numbers: add its grading worksheet as --sheet. "
            "Leave --reports out for a group assignment, where Moodle could take them for groups'."
        )
    files = {}
    for student, person in people.items():
        # Moodle splits this at underscores. Every version takes the one that ends the folder.
        name = re.sub(r"[\W_]+", " ", person.name).strip() or "Participant"
        for number in person.values(kind)[:1]:
            for path in reports.get(student, ()):
                files[f"{name}_{number}_assignsubmission_file_/{path.name}"] = path.read_bytes()
    return zipped(files), len(files)


def _match_rows(
    sheet: Sheet, known: Mapping[str, Person], handed_in: Collection[str]
) -> tuple[dict[str, SheetRow], list[str]]:
    people, notices = dict(known), []
    held = {key for student in handed_in for key in known[student].keys}
    # Groups that were collected without the worksheet stand in the course as students.
    for student in handed_in:
        members = sheet.members(known[student])
        if len(members) == 1 and members[0].person.keys[-1] not in held:
            people[student] = members[0].person
        elif members and not any(row.person.keys[-1] in known[student].keys for row in members):
            del people[student]
            notices.append(
                f"{known[student]} is a group. Collect again with this sheet as --roster."
            )
    rows = {}
    matches = match_people([row.person for row in sheet.rows], people)
    for row, match in zip(sheet.rows, matches, strict=True):
        if match.student:
            rows[match.student] = row
        if match.by_name and match.student in handed_in:
            notices.append(f"{match.student} is on the row of {row.person} by name alone.")
    return rows, notices


def _canvas_column(table: Table, name: str, others: Collection[str], asked: str | None) -> int:
    cells = {index: table.cell(table.top, index) for index in range(len(table.header))}
    columns = {i: match for i, cell in cells.items() if (match := _CANVAS_TITLE.fullmatch(cell))}

    def titled(wanted: str) -> list[int]:
        """By the title, by its id, or by what follows a label such as `Homework 3:`."""
        plain = bare(wanted)
        names = {i: [m[0], m[1], m[2], m[1].split(":")[-1]] for i, m in columns.items()}
        for way in range(4):
            if found := [i for i in names if bare(names[i][way]) == plain]:
                return found
        return []

    found = titled(asked or name)
    if not (found or asked or any(map(titled, others))):
        found = list(columns)
    if len(found) != 1:
        titles = ", ".join(f'"{match[0]}"' for match in columns.values()) or "none"
        raise UsageError(
            f"{table.path} has no single column for {asked or name!r}. "
            f"Name one with --column. Its assignments are: {titles}."
        )
    return found[0]


def _decimal_mark(table: Table, maximum: str) -> str:
    cells = [maximum, *(cell.strip() for row in table.rows for cell in row)]
    marks = (re.fullmatch(r"(?:\d{1,3}[., ])?\d{1,3}([.,])\d\d?", cell) for cell in cells)
    return next((mark[1] for mark in marks if mark), "," if table.delimiter == ";" else ".")
