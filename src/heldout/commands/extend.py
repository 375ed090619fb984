"""`heldout extend`: more time for one student, before or after they hand in."""

from difflib import get_close_matches

from heldout.commands.reporting import refresh_reports
from heldout.commands.terminal import say
from heldout.course.gradebook import open_gradebook, transaction
from heldout.course.lateness import policy_in_force, read_dues, read_extensions, set_extension
from heldout.course.marks import read_marks
from heldout.course.roster import read_students
from heldout.course.settings import check_name, load_course
from heldout.lms.directory import Directory, find_students
from heldout.model.errors import UsageError
from heldout.model.marks import Marks
from heldout.model.text import count, number

MAX_DAYS = 1000


def run(name: str, student: str, days: float) -> int:
    if not 0 <= days <= MAX_DAYS:
        raise UsageError(f"--days takes a number from 0 to {MAX_DAYS}.")
    check_name(student, "a student id")
    course = load_course()
    course.require_assignment(name)
    with open_gradebook(course) as gradebook:
        policy = policy_in_force(gradebook, course, name)
        with transaction(gradebook):
            directory = Directory(read_students(gradebook, course))
            extensions = read_extensions(gradebook, name)
            if days or student not in extensions:
                student = _identify(student, directory)
            set_extension(gradebook, name, student, days)
        own = policy.for_student(days, read_dues(gradebook, name).get(student))
        refresh_reports(course, gradebook, name, [student])
        marks = read_marks(gradebook, course, name, student).get(student)

    before = extensions.get(student)
    instead = f", in place of {_days(before)}" if before and before != days else ""
    given = f"{_days(days)} more" if days else "no extension"
    if days and not marks and student not in directory.students:
        close = get_close_matches(student, directory.students, 3)
        say(
            f"The course has no student {student!r} yet. The extension waits for one with that id, "
            "login, address or name." + (f" Did you mean {' or '.join(close)}?" if close else "")
        )
    say(f"{directory.describe(student)} has {given} for {name}{instead}.")
    if own.due:
        by_moodle = ", as Moodle says" if own.deadline() > policy.deadline(days) else ""
        say(f"It is due {own.due:%Y-%m-%d %H:%M %Z}{by_moodle}.")
    elif days:
        say(f"{name} has no due date in c.Heldout.due_dates, so nothing counts as late yet.")
    if marks:
        say(_standing(marks))
    return 0


def _identify(typed: str, directory: Directory) -> str:
    students = find_students(typed, directory.students)
    if len(students) > 1:
        choices = " or ".join(map(directory.describe, students))
        raise UsageError(f"{typed!r} could be {choices}. Give the student id.")
    return students[0] if students else typed


def _days(amount: float) -> str:
    return "1 day" if amount == 1 else f"{number(amount)} days"


def _standing(marks: Marks) -> str:
    late = marks.lateness
    if late.unknown:
        return "It is not known when the work was handed in, so it has no penalty."
    state = f"{count(late.days, 'day')} late" if late.days else "on time"
    penalty = f"a penalty of {number(100 * late.share)}%" if late.share else "no penalty"
    return f"The work is {state}, with {penalty}. The report is up to date."
