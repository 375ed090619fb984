"""What is open to students: an assignment, and later its marks."""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from heldout.course.attempts import TIMESTAMP, Attempt
from heldout.course.feedback import settle
from heldout.course.lateness import Deadlines, read_deadlines
from heldout.course.settings import Course
from heldout.course.status import ClassStatus, read_status
from heldout.gradebook import access
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import keep_regrades_from_students
from heldout.gradebook.teams import read_teams
from heldout.model.assignment import Assignment
from heldout.model.errors import HeldoutError
from heldout.model.marks import Lateness, State
from heldout.model.people import describe
from heldout.model.trees import signature
from heldout.notebooks.local import HANDOUT, Handout

EXTENDED = "Extensions still running"


class Offer(Struct, frozen=True):
    """A published assignment, as it stands for one student at one moment."""

    student: str
    deadlines: Deadlines
    has_marks: bool
    now: datetime
    partners: tuple[str, ...] = ()
    # The partner in whose folder the group's work lies, or is to.
    holding_partner: str = ""
    is_in_doubt: bool = False

    @property
    def holder(self) -> str:
        return self.holding_partner or self.student

    @property
    def course(self) -> Course:
        return self.deadlines.course

    @property
    def name(self) -> str:
        return self.deadlines.name

    @property
    def lateness(self) -> Lateness:
        return self.lateness_of(self.student)

    def lateness_of(self, student: str) -> Lateness:
        """Of work that is handed in at this moment."""
        timestamp = self.deadlines.policy.timestamp(self.now)
        return self.deadlines.lateness(student, Attempt("", {TIMESTAMP: timestamp.encode()}))

    @property
    def is_extended(self) -> bool:
        """Whether their extension is still running, or that of a partner, who hands in for them."""
        everyone = map(self.lateness_of, (self.student, *self.partners))
        return any(late.extended_from is not None and not late.days for late in everyone)

    @property
    def shows_marks(self) -> bool:
        """A report holds expected values, so nobody has both it and the right to hand in."""
        return self.has_marks and not self.is_extended

    def clock(self, time: datetime, *, exact: bool = False) -> str:
        return self.deadlines.policy.shown(time, exact=exact)


def read_offers(
    course: Course, book: Gradebook, student: str, now: datetime, only: str | None = None
) -> list[Offer]:
    published = access.read_published(book)
    names = [name for name in course.assignment_names() if only in (None, name)]

    def offer(name: str) -> Offer:
        if not (partners := read_teams(book, name).partners(student)):
            return Offer(student, read_deadlines(course, book, name, student), published[name], now)
        status = read_status(course, book, name, student)
        marks = status.students[student].marks
        # Each member picks the same folder for the first hand-in.
        holder = min(student, *partners) if marks.state is State.MISSING else marks.holder
        group = tuple(partners), holder, bool(marks.sharing.doubt)
        return Offer(student, status.deadlines, published[name], now, *group)

    return [offer(name) for name in names if name in published]


def released_assignment(course: Course, name: str) -> Assignment:
    """As students have it. Hand-ins are read against this, so no edit of the source stops them."""
    path = course.folder(course.release, name) / HANDOUT

    def read() -> Assignment:
        try:
            handout = msgspec.json.decode(path.read_bytes(), type=Handout)
        except (OSError, msgspec.DecodeError):
            way = f"Run `heldout release {name}` first."
            raise HeldoutError(f"{path} is missing or damaged. {way}") from None
        editable = tuple(course.editable.get(name, ()))
        return replace(handout.assignment(f"release/{name}"), editable_files=editable)

    return course.memory.recall(path, signature(path), read)


def publish(course: Course, name: str) -> Offer:
    """Gives it as it stands for a student with no extension."""
    released_assignment(course, name)
    with course.open_gradebook() as book, book.transaction():
        has_marks = access.read_published(book).get(name, False)
        access.write_published(book, name, has_marks=has_marks)
        return Offer("", read_deadlines(course, book, name), has_marks, datetime.now(UTC))


def withdraw(course: Course, name: str, *, marks_only: bool) -> None:
    with course.open_gradebook() as book, book.transaction():
        if not marks_only:
            access.withdraw(book, name)
        elif name in access.read_published(book):
            access.write_published(book, name, has_marks=False)


def publish_marks(course: Course, name: str, *, force: bool) -> dict[str, list[str]]:
    """Gives what speaks against it, by kind. The caller holds the assignment's lock."""
    with course.open_gradebook() as book:
        objections = _objections(read_status(course, book, name))
        if force or not objections:
            with book.transaction():
                if not access.read_published(book).get(name):
                    keep_regrades_from_students(book, name)
                access.write_published(book, name, has_marks=True)
            settle(course, book, name)
    return objections


def _objections(status: ClassStatus) -> dict[str, list[str]]:
    now, policy = datetime.now(UTC), status.deadlines.policy
    early, extended, unmarked = [], [], []
    if policy.due and not policy.lateness(now).days:
        early.append(f"It is due on {policy.shown(policy.due)}.")
    for student, own in status.students.items():
        offer, who = Offer(student, status.deadlines, True, now), describe(student, status.people)
        if offer.is_extended and (due := offer.lateness.due):
            extended.append(f"{who}: until {offer.clock(due)}")
        elif own.marks.is_owed:
            unmarked.append(f"{who}: {own.marks.remark}")
    found = {"Not due yet": early, EXTENDED: extended, "Not marked": unmarked}
    return {kind: lines for kind, lines in found.items() if lines}
