"""A group's marks under each member's own name, which is where nbgrader's tools look for them.

heldout writes these copies and does not read marks from them. If the work passes to that member,
grading starts from the copy, so nothing has to be marked again.
"""

from heldout.gradebook.database import Gradebook
from heldout.gradebook.marks import (
    COPY,
    Record,
    StoredMarks,
    add_submission,
    read_marks,
    write_record,
)
from heldout.gradebook.tables import (
    BASIS,
    COMMENT,
    GRADE,
    RESULT,
    SUBMISSION,
    SUBMITTED_NOTEBOOK,
    TICK,
    TYPED,
)


def is_copy_of(own: StoredMarks | None, original: StoredMarks) -> bool:
    """Whether these rows are ready to take the original's marks."""
    if own is None or own.record != _record(original):
        return False
    return own.notebook_rows.keys() == original.notebook_rows.keys()


def open_copy(book: Gradebook, own: StoredMarks | None, original: StoredMarks, who: str) -> None:
    name = original.marks.assignment
    if own and own.notebook_rows.keys() - original.notebook_rows.keys():
        remove_copy(book, own)
    notebooks = book.rows(SUBMITTED_NOTEBOOK, assignment_id=original.handle)
    add_submission(book, name, who, [row.notebook_id for row in notebooks])
    write_record(book, read_marks(book, name, who)[who], _record(original), {})


def remove_copy(book: Gradebook, copy: StoredMarks) -> None:
    student = copy.marks.student
    ticks = (item.id for mark in copy.marks.marks for item in mark.items)
    book.delete(TICK, [{"item": item, "student": student} for item in ticks])
    for table in (BASIS, TYPED, GRADE):
        book.delete(table, [{"id": row_id} for row_id, _ in copy.grade_rows])
    book.delete(COMMENT, [{"notebook_id": row.id} for row in copy.notebook_rows.values()])
    for table in (RESULT, SUBMITTED_NOTEBOOK):
        book.delete(table, [{"id": row.id} for row in copy.notebook_rows.values()])
    book.delete(SUBMISSION, [{"id": copy.handle}])


def _record(original: StoredMarks) -> Record:
    return Record(original.record.work if original.record else COPY, "", COPY)
