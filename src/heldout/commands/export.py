"""`heldout export`."""

from collections import defaultdict
from pathlib import Path

from heldout.commands.terminal import say, say_list, say_students
from heldout.course.export import Export, prepare_export
from heldout.course.settings import load_course
from heldout.model.errors import UsageError
from heldout.model.text import count, number


def run(
    name: str, to: str, sheet: Path | None, output: Path, reports: Path | None, column: str | None
) -> int:
    course = load_course()
    course.choose(name)
    if output.suffix.lower() == ".xlsx":
        raise UsageError(f"The output is a CSV file. Name it {output.with_suffix('.csv')}.")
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


def _say_blanks(export: Export) -> bool:
    """Returns whether any work that was handed in got no mark."""
    target, groups, missing = export.target, defaultdict(list), []
    for student, own in export.status.students.items():
        has_row = target is None or student in target.rows
        if own.marks.is_missing:
            missing += [student] if has_row else []
        elif not has_row:
            groups["Handed in, but no row of the sheet is certainly theirs"].append(student)
        elif student in export.blanks:
            groups[f"Left blank, {export.blanks[student].rstrip('.')}"].append(student)
    for title, students in groups.items():
        say_students(title, students, export.status.people)
    missing += map(str, target.strangers() if target else ())
    say_students("Left blank, nothing collected", missing, export.status.people)
    return bool(groups)
