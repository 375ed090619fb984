"""Writing one graded submission into the gradebook. Manual marks and comments are never touched."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from nbgrader.utils import parse_utc
from sqlalchemy import Connection, Row, bindparam

from heldout.course.digests import digest
from heldout.course.gradebook import BASES, RESULTS
from heldout.course.layout import Layout, add_missing_rows
from heldout.course.marks import SUBMITTED, of_assignment
from heldout.course.rows import COMMENT, GRADE, STUDENT, SUBMITTED_ASSIGNMENT, find, put
from heldout.course.submissions import TIMESTAMP
from heldout.model.assignment import Json, Submission
from heldout.model.results import Exercise, NotebookResult, Outcome, Result
from heldout.model.text import number

_BEFORE = f"""
    SELECT n.name AS notebook, b.name AS grade_id, b.type, g.id, g.auto_score, g.manual_score,
        g.extra_credit, g.needs_manual_grade, f.answer, f.auto, f.flag, r.submission, r.not_graded
    {SUBMITTED}
    JOIN base_cell b ON b.notebook_id = n.id
    JOIN grade g ON g.cell_id = b.id AND g.notebook_id = sn.id
    LEFT JOIN heldout_basis f ON f.id = g.id
    LEFT JOIN heldout_result r ON r.id = sn.id
"""
_UNREAD = "It was given before a new submission, which is not graded."
_SET_GRADE = GRADE.update().where(GRADE.c.id == bindparam("key"))
_SET_COMMENT = COMMENT.update().where(
    COMMENT.c.cell_id == bindparam("cell"), COMMENT.c.notebook_id == bindparam("notebook")
)
_FORGET = {table: table.delete().where(table.c.id == bindparam("id")) for table in (BASES, RESULTS)}


class Record(Struct, frozen=True):
    """What a stored result came from: the digests of `heldout_result`."""

    submission: str
    fingerprint: str
    stamp: str


def read_timestamp(submission: Submission) -> datetime | None:
    """As nbgrader reads it, because Formgrader compares the two."""
    try:
        timestamp: datetime = parse_utc(submission.files[TIMESTAMP][:100].decode().strip())
    except (KeyError, ValueError, OverflowError):
        return None
    return timestamp


def store_result(
    connection: Connection, layout: Layout, result: Result, submission: Submission, record: Record
) -> None:
    put(connection, STUDENT, {"id": result.student}, {})
    key = {"assignment_id": layout.id, "student_id": result.student}
    earlier = find(connection, SUBMITTED_ASSIGNMENT, key)
    timestamp = read_timestamp(submission)
    submission_id = put(connection, SUBMITTED_ASSIGNMENT, key, {"timestamp": timestamp})
    notebook_ids = add_missing_rows(connection, layout, submission_id)

    exercises = {(nb.name, ex.grade_id): ex for nb in result.notebooks for ex in nb.exercises}
    grades, bases = [], []
    keys = {"name": layout.name, "student": result.student}
    for before in connection.execute(of_assignment(_BEFORE, one_student=True), keys).all():
        # Of work that nbgrader graded, only the timestamp is known.
        is_new_work = (
            before.submission != record.submission
            if before.submission
            else earlier is not None and earlier["timestamp"] != timestamp
        )
        exercise = exercises.get((before.notebook, before.grade_id))
        basis = _basis(before, exercise, is_new_work)
        score = exercise.score if exercise else None
        is_open = bool(basis["flag"]) or (score is None and before.manual_score is None)
        grades.append({"key": before.id, "auto_score": score, "needs_manual_grade": is_open})
        bases.append(basis)

    comments = [
        comment for nb in result.notebooks for comment in _comments(layout, nb, notebook_ids)
    ]
    results = [
        {"id": notebook_ids[nb.name], "not_graded": nb.not_graded, **asdict(record)}
        for nb in result.notebooks
    ]
    for statement, rows in (
        (_SET_GRADE, grades),
        (_SET_COMMENT, comments),
        (_FORGET[BASES], bases),
        (BASES.insert(), bases),
        (_FORGET[RESULTS], results),
        (RESULTS.insert(), results),
    ):
        if rows:
            connection.execute(statement, rows)


def _basis(before: Row[Any], exercise: Exercise | None, is_new_work: bool) -> Json:
    """What the mark now rests on, and why a manual one has become doubtful, if it has."""
    auto = before.auto_score if before.answer is None else before.auto
    standing = before.flag if before.needs_manual_grade else ""
    if exercise is None:
        answer, doubt = before.answer or "", _UNREAD if is_new_work else ""
    else:
        # A task is done anywhere in the submission, and so is a mark given to ungraded work.
        is_unknown = not before.answer or before.type == "TaskCell"
        if standing == _UNREAD:
            # Now that the new work can be read, it may turn out to be the same.
            standing, is_new_work = "", True
        elif before.not_graded is not None:
            is_unknown = True
        answer = digest(exercise.answer)
        if is_new_work and (is_unknown or answer != before.answer):
            doubt = "The answer has changed since this mark was given."
        else:
            doubt = doubt_about_override(before.manual_score, auto, exercise)
        auto = exercise.score
    is_marked = before.manual_score is not None or before.extra_credit
    flag = (standing or doubt) if is_marked else ""
    return {"id": before.id, "answer": answer, "auto": auto, "flag": flag}


def doubt_about_override(manual: float | None, auto: float | None, exercise: Exercise) -> str:
    if manual is None or exercise.manual or exercise.score in (None, auto, manual):
        return ""
    before = "none" if auto is None else number(auto)
    return (
        f"The automatic score went from {before} to {number(exercise.score or 0)} "
        "after this mark was given."
    )


def _comments(layout: Layout, notebook: NotebookResult, ids: dict[str, str]) -> list[Json]:
    """nbgrader's remark on an answer that was left as it came."""
    blank = {ex.grade_id for ex in notebook.exercises if ex.outcome is Outcome.NOT_ATTEMPTED}
    return [
        {
            "cell": cell_id,
            "notebook": ids[notebook.name],
            "auto_comment": "No response." if name in blank else None,
        }
        for name, cell_id in layout.notebooks[notebook.name].commented.items()
    ]
