"""More time for one student, before or after they hand in."""

from msgspec import Struct

from heldout.course.feedback import Settled, settle
from heldout.course.lateness import read_deadlines
from heldout.course.settings import Course, check_name
from heldout.course.status import known_people
from heldout.gradebook.roster import write_extension
from heldout.lms.directory import find_students
from heldout.model.errors import UsageError
from heldout.model.people import describe

MAX_DAYS = 1000


class Extension(Struct):
    # Their id, or what was typed if the course does not know them yet.
    student: str
    days_before: float | None
    settled: Settled


def extend(course: Course, name: str, typed: str, days: float) -> Extension:
    """The caller holds the assignment's lock."""
    if not 0 <= days <= MAX_DAYS:
        raise UsageError(f"--days takes a number from 0 to {MAX_DAYS}.")
    check_name(typed, "a student id")
    with course.open_gradebook() as book:
        with book.transaction():
            people, before = (
                known_people(course, book),
                read_deadlines(course, book, name).extensions,
            )
            # One that belongs to nobody is taken back under the name that it was given.
            students = [typed] if typed in before and not days else find_students(typed, people)
            if len(students) > 1:
                choices = " or ".join(describe(student, people) for student in students)
                raise UsageError(f"{typed!r} could be {choices}. Give the student id.")
            student = students[0] if students else typed
            write_extension(book, name, student, days)
        return Extension(student, before.get(student), settle(course, book, name))
