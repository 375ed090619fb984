"""The lists that `collect` and `export` print for staff."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill

from heldout.commands.terminal import say
from heldout.course.attempts import read_receipts
from heldout.course.gradebook import Gradebook
from heldout.course.lateness import policy_in_force, read_extensions, read_handed_in
from heldout.course.settings import Course
from heldout.lms.directory import Directory
from heldout.model.errors import HeldoutError
from heldout.model.text import count, shorten


def say_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"{title} ({len(lines)}):")
        for line in lines:
            say(f"  {' '.join(line.split())}")


def say_students(title: str, students: Sequence[str], directory: Directory) -> None:
    """Many go side by side, by id alone."""
    if len(students) <= 20:
        say_list(title, [directory.describe(student) for student in students])
    else:
        say(f"{title} ({len(students)}):")
        text = ", ".join(students)
        say(fill(text, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False))


def due_notices(before: Mapping[str, str]) -> list[str]:
    """An old worksheet takes back an extension as surely as a new one, so staff must hear of it."""
    return [
        f"{student} was due at {due}, but this worksheet says otherwise, and now counts."
        for student, due in before.items()
        if due
    ]


def untimed_notices(
    gradebook: Gradebook, course: Course, name: str, students: Iterable[str], directory: Directory
) -> list[str]:
    """Everything that keeps a late penalty from being right."""
    policy, receipts = policy_in_force(gradebook, course, name), read_receipts(gradebook, name)
    notices, silent = [], []
    for student in students:
        try:
            if read_handed_in(course, policy, name, student):
                continue
        except HeldoutError as error:
            notices += [f"{error}."] if policy.due else []
            continue
        late = receipts[student].late if student in receipts else None
        if late:
            folder = course.folder(course.submitted, name, student)
            way = f" To apply one, put the time in {folder / 'timestamp.txt'}." * policy.penalises
            who = directory.describe(student)
            notices.append(
                f"{who} is late by the LMS, which gives no time, so has no penalty.{way}"
            )
        elif late is None and policy.penalises:
            silent.append(student)
    if silent:
        notices.append(
            f"No time is known for {count(len(silent), 'submission')}, so no late penalty applies: "
            f"{shorten(', '.join(silent), 80)}. For Moodle, collect with --roster WORKSHEET."
        )
    return notices + [
        f"The extension for {typed!r} belongs to no one student. Grant it again by student id, "
        "and take this one back with --days 0."
        for typed, days in read_extensions(gradebook, name).items()
        if days and typed not in directory.students
    ]
