"""Reading a submission's folder, which is untrusted."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct

from heldout.course.digests import digest
from heldout.course.settings import Course
from heldout.model.assignment import Files, Submission
from heldout.model.errors import NotGraded
from heldout.model.text import printable

TIMESTAMP = "timestamp.txt"
# The exchange adds these, and needs them beside a report to return it.
RECEIPTS = (TIMESTAMP, "submission_secret.txt")
MAX_ENTRIES = 10_000
MAX_DEPTH = 32
MAX_NOTES = 20
_CLUTTER = ("__MACOSX", ".git", ".DS_Store", ".ipynb_checkpoints")


class Attempt(Struct, frozen=True):
    """What a student's folder holds now."""

    submission: Submission
    digest: str
    # Why it could not be read. Then the submission has no files.
    refusal: str = ""


def read_attempt(course: Course, name: str, student: str) -> Attempt:
    try:
        submission = read_submission(course, name, student)
    except NotGraded as refusal:
        return Attempt(Submission(student, {}), digest(str(refusal)), str(refusal))
    files = submission.files
    return Attempt(submission, digest(list(files), submission.notes, *files.values()))


def read_submission(course: Course, name: str, student: str) -> Submission:
    """Raises NotGraded for a folder that is past a limit or cannot be read."""
    folder = course.folder(course.submitted, name, student)
    if folder.is_symlink() or (folder.parent != course.submitted and folder.parent.is_symlink()):
        raise NotGraded("The submission's folder is a link. Hand in the files themselves.")
    largest = 1000 * course.setting("CourseDirectory.max_file_size", int, 100_000)
    room = course.limits.scratch_mb * 2**20
    files: Files = {}
    notes = []
    try:
        for path, entry in _walk(folder, [*course.ignore, *_CLUTTER]):
            status = entry.stat(follow_symlinks=False)
            if printable(path) != path:
                notes.append(f"{printable(path)} was left out: its name is not readable text.")
            elif not entry.is_file(follow_symlinks=False):
                notes.append(f"{path} was left out: it is a link or a device, not a file.")
            elif not _is_included(course, entry.name):
                continue
            elif largest and status.st_size > largest:
                notes.append(f"{path} was left out: it is over the limit of {largest / 1e6:g} MB.")
            elif (room := room - status.st_size) < 0:
                limit = course.limits.scratch_mb
                raise NotGraded(f"The submitted files come to more than the limit of {limit} MB.")
            else:
                with open(entry.path, "rb", opener=_open_plainly) as file:
                    files[path] = file.read(status.st_size)
    except OSError as error:
        what = Path(error.filename or folder).name
        raise NotGraded(printable(f"{what} cannot be read: {error.strerror}.")) from error
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"{len(notes) - MAX_NOTES} more files were left out."]
    return Submission(student, files, tuple(notes))


def _is_included(course: Course, name: str) -> bool:
    if name in RECEIPTS or name.lower().endswith(".ipynb"):
        return True
    return any(fnmatch(name, pattern) for pattern in course.include)


def _open_plainly(path: str, flags: int) -> int:
    """In case the file has become a link or a pipe since it was listed."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _walk(folder: Path, ignore: list[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    pending, seen = [""], 0
    while pending:
        prefix = pending.pop()
        if prefix.count("/") > MAX_DEPTH:
            raise NotGraded(f"The submission's folders are nested more than {MAX_DEPTH} deep.")
        entries = []
        with os.scandir(folder / prefix) as listing:
            for entry in listing:
                if (seen := seen + 1) > MAX_ENTRIES:
                    raise NotGraded(f"The submission holds more than {MAX_ENTRIES:,} files.")
                entries.append(entry)
        if prefix and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            if any(fnmatch(entry.name, pattern) for pattern in ignore):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry
