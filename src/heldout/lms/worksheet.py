"""What Moodle's grading worksheet says of each submission, in any language.

Moodle's columns come in one order, and those in brackets only at times: identifier, [name,
address and other ids], status, [opening date, due date, cut-off date], [group], [marker], grade,
maximum, [workflow state], can be changed, time handed in, [online text], time graded, [feedback].
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from heldout.lms.directory import bare, words
from heldout.lms.table import Table, read_number
from heldout.lms.times import CourseClock
from heldout.model.errors import HeldoutError
from heldout.model.people import within

_STATUS = ["status", "statut", "estado", "estatus", "estat", "stato", "статус"]
_NO = words("no non nein nee nej nei não nie ne nem nu ei ez hayır tidak нет ні όχι いいえ 否")  # noqa: RUF001
_PARTICIPANT = re.compile(r"\D+(\d+)")
# Text up to the end of a date with a time, whether or not that can be read.
_DATED = re.compile(r"(?:.*\d\D.*\d:\d\d|.*\d{4}\D.*\d[.h]\d\d)(?: ?[ap]\.? ?m\b|[\d:Z+-]*)", re.I)
# `Draft (not submitted)` is the one status with brackets, in each language that was checked.
_DRAFT = re.compile(r"draft|[^\d(-]+\(\D+\)", re.I)


class Worksheet:
    def __init__(self, table: Table, assignment: str) -> None:
        self.table = table
        # These two are looked for only where their titles are in another language.
        self.name: int | None = None
        self.email: int | None = None
        # The other columns, by their English titles.
        first = next(column for column, title in enumerate(table.header) if title.strip())
        self.identifier = table.column("identifier") or first
        self.due = table.column("duedate")
        self.grade = table.column("grade")
        self.maximum = table.column("maximumgrade")
        self.changeable = table.column("gradecanbechanged")
        self.handed_in = table.column("lastmodifiedsubmission")
        titles = list(enumerate(map(bare, table.header)))
        self.feedback = [column for column, title in titles if title.startswith("feedback")]
        # In another language, each of these lists all the columns that it could be.
        self.statuses = [column for column, title in titles if title in _STATUS]
        self.groups = [column for column, title in titles if title == "group"]
        if not _is_english(table.header):
            self._find_by_order()
        # In a group assignment a folder's number can be a group's, so it is of another kind.
        self.folder_kind = within("moodle", assignment)
        self.id_kind = within("moodle member", assignment) if self.groups else self.folder_kind

    def _find_by_order(self) -> None:
        table = self.table
        rows = [row for row in table.body() if self.participant(row)]

        def cells(column: int) -> list[str]:
            return [table.cell(row, column) for row in rows]

        self.handed_in, graded = _time_columns(table.header)[:2]
        self.feedback = list(range(graded + 1, len(table.header)))
        self.changeable = self.handed_in - 1
        # A workflow state may stand between it and the maximum.
        before = [self.changeable - 1, self.changeable - 2]
        self.maximum = next((c for c in before if all(map(read_number, cells(c)))), None)
        self.grade = (self.maximum or before[0]) - 1
        ahead = range(self.identifier + 1, self.grade)
        self.email = next((c for c in ahead if re.search(r"\S@\S", " ".join(cells(c)))), None)
        dates = [c for c in ahead if all(text == "-" or _DATED.match(text) for text in cells(c))]
        # The middle one of three. Statuses look like dates too if all have an extension.
        self.due = next((c for c in reversed(dates) if c - 1 in dates and c + 1 in dates), None)
        status = self.due - 2 if self.due else table.column(*_STATUS)
        # Blind marking leaves the name out. Then the status comes second, and statuses repeat.
        is_varied = len(ahead) > 1 and 2 * len(set(cells(ahead.start))) > len(rows)
        if ahead.start not in (status, self.email) and (status or self.email or is_varied):
            self.name = ahead.start
        start = status or (self.email or self.name or self.identifier) + 1
        rest = [c for c in range(start, self.grade) if not self.due or abs(c - self.due) > 1]
        self.statuses = [status] if status else rest
        self.groups = rest[1:]

    def participant(self, row: int) -> str:
        match = _PARTICIPANT.fullmatch(self.table.cell(row, self.identifier))
        return match[1] if match else ""

    def group_names(self, row: int) -> list[str]:
        return [self.table.cell(row, column) for column in self.groups]

    def mark_columns(self) -> tuple[int, int]:
        if self.grade is None or self.maximum is None:
            raise HeldoutError(
                f"{self.table.path} has no clear grade and maximum grade columns. In Moodle, give "
                "the assignment the grade type Point, and download the grading worksheet again."
            )
        return self.grade, self.maximum

    def is_locked(self, row: int) -> bool:
        return bare(self.table.cell(row, self.changeable)) in _NO

    def draft_notices(self, student: str, row: int) -> list[str]:
        drafts = (text for text in self._statuses(row) if _DRAFT.match(text))
        return [f'Moodle has the work of {student} as "{text}". It counts.' for text in drafts]

    def time_handed_in(self, row: int, clock: CourseClock) -> datetime | None:
        text, due = self.table.cell(row, self.handed_in).strip("-"), self._due(row)
        where = self.table.where(row)
        # Without the student's own due date, the time could bring a wrong penalty later.
        if not text or (due and not clock.read(due, where)):
            return None
        return clock.read(text, where)

    def dues(self, rows: Mapping[str, int], clock: CourseClock) -> dict[str, datetime | None]:
        """For each student's row, the end of an extension or else the due date, if it has any."""
        dues = {}
        for student, row in rows.items():
            text = self._due(row)
            due = clock.read(text, self.table.where(row)) if text else None
            # Of an hour that comes twice, the student gets the later.
            dues[student] = due and due.replace(tzinfo=due.tzinfo or clock.zone, fold=1)
        clock.check_zone(dues.values())
        return dues

    def _statuses(self, row: int) -> list[str]:
        return [self.table.cell(row, column) for column in self.statuses]

    def _due(self, row: int) -> str:
        """An extension comes first. It ends a status, and is the only part of one with a date."""
        for status in self._statuses(row):
            if dated := _DATED.match(status):
                return dated[0].rpartition(" - ")[2]
            if "extension" in status.lower():
                return status.rpartition(" - ")[2]
        return self.table.cell(row, self.due).strip("-")


def is_worksheet(header: Sequence[str]) -> bool:
    # At least five columns come before the first time.
    return _is_english(header) or min(_time_columns(header), default=0) >= 5


def _is_english(header: Sequence[str]) -> bool:
    return {"identifier", "grade"} <= set(map(bare, header))


def _time_columns(header: Sequence[str]) -> list[int]:
    """`Last modified (submission)` and `Last modified (grade)` start alike in any language."""
    stems = [re.fullmatch(r"(.+)[(（]\D+[)）]", title.strip()) for title in header]  # noqa: RUF001
    counts = Counter(stem[1] for stem in stems if stem)
    return [column for column, stem in enumerate(stems) if stem and counts[stem[1]] == 2]
