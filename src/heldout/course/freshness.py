"""Whether the gradebook holds the marks of what is in `submitted/` now."""

from datetime import datetime

from sqlalchemy import DateTime

from heldout.course.gradebook import Gradebook
from heldout.course.marks import SUBMITTED, of_assignment
from heldout.course.settings import Course
from heldout.course.storing import Record, read_timestamp
from heldout.course.submissions import read_attempt

_RECORDS = f"""
    SELECT sa.student_id, sa.timestamp, r.submission, r.fingerprint, r.stamp {SUBMITTED}
    LEFT JOIN heldout_result r ON r.id = sn.id
"""


def read_records(
    gradebook: Gradebook, name: str, only: str | None = None
) -> dict[str, Record | datetime | None]:
    """By student. For work that only nbgrader has graded, its timestamp stands in."""
    records: dict[str, Record | datetime | None] = {}
    query = of_assignment(_RECORDS, only is not None).columns(timestamp=DateTime)
    for student, timestamp, *digests in gradebook.db.execute(
        query, {"name": name, "student": only}
    ):
        if digests[0]:
            records[student] = Record(*digests)
        else:
            records.setdefault(student, timestamp)
    return records


def outdated(gradebook: Gradebook, course: Course, name: str) -> list[str]:
    """Those whose files were never graded, or not as they are now, or with other exercises."""
    records = read_records(gradebook, name)

    def is_current(student: str) -> bool:
        attempt, record = read_attempt(course, name, student), records[student]
        if isinstance(record, Record):
            return record.submission == attempt.digest and bool(record.fingerprint)
        return record == read_timestamp(attempt.submission)

    return [who for who in course.students(name) if who not in records or not is_current(who)]
