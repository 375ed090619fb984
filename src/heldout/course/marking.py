"""Changing marks by hand. Each change names the version that it saw, and is whole or refused."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from heldout.course.assignment import RUBRICS_FILE
from heldout.course.settings import Course
from heldout.course.status import ClassStatus, read_status
from heldout.gradebook import rubrics
from heldout.gradebook.copies import is_copy_of
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import GROUP, RUBRIC_EDIT, write_history
from heldout.gradebook.marks import (
    StoredMarks,
    changing_only,
    read_cells,
    student_with,
    write_marks,
)
from heldout.model.errors import HeldoutError
from heldout.model.marks import Mark, Marks, Question, RubricItem
from heldout.model.text import number, printable

MAX_ITEM_COMMENT = 1_000


class Decision(Struct, frozen=True):
    """What a person decided on one question, for one student or a group."""

    question: Question
    # The version of the mark that they saw, for each handle.
    seen: dict[str, str]
    # The versions of the rubric items that they ticked.
    items: frozenset[str] = frozenset()
    # None leaves the score to the items, or with no items to the autograder.
    score: float | None = None
    note: str = ""
    is_group: bool = False


class MarkChange(Struct, frozen=True):
    stored: StoredMarks
    # All of the student's, before the change.
    marks: Marks
    old: Mark
    new: Mark


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    """Of a rubric item."""

    points: float
    comment: str

    def checked(self, most: float) -> "Wording":
        """On one line, so that it can be found again among a student's comments."""
        comment = " ".join(printable(self.comment).split())
        if not -most <= self.points <= most:
            limit = number(most)
            raise HeldoutError(
                f"A rubric item here takes -{limit} to {limit} points, not {self.points:g}."
            )
        if not 0 < len(comment) <= MAX_ITEM_COMMENT:
            raise HeldoutError(
                f"A rubric item needs a comment of 1 to {MAX_ITEM_COMMENT:,} characters."
            )
        return Wording(self.points, comment)


class Conflict(HeldoutError):
    """Marks changed after the page was loaded. The `old` of each is what it is now."""

    def __init__(self, refused: list[MarkChange]) -> None:
        super().__init__("Someone else changed this mark after you opened it.")
        self.refused = refused


def save_marks(
    course: Course, book: Gradebook, name: str, decisions: Sequence[Decision], who: str
) -> list[MarkChange]:
    """Gives every mark that was decided on, also where it stays as it was."""
    handles = {handle for decision in decisions for handle in decision.seen}
    with book.transaction():
        only = student_with(book, *handles) if len(handles) == 1 else None
        status = read_status(course, book, name, only)
        known = {stored.handle: (stored, marks) for stored, marks in _originals(status)}
        changes, refused = [], []
        for decision in decisions:
            items = _ticked(rubrics.read_rubric(book, name, decision.question), decision)
            for handle, version in decision.seen.items():
                old = known[handle][1].mark(decision.question) if handle in known else None
                if not (old and version.startswith(f"{old.answer[:16]}.")):
                    raise HeldoutError(
                        "The answer has changed since you opened it. Reload the page."
                    )
                new = old.marked(items, decision.score, decision.note)
                changes.append(MarkChange(*known[handle], old, new))
                if new != old and version != old.version:
                    refused.append(changes[-1])
        if refused:
            raise Conflict(refused)
        _write(book, status, changes, who, GROUP if any(one.is_group for one in decisions) else "")
        return changes


def _originals(status: ClassStatus) -> list[tuple[StoredMarks, Marks]]:
    """A group's work is marked under its holder's name alone."""
    holders = (own for student, own in status.students.items() if own.marks.holder == student)
    return [(own.stored, own.marks) for own in holders if own.stored]


def _ticked(rubric: list[RubricItem], decision: Decision) -> list[RubricItem]:
    if not decision.seen:
        raise HeldoutError("Choose at least one student.")
    items = [item for item in rubric if item.version in decision.items]
    if len(items) < len(decision.items):
        raise HeldoutError(
            "Someone has changed or removed a rubric item that you ticked. Reload the page to see "
            "it: your ticks are kept."
        )
    return items


def _write(
    book: Gradebook, status: ClassStatus, changes: list[MarkChange], who: str, how: str
) -> list[str]:
    """Gives the holders of the work whose marks are now different."""
    changes = [change for change in changes if change.new != change.old]
    after: dict[str, tuple[StoredMarks, Marks]] = {}
    for change in changes:
        stored, marks = after.get(change.marks.student, (change.stored, change.marks))
        after[marks.student] = stored, marks.with_mark(change.new)
    events = [(one.marks.student, one.old, one.new) for one in changes]
    copies = {
        student: (own.stored, replace(own.marks, marks=after[own.marks.holder][1].marks))
        for student, own in status.students.items()
        if own.stored and own.shared and own.marks.holder in after
        if is_copy_of(own.stored, own.shared)
    }
    with changing_only(book, status.name, after | copies):
        write_marks(book, (after | copies).values())
        write_history(book, status.name, events, who, how)
    return list(after)


@dataclass
class Marking:
    """The rubric of one question of an assignment."""

    course: Course
    book: Gradebook
    name: str
    question: Question

    def rubric(self) -> list[RubricItem]:
        return rubrics.read_rubric(self.book, self.name, self.question)

    def add_item(self, wording: Wording) -> None:
        """One that is there already is not added again."""
        with self.book.transaction():
            new = wording.checked(self._points())
            if new not in (Wording(item.points, item.comment) for item in self.rubric()):
                rubrics.add_item(self.book, self.name, self.question, new.points, new.comment)

    def edit_item(self, version: str, wording: Wording | None, who: str) -> list[str]:
        """Rewords or removes the item of that version, for all who have it. Gives those."""
        with self.book.transaction():
            item = next((item for item in self.rubric() if item.version == version), None)
            if item is None:
                raise HeldoutError("Someone else has changed this rubric item. Reload the page.")
            new = replace(item, **asdict(wording.checked(self._points()))) if wording else None
            status = read_status(self.course, self.book, self.name)
            changes = [
                MarkChange(stored, marks, old, old.with_item_changed(item, new))
                for stored, marks in _originals(status)
                if (old := marks.mark(self.question))
            ]
            rubrics.change_item(self.book, item, new)
            return _write(self.book, status, changes, who, RUBRIC_EDIT)

    def start_rubric(self, points: dict[str, float]) -> None:
        """Copies in the instructor's, unless the question has had items before."""
        if rubrics.has_had_items(self.book, self.name, self.question):
            return
        if items := starting_rubrics(self.course, self.name, points).get(self.question.grade_id):
            with self.book.transaction():
                if not rubrics.has_had_items(self.book, self.name, self.question):
                    for item in items:
                        self.add_item(item)

    def _points(self) -> float:
        for cell in read_cells(self.book, self.name):
            if (cell.notebook, cell.grade_id) == self.question and cell.points is not None:
                return float(cell.points)
        raise HeldoutError("This question is no longer in the gradebook. Reload the page.")


def starting_rubrics(
    course: Course, name: str, points: dict[str, float]
) -> dict[str, list[Wording]]:
    """`points` has the assignment's manually marked questions, by grade_id."""
    path = course.graders / name / RUBRICS_FILE
    if not path.is_file():
        return {}
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        found = msgspec.convert(content, dict[str, list[Wording]])
        if unknown := sorted(found.keys() - points.keys()):
            known = ", ".join(points) or "none"
            raise HeldoutError(f"{unknown[0]} is not one of the manually graded cells ({known})")
        return {key: [item.checked(points[key]) for item in own] for key, own in found.items()}
    except (ValueError, msgspec.ValidationError, HeldoutError) as error:
        raise HeldoutError(
            f"{path} cannot be used: {str(error).rstrip('.')}. Each item is a [[GRADE_ID]] table "
            "with `points` and `comment`."
        ) from error
