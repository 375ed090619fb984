"""Writing marks into the one column of an LMS's sheet that takes them."""

import re
from collections.abc import Collection
from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct

from heldout.lms.matching import words
from heldout.lms.sheets import Row, Sheet, find_column, is_points_row
from heldout.lms.table import Table, read_number
from heldout.model.errors import HeldoutError, UsageError

_CANVAS_TITLE = re.compile(r"(.*) \((\d+)\)")


class MarkColumn(Struct, frozen=True):
    sheet: Sheet
    index: int
    maximum: float
    decimal_mark: str

    @property
    def title(self) -> str:
        return self.sheet.table.cell(self.sheet.table.top, self.index)

    def read(self, row: Row) -> str:
        return self.sheet.table.cell(row.index, self.index)

    def is_closed(self, row: Row) -> bool:
        """Canvas has the student as excused, or as not given this assignment."""
        return self.read(row).upper() in ("EX", "N/A")

    def fill(self, row: Row, share: float) -> bool:
        """Scales a share of full marks. False if it had to be cut: Moodle skips what is over."""
        fits = self.sheet.kind != "moodle" or round(share * self.maximum, 2) <= self.maximum
        text = two_places((share if fits else 1) * self.maximum)
        self.sheet.table.put(row.index, self.index, text.replace(".", self.decimal_mark))
        return fits


def two_places(value: float) -> str:
    return str(Decimal(f"{value:.8f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


def find_mark_column(
    sheet: Sheet, assignment: str, others: Collection[str], title: str | None
) -> MarkColumn:
    """`others` are the course's other assignments, and `title` is the column that was asked for."""
    table = sheet.table
    if sheet.kind == "canvas":
        index = _canvas_column(table, assignment, others, title)
        row = next((row for row in table.body() if is_points_row(table, row)), None)
        if row is None:
            raise HeldoutError(f"{table.path} has no Points Possible row. Download it again.")
        maxima = {table.cell(row, index): row}
    else:
        index, limit = _moodle_columns(sheet)
        maxima = {table.cell(row.index, limit): row.index for row in sheet.rows}
    first = read_number(next(iter(maxima)))
    for text, row in maxima.items():
        if not first or read_number(text) != first:
            raise HeldoutError(
                f"{table.where(row)}: the maximum mark {text!r} is not one clear number above 0. "
                "Set the assignment's points in the LMS and download the sheet again."
            )
    assert first
    return MarkColumn(sheet, index, first, _decimal_mark(table, next(iter(maxima))))


def _canvas_column(table: Table, name: str, others: Collection[str], asked: str | None) -> int:
    cells = {index: table.cell(table.top, index) for index in range(len(table.header))}
    columns = {i: match for i, cell in cells.items() if (match := _CANVAS_TITLE.fullmatch(cell))}

    def titled(wanted: str) -> list[int]:
        """By the title, by its id, or by what follows a label such as `Homework 3:`."""
        plain = "".join(words(wanted))
        names = {i: [m[0], m[1], m[2], m[1].split(":")[-1]] for i, m in columns.items()}
        for way in range(4):
            if found := [i for i in names if "".join(words(names[i][way])) == plain]:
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


def _moodle_columns(sheet: Sheet) -> tuple[int, int]:
    """The grade and its maximum. In any language the maximum is the same number on every row."""
    table = sheet.table
    grade, limit = find_column(table, "grade"), find_column(table, "maximumgrade")
    if grade is not None and limit is not None:
        return grade, limit
    found = []
    for column in range(2, len(table.header)):
        maxima = {read_number(table.cell(row.index, column)) for row in sheet.rows}
        grades = {table.cell(row.index, column - 1) for row in sheet.rows} - {"", "-"}
        if len(maxima) == 1 and None not in maxima and None not in map(read_number, grades):
            found.append(column)
    # When all have the same grade, that column looks like a maximum too.
    found = [column for column in found if column + 1 not in found]
    if len(found) != 1:
        raise HeldoutError(
            f"{table.path} has no clear grade and maximum grade columns. In Moodle, give the "
            "assignment the grade type Point, and download the grading worksheet again."
        )
    return found[0] - 1, found[0]


def _decimal_mark(table: Table, maximum: str) -> str:
    cells = [maximum, *(cell.strip() for row in table.rows for cell in row)]
    marks = (re.fullmatch(r"(?:\d{1,3}[., ])?\d{1,3}([.,])\d\d?", cell) for cell in cells)
    return next((mark[1] for mark in marks if mark), "," if table.delimiter == ";" else ".")


def moodle_feedback_path(name: str, participant: str, file: str) -> str:
    """Moodle splits this at underscores. Every version takes the one that ends the folder."""
    name = re.sub(r"[\W_]+", " ", name).strip() or "Participant"
    return f"{name}_{participant}_assignsubmission_file_/{file}"
