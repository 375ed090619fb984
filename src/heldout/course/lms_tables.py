"""What the gradebook has no place for: extensions, other ids, and what `collect` took."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Boolean, Column, Float, String, Table, and_, bindparam

from heldout.course.gradebook import TABLES, Gradebook
from heldout.course.rows import selection

EXTENSIONS = Table(
    "heldout_extension",
    TABLES,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("days", Float, nullable=False),
)
# The due date that the LMS gives a student, written as in timestamp.txt.
DUES = Table(
    "heldout_due",
    TABLES,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("due", String(128), nullable=False),
)
IDENTITIES = Table(
    "heldout_identity",
    TABLES,
    Column("kind", String(160), primary_key=True),
    Column("value", String(255), primary_key=True),
    Column("student", String(128), nullable=False),
)
COLLECTED = Table(
    "heldout_collected",
    TABLES,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("digest", String(64), nullable=False),
    # Sorts one student's attempts, oldest first. Empty where the LMS gives no order.
    Column("sequence", String(64), nullable=False),
    # What was written to timestamp.txt.
    Column("timestamp", String(128), nullable=False),
    # Null where the LMS does not say.
    Column("late", Boolean),
)


def read_rows(gradebook: Gradebook, table: Table, **equal: str) -> Sequence[Any]:
    return list(gradebook.db.connection().execute(selection(table, tuple(equal)), equal))


def put_rows(gradebook: Gradebook, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Adds the rows, in place of any with the same keys. The caller commits."""
    if rows:
        connection = gradebook.db.connection()
        same_key = and_(*(column == bindparam(column.name) for column in table.primary_key))
        connection.execute(table.delete().where(same_key), rows)
        connection.execute(table.insert(), rows)
