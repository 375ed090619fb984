"""Opening nbgrader's gradebook, and heldout's own tables in it."""

from collections.abc import Iterator
from contextlib import contextmanager

from nbgrader import api
from nbgrader.api import Gradebook as Gradebook
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import (
    Column,
    Connection,
    Float,
    MetaData,
    String,
    Table,
    Text,
    create_engine,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from heldout.course.settings import CONFIG_FILE, Course
from heldout.model.errors import HeldoutError

LOCK_SECONDS = 20

# Every `heldout_*` table is declared on this, and is created when the gradebook is opened.
TABLES = MetaData()

RESULTS = Table(
    "heldout_result",
    TABLES,
    # A `submitted_notebook`.
    Column("id", String(32), primary_key=True),
    # Digests of the submitted files, of all that the marks depend on, and of the results file.
    Column("submission", String(64), nullable=False),
    Column("fingerprint", String(64), nullable=False),
    Column("stamp", String(64), nullable=False),
    Column("not_graded", Text),
)
# What a mark was last graded on, to tell when a manual one has become doubtful.
BASES = Table(
    "heldout_basis",
    TABLES,
    # A `grade`.
    Column("id", String(32), primary_key=True),
    Column("answer", String(64)),
    Column("auto", Float),
    # Holds only while the grade has `needs_manual_grade`, which marking in any tool clears.
    Column("flag", Text, nullable=False),
)
# The manual marks and comments of cells that have left the source.
RETIRED = Table(
    "heldout_retired",
    TABLES,
    *(
        Column(name, String(128), primary_key=True)
        for name in ("assignment", "student", "notebook", "grade_id")
    ),
    Column("manual_score", Float),
    Column("extra_credit", Float),
    Column("manual_comment", Text),
)


@contextmanager
def open_gradebook(course: Course) -> Iterator[Gradebook]:
    course_id = course.course_id or "default_course"
    try:
        url = make_url(course.db_url)
        if course.database_file and "timeout" not in url.query:
            url = url.update_query_dict({"timeout": str(LOCK_SECONDS)})
        engine = create_engine(url)
    except (ArgumentError, ImportError) as error:
        raise HeldoutError(f"{CONFIG_FILE}: db_url cannot be used: {error}") from error
    with _explaining(course.database_file or url.render_as_string()):
        try:
            with engine.begin() as connection:
                _create_missing(connection, course_id)
        finally:
            engine.dispose()
        with Gradebook(url, course_id) as gradebook:
            yield gradebook


@contextmanager
def transaction(gradebook: Gradebook) -> Iterator[Connection]:
    """Commits all of the block or none. On SQLite nobody else can write from its first read on."""
    session = gradebook.db
    with _explaining(gradebook.engine.url.database):
        try:
            connection = session.connection()
            _lock(connection)
            yield connection
            session.commit()
        except BaseException:
            session.rollback()
            raise


def _lock(connection: Connection) -> None:
    driver = connection.connection.driver_connection
    if connection.dialect.name == "sqlite" and driver and not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _create_missing(connection: Connection, course_id: str) -> None:
    """Does what `Gradebook()` would, but in one step and without an `alembic` on the PATH."""
    known = select(api.Course.__table__).filter_by(id=course_id)
    tables = set(inspect(connection).get_table_names())
    if tables >= {*TABLES.tables, *api.Base.metadata.tables} and connection.scalar(known):
        return
    _lock(connection)
    if not inspect(connection).get_table_names():
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory

        MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    api.Base.metadata.create_all(connection)
    TABLES.create_all(connection)
    if not connection.scalar(known):
        connection.execute(api.Course.__table__.insert(), {"id": course_id})


@contextmanager
def _explaining(where: object) -> Iterator[None]:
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
        raise HeldoutError(f"The gradebook {where} cannot be used: {cause}. {way}") from error
