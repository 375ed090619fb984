"""Who changed which mark, when, and from what to what."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import asdict

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import HISTORY
from heldout.model.marks import Mark, Marks, Question


class Event(Struct, frozen=True):
    notebook: str
    grade_id: str
    # Manual scores: None is "not marked", or "no override".
    old_score: float | None
    new_score: float | None
    old_comment: str
    new_comment: str
    # These are empty for a change that another tool made.
    who: str = ""
    how: str = ""
    time: str = ""

    @property
    def question(self) -> Question:
        return Question(self.notebook, self.grade_id)


def write_history(
    book: Gradebook, name: str, changes: Iterable[tuple[str, Mark, Mark]], who: str, how: str
) -> None:
    """Each change is a student, and their mark before and after."""
    time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    rows = []
    for student, old, new in changes:
        event = Event(
            *new.question, old.manual, new.manual, old.comment, new.comment, who, how, time
        )
        rows.append({"assignment": name, "student": student, **asdict(event)})
    book.insert(HISTORY, rows)


def read_history(book: Gradebook, marks: Marks) -> list[Event]:
    """Newest first. Formgrader keeps no record, so its changes are told by the gaps they leave."""
    events = []
    known: dict[Question, tuple[float | None, str]] = {}

    def note_gap(question: Question, score: float | None, comment: str) -> None:
        last_score, last_comment = known.get(question, (None, ""))
        if (last_score, last_comment) != (score, comment):
            events.append(Event(*question, last_score, score, last_comment, comment))

    rows = book.rows(HISTORY, assignment=marks.assignment, student=marks.student)
    for row in sorted(rows, key=lambda row: row.id):
        event = Event(*(getattr(row, field) for field in Event.__struct_fields__))
        note_gap(event.question, event.old_score, event.old_comment)
        events.append(event)
        known[event.question] = event.new_score, event.new_comment
    for mark in marks.marks:
        note_gap(mark.question, mark.manual, mark.comment)
    return events[::-1]
