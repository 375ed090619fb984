"""How late each submission is. It is worked out when asked for, so no change needs a regrade."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.attempts import TIMESTAMP, Attempt
from heldout.course.deadlines import (
    DAY,
    Policy,
    find_zone,
    read_policy,
    read_time,
    zeroes_late_work,
)
from heldout.course.settings import Course
from heldout.gradebook import roster
from heldout.gradebook.database import Gradebook
from heldout.model.marks import Lateness
from heldout.model.text import count, shorten

MINUTE = timedelta(minutes=1)


class Deadlines(Struct, frozen=True):
    """All that decides lateness in one assignment, but for the time of handing in."""

    course: Course
    name: str
    policy: Policy
    # Days by student: from `heldout extend`, or else from nbgrader's `grant_extension`.
    extensions: dict[str, float]
    dues: dict[str, str]
    receipts: dict[str, roster.Receipt]
    excused: frozenset[str]

    def of(self, student: str) -> Policy:
        return self.policy.for_student(self.extensions.get(student, 0), self.dues.get(student))

    def timestamp_file(self, student: str) -> Path:
        folder = self.course.folder(self.course.submitted, self.name, student)
        return folder.relative_to(self.course.submitted.parent) / TIMESTAMP

    def handed_in(self, attempt: Attempt) -> datetime | None:
        """Raises ValueError where the timestamp is not one moment."""
        if not (text := attempt.timestamp):
            return None
        # The exchange ends a timestamp with the abbreviation of its own zone.
        zone = find_zone(self.course.exchange_zone) if text[-1].isalpha() else None
        return read_time(text, zone or self.policy.zone)

    def lateness(self, student: str, attempt: Attempt, holder: str = "") -> Lateness:
        """`holder` is the partner whose folder the attempt is in."""
        holder = holder or student
        try:
            handed_in, own = self.handed_in(attempt), self.of(student)
        except ValueError as error:
            problem = f"{self.timestamp_file(holder)}: {error}."
            is_due = self.policy.due is not None
            return Lateness(unknown=is_due, problem=problem if self.policy.penalises else "")
        is_said_late = holder in self.receipts and bool(self.receipts[holder].late)
        late = own.lateness(handed_in) if handed_in else Lateness(unknown=is_said_late)
        # Canvas's 23:59 is 23:59:59, which is no extension.
        is_extended = own.due is not None and own.deadline() - self.policy.deadline() >= MINUTE
        return replace(late, due=own.due, extended_from=self.policy.due if is_extended else None)


def read_deadlines(
    course: Course, book: Gradebook, name: str, only: str | None = None
) -> Deadlines:
    whose = {"student": only} if only else {}
    policy = read_policy(course.config, name)
    # A course that uses nbgrader's own penalty keeps its due dates in the gradebook.
    if policy.due is None and zeroes_late_work(course.config):
        due = roster.read_due_date(book, name)
        policy = replace(policy, due=due and due.replace(tzinfo=UTC))
    granted = {who: time / DAY for who, time in roster.read_granted(book, name, **whose).items()}
    extensions = granted | roster.read_extensions(book, name, **whose)
    dues = roster.read_dues(book, name, **whose)
    receipts = roster.read_receipts(book, name, **whose)
    excused = roster.read_excused(book, name, **whose)
    return Deadlines(course, name, policy, extensions, dues, receipts, excused)


def save_dues(
    book: Gradebook,
    known: Deadlines,
    dues: Mapping[str, datetime | None],
    source: str = "this worksheet",
) -> list[str]:
    """An old worksheet takes back an extension as surely as a new one, so each gets a notice."""
    texts = {student: known.policy.timestamp(due) if due else "" for student, due in dues.items()}
    changed = {who: text for who, text in texts.items() if text != known.dues.get(who, "")}
    roster.write_dues(book, known.name, changed)
    moved = defaultdict(list)
    for student in changed.keys() & known.dues.keys():
        moved[known.dues[student]].append(student)
    return [
        f"{shorten(', '.join(sorted(who)), 200)} {'were' if who[1:] else 'was'} due at {due}, "
        f"but {source} says otherwise, and now counts."
        for due, who in sorted(moved.items())
    ]


def mirror_deadlines(book: Gradebook, deadlines: Deadlines) -> list[str]:
    """Copies them into nbgrader's own fields. Gives a notice wherever those held something else."""
    name, policy = deadlines.name, deadlines.policy
    theirs, setting = roster.read_due_date(book, name), f'c.Heldout.due_dates["{name}"]'
    if policy.due is None:
        unused = f"Formgrader's due date ({theirs} UTC) costs nobody marks: {setting} is not set."
        return [unused] if theirs and policy.percent_per_day else []
    notices = []
    if theirs != (ours := policy.deadline().replace(tzinfo=None)):
        roster.write_due_date(book, name, ours)
        moved = f"Formgrader's due date was {theirs} UTC. It is now {ours} UTC, as {setting} says."
        notices += [moved] if theirs else []
    granted = roster.read_granted(book, name)
    for student, days in roster.read_extensions(book, name).items():
        before, now = granted.get(student), policy.deadline(days) - policy.deadline() or None
        if before != now:
            roster.write_granted(book, name, student, now)
        # A change of the clocks makes up to an hour's difference.
        if before and abs(before / DAY - days) > 1.01 / 24:
            notices.append(
                f"nbgrader gave {student} {count(before / DAY, 'day')} more. "
                f"It is now {count(days, 'day')}, as set by `heldout extend`."
            )
    return notices
