"""The gradebook's rows for an assignment's cells, kept in line with its source.

nbgrader refuses to change them once there are submissions. Here the manual marks of a cell that
leaves the source are set aside, until it comes back.
"""

import json
from collections import Counter
from typing import Any

from msgspec.structs import replace

from heldout.gradebook.database import Gradebook
from heldout.gradebook.marks import (
    add_submission,
    read_cells,
    read_marks,
    write_comment,
    write_marks,
)
from heldout.gradebook.tables import (
    ASSIGNMENT,
    BASIS,
    CELL,
    CELL_KINDS,
    COMMENT,
    GRADE,
    NOTEBOOK,
    RESULT,
    RETIRED,
    SOURCE_CELL,
    SUBMISSION,
    SUBMITTED_NOTEBOOK,
    TYPED,
)
from heldout.model.assignment import Assignment, SourceCell, SourceNotebook
from heldout.model.marks import SOURCE_CHANGED, Mark, Question
from heldout.model.text import number


def align_cells(book: Gradebook, assignment: Assignment) -> list[str]:
    """Writes nothing when the two already agree. Returns the ids of the notebooks."""
    name = assignment.name
    wanted = {
        (notebook.name, cell.grade_id, kind)
        for notebook in assignment.notebooks
        for cell in notebook.cells
        for kind in _kinds(cell)
    }
    with book.transaction():
        if not book.rows(ASSIGNMENT, name=name):
            book.insert(ASSIGNMENT, [{"name": name, "course_id": book.course_id}])
        (row,) = book.rows(ASSIGNMENT, name=name)
        before = read_cells(book, name)
        old_notebooks = {notebook.id for notebook in book.rows(NOTEBOOK, assignment_id=row.id)}
        _retire(book, name, [c for c in before if (c.notebook, c.grade_id, c.type) not in wanted])
        notebooks = [_write_notebook(book, row.id, notebook) for notebook in assignment.notebooks]
        for notebook_id in old_notebooks.difference(notebooks):
            _drop_notebook(book, notebook_id)
        if read_cells(book, name) != before or old_notebooks != set(notebooks):
            for submission in book.rows(SUBMISSION, assignment_id=row.id):
                add_submission(book, name, submission.student_id, notebooks)
            points = {
                Question(c.notebook, c.grade_id): c.points for c in before if c.points is not None
            }
            _void_repriced(book, name, points)
            _restore(book, name)
    return notebooks


def count_retired(book: Gradebook, name: str) -> dict[Question, int]:
    """How many students have a mark or comment set aside."""
    rows = book.rows(RETIRED, assignment=name)
    return Counter(sorted(Question(row.notebook, row.grade_id) for row in rows))


def _kinds(cell: SourceCell) -> list[str]:
    graded = ["TaskCell"] if cell.is_task else ["GradeCell"] if cell.is_graded else []
    return graded + (["SolutionCell"] if cell.is_solution else [])


def _write_notebook(book: Gradebook, assignment_id: str, notebook: SourceNotebook) -> str:
    kernel = json.dumps(notebook.metadata.get("kernelspec", {}), sort_keys=True)
    key = {"name": notebook.name, "assignment_id": assignment_id}
    notebook_id: str = book.ensure(NOTEBOOK, key, kernelspec=kernel).id
    # nbgrader's own autograder restores cells from their source rows.
    stale = {row.name: {"id": row.id} for row in book.rows(SOURCE_CELL, notebook_id=notebook_id)}
    for cell in notebook.cells:
        key = {"name": cell.grade_id, "notebook_id": notebook_id}
        for kind in _kinds(cell):
            row = book.ensure(CELL, key | {"type": kind})
            values = {"max_score": cell.points, "cell_type": cell.cell_type}
            book.ensure(
                CELL_KINDS[kind], {"id": row.id}, **({} if kind == "SolutionCell" else values)
            )
        if cell.grade_id and (_kinds(cell) or cell.is_locked) and cell.cell_type != "raw":
            book.ensure(SOURCE_CELL, key, **_source_row(cell))
            stale.pop(cell.grade_id, None)
    book.delete(SOURCE_CELL, list(stale.values()))
    return notebook_id


def _source_row(cell: SourceCell) -> dict[str, object]:
    from nbformat import from_dict
    from nbgrader.utils import compute_checksum, is_locked

    source = cell.released if cell.is_solution else cell.source
    text = {"cell_type": cell.cell_type, "source": source}
    node = from_dict({**text, "metadata": cell.metadata})
    return {**text, "locked": is_locked(node), "checksum": compute_checksum(node)}


def _drop_notebook(book: Gradebook, notebook_id: str) -> None:
    submitted = book.rows(SUBMITTED_NOTEBOOK, notebook_id=notebook_id)
    book.delete(RESULT, [{"id": row.id} for row in submitted])
    for table in (SUBMITTED_NOTEBOOK, SOURCE_CELL):
        book.delete(table, [{"notebook_id": notebook_id}])
    book.delete(NOTEBOOK, [{"id": notebook_id}])


def _void_repriced(book: Gradebook, name: str, old_points: dict[Question, float]) -> None:
    """A score out of the old points must not stand as a score out of the new ones."""

    def voided(mark: Mark) -> Mark:
        before = old_points.get(mark.question, mark.points)
        if before == mark.points:
            return mark
        reason = f"It was marked out of {number(before)}, and is now out of {number(mark.points)}."
        return replace(mark, auto=None).doubted(reason)

    changes = []
    for stored in read_marks(book, name).values():
        marks = tuple(map(voided, stored.marks.marks))
        changes.append((stored, replace(stored.marks, marks=marks, outdated=SOURCE_CHANGED)))
    write_marks(book, changes)


def _retire(book: Gradebook, name: str, cells: list[Any]) -> None:
    for student, stored in read_marks(book, name).items() if cells else ():
        for question in {Question(cell.notebook, cell.grade_id) for cell in cells}:
            comment = stored.marks.cell_comments.get(question.notebook, {}).get(question.grade_id)
            mark = stored.marks.mark(question) or Mark(*question, 0, comment=comment or "")
            if mark.manual is not None or mark.extra_credit or mark.comment:
                kept = {"manual_score": mark.manual, "extra_credit": mark.extra_credit}
                key = {"assignment": name, "student": student, **question._asdict()}
                book.put(RETIRED, [{**key, **kept, "manual_comment": mark.comment}])
    for cell in cells:
        grades = [{"id": row.id} for row in book.rows(GRADE, cell_id=cell.id)]
        for table in (BASIS, TYPED, GRADE):
            book.delete(table, grades)
        book.delete(COMMENT, [{"cell_id": cell.id}])
        for table in (CELL_KINDS[cell.type], CELL):
            book.delete(table, [{"id": cell.id}])


def _restore(book: Gradebook, name: str) -> None:
    present = {Question(cell.notebook, cell.grade_id) for cell in read_cells(book, name)}
    for kept in book.rows(RETIRED, assignment=name):
        question = Question(kept.notebook, kept.grade_id)
        if question not in present:
            continue
        for stored in read_marks(book, name, kept.student).values():
            if mark := stored.marks.mark(question):
                mark = replace(mark, manual=kept.manual_score, extra_credit=kept.extra_credit or 0)
                mark = mark.doubted("It was given before this cell left and came back.")
                marks = replace(stored.marks.with_mark(mark), outdated=SOURCE_CHANGED)
                write_marks(book, [(stored, marks)])
            elif kept.manual_score is not None or kept.extra_credit:
                continue
            if kept.manual_comment:
                write_comment(book, stored, question, kept.manual_comment)
            key = {"assignment": name, "student": kept.student, **question._asdict()}
            book.delete(RETIRED, [key])
