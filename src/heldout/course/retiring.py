"""Setting aside the manual marks of a cell that leaves the source, until it comes back."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, func, select

from heldout.course.gradebook import BASES, RETIRED, Gradebook
from heldout.course.marks import SUBMITTED, of_assignment
from heldout.course.rows import BASE_CELL, CELL_TABLES, COMMENT, GRADE, put

_ROWS = f"""
    SELECT sa.student_id, n.name AS notebook, b.id AS cell_id, b.type, sn.id AS notebook_id,
        g.id AS grade, g.manual_score, g.extra_credit, c.manual_comment {SUBMITTED}
    JOIN base_cell b ON b.notebook_id = n.id AND b.name = :cell
    LEFT JOIN grade g ON g.cell_id = b.id AND g.notebook_id = sn.id
    LEFT JOIN comment c ON c.cell_id = b.id AND c.notebook_id = sn.id
"""
_KEPT = ("manual_score", "extra_credit", "manual_comment")


def retire_cell(connection: Connection, name: str, cell: Row[Any]) -> None:
    """Deletes a row of `base_cell` and all that hangs on it."""
    for row in connection.execute(of_assignment(_ROWS), {"name": name, "cell": cell.name}).all():
        kept = {c: getattr(row, c) for c in _KEPT if getattr(row, c) not in (None, "")}
        if kept and row.cell_id == cell.id:
            key = {"student": row.student_id, "notebook": row.notebook, "grade_id": cell.name}
            put(connection, RETIRED, {"assignment": name, **key}, kept)
    grades = select(GRADE.c.id).filter_by(cell_id=cell.id)
    connection.execute(BASES.delete().where(BASES.c.id.in_(grades)))
    for table in (GRADE, COMMENT):
        connection.execute(table.delete().filter_by(cell_id=cell.id))
    for table in (CELL_TABLES[cell.type], BASE_CELL):
        connection.execute(table.delete().filter_by(id=cell.id))


def restore_marks(connection: Connection, name: str) -> None:
    for kept in connection.execute(RETIRED.select().filter_by(assignment=name)).all():
        keys = {"name": name, "cell": kept.grade_id, "student": kept.student}
        found = connection.execute(of_assignment(_ROWS, one_student=True), keys)
        rows = [row for row in found if row.notebook == kept.notebook]
        grade = next((row.grade for row in rows if row.grade), "")
        is_marked = kept.manual_score is not None or kept.extra_credit
        if not rows or (is_marked and not grade):
            continue
        if is_marked:
            scores = {"manual_score": kept.manual_score, "extra_credit": kept.extra_credit}
            put(connection, GRADE, {"id": grade}, scores)
            flag_marks(connection, [grade], "It was given before this cell left and came back.")
        if kept.manual_comment:
            # Formgrader keeps a written answer's comment on the solution cell.
            row = min(rows, key=lambda row: row.type == "GradeCell")
            key = {"cell_id": row.cell_id, "notebook_id": row.notebook_id}
            put(connection, COMMENT, key, {"manual_comment": kept.manual_comment})
        key = {column.name: getattr(kept, column.name) for column in RETIRED.primary_key}
        connection.execute(RETIRED.delete().filter_by(**key))


def flag_marks(connection: Connection, grade_ids: Iterable[str], reason: str) -> None:
    for grade_id in grade_ids:
        put(connection, BASES, {"id": grade_id}, {"flag": reason})
        put(connection, GRADE, {"id": grade_id}, {"needs_manual_grade": True})


def count_retired(gradebook: Gradebook, name: str) -> list[tuple[str, str, int]]:
    """For each notebook and grade_id, how many students have a mark or comment set aside."""
    cell = RETIRED.c.notebook, RETIRED.c.grade_id
    query = select(*cell, func.count()).where(RETIRED.c.assignment == name)
    return [tuple(row) for row in gradebook.db.execute(query.group_by(*cell).order_by(*cell))]
