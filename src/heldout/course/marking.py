"""Changing marks by hand. Each change names the version that it saw, and is whole or refused."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from heldout.course.assignment import RUBRICS_FILE
from heldout.course.settings import Course
from heldout.course.status import StudentStatus, read_status
from heldout.gradebook import rubrics
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import write_history
from heldout.gradebook.marks import read_cells, student_with, write_marks
from heldout.model.errors import HeldoutError
from heldout.model.marks import Mark, Marks, Question, RubricItem
from heldout.model.text import number, printable

MAX_ITEM_COMMENT = 1_000


class Decision(Struct, frozen=True):
    """What a person decided."""

    items: frozenset[int] = frozenset()
    # None leaves the score to the items, or with no items to the autograder.
    score: float | None = None
    note: str = ""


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
    """Marks changed after the page was loaded. `now` has them by handle, with their students'."""

    def __init__(self, now: dict[str, tuple[Marks, Mark]]) -> None:
        super().__init__("Someone else changed this mark after you opened it.")
        self.now = now


@dataclass
class Marking:
    """One question of an assignment, across the class. A change gives the students it reached."""

    course: Course
    book: Gradebook
    name: str
    question: Question

    def rubric(self) -> list[RubricItem]:
        return rubrics.read_rubric(self.book, self.name, self.question)

    def save(self, seen: Mapping[str, str], decision: Decision, who: str) -> list[str]:
        """Marks the submissions of `seen`, which has a version for each handle."""
        with self.book.transaction():
            items = [item for item in self.rubric() if item.id in decision.items]
            if len(items) < len(decision.items):
                raise HeldoutError(
                    "Someone has removed one of these rubric items. Reload the page."
                )
            answers = {
                own.stored.handle: (own, old) for own, old in self._answers(seen) if own.stored
            }
            changes, conflicts = [], {}
            for handle, version in seen.items():
                own, old = answers.get(handle, (None, None))
                if not (own and old and version.startswith(f"{old.answer[:16]}.")):
                    raise HeldoutError(
                        "The answer has changed since you opened it. Reload the page."
                    )
                if (new := old.marked(items, decision.score, decision.note)) != old:
                    changes.append((own, old, new))
                    if version != old.version:
                        conflicts[handle] = own.marks, old
            if conflicts:
                raise Conflict(conflicts)
            return self._write(changes, who, "group" if len(seen) > 1 else "")

    def add_item(self, wording: Wording) -> None:
        with self.book.transaction():
            wording = wording.checked(self._points())
            rubrics.add_item(self.book, self.name, self.question, wording.points, wording.comment)

    def edit_item(self, version: str, wording: Wording | None, who: str) -> list[str]:
        """Rewords or removes the item of that version, for all who have it."""
        with self.book.transaction():
            item = next((item for item in self.rubric() if item.version == version), None)
            if item is None:
                raise HeldoutError("Someone else has changed this rubric item. Reload the page.")
            new = replace(item, **asdict(wording.checked(self._points()))) if wording else None
            changes = [(own, old, old.with_item_changed(item, new)) for own, old in self._answers()]
            rubrics.change_item(self.book, item, new)
            return self._write([c for c in changes if c[1] != c[2]], who, "rubric edit")

    def start_rubric(self, points: dict[str, float]) -> None:
        """Copies in the instructor's, unless the question has had items before."""
        if rubrics.has_had_items(self.book, self.name, self.question):
            return
        if items := starting_rubrics(self.course, self.name, points).get(self.question.grade_id):
            with self.book.transaction():
                if not rubrics.has_had_items(self.book, self.name, self.question):
                    for item in items:
                        self.add_item(item)

    def _answers(self, handles: Collection[str] = ()) -> list[tuple[StudentStatus, Mark]]:
        """Everyone's, or to save time just the one with that handle."""
        only = student_with(self.book, *handles) if len(handles) == 1 else None
        students = read_status(self.course, self.book, self.name, only).students.values()
        return [(own, mark) for own in students if (mark := own.marks.mark(self.question))]

    def _points(self) -> float:
        for cell in read_cells(self.book, self.name):
            if (cell.notebook, cell.grade_id) == self.question and cell.points is not None:
                return float(cell.points)
        raise HeldoutError("This question is no longer in the gradebook. Reload the page.")

    def _write(
        self, changes: list[tuple[StudentStatus, Mark, Mark]], who: str, how: str
    ) -> list[str]:
        marks = [(own.stored, own.marks.with_mark(new)) for own, _, new in changes if own.stored]
        write_marks(self.book, marks)
        events = [(own.marks.student, old, new) for own, old, new in changes]
        write_history(self.book, self.name, events, who, how)
        return [student for student, _, _ in events]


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
