"""The checks that students have made: their budget, and what the class is getting wrong."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import bindparam, func, select

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import CHECK
from heldout.model.marks import Question
from heldout.model.practice import Practice

_LAST_IDS = (
    select(func.max(CHECK.c.id))
    .filter_by(assignment=bindparam("name"))
    .group_by(CHECK.c.student, CHECK.c.notebook, CHECK.c.grade_id)
)
_LATEST = CHECK.select().where(CHECK.c.id.in_(_LAST_IDS))


class PastCheck(Struct, frozen=True):
    student: str
    question: Question
    # Digests of the answer, and of the source, graders and software that judged it.
    answer: str
    source: str
    is_spent: bool
    time: datetime
    shown: Practice


def read_checks(book: Gradebook, name: str, student: str) -> list[PastCheck]:
    """Oldest first."""
    rows = book.rows(CHECK, assignment=name, student=student)
    return list(map(_past_check, sorted(rows, key=lambda row: row.id)))


def read_latest_checks(book: Gradebook, name: str) -> list[PastCheck]:
    """Each student's last of each exercise."""
    return list(map(_past_check, book.query(_LATEST, name=name)))


def write_checks(book: Gradebook, name: str, checks: Iterable[PastCheck]) -> None:
    rows = [
        {
            "assignment": name,
            "student": check.student,
            **check.question._asdict(),
            "answer": check.answer,
            "source": check.source,
            "is_spent": check.is_spent,
            "time": check.time.timestamp(),
            "shown": msgspec.json.encode(check.shown).decode(),
        }
        for check in checks
    ]
    book.insert(CHECK, rows)


def _past_check(row: Any) -> PastCheck:
    question, time = Question(row.notebook, row.grade_id), datetime.fromtimestamp(row.time, UTC)
    shown = msgspec.json.decode(row.shown, type=Practice)
    return PastCheck(row.student, question, row.answer, row.source, row.is_spent, time, shown)
