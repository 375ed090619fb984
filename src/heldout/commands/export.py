"""`heldout export`."""

from collections import defaultdict
from pathlib import Path

from heldout.commands.terminal import say, say_list, say_students, say_table
from heldout.course.export import Export, prepare_export, term_table
from heldout.course.feedback import settle
from heldout.course.settings import Course, load_course
from heldout.course.status import ClassStatus
from heldout.model.errors import UsageError
from heldout.model.marks import State
from heldout.model.text import count, number
from heldout.model.trees import replace_file


def run(
    name: str | None,
    everything: bool,
    to: str,
    sheet: Path | None,
    output: Path,
    reports: Path | None,
    column: str | None,
) -> int:
    course = load_course()
    if output.suffix.lower() == ".xlsx":
        raise UsageError(f"The output is a CSV file. Name it {output.with_suffix('.csv')}.")
    if everything == (name is not None):
        raise UsageError("Name one assignment, or pass --all for the whole term.")
    if name is None:
        if to != "csv" or sheet or reports or column:
            raise UsageError("--all writes a plain table, so it takes no option but --output.")
        return _export_term(course, output)
    course.choose(name)
    with course.locked(name, say):
        export = prepare_export(course, name, to, sheet, column)
        archive = export.pack_reports() if reports else None
    status, target = export.status, export.target
    export.write_marks(output)
    where = f"for {count(len(status.students), 'student')}"
    if target:
        where = f'in "{target.title}", out of {number(target.maximum)}'
    say(f"{output}: {count(len(export.written), 'mark')} {where}.")
    if reports and archive:
        export.write(reports, archive[0])
        say(f"{reports}: {count(archive[1], 'report')}, for Moodle's upload of feedback files.")

    locked = "Left out, since the grade is locked in Moodle. Unlock it there"
    say_students(locked, export.locked, status.people)
    has_blanks = _say_blanks(export)
    undone = [*export.failures.values(), *course.misnamed(name)]
    say_list("Left undone", undone)
    untimed = status.untimed(export.written)
    say_list("Notes", export.notices + untimed)
    is_unsure = untimed and status.deadlines.policy.penalises
    return 1 if export.locked or has_blanks or undone or is_unsure else 0


def _export_term(course: Course, output: Path) -> int:
    term, undone, notes, is_open = {}, [], [], False
    for name in course.choose(None):
        with course.locked(name, say), course.open_gradebook() as book:
            settled = settle(course, book, name)
        term[name] = settled.status
        undone += [*settled.failures.values(), *course.misnamed(name)]
        notes += [f"{name}: {notice}" for notice in settled.notices]
    replace_file(output, term_table(term))
    students = {student for status in term.values() for student in status.students}
    say(f"{output}: {count(len(students), 'student')}, {count(len(term), 'assignment')}.")
    say_table([_summary(status) for status in term.values()])
    for name, status in term.items():
        everyone = [own.marks for own in status.students.values()]
        for state in State:
            owed = [marks.student for marks in everyone if marks.is_owed and marks.state is state]
            say_students(f"Left blank in {name}, {state}", owed, status.people)
        untimed = status.untimed(marks.student for marks in status.scored)
        notes += [f"{name}: {notice}" for notice in untimed]
        is_open |= any(marks.is_owed for marks in everyone)
        is_open |= bool(untimed) and status.deadlines.policy.penalises
    say_list("Left undone", undone)
    say_list("Notes", notes)
    return 1 if is_open or undone else 0


def _summary(status: ClassStatus) -> tuple[str, str, str]:
    out_of = f"out of {number(status.scored[0].points)}" if status.scored else ""
    tally = (f"{status.tally[state]} {state}" for state in State if status.tally[state])
    return status.name, out_of, ", ".join(tally)


def _say_blanks(export: Export) -> bool:
    """Returns whether any work that was handed in got no mark."""
    target, groups, missing, excused = export.target, defaultdict(list), [], []
    for student, own in export.status.students.items():
        has_row = target is None or student in target.rows
        if own.marks.is_excused:
            excused.append(student)
        elif own.marks.state is State.MISSING:
            missing += [student] if has_row else []
        elif not has_row:
            groups["Handed in, but no row of the sheet is certainly theirs"].append(student)
        elif student in export.blanks:
            groups[f"Left blank, {export.blanks[student].rstrip('.')}"].append(student)
    for title, students in groups.items():
        say_students(title, students, export.status.people)
    missing += map(str, target.strangers() if target else ())
    say_students("Left blank, nothing collected", missing, export.status.people)
    say_students("Left blank, excused", excused, export.status.people)
    return bool(groups)
