"""Keeping what others read in step with the status: nbgrader's own fields, and the reports.

Whoever calls these holds the assignment's lock, so no two programs write reports at once.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.attempts import RECEIPTS, SECRET, TIMESTAMP, Attempt
from heldout.course.lateness import mirror_deadlines
from heldout.course.results import read_result, read_results_folder
from heldout.course.settings import Course
from heldout.course.status import WORK_CHANGED, ClassStatus, StudentStatus, read_status
from heldout.gradebook.copies import is_copy_of, open_copy, remove_copy
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import TEAMWORK, write_notice
from heldout.gradebook.marks import StoredMarks, read_marks, write_marks, write_timestamp
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError
from heldout.model.marks import NEVER_GRADED, Mark, Marks
from heldout.model.results import NotebookResult, Result
from heldout.model.text import number
from heldout.model.trees import Unwritable, digest, read_tree, replace_file


class Settled(Struct):
    status: ClassStatus
    notices: list[str]
    # Why each of these students' files could not be written.
    failures: dict[str, str]


def settle(course: Course, book: Gradebook, name: str) -> Settled:
    status, notices = mirror(course, book, name)
    return Settled(status, notices, write_reports(course, stale_reports(course, status)))


def mirror(course: Course, book: Gradebook, name: str) -> tuple[ClassStatus, list[str]]:
    """Makes nbgrader's totals agree with the status, or say that they wait."""
    # Reading the files first keeps that work out of the gradebook's lock.
    read_status(course, book, name)
    with book.transaction():
        status = read_status(course, book, name)
        if _follow_teams(course, book, status):
            status = read_status(course, book, name)
        notices = mirror_deadlines(book, status.deadlines)
        students = status.students.values()
        write_marks(
            book, [(own.stored, _mirrored(own, own.stored)) for own in students if own.stored]
        )
        for own in students:
            _follow_new_time(course, book, own)
    return status, notices


def _mirrored(own: StudentStatus, rows: StoredMarks) -> Marks:
    """Until a partner's work is graded, a member's rows keep what they hold, and wait."""
    return own.marks if own.original else replace(rows.marks, outdated=NEVER_GRADED)


def _follow_teams(course: Course, book: Gradebook, status: ClassStatus) -> bool:
    """Gives members rows for the group's marks, and takes them from whoever has left.

    Returns whether any student now has other rows than the status says.
    """
    stored, has_changed = read_marks(book, status.name), False
    for student, own in status.students.items():
        if own.shared and not is_copy_of(own.stored, own.shared):
            if own.stored and (given := _listed(own.stored.given_by_hand)):
                text = f"The group's marks took the place of those for their own work: {given}"
                write_notice(book, status.name, student, TEAMWORK, text, "heldout")
            open_copy(book, own.stored, own.shared, student)
            has_changed = True
        elif student in stored and not own.stored:
            with suppress(FileNotFoundError):
                shutil.rmtree(course.folder(course.feedback, status.name, student))
            remove_copy(book, stored[student])
    return has_changed


def _listed(marks: list[Mark]) -> str:
    return "; ".join(f"{m.grade_id} {number(m.score or 0)} {m.comment}".strip() for m in marks)


def _follow_new_time(course: Course, book: Gradebook, own: StudentStatus) -> None:
    """Formgrader takes work for not graded unless the times agree."""
    if own.stored and own.shared:
        if own.attempt and own.stored.timestamp != (time := own.attempt.nbgrader_time()):
            write_timestamp(book, own.stored, time)
    elif own.stored and own.attempt and own.result and not own.marks.outdated:
        place = own.marks.assignment, own.marks.student
        if read_results_folder(course, *place).receipts != own.attempt.receipts:
            write_timestamp(book, own.stored, own.attempt.nbgrader_time())
            folder = course.folder(course.autograded, *place)
            for name in RECEIPTS:
                if name in own.attempt.receipts:
                    replace_file(folder / name, own.attempt.receipts[name])
                else:
                    (folder / name).unlink(missing_ok=True)


def stale_reports(course: Course, status: ClassStatus) -> list[StudentStatus]:
    """Those whose reports do not show their status. A report names the key it was made from."""

    def is_stale(own: StudentStatus) -> bool:
        if not ((rows := own.original or own.stored) and rows.record):
            return False
        folder = course.folder(course.feedback, status.name, own.marks.student)
        key = _report_key(own).encode()
        try:
            for notebook in rows.notebook_rows:
                with (folder / f"{notebook}.html").open("rb") as file:
                    if key not in file.read(512):
                        return True
        except OSError:
            return True
        return False

    return list(filter(is_stale, status.students.values()))


def write_reports(course: Course, students: Iterable[StudentStatus]) -> dict[str, str]:
    """One that cannot be written does not stop the others. Gives the reason for each such."""
    return {own.marks.student: why for own in students if (why := write_report(course, own))}


def write_report(course: Course, own: StudentStatus, result: Result | None = None) -> str:
    """Gives the reason if it fails. `result` saves reading the executed notebooks again."""
    folder = course.folder(course.feedback, own.marks.assignment, own.marks.student)
    try:
        course.write(folder, read_tree(folder, ["*.html"]) | feedback_files(course, own, result))
    except (Unwritable, PermissionError) as error:
        return str(error)
    except (HeldoutError, OSError):
        raise
    except Exception as error:
        return f"heldout failed to make the report in {folder}, with {type(error).__name__}."
    return ""


def feedback_files(course: Course, own: StudentStatus, result: Result | None = None) -> Files:
    """The reports, and the receipts of the attempt that they are about."""
    from heldout.reports.report import render_report

    rows = own.original or own.stored
    assert rows and own.attempt
    place = own.marks.assignment, own.marks.student
    if own.result and not result:
        result = read_result(course, own.marks.assignment, own.marks.holder)
    names = rows.notebook_rows
    notebooks = [(result and result.notebook(name)) or NotebookResult(name) for name in names]
    files = {
        f"{notebook.name}.html": render_report(notebook, own.marks, _report_key(own)).encode()
        for notebook in notebooks
    }
    for sent, name in _renamed(own.attempt, notebooks).items():
        files.setdefault(f"{sent.removesuffix('.ipynb')}.html", files[f"{name}.html"])
    is_replaced = own.marks.outdated == WORK_CHANGED
    receipts = read_results_folder(course, *place).receipts if is_replaced else own.attempt.receipts
    # `nbgrader release_feedback` stops for the whole class at a report without these. It names the
    # released file after the secret, which for work from elsewhere only its reader could guess.
    return {TIMESTAMP: b"", SECRET: digest(files).encode()} | receipts | files


def _renamed(attempt: Attempt, notebooks: list[NotebookResult]) -> dict[str, str]:
    """`nbgrader fetch_feedback` looks for a report under the name that was handed in."""
    if SECRET not in attempt.receipts:
        return {}
    names = {notebook.path: notebook.name for notebook in notebooks}
    refused = next((notebook.name for notebook in notebooks if notebook.not_graded), "")
    owners = {sent: names.get(sent, refused) for sent in attempt.notebooks[:10]}
    return {sent: name for sent, name in owners.items() if name}


def _report_key(own: StudentStatus) -> str:
    receipts = own.attempt and own.attempt.receipts
    return digest(own.marks, own.original and own.original.record, receipts)[:32]
