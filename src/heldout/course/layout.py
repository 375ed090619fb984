"""The gradebook's rows for an assignment, kept in line with its source.

nbgrader refuses to change them once there are submissions, and commits after every cell.
"""

import json
from dataclasses import dataclass, field

import nbformat
from nbgrader import utils
from sqlalchemy import Connection, select

from heldout.course.gradebook import RESULTS, Gradebook, transaction
from heldout.course.retiring import flag_marks, restore_marks, retire_cell
from heldout.course.rows import (
    ASSIGNMENT,
    BASE_CELL,
    CELL_TABLES,
    COMMENT,
    GRADE,
    NOTEBOOK,
    SOURCE_CELL,
    SUBMITTED_ASSIGNMENT,
    SUBMITTED_NOTEBOOK,
    find,
    insert,
    put,
)
from heldout.model.assignment import Assignment, Json, SourceCell, SourceNotebook
from heldout.model.text import number


@dataclass
class NotebookLayout:
    id: str
    # Row ids by grade_id.
    graded: dict[str, str] = field(default_factory=dict)
    commented: dict[str, str] = field(default_factory=dict)
    # Whether a cell came, went or changed its points.
    changed: bool = False


@dataclass
class Layout:
    name: str
    id: str
    notebooks: dict[str, NotebookLayout]
    changed: bool = False


def align_gradebook(gradebook: Gradebook, assignment: Assignment) -> Layout:
    """Writes nothing when the two already agree."""
    with transaction(gradebook) as connection:
        known = connection.scalar(select(ASSIGNMENT.c.id).filter_by(name=assignment.name))
        row = {"name": assignment.name, "course_id": gradebook.course_id}
        layout = Layout(assignment.name, known or insert(connection, ASSIGNMENT, row), {})
        for notebook in assignment.notebooks:
            layout.notebooks[notebook.name] = _align_notebook(connection, layout, notebook)
        dropped = _drop_other_notebooks(connection, layout)
        layout.changed = dropped or any(nb.changed for nb in layout.notebooks.values())
        if layout.changed:
            submissions = SUBMITTED_ASSIGNMENT.select().filter_by(assignment_id=layout.id)
            for submission in connection.execute(submissions).all():
                ids = add_missing_rows(connection, layout, submission.id).values()
                connection.execute(
                    RESULTS.update().where(RESULTS.c.id.in_(ids)), {"fingerprint": ""}
                )
            restore_marks(connection, layout.name)
    return layout


def add_missing_rows(connection: Connection, layout: Layout, submission_id: str) -> dict[str, str]:
    """Gives a submission a row for each notebook and cell. Returns its notebooks' ids by name."""
    ids = {}
    for name, notebook in layout.notebooks.items():
        key = {"assignment_id": submission_id, "notebook_id": notebook.id}
        known = find(connection, SUBMITTED_NOTEBOOK, key)
        ids[name] = known["id"] if known else insert(connection, SUBMITTED_NOTEBOOK, key)
        for table, cells in ((GRADE, notebook.graded), (COMMENT, notebook.commented)):
            missing = set(cells.values())
            if known:
                present = select(table.c.cell_id).filter_by(notebook_id=ids[name])
                missing -= set(connection.scalars(present.where(table.c.cell_id.in_(missing))))
            if missing:
                rows = [{"cell_id": cell, "notebook_id": ids[name]} for cell in missing]
                connection.execute(table.insert(), rows)
    return ids


def _align_notebook(
    connection: Connection, layout: Layout, notebook: SourceNotebook
) -> NotebookLayout:
    key = {"name": notebook.name, "assignment_id": layout.id}
    kernel = {"kernelspec": json.dumps(notebook.metadata.get("kernelspec", {}), sort_keys=True)}
    is_new = find(connection, NOTEBOOK, key) is None
    aligned = NotebookLayout(put(connection, NOTEBOOK, key, kernel), changed=is_new)
    wanted = {(c.grade_id, kind): c for c in notebook.cells for kind in _kinds(c)}
    known = {}
    for row in connection.execute(BASE_CELL.select().filter_by(notebook_id=aligned.id)).all():
        if (row.name, row.type) in wanted:
            known[row.name, row.type] = row.id
        else:
            retire_cell(connection, layout.name, row)
            aligned.changed = True
    aligned.changed |= known.keys() != wanted.keys()
    for (name, kind), cell in wanted.items():
        row_id = known.get((name, kind)) or insert(
            connection, BASE_CELL, {"name": name, "type": kind, "notebook_id": aligned.id}
        )
        values = {}
        if kind != "SolutionCell":
            aligned.graded[name] = row_id
            aligned.changed |= _void_if_points_changed(connection, kind, row_id, cell.points)
            values = {"max_score": cell.points, "cell_type": cell.cell_type}
        if kind != "GradeCell":
            aligned.commented[name] = row_id
        put(connection, CELL_TABLES[kind], {"id": row_id}, values)
    _align_source_cells(connection, aligned.id, notebook)
    return aligned


def _kinds(cell: SourceCell) -> list[str]:
    graded = ["TaskCell"] if cell.is_task else ["GradeCell"] if cell.is_graded else []
    return graded + (["SolutionCell"] if cell.is_solution else [])


def _void_if_points_changed(connection: Connection, kind: str, cell_id: str, points: float) -> bool:
    """A score out of the old points must not stand as a score out of the new ones."""
    before = connection.scalar(select(CELL_TABLES[kind].c.max_score).filter_by(id=cell_id))
    if before is None or before == points:
        return False
    grades = GRADE.update().filter_by(cell_id=cell_id)
    connection.execute(grades, {"auto_score": None, "needs_manual_grade": True})
    marked = select(GRADE.c.id).filter_by(cell_id=cell_id).where(GRADE.c.manual_score.is_not(None))
    reason = f"It was marked out of {number(before)}, and is now out of {number(points)}."
    flag_marks(connection, list(connection.scalars(marked)), reason)
    return True


def _align_source_cells(connection: Connection, notebook_id: str, notebook: SourceNotebook) -> None:
    """nbgrader's own autograder restores cells from these."""
    cells = {
        cell.grade_id: cell
        for cell in notebook.cells
        if cell.grade_id and (_kinds(cell) or cell.is_locked) and cell.cell_type != "raw"
    }
    own = SOURCE_CELL.delete().filter_by(notebook_id=notebook_id)
    connection.execute(own.where(SOURCE_CELL.c.name.not_in(cells)))
    for name, cell in cells.items():
        put(connection, SOURCE_CELL, {"name": name, "notebook_id": notebook_id}, _source_row(cell))


def _source_row(cell: SourceCell) -> Json:
    text = {
        "cell_type": cell.cell_type,
        "source": cell.released if cell.is_solution else cell.source,
    }
    node = nbformat.from_dict({**text, "metadata": cell.metadata})
    return {**text, "locked": utils.is_locked(node), "checksum": utils.compute_checksum(node)}


def _drop_other_notebooks(connection: Connection, layout: Layout) -> bool:
    others = select(NOTEBOOK.c.id).filter_by(assignment_id=layout.id)
    ids = list(connection.scalars(others.where(NOTEBOOK.c.name.not_in(layout.notebooks))))
    for notebook_id in ids:
        for row in connection.execute(BASE_CELL.select().filter_by(notebook_id=notebook_id)).all():
            retire_cell(connection, layout.name, row)
        submitted = select(SUBMITTED_NOTEBOOK.c.id).filter_by(notebook_id=notebook_id)
        connection.execute(RESULTS.delete().where(RESULTS.c.id.in_(submitted)))
        for table in (SUBMITTED_NOTEBOOK, SOURCE_CELL):
            connection.execute(table.delete().filter_by(notebook_id=notebook_id))
        connection.execute(NOTEBOOK.delete().filter_by(id=notebook_id))
    return bool(ids)
