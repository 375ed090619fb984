"""How late each submission is. It is worked out when asked for, so no change needs a regrade."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace
from nbgrader.api import Assignment, Gradebook, Notebook, SubmittedAssignment, SubmittedNotebook
from sqlalchemy import bindparam, select

from heldout.course.deadlines import (
    DAY,
    Policy,
    find_zone,
    read_policy,
    read_time,
    zeroes_late_work,
)
from heldout.course.lms_tables import COLLECTED, DUES, EXTENSIONS, put_rows, read_rows
from heldout.course.settings import Course
from heldout.course.submissions import TIMESTAMP
from heldout.model.errors import HeldoutError
from heldout.model.marks import Lateness, Marks
from heldout.model.text import number, shorten

_GRANTED = (
    select(SubmittedAssignment.student_id, SubmittedAssignment.extension)
    .join(Assignment)
    .where(Assignment.name == bindparam("name"), SubmittedAssignment.extension.is_not(None))
)
_GRANTED_TO_ONE = _GRANTED.where(SubmittedAssignment.student_id == bindparam("student"))


def policy_in_force(gradebook: Gradebook, course: Course, name: str) -> Policy:
    """A course that uses nbgrader's own penalty keeps its due dates in the gradebook."""
    policy = read_policy(course.config, name)
    if policy.due is None and zeroes_late_work(course.config):
        due = gradebook.db.scalar(select(Assignment.duedate).filter_by(name=name))
        return replace(policy, due=due and due.replace(tzinfo=UTC))
    return policy


def read_lateness(
    gradebook: Gradebook, course: Course, name: str, students: Iterable[str]
) -> dict[str, Lateness]:
    policy, students = policy_in_force(gradebook, course, name), list(students)
    # `grade` asks for one student at a time.
    only = {"student": students[0]} if len(students) == 1 else {}
    extensions = read_extensions(gradebook, name, **only) if policy.due else {}
    dues = read_dues(gradebook, name, **only)
    collected = read_rows(gradebook, COLLECTED, assignment=name, **only)
    flagged = {row.student for row in collected if row.late}

    def lateness(student: str) -> Lateness:
        try:
            handed_in = read_handed_in(course, policy, name, student)
            own = policy.for_student(extensions.get(student, 0), dues.get(student))
        except HeldoutError:
            return Lateness(unknown=policy.due is not None)
        if handed_in is None:
            return Lateness(unknown=student in flagged)
        return own.lateness(handed_in)

    return {student: lateness(student) for student in students}


def read_handed_in(course: Course, policy: Policy, name: str, student: str) -> datetime | None:
    """Read from the file, because the gradebook holds nbgrader's misreading of its zone."""
    path = course.folder(course.submitted, name, student) / TIMESTAMP
    if path.is_symlink() or not path.is_file():
        return None
    with path.open(errors="replace", encoding="utf-8-sig") as file:
        text = shorten(file.read(200).strip(), 80)
    if not text:
        return None
    zone = policy.zone
    if text[-1].isalpha():
        # The exchange ends a timestamp with the abbreviation of its own zone.
        zone = find_zone(course.setting("Exchange.timezone", str, "")) or zone
    try:
        return read_time(text, zone)
    except ValueError as error:
        raise HeldoutError(f"{path}: {error}") from None


def read_extensions(
    gradebook: Gradebook, name: str, student: str | None = None
) -> dict[str, float]:
    """Days for each student: from `heldout extend`, or else from nbgrader's `grant_extension`."""
    query = _GRANTED if student is None else _GRANTED_TO_ONE
    granted = gradebook.db.connection().execute(query, {"name": name, "student": student})
    only = {} if student is None else {"student": student}
    ours = read_rows(gradebook, EXTENSIONS, assignment=name, **only)
    return {who: extension / DAY for who, extension in granted} | {r.student: r.days for r in ours}


def read_dues(gradebook: Gradebook, name: str, **only: str) -> dict[str, str]:
    return {row.student: row.due for row in read_rows(gradebook, DUES, assignment=name, **only)}


def save_dues(
    gradebook: Gradebook, name: str, policy: Policy, dues: Mapping[str, datetime | None]
) -> dict[str, str]:
    """Returns the date that each student had before, where it changes. The caller commits."""
    stored, before = read_dues(gradebook, name), {}
    for student, due in dues.items():
        text = policy.timestamp(due) if due else ""
        if text != stored.get(student, ""):
            before[student] = stored.get(student, "")
            key = {"assignment": name, "student": student}
            gradebook.db.execute(DUES.delete().filter_by(**key))
            put_rows(gradebook, DUES, [key | {"due": text}] if text else [])
    return before


def set_extension(gradebook: Gradebook, name: str, student: str, days: float) -> None:
    """The caller commits, then mirrors it."""
    put_rows(gradebook, EXTENSIONS, [{"assignment": name, "student": student, "days": days}])
    for submission in _submissions(gradebook, name, [student]):
        submission.extension = None


def move_extension(gradebook: Gradebook, name: str, typed: str, student: str) -> None:
    """Hands over an extension that was granted before the student's id was known."""
    for row in read_rows(gradebook, EXTENSIONS, assignment=name, student=typed):
        gradebook.db.execute(EXTENSIONS.delete().filter_by(assignment=name, student=typed))
        set_extension(gradebook, name, student, row.days)


def mirror_lateness(
    gradebook: Gradebook, course: Course, name: str, marks: Mapping[str, Marks]
) -> list[str]:
    """Copies the due date, extensions and penalties into nbgrader's own fields, and commits.

    Returns a notice for staff wherever nbgrader held something else.
    """
    assignment = gradebook.db.query(Assignment).filter_by(name=name).one_or_none()
    if assignment is None:
        return []
    policy = policy_in_force(gradebook, course, name)
    notices = _mirror_due_date(assignment, policy)
    if policy.due is not None:
        notices += _mirror_extensions(gradebook, name, policy, marks)
    notebooks = (
        gradebook.db.query(SubmittedNotebook, SubmittedAssignment.student_id, Notebook.name)
        .join(SubmittedNotebook.assignment)
        .join(SubmittedNotebook.notebook)
        .filter(Notebook.assignment_id == assignment.id)
        .filter(SubmittedAssignment.student_id.in_(list(marks)))
    )
    for submitted, student, notebook in notebooks:
        earned = sum(mark.score or 0 for mark in marks[student].marks if mark.notebook == notebook)
        submitted.late_submission_penalty = earned * marks[student].lateness.share or None
    gradebook.db.commit()
    return notices


def _mirror_due_date(assignment: Assignment, policy: Policy) -> list[str]:
    theirs = assignment.duedate
    setting = f'c.Heldout.due_dates["{assignment.name}"]'
    if policy.due is None:
        if theirs is None or not policy.percent_per_day:
            return []
        return [f"Formgrader's due date ({theirs} UTC) costs nobody marks: {setting} is not set."]
    assignment.duedate = ours = policy.deadline().replace(tzinfo=None)
    if theirs in (None, ours):
        return []
    return [f"Formgrader's due date was {theirs} UTC. It is now {ours} UTC, as {setting} says."]


def _mirror_extensions(
    gradebook: Gradebook, name: str, policy: Policy, students: Iterable[str]
) -> list[str]:
    ours = {row.student: row.days for row in read_rows(gradebook, EXTENSIONS, assignment=name)}
    notices = []
    for submission in _submissions(gradebook, name, ours.keys() & students):
        days = ours[submission.student_id]
        theirs = submission.extension
        # A change of the clocks makes up to an hour's difference.
        if theirs is not None and abs(theirs / DAY - days) > 1.01 / 24:
            notices.append(
                f"nbgrader gave {submission.student_id} {number(theirs / DAY)} days more. "
                f"It is now {number(days)}, as set by `heldout extend`."
            )
        submission.extension = policy.deadline(days) - policy.deadline() or None
    return notices


def _submissions(
    gradebook: Gradebook, name: str, students: Iterable[str]
) -> list[SubmittedAssignment]:
    query = gradebook.db.query(SubmittedAssignment).join(Assignment)
    return list(
        query.filter(Assignment.name == name, SubmittedAssignment.student_id.in_(list(students)))
    )
