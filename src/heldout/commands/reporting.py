"""Keeping the reports in `feedback/` in step with the marks."""

from collections.abc import Iterable

from heldout.course.digests import digest
from heldout.course.files import replace
from heldout.course.freshness import read_records
from heldout.course.gradebook import Gradebook, transaction
from heldout.course.lateness import mirror_lateness
from heldout.course.marks import read_marks
from heldout.course.results import read_result, read_stamp
from heldout.course.settings import Course
from heldout.course.storing import Record
from heldout.course.submissions import RECEIPTS
from heldout.model.assignment import Files
from heldout.model.marks import Marks
from heldout.model.results import Result
from heldout.reports.report import render_report, shows_marks

REPORTS = "*.html"


def report_files(result: Result, marks: Marks, submitted: Files) -> Files:
    files = {name: submitted[name] for name in RECEIPTS if name in submitted}
    for notebook in result.notebooks:
        files[f"{notebook.name}.html"] = render_report(notebook, marks).encode()
    # `nbgrader release_feedback` stops for the whole class at a report without these. It names the
    # released file after the secret, which for work from elsewhere only its reader could guess.
    timestamp, secret = RECEIPTS
    return {timestamp: b"", secret: digest(files).encode()} | files


def write_reports(course: Course, result: Result, marks: Marks) -> None:
    where = result.assignment, result.student
    # Those of the graded attempt: `submitted/` may hold a newer one.
    graded = course.folder(course.autograded, *where)
    receipts = {name: (graded / name).read_bytes() for name in RECEIPTS if (graded / name).exists()}
    files = report_files(result, marks, receipts)
    replace(course, course.folder(course.feedback, *where), files, REPORTS)


def refresh_reports(
    course: Course, gradebook: Gradebook, name: str, students: Iterable[str]
) -> None:
    """Rewrites those students' reports, and nbgrader's late penalties, from the marks of now."""
    refreshed = {}
    for student in students:
        # Under the gradebook's lock, so that the last report written shows the last marks.
        with transaction(gradebook):
            marks = read_marks(gradebook, course, name, student).get(student)
            record = read_records(gradebook, name, student).get(student)
            # Files that lag the gradebook are about to be replaced by `grade`, reports and all.
            if not isinstance(record, Record) or read_stamp(course, name, student) != record.stamp:
                continue
            if marks and (result := read_result(course, name, student)):
                write_reports(course, result, marks)
                refreshed[student] = marks
    if refreshed:
        mirror_lateness(gradebook, course, name, refreshed)


def reports_are_current(course: Course, marks: Marks) -> bool:
    folder = course.folder(course.feedback, marks.assignment, marks.student)
    notebooks = {*marks.not_graded, *(mark.notebook for mark in marks.marks)}
    return all(shows_marks(folder / f"{notebook}.html", marks) for notebook in notebooks)
