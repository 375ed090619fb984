"""Who changed which mark, when, and from what to what."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Column, Connection, Float, Index, Integer, String, Table, Text, select

from heldout.course.gradebook import TABLES, Gradebook
from heldout.model.marks import Marks

HISTORY = Table(
    "heldout_history",
    TABLES,
    Column("id", Integer, primary_key=True),
    *(Column(name, String(128)) for name in ("assignment", "student", "notebook", "grade_id")),
    *(Column(name, Float) for name in ("old_score", "new_score")),
    *(Column(name, Text) for name in ("old_comment", "new_comment", "who", "how", "time")),
    Index("heldout_history_student", "assignment", "student"),
)


class Event(Struct, frozen=True):
    student: str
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


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def record(connection: Connection, assignment: str, events: Sequence[Event]) -> None:
    rows = [{"assignment": assignment, **asdict(event)} for event in events]
    connection.execute(HISTORY.insert(), rows)


def read_history(gradebook: Gradebook, marks: Marks) -> list[Event]:
    """Newest first. Formgrader keeps no record, so its changes are told by the gaps they leave."""
    query = (
        select(*(HISTORY.c[field] for field in Event.__struct_fields__))
        .filter_by(assignment=marks.assignment, student=marks.student)
        .order_by(HISTORY.c.id)
    )
    events = []
    known: dict[tuple[str, str], tuple[float | None, str]] = {}

    def note_gap(notebook: str, grade_id: str, score: float | None, comment: str) -> None:
        last_score, last_comment = known.get((notebook, grade_id), (None, ""))
        if (last_score, last_comment) != (score, comment):
            events.append(
                Event(marks.student, notebook, grade_id, last_score, score, last_comment, comment)
            )

    for row in gradebook.db.execute(query):
        event = Event(*row)
        note_gap(event.notebook, event.grade_id, event.old_score, event.old_comment)
        events.append(event)
        known[event.notebook, event.grade_id] = event.new_score, event.new_comment
    for mark in marks.marks:
        note_gap(mark.notebook, mark.grade_id, mark.manual, mark.comment)
    return events[::-1]
