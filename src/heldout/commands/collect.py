"""`heldout collect`."""

from collections import Counter
from pathlib import Path

from heldout.commands.terminal import say, say_list, say_students
from heldout.course.collect import Change, Collected, collect, earlier_attempts
from heldout.course.settings import Course, load_course
from heldout.course.status import GROUP_UNCLEAR
from heldout.model.marks import State
from heldout.model.people import describe
from heldout.model.text import count

_WARNINGS = {
    Change.RETIMED: "With the same files but a new time "
    "(check that the download is as new as the sheet)",
    Change.OLDER: "Left as they were, since a later attempt is there "
    "(to go back, delete its folder first)",
}


def run(name: str, download: Path | None, roster: Path | None, groups: str | None) -> int:
    course = load_course()
    course.choose(name)
    with course.locked(name, say):
        done = collect(course, name, download, roster, groups or "")
    return say_collected(course, name, done)


def say_collected(course: Course, name: str, done: Collected) -> int:
    """Gives the exit code."""
    found, changes, status = done.download, done.changes, done.settled.status
    people, tally = status.people, Counter(changes.values())
    parts = [f"{count(len(changes), 'submission')} from {found.source}"]
    parts += [f"{tally[change]} {change}" for change in Change if tally[change]]
    say(f"{name}: {', '.join(parts)}.")
    if teams := [team for team in status.teams.all if team.members]:
        members = {student for team in teams for student in team.members}
        say(f"{count(len(members), 'student')} work in {count(len(teams), 'group')}.")

    again = [s for s in changes if changes[s] is Change.REPLACED or found.senders[s].attempts[1:]]
    kept = earlier_attempts(course, name).relative_to(course.root)
    say_students(f"With earlier attempts, kept in {kept}", again, people)
    for change, title in _WARNINGS.items():
        say_students(title, [student for student in changes if changes[student] is change], people)
    everyone = [own.marks for own in status.students.values()]
    served = (marks for marks in everyone if marks.holder in changes and not marks.is_excused)
    days = {marks.student: marks.lateness.days for marks in served}
    late = [f"{describe(who, people)}: {count(days[who], 'day')}" for who in days if days[who]]
    say_list("Late", late)
    others = (student for student in found.rows or people if student not in found.senders)
    absent = [
        student for student in others if status.students[student].marks.state is State.MISSING
    ]
    say_students(
        "Nothing collected from" if found.unplaced else "Handed in nothing", absent, people
    )
    say_students("Excused", [marks.student for marks in everyone if marks.is_excused], people)
    doubts = (text for texts in status.concerns.get(GROUP_UNCLEAR, {}).values() for text in texts)
    say_list("For a TA to settle in `heldout review`", list(dict.fromkeys(doubts)))
    say_list("Notes", found.notices + done.settled.notices + status.untimed(changes))
    say_list("Not placed", found.unplaced)
    if changes:
        say(f"Next: heldout grade {name}")
    return 1 if found.unplaced or tally[Change.OLDER] else 0
