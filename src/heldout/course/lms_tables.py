"""What the gradebook has no place for: extensions, other ids, and what `collect` took."""

from collections.abc import Mapping, Sequence
from typing import Any

from nbgrader.api import Gradebook
from sqlalchemy import Boolean, Column, Float, MetaData, String, Table, and_, bindparam, inspect

_metadata = MetaData()

EXTENSIONS = Table(
    "heldout_extension",
    _metadata,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("days", Float, nullable=False),
)
IDENTITIES = Table(
    "heldout_identity",
    _metadata,
    Column("kind", String(160), primary_key=True),
    Column("value", String(255), primary_key=True),
    Column("student", String(128), nullable=False),
)
COLLECTED = Table(
    "heldout_collected",
    _metadata,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("digest", String(64), nullable=False),
    # Sorts one student's attempts, oldest first. Empty where the LMS gives no order.
    Column("sequence", String(64), nullable=False),
    Column("late", Boolean, nullable=False),
)


def read_rows(gradebook: Gradebook, table: Table, **equal: str) -> Sequence[Any]:
    connection = gradebook.db.connection()
    if not inspect(connection).has_table(table.name):
        return []
    return list(connection.execute(table.select().filter_by(**equal)))


def put_rows(gradebook: Gradebook, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Adds the rows, in place of any with the same keys. The caller commits."""
    if rows:
        drop_rows(gradebook, table, rows)
        gradebook.db.connection().execute(table.insert(), rows)


def drop_rows(gradebook: Gradebook, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    connection = gradebook.db.connection()
    table.create(connection, checkfirst=True)
    same_key = and_(*(column == bindparam(column.name) for column in table.primary_key))
    connection.execute(table.delete().where(same_key), rows)
