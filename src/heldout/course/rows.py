"""nbgrader's tables, for statements that its objects would make slow or commit halfway."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from nbgrader import api
from sqlalchemy import Connection, RowMapping, Select, Table, bindparam

ASSIGNMENT: Table = api.Assignment.__table__
NOTEBOOK: Table = api.Notebook.__table__
BASE_CELL: Table = api.BaseCell.__table__
SOURCE_CELL: Table = api.SourceCell.__table__
# By `base_cell.type`.
CELL_TABLES: dict[str, Table] = {
    kind.__name__: kind.__table__ for kind in (api.GradeCell, api.SolutionCell, api.TaskCell)
}
STUDENT: Table = api.Student.__table__
SUBMITTED_ASSIGNMENT: Table = api.SubmittedAssignment.__table__
SUBMITTED_NOTEBOOK: Table = api.SubmittedNotebook.__table__
GRADE: Table = api.Grade.__table__
COMMENT: Table = api.Comment.__table__

Values = Mapping[str, object]


def insert(connection: Connection, table: Table, values: Values) -> str:
    row = {"id": api.new_uuid(), **values} if "id" in table.c else dict(values)
    connection.execute(table.insert(), row)
    return str(row.get("id"))


@cache
def selection(table: Table, columns: tuple[str, ...]) -> Select[Any]:
    """Building a statement takes longer than running it."""
    return table.select().filter_by(**{column: bindparam(column) for column in columns})


def find(connection: Connection, table: Table, key: Values) -> RowMapping | None:
    return connection.execute(selection(table, tuple(key)), key).mappings().first()


def put(connection: Connection, table: Table, key: Values, values: Values) -> str:
    """Makes the row with that key hold the values, writing only if it does not. Returns its id."""
    row = find(connection, table, key)
    if row is None:
        return insert(connection, table, {**key, **values})
    if any(row[column] != value for column, value in values.items()):
        connection.execute(table.update().filter_by(**key), dict(values))
    return str(row.get("id"))
