"""`heldout export`: the marks as a plain table, or filled into the LMS's own sheet."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from heldout.commands.listing import say_list, say_students, untimed_notices
from heldout.commands.reporting import REPORTS, refresh_reports, reports_are_current
from heldout.commands.standing import Standing, Status, plain_table, read_standings
from heldout.commands.terminal import say
from heldout.course.attempts import Receipt, read_receipts
from heldout.course.deadlines import read_time
from heldout.course.gradebook import Gradebook, open_gradebook
from heldout.course.lateness import (
    mirror_lateness,
    policy_in_force,
    read_extensions,
    read_handed_in,
)
from heldout.course.marks import read_marks
from heldout.course.roster import read_students
from heldout.course.settings import Course, load_course
from heldout.lms.directory import Directory
from heldout.lms.filling import MarkColumn, find_mark_column, moodle_feedback_path
from heldout.lms.sheets import Row, read_sheet
from heldout.lms.table import read_number
from heldout.lms.times import read_lms_time, sequence_of
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import within
from heldout.model.text import count, number

_SHEETS = {"canvas": "Canvas gradebook", "moodle": "Moodle grading worksheet", "list": "class list"}


def run(
    name: str,
    to: str,
    sheet: Path | None,
    output: Path,
    reports: Path | None,
    column: str | None,
) -> int:
    course = load_course()
    course.require_assignment(name)
    target = _read_target(course, name, to, sheet, column)
    with open_gradebook(course) as gradebook:
        policy = policy_in_force(gradebook, course, name)
        directory = Directory(read_students(gradebook, course))
        marks = read_marks(gradebook, course, name)
        if not marks:
            raise HeldoutError(f"Nothing of {name} is graded yet. Run `heldout grade {name}`.")
        notices = mirror_lateness(gradebook, course, name, marks)
        standings = read_standings(gradebook, course, name, directory, marks)
        current = [student for student, standing in standings.items() if standing.marks]
        # Marks from Formgrader, or a new due date, must reach the student as they reach the LMS.
        stale = [student for student in current if not reports_are_current(course, marks[student])]
        refresh_reports(course, gradebook, name, stale)
        rows = _match_rows(target, name, directory, standings, notices) if target else {}
        standings |= _newer_on_sheet(gradebook, course, name, rows, standings)
        done = [student for student, standing in standings.items() if standing.total is not None]
        untimed = untimed_notices(gradebook, course, name, done, directory)

    archive = _pack_reports(course, name, directory, rows, standings) if reports else None
    if target:
        filled = _fill(target, rows, standings, notices)
        _write(output, target.sheet.table.to_bytes())
        where = f'in "{target.title}", out of {number(target.maximum)}'
        say(f"{output}: {count(filled, 'mark')} {where}.")
    else:
        _write(output, plain_table(standings, directory))
        say(f"{output}: {count(len(done), 'mark')} for {count(len(standings), 'student')}.")
    if reports and archive:
        _write(reports, archive[0])
        say(f"{reports}: {count(archive[1], 'report')}, for Moodle's upload of feedback files.")
    left_out = _say_blanks(standings, directory, target, rows)
    say_list("Notes", notices + untimed)
    return 1 if left_out or (untimed and policy.penalises) else 0


def _read_target(
    course: Course, name: str, to: str, path: Path | None, column: str | None
) -> MarkColumn | None:
    if path is None:
        if to != "csv":
            raise UsageError(f"--to {to} fills in the {_SHEETS[to]}. Download it and add --sheet.")
        return None
    sheet = read_sheet(path, name)
    if sheet.kind == "list" or to not in ("csv", sheet.kind):
        wanted = _SHEETS.get(to, "sheet from Canvas or Moodle")
        raise UsageError(f"{path} reads as a {_SHEETS[sheet.kind]}, not a {wanted}.")
    return find_mark_column(sheet, name, set(course.assignment_names()) - {name}, column)


def _match_rows(
    target: MarkColumn,
    name: str,
    directory: Directory,
    standings: Mapping[str, Standing],
    notices: list[str],
) -> dict[str, Row]:
    sheet, rows = target.sheet, {}
    for row, match in zip(sheet.rows, directory.match([r.person for r in sheet.rows]), strict=True):
        if match.student:
            rows[match.student] = row
        if match.by_name and match.student and standings[match.student].marks:
            notices.append(f"{match.student} is on the row of {row.person} by name alone.")
    if all(standings[student].status == Status.MISSING for student in rows):
        raise HeldoutError(
            f"Nobody who handed in {name} is on {sheet.table.path}. Check that it is this "
            "course's sheet, and for Moodle this assignment's."
        )
    return rows


def _newer_on_sheet(
    gradebook: Gradebook,
    course: Course,
    name: str,
    rows: Mapping[str, Row],
    standings: Mapping[str, Standing],
) -> dict[str, Standing]:
    """Holds back each mark that a time on Moodle's worksheet shows to be wrong."""
    policy = policy_in_force(gradebook, course, name)
    receipts, extensions = read_receipts(gradebook, name), read_extensions(gradebook, name)
    held = {}
    for student, row in rows.items():
        if standings[student].total is None or not row.handed_in:
            continue
        with suppress(ValueError, HeldoutError):
            time = read_lms_time(row.handed_in)
            said = f"The worksheet has it handed in at {time:%Y-%m-%d %H:%M}"
            way = "Collect with it as --roster, then grade."
            if Receipt("", sequence_of(time)).follows(receipts.get(student, Receipt(""))):
                note = f"{said}, after what was collected. Download the work again. {way}"
                held[student] = Standing(Status.NOT_GRADED, note)
            elif policy.penalises and not read_handed_in(course, policy, name, student):
                moment = read_time(policy.timestamp(time), policy.zone)
                if policy.lateness(moment, extensions.get(student, 0)).days:
                    held[student] = Standing(Status.TIME_UNCLEAR, f"{said}, which is late. {way}")
    return held


def _fill(
    target: MarkColumn,
    rows: Mapping[str, Row],
    standings: Mapping[str, Standing],
    notices: list[str],
) -> int:
    filled = changed = 0
    for student, row in rows.items():
        standing, before = standings[student], target.read(row)
        if standing.total is None or standing.marks is None or target.is_closed(row):
            if before.strip("-") and standing.status != Status.MISSING:
                notices.append(f"{student} keeps the sheet's own {before!r}.")
            continue
        if not standing.marks.points:
            raise HeldoutError("The assignment has no points, so there is nothing to scale.")
        if not target.fill(row, standing.total / standing.marks.points):
            notices.append(f"{student} has more than the maximum, which Moodle skips: cut to it.")
        filled += 1
        changed += bool(before.strip("-")) and read_number(before) != read_number(target.read(row))
    if changed:
        notices.append(f"Changed from what the sheet held: {count(changed, 'mark')}.")
    return filled


def _pack_reports(
    course: Course,
    name: str,
    directory: Directory,
    rows: Mapping[str, Row],
    standings: Mapping[str, Standing],
) -> tuple[bytes, int]:
    people = directory.students | {student: row.person for student, row in rows.items()}
    kind = within("moodle", name)
    if not any(person.values(kind) for person in people.values()):
        raise UsageError("--reports needs Moodle's ids: add its grading worksheet as --sheet.")
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for student, standing in standings.items():
            person = people[student]
            # A report with a mark that is still open would have to be taken back.
            if standing.marks and standing.status in (Status.GRADED, Status.NOT_GRADED):
                for participant in person.values(kind)[:1]:
                    for path in sorted(course.folder(course.feedback, name, student).glob(REPORTS)):
                        archive.write(
                            path, moodle_feedback_path(person.name, participant, path.name)
                        )
    return data.getvalue(), len(archive.namelist())


def _write(path: Path, data: bytes) -> None:
    """In one step, since the output may be the sheet itself."""
    partial = path.with_name(f".{path.name}.partial") if path.name else path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise HeldoutError(f"{path} cannot be written: {error.strerror}.") from None


def _say_blanks(
    standings: Mapping[str, Standing],
    directory: Directory,
    target: MarkColumn | None,
    rows: Mapping[str, Row],
) -> bool:
    """Returns whether any work that was handed in got no mark."""
    groups, missing = defaultdict(list), []
    for student, standing in standings.items():
        if standing.status == Status.MISSING:
            missing += [student] if student in rows or not target else []
        elif target and student not in rows:
            groups["Handed in, but no row of the sheet is certainly theirs"].append(student)
        elif standing.total is None:
            groups[f"Left blank, {standing.status}. {standing.note.rstrip('.')}"].append(student)
    for title, students in groups.items():
        say_students(title, students, directory)
    if target:
        matched = {row.index for row in rows.values()}
        missing += [str(row.person) for row in target.sheet.rows if row.index not in matched]
    say_students("Left blank, nothing collected", missing, directory)
    return bool(groups)
