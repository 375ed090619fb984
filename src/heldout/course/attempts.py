"""Reading what a student handed in. The folder is untrusted."""

import os
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from heldout.course.settings import Course
from heldout.model.assignment import Files, Submission
from heldout.model.errors import NotGraded
from heldout.model.text import printable, shorten
from heldout.model.trees import TreeTooLarge, any_of, digest, signature, walk

TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"
# The exchange adds these, and needs them beside a report to return it.
RECEIPTS = (TIMESTAMP, SECRET)
MAX_ENTRIES = 10_000
MAX_NOTES = 20
_MAX_RECEIPT_BYTES = 1_000


class Attempt(Struct, frozen=True):
    """What is known of one handing in, without its files."""

    # A digest of all but the receipts, so that a corrected time is not new work.
    work: str
    receipts: Files = {}
    # The names of the notebooks at the top of the folder.
    notebooks: tuple[str, ...] = ()
    # Why it could not be read.
    refusal: str = ""

    @property
    def timestamp(self) -> str:
        text = self.receipts.get(TIMESTAMP, b"").decode("utf-8-sig", errors="replace")
        return shorten(text.strip(), 80)

    def nbgrader_time(self) -> datetime | None:
        """nbgrader misreads some zones, but Formgrader compares its reading with the gradebook."""
        if not self.timestamp:
            return None
        from nbgrader.utils import parse_utc

        try:
            time: datetime = parse_utc(self.timestamp)
        except (ValueError, OverflowError):
            return None
        return time


def latest_attempt(course: Course, name: str, student: str) -> Attempt:
    folder = course.folder(course.submitted, name, student)
    return course.memory.recall(
        folder, signature(folder), lambda: read_attempt(course, name, student)[0]
    )


def read_attempt(course: Course, name: str, student: str) -> tuple[Attempt, Submission]:
    try:
        submission = read_submission(course, name, student)
    except NotGraded as refusal:
        return Attempt(digest(str(refusal)), refusal=str(refusal)), Submission(student, {})
    work = {path: data for path, data in submission.files.items() if path not in RECEIPTS}
    attempt = Attempt(
        work=digest(list(work), submission.notes, *work.values()),
        receipts=receipts_in(submission.files),
        notebooks=tuple(path for path in work if path.endswith(".ipynb") and "/" not in path),
    )
    return attempt, submission


def receipts_in(files: Files) -> Files:
    return {name: files[name][:_MAX_RECEIPT_BYTES] for name in RECEIPTS if name in files}


def is_linked(course: Course, folder: Path) -> bool:
    """Whether a student's folder is a link, or lies in one of the student's own."""
    return folder.is_symlink() or (folder.parent != course.submitted and folder.parent.is_symlink())


def read_submission(course: Course, name: str, student: str) -> Submission:
    """Raises NotGraded for a folder that is past a limit or cannot be read."""
    folder = course.folder(course.submitted, name, student)
    if is_linked(course, folder):
        raise NotGraded("The submission's folder is a link. Hand in the files themselves.")
    included = any_of(*RECEIPTS, "*.[iI][pP][yY][nN][bB]", *course.include)
    largest, room = course.max_file_bytes, course.limits.scratch_mb * 2**20
    files: Files = {}
    notes = []
    try:
        for path, entry in walk(folder, course.ignore, most=MAX_ENTRIES):
            size = entry.stat(follow_symlinks=False).st_size
            if printable(path) != path:
                notes.append(f"{printable(path)} was left out: its name is not readable text.")
            elif not entry.is_file(follow_symlinks=False):
                notes.append(f"{path} was left out: it is a link or a device, not a file.")
            elif not included.match(entry.name):
                continue
            elif largest and size > largest:
                notes.append(f"{path} was left out: it is over the limit of {largest / 1e6:g} MB.")
            elif (room := room - size) < 0:
                limit = course.limits.scratch_mb
                raise NotGraded(f"The submitted files come to more than the limit of {limit} MB.")
            else:
                with open(entry.path, "rb", opener=_open_plainly) as file:
                    files[path] = file.read(size)
    except TreeTooLarge as error:
        raise NotGraded(f"The submission {error}.") from None
    except OSError as error:
        what = Path(error.filename or folder).name
        raise NotGraded(printable(f"{what} cannot be read: {error.strerror}.")) from error
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"{len(notes) - MAX_NOTES} more files were left out."]
    return Submission(student, files, tuple(notes))


def _open_plainly(path: str, flags: int) -> int:
    """In case the file has become a link or a pipe since it was listed."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))
