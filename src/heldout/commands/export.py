"""`heldout export`: the marks as a plain table, or filled into the LMS's own sheet."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from heldout.commands.listing import due_notices, say_list, say_students, untimed_notices
from heldout.commands.reporting import REPORTS, refresh_reports, reports_are_current
from heldout.commands.standing import Standing, Status, plain_table, read_standings
from heldout.commands.terminal import say
from heldout.course.attempts import Receipt, read_receipts
from heldout.course.deadlines import read_time
from heldout.course.gradebook import Gradebook, open_gradebook, transaction
from heldout.course.lateness import (
    mirror_lateness,
    policy_in_force,
    read_dues,
    read_extensions,
    read_handed_in,
    save_dues,
)
from heldout.course.marks import read_marks
from heldout.course.roster import read_students
from heldout.course.settings import Course, load_course
from heldout.lms.directory import Directory
from heldout.lms.gradesheet import GradeSheet, pack_reports, read_gradesheet
from heldout.lms.times import sequence_of
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.text import count, number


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
    if output.suffix.lower() == ".xlsx":
        raise UsageError(f"The output is a CSV file. Name it {output.with_suffix('.csv')}.")
    with open_gradebook(course) as gradebook:
        policy = policy_in_force(gradebook, course, name)
        known = read_students(gradebook, course)
        directory = Directory(known)
        handed_in = sorted({*course.students(name), *read_marks(gradebook, course, name)})
        target = read_gradesheet(
            sheet, to, column, name, course.assignment_names(), known, handed_in
        )
        with transaction(gradebook):
            moved = save_dues(gradebook, name, policy, target.dues(policy.clock) if target else {})
        marks = read_marks(gradebook, course, name)
        if not marks:
            raise HeldoutError(f"Nothing of {name} is graded yet. Run `heldout grade {name}`.")
        notices = mirror_lateness(gradebook, course, name, marks) + due_notices(moved)
        standings = read_standings(gradebook, course, name, directory, marks)
        current = [student for student, standing in standings.items() if standing.marks]
        # Marks from Formgrader, or a new due date, must reach the student as they reach the LMS.
        stale = [student for student in current if not reports_are_current(course, marks[student])]
        refresh_reports(course, gradebook, name, stale)
        if target:
            standings |= _newer_on_sheet(gradebook, course, name, target, standings)
        totals = {s: own.total for s, own in standings.items() if own.total is not None}
        untimed = untimed_notices(gradebook, course, name, totals, directory)

    archive = None
    if reports:
        # A report with a mark that is still open would have to be taken back.
        final = {
            student: sorted(course.folder(course.feedback, name, student).glob(REPORTS))
            for student, standing in standings.items()
            if standing.marks and standing.status in (Status.GRADED, Status.NOT_GRADED)
        }
        archive = pack_reports(final, name, known, target)
    locked: list[str] = []
    if target:
        filled = target.fill(
            {s: (totals[s], marks[s].points) if s in totals else None for s in handed_in}
        )
        locked = filled.locked
        notices += filled.notices + _write(output, filled.data, target)
        where = f'in "{target.title}", out of {number(target.maximum)}'
        say(f"{output}: {count(len(filled.written), 'mark')} {where}.")
    else:
        _write(output, plain_table(standings, directory), target)
        say(f"{output}: {count(len(totals), 'mark')} for {count(len(standings), 'student')}.")
    if reports and archive:
        notices += _write(reports, archive[0], target)
        say(f"{reports}: {count(archive[1], 'report')}, for Moodle's upload of feedback files.")
    say_students(
        "Left out, since the grade is locked in Moodle. Unlock it there", locked, directory
    )
    left_out = _say_blanks(standings, directory, target)
    say_list("Notes", notices + untimed)
    return 1 if locked or left_out or (untimed and policy.penalises) else 0


def _newer_on_sheet(
    gradebook: Gradebook,
    course: Course,
    name: str,
    target: GradeSheet,
    standings: Mapping[str, Standing],
) -> dict[str, Standing]:
    """Holds back each mark that a time on Moodle's worksheet shows to be wrong."""
    policy = policy_in_force(gradebook, course, name)
    receipts, extensions = read_receipts(gradebook, name), read_extensions(gradebook, name)
    dues, held = read_dues(gradebook, name), {}
    for student in target.rows:
        time = target.time_handed_in(student)
        if standings[student].total is None or not time:
            continue
        with suppress(ValueError, HeldoutError):
            said = f"The worksheet has it handed in at {time:%Y-%m-%d %H:%M}"
            way = "Collect with it as --roster, then grade."
            if Receipt("", sequence_of(time)).follows(receipts.get(student, Receipt(""))):
                note = f"{said}, after what was collected. Download the work again. {way}"
                held[student] = Standing(Status.NOT_GRADED, note)
            elif policy.penalises and not read_handed_in(course, policy, name, student):
                moment = read_time(policy.timestamp(time), policy.zone)
                own = policy.for_student(extensions.get(student, 0), dues.get(student))
                if own.lateness(moment).days:
                    held[student] = Standing(Status.TIME_UNCLEAR, f"{said}, which is late. {way}")
    return held


def _write(path: Path, data: bytes, target: GradeSheet | None) -> list[str]:
    """In one step, since the output may be the sheet itself. Returns any notice of that."""
    partial = path.with_name(f".{path.name}.partial") if path.name else path
    try:
        notices = target.keep_original(path) if target else []
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise HeldoutError(f"{path} cannot be written: {error.strerror}.") from None
    return notices


def _say_blanks(
    standings: Mapping[str, Standing], directory: Directory, target: GradeSheet | None
) -> bool:
    """Returns whether any work that was handed in got no mark."""
    rows = target.rows if target else {}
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
        missing += map(str, target.strangers())
    say_students("Left blank, nothing collected", missing, directory)
    return bool(groups)
