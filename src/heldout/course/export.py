"""A class's marks as a plain table, or filled into the LMS's own sheet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from heldout.course.attempts import TIMESTAMP, Attempt
from heldout.course.feedback import settle
from heldout.course.lateness import save_dues
from heldout.course.settings import Course
from heldout.course.status import ClassStatus, read_status
from heldout.gradebook.roster import Receipt
from heldout.lms.gradesheet import GradeSheet, pack_reports, read_gradesheet
from heldout.lms.table import as_text, identity_cells, write_rows
from heldout.lms.times import sequence_of
from heldout.model.errors import HeldoutError
from heldout.model.marks import State
from heldout.model.text import number, printable
from heldout.model.trees import replace_file


@dataclass
class Export:
    course: Course
    status: ClassStatus
    target: GradeSheet | None
    notices: list[str]
    # Why each of these students' reports is out of date.
    failures: dict[str, str]
    # Students whose marks were written, and those whose marks Moodle would skip.
    written: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Why each student who handed in gets no mark.
        self.blanks = {
            student: f"{own.marks.state}. {own.marks.remark}"
            for student, own in self.status.students.items()
            if own.marks.is_owed
        }
        rows = self.target.rows if self.target else {}
        self._doubts = {student: why for student in rows if (why := self._doubt(student))}
        self.blanks |= self._doubts

    def write_marks(self, output: Path) -> None:
        students = self.status.students.items()
        handed_in = {
            who: own.marks for who, own in students if own.attempt and not own.marks.is_excused
        }
        self.written = [student for student in handed_in if student not in self.blanks]
        if self.target is None:
            replace_file(output, plain_table(self.status))
            return
        marks = {who: (handed_in[who].so_far, handed_in[who].points) for who in self.written}
        filled = self.target.fill({student: marks.get(student) for student in handed_in})
        self.written, self.locked = filled.written, filled.locked
        self.notices += filled.notices
        self.write(output, filled.data)

    def pack_reports(self) -> tuple[bytes, int]:
        """One with a mark that is still open would have to be taken back, so it is left out."""
        course, name, students = self.course, self.status.name, self.status.students
        final = {
            student: sorted(course.folder(course.feedback, name, student).glob("*.html"))
            for student, own in students.items()
            if own.marks.state in (State.GRADED, State.NOT_GRADED)
            and not (own.marks.outdated or student in self._doubts or student in self.failures)
        }
        return pack_reports(final, name, self.status.people, self.target)

    def write(self, path: Path, data: bytes) -> None:
        self.notices += self.target.keep_original(path) if self.target else []
        replace_file(path, data)

    def _doubt(self, student: str) -> str:
        """Why the time on Moodle's worksheet shows a final mark to be wrong, if it does."""
        own, deadlines = self.status.students[student], self.status.deadlines
        time = self.target and self.target.time_handed_in(student)
        if own.marks.total is None or not time:
            return ""
        said = f"The worksheet has it handed in at {time:%Y-%m-%d %H:%M}"
        way = "Collect with it as --roster, then grade."
        if Receipt("", sequence_of(time)).follows(
            deadlines.receipts.get(own.marks.holder, Receipt(""))
        ):
            cause = "after what was collected. Download the work again"
            return f"{State.NOT_GRADED}. {said}, {cause}. {way}"
        if own.attempt and not own.attempt.timestamp:
            timed = Attempt("", {TIMESTAMP: deadlines.policy.timestamp(time).encode()})
            if deadlines.lateness(student, timed).share:
                return f"{State.TIME_UNCLEAR}. {said}, which is late. {way}"
        return ""


def prepare_export(
    course: Course, name: str, to: str, sheet: Path | None, column: str | None
) -> Export:
    """Brings the reports and nbgrader's fields up to date. The caller holds the lock."""
    with course.open_gradebook() as book:
        status = read_status(course, book, name)
        if not any(own.stored for own in status.students.values()):
            raise HeldoutError(f"Nothing of {name} is graded yet. Run `heldout grade {name}`.")
        handed_in = [student for student, own in status.students.items() if own.attempt]
        names = course.assignment_names()
        target = read_gradesheet(sheet, to, column, name, names, status.people, handed_in)
        dues = target.dues(status.deadlines.policy.clock) if target else {}
        with book.transaction():
            notices = save_dues(book, status.deadlines, dues)
        settled = settle(course, book, name)
    return Export(course, settled.status, target, settled.notices + notices, settled.failures)


def plain_table(status: ClassStatus) -> bytes:
    current = [own.marks for own in status.students.values() if not own.marks.outdated]
    questions = sorted({mark.question for marks in current for mark in marks.marks})
    several = len({question.notebook for question in questions}) > 1
    header = ["student", "name", "email", "status", "total", "out_of", "late_days", "late_penalty"]
    header += ["/".join(one) if several else one.grade_id for one in questions]
    out_of = max((marks.points for marks in current if marks.marks), default=None)
    is_shared = bool(status.teams.all or status.teams.adjustments)
    rows = [[*map(_text, header), *(["group", "adjustment"] if is_shared else []), "note"]]
    for student, own in status.students.items():
        marks = own.marks
        is_known = not (
            marks.outdated or marks.is_missing or marks.is_excused or marks.sharing.doubt
        )
        scores = {mark.question: mark.score for mark in marks.marks if is_known}
        days = marks.lateness.days if is_known and not marks.lateness.unknown else None
        penalty = None if marks.total is None else marks.penalty
        figures = [marks.total, out_of, days, penalty, *map(scores.get, questions)]
        row = [*identity_cells(student, own.person), marks.state, *map(_figure, figures)]
        if is_shared:
            row.append(_text("; ".join(team.name for team in status.teams.of(student))))
            row.append(_figure(None if marks.total is None else marks.adjusted_by))
        rows.append([*row, _text(marks.remark)])
    return _encode(rows)


def term_table(term: Mapping[str, ClassStatus]) -> bytes:
    """A row for each student and a column for each assignment, by whose name `term` goes."""
    people = {who: one for status in term.values() for who, one in status.people.items()}
    rows = [["student", "name", "email", *map(_text, term)]]
    for student in sorted(people):
        found = (status.students.get(student) for status in term.values())
        totals = (own.marks.total if own else None for own in found)
        rows.append([*identity_cells(student, people[student]), *map(_figure, totals)])
    return _encode(rows)


def _encode(rows: list[list[str]]) -> bytes:
    # Without the byte order mark, Excel garbles accented names.
    return write_rows(rows).encode("utf-8-sig")


def _text(text: str) -> str:
    return as_text(printable(text))


def _figure(value: float | None) -> str:
    return "" if value is None else number(value)
