"""The connection to the gradebook: opening it, transactions, and reading and writing rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    Table,
    bindparam,
    create_engine,
    inspect,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from heldout.gradebook.tables import COURSE, OURS, THEIRS
from heldout.model.errors import HeldoutError
from heldout.model.trees import Memory

LOCK_SECONDS = 20
_DATA_VERSION = text("PRAGMA data_version")

Values = Mapping[str, object]


class Gradebook:
    """Reading needs no transaction and holds no lock. Writing needs one."""

    def __init__(self, connection: Connection, course_id: str, label: object) -> None:
        self._connection, self.course_id, self._label = connection, course_id, label
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._is_in_transaction = False
        # Counts this connection's writes, and their undoing.
        self._changes = 0
        self.memory = Memory()

    @property
    def version(self) -> object:
        """Equal to an earlier one only if nothing has been written since, by any program."""
        return (self._changes, self.query(_DATA_VERSION)) if self._is_sqlite else object()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits all of the block or none. On SQLite nobody else can write meanwhile."""
        if self._is_in_transaction:
            yield
            return
        with _explaining(self._label):
            try:
                self._is_in_transaction = True
                if self._is_sqlite:
                    self._connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield
                self._connection.commit()
            except BaseException:
                self._changes += 1
                self._connection.rollback()
                raise
            finally:
                self._is_in_transaction = False

    def query(self, statement: Executable, **values: object) -> Sequence[Any]:
        with _explaining(self._label):
            rows = self._connection.execute(statement, values).all()
            if not self._is_in_transaction:
                self._connection.rollback()
            return rows

    def rows(self, table: Table, **equal: object) -> Sequence[Any]:
        return self.query(_statement(table, "select", tuple(equal)), **_keyed(equal))

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        self._write(_statement(table, "insert", ()), rows)

    def update(self, table: Table, rows: Sequence[Values], key: Sequence[str] = ("id",)) -> None:
        self._write(_statement(table, "update", tuple(key)), [_keyed(row, key) for row in rows])

    def delete(self, table: Table, rows: Sequence[Values]) -> None:
        """Deletes whatever agrees with one of the rows in the columns that they have."""
        if rows:
            self._write(_statement(table, "delete", tuple(rows[0])), list(map(_keyed, rows)))

    def put(self, table: Table, rows: Sequence[Values]) -> None:
        """Adds the rows, in place of any with the same primary key."""
        key = table.primary_key.columns.keys()
        self.delete(table, [{column: row[column] for column in key} for row in rows])
        self.insert(table, rows)

    def ensure(self, table: Table, key: Values, **values: object) -> Any:
        """Gives the row with that key and those values, and writes only if there is none."""
        found = self.rows(table, **key)
        if not found:
            self.insert(table, [{**key, **values}])
        elif any(getattr(found[0], column) != value for column, value in values.items()):
            self.update(table, [{**key, **values}], tuple(key))
        else:
            return found[0]
        return self.rows(table, **key)[0]

    def _write(self, statement: Executable, rows: Sequence[Values]) -> None:
        assert self._is_in_transaction
        if rows:
            self._changes += 1
            self._connection.execute(statement, rows)

    def _create_missing(self) -> None:
        """Does what nbgrader would, but in one step and without an `alembic` on the PATH."""
        tables = set(inspect(self._connection).get_table_names())
        if tables >= {*THEIRS.tables, *OURS.tables} and self.rows(COURSE, id=self.course_id):
            return
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory
        from nbgrader.api import Base
        from nbgrader.dbutil import ALEMBIC_DIR

        with self.transaction():
            if not inspect(self._connection).get_table_names():
                context = MigrationContext.configure(self._connection)
                context.stamp(ScriptDirectory(ALEMBIC_DIR), "head")
            Base.metadata.create_all(self._connection)
            OURS.create_all(self._connection)
            self.ensure(COURSE, {"id": self.course_id})


@contextmanager
def connect(address: str, file: Path | None, course_id: str) -> Iterator[Gradebook]:
    """`file` is the SQLite file that the address names, whatever characters its path holds."""
    try:
        url = make_url(address)
        if file:
            options = {"timeout": str(LOCK_SECONDS), **url.query}
            url = URL.create("sqlite", database=str(file), query=options)
        engine = create_engine(url)
    except (ArgumentError, ImportError) as error:
        raise HeldoutError(f"nbgrader_config.py: db_url cannot be used: {error}") from error
    label = file or url.render_as_string()
    try:
        with _explaining(label), engine.connect() as connection:
            gradebook = Gradebook(connection, course_id, label)
            gradebook._create_missing()
            yield gradebook
    finally:
        engine.dispose()


@cache
def _statement(table: Table, verb: str, key: tuple[str, ...]) -> Any:
    """Building a statement takes longer than running it."""
    statement = getattr(table, verb)()
    conditions: Values = {column: bindparam(f"key_{column}") for column in key}
    return statement.filter_by(**conditions) if key else statement


def _keyed(row: Values, key: Sequence[str] | None = None) -> dict[str, object]:
    """Names the columns that choose a row apart from those that are written."""
    return {f"key_{name}" if key is None or name in key else name: row[name] for name in row}


@contextmanager
def _explaining(label: object) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig)
        if "locked" in cause:
            way = "Close the program that holds it, then run this again."
        elif "no such column" in cause:
            way = "Back it up, then run `nbgrader db upgrade`."
        else:
            way = "Check the file, its permissions and the free disk space, then run this again."
        raise HeldoutError(f"The gradebook {label} cannot be used: {cause}. {way}") from error
