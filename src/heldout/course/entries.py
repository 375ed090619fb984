"""One question's marks across the class, read and written in bulk."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from nbgrader.api import new_uuid
from sqlalchemy import Column, Connection, Integer, String, Table, text

from heldout.course.digests import digest
from heldout.course.gradebook import TABLES, Gradebook
from heldout.course.history import Event, now, record
from heldout.course.marks import SUBMITTED


class Question(NamedTuple):
    """A graded cell."""

    assignment: str
    notebook: str
    grade_id: str


class Entry(Struct, frozen=True):
    """One student's mark for one question."""

    student: str
    # The submission's id in the gradebook, which names nobody.
    handle: str
    grade_row: str
    notebook_row: str
    points: float
    auto: float | None
    manual: float | None
    comment: str
    # The rubric items that it was given.
    items: frozenset[int]
    flag: str
    # A digest of the student's answer.
    answer: str

    @property
    def version(self) -> str:
        seen = self.points, self.auto, self.manual, self.comment, sorted(self.items), self.flag
        return f"{self.answer[:16]}.{digest(seen)[:16]}"

    @property
    def state(self) -> tuple[float | None, str]:
        """What people have put in."""
        return self.manual, self.comment

    @property
    def needs_person(self) -> bool:
        return bool(self.flag) or (self.auto is None and self.manual is None)


class Handed(NamedTuple):
    """A submission."""

    handle: str
    student: str
    name: str


TICKS = Table(
    "heldout_rubric_tick",
    TABLES,
    Column("item", Integer, primary_key=True),
    Column("student", String(128), primary_key=True),
)

_HANDED = text(f"""
    SELECT DISTINCT sa.id, s.id, s.first_name, s.last_name {SUBMITTED}
    JOIN student s ON s.id = sa.student_id
    WHERE a.name = :assignment
""")
# nbgrader hangs a comment on the answer cell. A test cell has none, so it takes the comment itself.
_COMMENTED_CELL = text("""
    SELECT b.id FROM base_cell b
    JOIN notebook n ON n.id = b.notebook_id
    JOIN assignment a ON a.id = n.assignment_id
    WHERE a.name = :assignment AND n.name = :notebook AND b.name = :grade_id
    ORDER BY CASE WHEN b.type = 'GradeCell' THEN 1 ELSE 0 END
""")
_ENTRIES = f"""
    SELECT sa.student_id, sa.id, g.id, sn.id, COALESCE(gc.max_score, tc.max_score), g.auto_score,
        g.manual_score, c.manual_comment, g.needs_manual_grade, f.flag, f.answer {SUBMITTED}
    JOIN base_cell b ON b.notebook_id = n.id
    JOIN grade g ON g.cell_id = b.id AND g.notebook_id = sn.id
    LEFT JOIN grade_cells gc ON gc.id = b.id
    LEFT JOIN task_cells tc ON tc.id = b.id
    LEFT JOIN heldout_basis f ON f.id = g.id
    LEFT JOIN comment c ON c.cell_id = :cell AND c.notebook_id = sn.id
    WHERE a.name = :assignment AND n.name = :notebook AND b.name = :grade_id
"""
_TICKS = """
    SELECT t.student, t.item FROM heldout_rubric_item i
    JOIN heldout_rubric_tick t ON t.item = i.id
    WHERE i.assignment = :assignment AND i.notebook = :notebook AND i.grade_id = :grade_id
"""
_SET_SCORE = text(
    "UPDATE grade SET manual_score = :score, needs_manual_grade = :open WHERE id = :id"
)
_ADD_COMMENT = text("INSERT INTO comment (id, cell_id, notebook_id) VALUES (:id, :cell, :notebook)")
_SET_COMMENT = text(
    "UPDATE comment SET manual_comment = :text WHERE cell_id = :cell AND notebook_id = :notebook"
)
_COMMENTED = text("SELECT notebook_id FROM comment WHERE cell_id = :cell")
_UNTICK = text("DELETE FROM heldout_rubric_tick WHERE item = :item AND student = :student")


def read_handed(gradebook: Gradebook, assignment: str) -> dict[str, Handed]:
    """By student id."""
    rows = gradebook.db.connection().execute(_HANDED, {"assignment": assignment}).all()
    return {
        student: Handed(handle, student, " ".join(filter(None, (first, last))))
        for handle, student, first, last in rows
    }


def read_entries(
    gradebook: Gradebook, question: Question, student: str | None = None
) -> dict[str, Entry]:
    """By handle and in that order, which is fixed and has nothing to do with the names."""
    connection = gradebook.db.connection()
    keys = {**question._asdict(), "student": student}
    keys["cell"] = connection.scalar(_COMMENTED_CELL, keys)
    ticks, grades = _TICKS, _ENTRIES
    if student is not None:
        ticks, grades = (
            f"{ticks} AND t.student = :student",
            f"{grades} AND sa.student_id = :student",
        )

    items = defaultdict(list)
    for who, item in connection.execute(text(ticks), keys).all():
        items[who].append(item)
    entries = {}
    for row in connection.execute(text(f"{grades} ORDER BY sa.id"), keys).all():
        *fields, comment, is_open, flag, answer = row
        fields += comment or "", frozenset(items[row[0]]), (is_open and flag) or "", answer or ""
        entry = Entry(*fields)
        entries[entry.handle] = entry
    return entries


def write_entries(
    connection: Connection,
    question: Question,
    changes: Sequence[tuple[Entry, Entry]],
    who: str,
    how: str,
) -> None:
    """Stores each change from one entry to the other, with its history. The caller commits."""
    if not changes:
        return
    scores = [{"id": e.grade_row, "score": e.manual, "open": e.needs_person} for _, e in changes]
    connection.execute(_SET_SCORE, scores)

    cell = connection.scalar(_COMMENTED_CELL, question._asdict())
    comments = [
        {"cell": cell, "notebook": new.notebook_row, "text": new.comment or None}
        for old, new in changes
        if new.comment != old.comment
    ]
    present = set(connection.scalars(_COMMENTED, {"cell": cell}).all())
    absent = [{"id": new_uuid(), **row} for row in comments if row["notebook"] not in present]
    dropped = [{"item": i, "student": o.student} for o, n in changes for i in o.items - n.items]
    added = [{"item": i, "student": o.student} for o, n in changes for i in n.items - o.items]
    for statement, rows in (
        (_ADD_COMMENT, absent),
        (_SET_COMMENT, comments),
        (_UNTICK, dropped),
        (TICKS.insert(), added),
    ):
        if rows:
            connection.execute(statement, rows)

    place, stamp = (question.notebook, question.grade_id), (who, how, now())
    events = [
        Event(old.student, *place, old.manual, new.manual, old.comment, new.comment, *stamp)
        for old, new in changes
    ]
    record(connection, question.assignment, events)
