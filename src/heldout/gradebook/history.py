"""Who changed which mark, when, and from what to what, and what else befell a submission."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import HISTORY
from heldout.model.marks import Mark, Marks, Question

# Values of `Event.how`. A mark that was saved by itself has none.
GROUP, RUBRIC_EDIT, REGRADE, EXTENDED = "group", "rubric edit", "regrade", "extension"
TEAMWORK = "group work"


class Event(Struct, frozen=True):
    # Empty for a regrade or an extension, which `new_comment` tells of.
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
    time, rows = _now(), []
    for student, old, new in changes:
        event = Event(
            *new.question, old.manual, new.manual, old.comment, new.comment, who, how, time
        )
        rows.append({"assignment": name, "student": student, **asdict(event)})
    book.insert(HISTORY, rows)


def write_notice(
    book: Gradebook, name: str, student: str, how: str, text: str, who: str = ""
) -> None:
    """Of something that concerns the whole submission."""
    event = Event("", "", None, None, "", text, who, how, _now())
    book.insert(HISTORY, [{"assignment": name, "student": student, **asdict(event)}])


def read_regrades(book: Gradebook, name: str, only: str | None) -> defaultdict[str, list[str]]:
    """By student: what each changed, oldest first."""
    regrades = defaultdict(list)
    for row in _rows(book, assignment=name, how=REGRADE, **({"student": only} if only else {})):
        regrades[row.student].append(row.new_comment)
    return regrades


def keep_regrades_from_students(book: Gradebook, name: str) -> None:
    """They changed marks that no student has seen, so only the history tells of them."""
    rows = _rows(book, assignment=name, how=REGRADE)
    book.update(HISTORY, [{"id": row.id, "how": f"{REGRADE} before publishing"} for row in rows])


def read_marked_by(book: Gradebook, name: str, question: Question, who: str) -> list[str]:
    """The students whose answers this person saved one by one, the latest first."""
    rows = _rows(book, assignment=name, **question._asdict(), who=who, how="")
    return list(dict.fromkeys(row.student for row in reversed(rows)))


def read_group_marks(
    book: Gradebook, name: str, question: Question
) -> dict[str, tuple[float | None, str]]:
    """The score and comment that each student was last given as one of a group."""
    rows = _rows(book, assignment=name, **question._asdict(), how=GROUP)
    return {row.student: (row.new_score, row.new_comment) for row in rows}


def read_history(book: Gradebook, marks: Marks) -> list[Event]:
    """Newest first. Formgrader keeps no record, so its changes are told by the gaps they leave."""
    events = []
    known: dict[Question, tuple[float | None, str]] = {}

    def note_gap(question: Question, score: float | None, comment: str) -> None:
        last_score, last_comment = known.get(question, (None, ""))
        if (last_score, last_comment) != (score, comment):
            events.append(Event(*question, last_score, score, last_comment, comment))

    def is_theirs(row: Any) -> bool:
        is_about_work = row.grade_id or row.how.startswith(REGRADE)
        return bool(row.student == (marks.holder if is_about_work else marks.student))

    students = {marks.student, marks.holder}
    rows = (
        row for who in students for row in _rows(book, assignment=marks.assignment, student=who)
    )
    for row in sorted(filter(is_theirs, rows), key=lambda row: row.id):
        event = Event(*(getattr(row, field) for field in Event.__struct_fields__))
        if event.grade_id:
            note_gap(event.question, event.old_score, event.old_comment)
        events.append(event)
        known[event.question] = event.new_score, event.new_comment
    for mark in marks.marks:
        note_gap(mark.question, mark.manual, mark.comment)
    return events[::-1]


def _rows(book: Gradebook, **equal: str) -> list[Any]:
    return sorted(book.rows(HISTORY, **equal), key=lambda row: row.id)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
