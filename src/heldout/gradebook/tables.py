"""Every table that heldout uses."""

from typing import Any
from uuid import uuid4

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    Interval,
    MetaData,
    String,
    Table,
    Text,
)

# nbgrader makes its tables. The columns in use are named here, since importing it is slow.
THEIRS = MetaData()
# These are made when the gradebook is opened, and nbgrader ignores them.
OURS = MetaData()
_ID, _DIGEST, _NAME = String(32), String(64), String(128)


def _theirs(name: str, texts: str = "", **others: Any) -> Table:
    row_id = Column("id", String, primary_key=True, default=lambda: uuid4().hex)
    kinds = dict.fromkeys(texts.split(), String) | others
    return Table(name, THEIRS, row_id, *(Column(column, kinds[column]) for column in kinds))


def _ours(name: str, key: dict[str, Any], /, **others: Any) -> Table:
    keys = (Column(column, key[column], primary_key=True) for column in key)
    columns = (Column(column, others[column]) for column in others)
    return Table(f"heldout_{name}", OURS, *keys, *columns)


COURSE = _theirs("course")
ASSIGNMENT = _theirs("assignment", "name course_id", duedate=DateTime)
NOTEBOOK = _theirs("notebook", "name assignment_id kernelspec")
CELL = _theirs("base_cell", "name notebook_id type")
# By `base_cell.type`.
CELL_KINDS = {
    "GradeCell": _theirs("grade_cells", "cell_type", max_score=Float),
    "TaskCell": _theirs("task_cells", "cell_type", max_score=Float),
    "SolutionCell": _theirs("solution_cells"),
}
SOURCE_CELL = _theirs("source_cell", "name notebook_id cell_type source checksum", locked=Boolean)
STUDENT = _theirs("student", "first_name last_name email")
SUBMISSION = _theirs(
    "submitted_assignment", "assignment_id student_id", timestamp=DateTime, extension=Interval
)
SUBMITTED_NOTEBOOK = _theirs(
    "submitted_notebook",
    "assignment_id notebook_id",
    flagged=Boolean,
    late_submission_penalty=Float,
)
GRADE = _theirs(
    "grade",
    "notebook_id cell_id",
    auto_score=Float,
    manual_score=Float,
    extra_credit=Float,
    needs_manual_grade=Boolean,
)
COMMENT = _theirs("comment", "notebook_id cell_id auto_comment manual_comment")

_STUDENT = {"assignment": _NAME, "student": _NAME}
_QUESTION = {"notebook": _NAME, "grade_id": _NAME}

# A digest of the software that an assignment was last graded with.
SOFTWARE = _ours("software", {"assignment": _NAME}, digest=_DIGEST)
# For a `submitted_notebook`: digests of the work, of all that its marks depend on, and of the
# results file.
RESULT = _ours(
    "result", {"id": _ID}, submission=_DIGEST, fingerprint=_DIGEST, stamp=_DIGEST, not_graded=Text
)
# For a `grade`: what it was last graded on. The flag holds only while the grade has
# `needs_manual_grade`, which marking in any tool clears.
BASIS = _ours("basis", {"id": _ID}, answer=_DIGEST, auto=Float, flag=Text)
# Each `grade` whose score was typed although it has rubric items.
TYPED = _ours("typed_score", {"id": _ID})
# The manual marks and comments of cells that have left the source.
RETIRED = _ours(
    "retired", _STUDENT | _QUESTION, manual_score=Float, extra_credit=Float, manual_comment=Text
)
# A removed item has no hotkey. Its row stays, so that its id is not used again.
RUBRIC_ITEM = _ours(
    "rubric_item",
    {"id": Integer},
    assignment=_NAME,
    **_QUESTION,
    hotkey=String(1),
    points=Float,
    comment=Text,
)
TICK = _ours("rubric_tick", {"item": Integer, "student": _NAME})
HISTORY = _ours(
    "history",
    {"id": Integer},
    **_STUDENT,
    **_QUESTION,
    **dict.fromkeys(("old_score", "new_score"), Float),
    **dict.fromkeys(("old_comment", "new_comment", "who", "how", "time"), Text),
)
Index("heldout_history_student", HISTORY.c.assignment, HISTORY.c.student)
IDENTITY = _ours("identity", {"kind": String(160), "value": String(255)}, student=_NAME)
EXTENSION = _ours("extension", _STUDENT, days=Float)
# A student's own due date in the LMS.
DUE = _ours("due", _STUDENT, due=_NAME)
EXCUSED = _ours("excused", _STUDENT)
MEMBER = _ours("member", _STUDENT | {"origin": _ID, "team": String(255)}, membership=_ID)
SET_ASIDE = _ours("set_aside", _STUDENT, work=_DIGEST)
ADJUSTMENT = _ours("adjustment", _STUDENT, points=Float, reason=Text, partners=JSON)
# What `push` has sent for a student, by the address of the assignment in Canvas.
POSTED = _ours("posted", {"address": String(255), "student": _NAME}, scores=JSON, waived=Integer)
COLLECTED = _ours(
    "collected", _STUDENT, digest=_DIGEST, sequence=_DIGEST, timestamp=_NAME, late=Boolean
)
# The assignments that `heldout serve` shows to students, and whether their marks too.
PUBLISHED = _ours("published", {"assignment": _NAME}, has_marks=Boolean)
# The digest of each sign-in link's token. `name` is a student's id, or a member of staff's name.
LINK = _ours("link", {"digest": _DIGEST}, name=_NAME, is_staff=Boolean)
# What a check showed of one exercise, with digests of the answer and of the source.
CHECK = _ours(
    "check",
    {"id": Integer},
    **_STUDENT,
    **_QUESTION,
    **dict.fromkeys(("answer", "source"), _DIGEST),
    is_spent=Boolean,
    time=Float,
    shown=Text,
)
Index("heldout_check_student", CHECK.c.assignment, CHECK.c.student)
# A student's question about a mark.
ENQUIRY = _ours(
    "enquiry",
    {"id": Integer},
    **_STUDENT,
    **_QUESTION,
    **dict.fromkeys(("text", "reply", "replied_by"), Text),
    time=Float,
)
