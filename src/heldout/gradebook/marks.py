"""Submissions in the gradebook: reading their marks in bulk, and writing what has changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import DateTime, bindparam, text

from heldout.gradebook.database import Gradebook, Values
from heldout.gradebook.rubrics import read_ticks
from heldout.gradebook.tables import (
    ASSIGNMENT,
    BASIS,
    COMMENT,
    GRADE,
    RESULT,
    SOFTWARE,
    STUDENT,
    SUBMISSION,
    SUBMITTED_NOTEBOOK,
    TICK,
    TYPED,
)
from heldout.model.marks import Mark, Marks, Question
from heldout.model.results import Outcome, Result
from heldout.model.text import rounded

_CELLS = text("""
    SELECT b.id, n.name AS notebook, b.name AS grade_id, b.type, b.notebook_id,
        COALESCE(gc.max_score, tc.max_score) AS points
    FROM assignment a
    JOIN notebook n ON n.assignment_id = a.id
    JOIN base_cell b ON b.notebook_id = n.id
    LEFT JOIN grade_cells gc ON gc.id = b.id
    LEFT JOIN task_cells tc ON tc.id = b.id
    WHERE a.name = :name ORDER BY n.name, b.name, b.type
""")
_NOTEBOOKS = """
    SELECT sa.student_id, sa.id AS handle, sa.timestamp, s.first_name, s.last_name,
        sn.id, n.name, sn.late_submission_penalty,
        r.submission, r.fingerprint, r.stamp, r.not_graded
    FROM assignment a
    JOIN submitted_assignment sa ON sa.assignment_id = a.id
    JOIN student s ON s.id = sa.student_id
    JOIN submitted_notebook sn ON sn.assignment_id = sa.id
    JOIN notebook n ON n.id = sn.notebook_id
    LEFT JOIN heldout_result r ON r.id = sn.id
    WHERE a.name = :name {} ORDER BY sa.student_id, n.name
"""
_OF_ALL = text(_NOTEBOOKS.format("")).columns(timestamp=DateTime)
_OF_ONE = text(_NOTEBOOKS.format("AND sa.student_id = :student")).columns(timestamp=DateTime)
# Going by the cells uses the one index that nbgrader has on grades and comments.
_CHOSEN = "cell_id IN :cells AND notebook_id IN :notebooks"
_LISTS: list[Any] = [bindparam(name, expanding=True) for name in ("cells", "notebooks")]
_GRADES = text(f"""
    SELECT notebook_id, cell_id, g.id, auto_score, manual_score, extra_credit, needs_manual_grade,
        f.flag, f.answer, f.auto, t.id
    FROM grade g
    LEFT JOIN heldout_basis f ON f.id = g.id
    LEFT JOIN heldout_typed_score t ON t.id = g.id
    WHERE {_CHOSEN}
""").bindparams(*_LISTS)
_COMMENTS = text(f"""
    SELECT notebook_id, cell_id, manual_comment FROM comment
    WHERE manual_comment <> '' AND {_CHOSEN}
""").bindparams(*_LISTS)


# Past this many, reading the whole class at once is quicker.
_FEW = 50
# The `Record.stamp` of a copy of a group's marks, which has no results file.
COPY = "copy"


class Record(Struct, frozen=True):
    """Digests of what a stored result came from."""

    work: str
    # Of all that the marks depend on.
    key: str
    # Of the results file.
    stamp: str


class StoredMarks(Struct):
    """One submission's marks as the gradebook holds them, and the rows that they are in."""

    marks: Marks
    # The submission's id in the gradebook, which names nobody.
    handle: str
    # None for work that only nbgrader has graded.
    record: Record | None
    timestamp: datetime | None
    # By the notebook's name.
    notebook_rows: dict[str, Any]
    # For each mark in turn: the id of its row, and its `needs_manual_grade`.
    grade_rows: list[tuple[str, bool]]
    cells: Collection[Any]

    @property
    def is_copy(self) -> bool:
        return self.record is not None and self.record.stamp == COPY

    @property
    def given_by_hand(self) -> list[Mark]:
        """What people have given to the student's own work."""
        marks = () if self.is_copy else self.marks.marks
        return [mark for mark in marks if mark.is_by_hand or mark.comment]


def read_cells(book: Gradebook, name: str) -> Collection[Any]:
    """In the order of their names. A written answer is both a GradeCell and a SolutionCell."""
    return book.query(_CELLS, name=name)


def read_marks(book: Gradebook, name: str, student: str | None = None) -> dict[str, StoredMarks]:
    """By student id, for all who have a submission in the gradebook or for the one."""
    if student is not None:
        return _read_marks(book, name, student)
    return book.memory.recall(name, book.version, lambda: _read_marks(book, name, None))


@contextmanager
def changing_only(book: Gradebook, name: str, students: Collection[str]) -> Iterator[None]:
    """In a transaction whose writes concern these students alone, so the rest are not read anew."""

    def with_changes(known: dict[str, StoredMarks]) -> dict[str, StoredMarks]:
        return known | {who: _read_marks(book, name, who)[who] for who in students}

    before = book.version
    yield
    if len(students) <= _FEW:
        book.memory.revise(name, before, book.version, with_changes)


def _read_marks(book: Gradebook, name: str, student: str | None) -> dict[str, StoredMarks]:
    notebooks: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in book.query(_OF_ALL if student is None else _OF_ONE, name=name, student=student):
        notebooks[row.student_id][row.name] = row
    if not notebooks:
        return {}
    cells = {cell.id: cell for cell in read_cells(book, name)}
    graded = [tuple(cell) for cell in cells.values() if cell.type != "SolutionCell"]
    rows = [row.id for own in notebooks.values() for row in own.values()]
    found = book.query(_GRADES, cells=[cell[0] for cell in graded], notebooks=rows)
    grades = {(grade[0], grade[1]): grade[2:] for grade in found}
    comments: dict[str, dict[str, str]] = defaultdict(dict)
    for row_id, cell_id, comment in book.query(_COMMENTS, cells=list(cells), notebooks=rows):
        comments[row_id][cells[cell_id].grade_id] = comment
    ticks = read_ticks(book, name, student)

    def stored(who: str, own: dict[str, Any]) -> StoredMarks:
        marks, grade_rows, row_ids = [], [], {notebook: own[notebook].id for notebook in own}
        for cell_id, notebook, grade_id, kind, _, points in graded:
            if not (grade := grades.get((row_ids.get(notebook), cell_id))):
                continue
            row_id, auto, manual, extra, is_open, flag, answer, last_auto, typed = grade
            is_flagged = is_open and (manual is not None or extra)
            mark = Mark(
                *(notebook, grade_id, points, auto, manual, extra or 0),
                comment=comments[row_ids[notebook]].pop(grade_id, ""),
                flag=(flag or "") if is_flagged else "",
                items=ticks.get((who, notebook, grade_id), ()),
                is_typed=typed is not None,
                is_task=kind == "TaskCell",
                answer=answer or "",
                last_auto=auto if answer is None else last_auto,
            )
            marks.append(mark)
            grade_rows.append((row_id, bool(is_open)))
        first = next(iter(own.values()))
        whole = Marks(
            *(who, name, tuple(marks)),
            name=" ".join(filter(None, (first.first_name, first.last_name))),
            refusals={row.name: row.not_graded for row in own.values() if row.not_graded},
            cell_comments={nb: comments[row] for nb, row in row_ids.items() if comments[row]},
        )
        records = (Record(row.submission, row.fingerprint, row.stamp) for row in own.values())
        record = next((record for record in records if record.work), None)
        return StoredMarks(
            whole, first.handle, record, first.timestamp, own, grade_rows, cells.values()
        )

    return {who: stored(who, own) for who, own in notebooks.items()}


def student_with(book: Gradebook, handle: str) -> str | None:
    return next((row.student_id for row in book.rows(SUBMISSION, id=handle)), None)


def write_marks(book: Gradebook, changes: Iterable[tuple[StoredMarks, Marks]]) -> None:
    """Makes each submission hold these marks, and nbgrader's own fields say the same of them."""
    penalties, grades, bases, comments = [], [], [], []
    untyped, typed, unticked, ticked = [], [], [], []
    for stored, marks in changes:
        penalties += _penalty_rows(stored, marks)
        is_held = marks.is_excused or bool(
            marks.outdated or marks.lateness.problem or marks.sharing.doubt
        )
        rows = zip(stored.grade_rows, stored.marks.marks, marks.marks, strict=True)
        for (row_id, was_open), old, new in rows:
            is_open = is_held or new.needs_person
            if new == old and is_open == was_open:
                continue
            key = {"id": row_id}
            scores = {"auto_score": new.auto, "manual_score": new.manual}
            extra = new.extra_credit or None
            grades.append(key | scores | {"extra_credit": extra, "needs_manual_grade": is_open})
            bases.append(key | {"answer": new.answer, "auto": new.last_auto, "flag": new.flag})
            untyped += [key] if old.is_typed else []
            typed += [key] if new.is_typed else []
            unticked += [{"item": item.id, "student": marks.student} for item in old.items]
            ticked += [{"item": item.id, "student": marks.student} for item in new.items]
            if new.comment != old.comment:
                comments.append((stored, new.question, new.comment))
    book.update(SUBMITTED_NOTEBOOK, penalties)
    book.update(GRADE, grades)
    book.put(BASIS, bases)
    book.delete(TYPED, untyped)
    book.insert(TYPED, typed)
    book.delete(TICK, unticked)
    book.insert(TICK, ticked)
    for comment in comments:
        write_comment(book, *comment)


def _penalty_rows(stored: StoredMarks, marks: Marks) -> list[Values]:
    """nbgrader keeps one for each notebook. The last takes what rounding leaves.

    A member's adjustment is part of it, since the grades are the whole group's.
    """
    if marks.outdated:
        return []
    rows: list[Values] = []
    left = rounded(marks.earned - marks.so_far)
    for position, (name, row) in enumerate(stored.notebook_rows.items(), 1):
        penalty = left
        if left and position < len(stored.notebook_rows):
            earned = sum(mark.score or 0 for mark in marks.marks if mark.notebook == name)
            penalty = min(left, rounded(earned * marks.lateness.share))
        left = rounded(left - penalty)
        if penalty != (row.late_submission_penalty or 0):
            rows.append({"id": row.id, "late_submission_penalty": penalty or None})
    return rows


def write_comment(book: Gradebook, stored: StoredMarks, question: Question, comment: str) -> None:
    """nbgrader hangs a comment on the answer cell. A test cell has none, so it takes it itself."""
    *_, cell = (cell for cell in stored.cells if (cell.notebook, cell.grade_id) == question)
    key = {"cell_id": cell.id, "notebook_id": stored.notebook_rows[question.notebook].id}
    book.ensure(COMMENT, key, manual_comment=comment or None)


def add_submission(book: Gradebook, name: str, student: str, notebooks: Iterable[str]) -> None:
    """Gives the student whichever rows they lack, for these notebook ids and their cells."""
    (assignment,) = book.rows(ASSIGNMENT, name=name)
    book.ensure(STUDENT, {"id": student})
    submission = book.ensure(SUBMISSION, {"assignment_id": assignment.id, "student_id": student})
    cells = read_cells(book, name)
    for notebook_id in notebooks:
        key = {"assignment_id": submission.id, "notebook_id": notebook_id}
        is_new = not book.rows(SUBMITTED_NOTEBOOK, **key)
        row_id = book.ensure(SUBMITTED_NOTEBOOK, key, **({"flagged": False} if is_new else {})).id
        for table, other_kind in ((GRADE, "SolutionCell"), (COMMENT, "GradeCell")):
            own = (c for c in cells if c.notebook_id == notebook_id and c.type != other_kind)
            keys = ({"cell_id": cell.id, "notebook_id": row_id} for cell in own)
            missing = [key for key in keys if is_new or not book.rows(table, **key)]
            start = {"needs_manual_grade": True} if table is GRADE else {}
            book.insert(table, [key | start for key in missing])


def write_result(book: Gradebook, stored: StoredMarks, result: Result, record: Record) -> None:
    """All that is kept of a result besides its marks."""
    write_record(book, stored, record, {nb.name: nb.not_graded for nb in result.notebooks})
    blank = {
        (notebook.name, exercise.grade_id)
        for notebook in result.notebooks
        for exercise in notebook.exercises
        if exercise.outcome is Outcome.NOT_ATTEMPTED
    }
    remarks = [
        {
            "cell_id": cell.id,
            "notebook_id": stored.notebook_rows[cell.notebook].id,
            "auto_comment": "No response." if (cell.notebook, cell.grade_id) in blank else None,
        }
        for cell in stored.cells
        if cell.type != "GradeCell"
    ]
    book.update(COMMENT, remarks, key=("cell_id", "notebook_id"))


def write_record(
    book: Gradebook, stored: StoredMarks, record: Record, refusals: Mapping[str, str | None]
) -> None:
    digests = {"submission": record.work, "fingerprint": record.key, "stamp": record.stamp}
    rows = stored.notebook_rows.items()
    book.put(
        RESULT, [{"id": row.id, "not_graded": refusals.get(nb), **digests} for nb, row in rows]
    )


def write_timestamp(book: Gradebook, stored: StoredMarks, timestamp: datetime | None) -> None:
    book.ensure(SUBMISSION, {"id": stored.handle}, timestamp=timestamp)


def read_software(book: Gradebook, name: str) -> str | None:
    """None until this assignment has a result in format 2."""
    return next((row.digest for row in book.rows(SOFTWARE, assignment=name)), None)


def write_software(book: Gradebook, name: str, digest: str) -> None:
    book.ensure(SOFTWARE, {"assignment": name}, digest=digest)
