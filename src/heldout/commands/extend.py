"""`heldout extend`."""

from difflib import get_close_matches

from heldout.commands.terminal import say, say_list, say_students
from heldout.course.extend import extend
from heldout.course.settings import load_course
from heldout.model.marks import Lateness
from heldout.model.people import describe
from heldout.model.text import count, number


def run(name: str, student: str, days: float) -> int:
    course = load_course()
    course.choose(name)
    with course.locked(name, say):
        done = extend(course, name, student, days)
    student, before, status = done.student, done.days_before, done.settled.status
    own = status.students.get(student)
    if days and not own:
        close = get_close_matches(student, status.students, 3)
        say(
            f"The course has no student {student!r} yet. The extension waits for one with that id, "
            "login, address or name." + (f" Did you mean {' or '.join(close)}?" if close else "")
        )
    given = f"{count(days, 'day')} more" if days else "no extension"
    instead = f", in place of {count(before, 'day')}" if before and before != days else ""
    say(f"{describe(student, status.people)} has {given} for {name}{instead}.")
    if (policy := status.deadlines.of(student)).due:
        is_later = policy.deadline() > status.deadlines.policy.deadline(days)
        say(f"It is due {policy.due:%Y-%m-%d %H:%M %Z}{', as the LMS says' if is_later else ''}.")
    elif days:
        say(f"{name} has no due date in c.Heldout.due_dates, so nothing counts as late yet.")
    if own and own.attempt:
        say(_verdict(own.marks.lateness))
    if days:
        partners = status.teams.partners(student)
        say_students("Their partners keep their own deadlines", partners, status.people)
    say_list("Left undone", list(done.settled.failures.values()))
    return 1 if done.settled.failures else 0


def _verdict(late: Lateness) -> str:
    if late.unknown:
        return late.problem or "It is not known when the work was handed in, so it has no penalty."
    state = f"{count(late.days, 'day')} late" if late.days else "on time"
    penalty = f"a penalty of {number(100 * late.share)}%" if late.share else "no penalty"
    return f"The work is {state}, with {penalty}."
