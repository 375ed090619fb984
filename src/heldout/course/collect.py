"""Putting an LMS's download into `submitted/`, and earlier attempts where grading never looks."""

import shutil
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path

from msgspec import Struct

from heldout.course.attempts import RECEIPTS, TIMESTAMP, is_linked
from heldout.course.deadlines import Policy
from heldout.course.feedback import Settled, settle
from heldout.course.lateness import read_deadlines, save_dues
from heldout.course.settings import Course
from heldout.course.status import known_people
from heldout.gradebook import roster
from heldout.gradebook.database import Gradebook
from heldout.gradebook.marks import read_marks
from heldout.gradebook.roster import Receipt
from heldout.gradebook.teams import read_teams, replace_teams
from heldout.lms.archive import open_download
from heldout.lms.directory import find_students
from heldout.lms.downloads import (
    Destination,
    Download,
    HandIn,
    Sender,
    has_notebook,
    read_download,
    read_roster,
)
from heldout.lms.times import sequence_of
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.teams import Origin
from heldout.model.trees import digest, flush, read_plain_files, replace_file


class Change(StrEnum):
    NEW = "new"
    REPLACED = "handed in again"
    RETIMED = "with a new time"
    NONE = "unchanged"
    OLDER = "older than what was collected before"


class Collected(Struct):
    download: Download
    changes: dict[str, Change]
    settled: Settled


def earlier_attempts(course: Course, name: str) -> Path:
    return course.state_file("attempts") / name


def collect(
    course: Course, name: str, path: Path | None, sheet: Path | None, groups: str
) -> Collected:
    """With no download, the work has come another way, and the roster gives the groups."""
    if path is None:
        if not (sheet and groups):
            raise UsageError("Name the zip or folder to collect, or pass --roster and --groups.")
        return take_in(course, name, partial(read_roster, sheet, groups))
    with open_download(path) as listing:
        return take_in(course, name, partial(read_download, listing, sheet, groups))


def take_in(course: Course, name: str, read: Callable[[Destination], Download]) -> Collected:
    """The caller holds the assignment's lock."""
    with course.open_gradebook() as book:
        with book.transaction():
            deadlines = read_deadlines(course, book, name)
            destination = _destination(course, book, name, deadlines.policy)
            download = read(destination)
            people = download.directory.students
            roster.write_people(book, destination.known, people)
            source = "Canvas" if download.source == "Canvas" else "this worksheet"
            download.notices += save_dues(book, deadlines, download.dues, source)
            download.notices += _save_teams(book, name, download)
            if download.excused is not None:
                unlisted = deadlines.excused - download.rows.keys()
                roster.write_excused(book, name, unlisted.union(download.excused))
            for assignment in destination.file_names:
                for typed in roster.read_extensions(book, assignment).keys() - people.keys():
                    if len(students := find_students(typed, people)) == 1:
                        roster.move_extension(book, assignment, typed, students[0])
        inbox, changes = _Inbox(course, name, deadlines.policy, deadlines.receipts), {}
        try:
            for student, sender in download.senders.items():
                try:
                    changes[student] = inbox.take(student, sender, download.notices)
                except (HeldoutError, OSError) as error:
                    download.unplaced.append(f"{sender.person}: {error}")
        finally:
            with book.transaction():
                roster.write_receipts(book, name, inbox.new_receipts)
        return Collected(download, changes, settle(course, book, name))


def receive(course: Course, name: str, policy: Policy, student: str, attempt: HandIn) -> Receipt:
    """One that is handed in to the server. It needs neither the lock nor the gradebook."""
    return _Inbox(course, name, policy, {}).take_now(student, attempt)


def _destination(course: Course, book: Gradebook, name: str, policy: Policy) -> Destination:
    file_names = {
        assignment: {file.name for file in course.folder(course.source, assignment).rglob("*")}
        for assignment in course.assignment_names()
    }
    marked, receipts = read_marks(book, name), roster.read_receipts(book, name)
    teams = read_teams(book, name)

    def holders(members: Sequence[str]) -> list[str]:
        """It replaces what the LMS had before, and spares work that came by another way."""
        with_folder = {student for student in members if course.has_work(name, student)}
        # A new holder should be one who has the marks so far.
        present = [student for student in members if student not in teams.taken_out] or members
        best = sorted(present, key=lambda who: (who in with_folder, who not in marked, who))
        found = with_folder & receipts.keys()
        return sorted(found.union(best[:1]) if found.isdisjoint(present) else found)

    known = known_people(course, book)
    in_moodle = [team.name for team in teams.all if team.origin is Origin.MOODLE]
    return Destination(name, file_names, known, policy.clock, in_moodle, holders)


def _save_teams(book: Gradebook, name: str, download: Download) -> list[str]:
    """Gives a notice for each student who has marks, and now other partners."""
    before = read_teams(book, name)
    # An LMS may list only one section, or no longer list those who have finished the course.
    unlisted = download.directory.students.keys() - download.rows.keys()
    for origin, members in download.teams.items():
        replace_teams(book, name, origin, members, () if origin is Origin.ROSTER else unlisted)
    after = read_teams(book, name)
    return [
        f"{student} is now with {', '.join(after.partners(student)) or 'nobody'}, and was with "
        f"{', '.join(before.partners(student))} when the work was graded."
        for student in (read_marks(book, name) if before != after else ())
        if before.partners(student) not in ([], after.partners(student))
    ]


class _Inbox(Struct):
    """One assignment's attempts."""

    course: Course
    name: str
    policy: Policy
    receipts: dict[str, Receipt]
    new_receipts: dict[str, Receipt] = {}

    def take(self, student: str, sender: Sender, notices: list[str]) -> Change:
        *earlier, latest = sender.attempts
        files, receipt = self._unpack(latest)
        change = self._put_latest(student, files, receipt)
        for attempt in earlier:
            try:
                self._keep(student, *self._unpack(attempt))
            except HeldoutError as error:
                notices.append(f"An earlier attempt by {student} was not kept: {error}")
        if not has_notebook(files) and any(has_notebook(attempt.files) for attempt in earlier):
            notices.append(
                f"The latest attempt by {student} has no notebook, but an earlier one has: "
                f"see {earlier_attempts(self.course, self.name) / student}."
            )
        return change

    def _unpack(self, attempt: HandIn) -> tuple[Files, Receipt]:
        # A student's own timestamp.txt must not set the time.
        files = {
            f"handed-in-{path}" if path.lower().partition("/")[0] in RECEIPTS else path: data
            for path, data in attempt.read().items()
        }
        timestamp = self.policy.timestamp(attempt.time) if attempt.time else ""
        sequence = sequence_of(attempt.time, attempt.number)
        receipt = Receipt(content_digest(files), sequence, timestamp, attempt.late)
        return files | ({TIMESTAMP: timestamp.encode()} if timestamp else {}), receipt

    def _put_latest(self, student: str, files: Files, receipt: Receipt) -> Change:
        folder = self._folder(student)
        change = Change.REPLACED if folder.exists() else Change.NEW
        if change is Change.REPLACED:
            old = self.receipts.get(student, Receipt(""))
            # Going by the receipt first leaves alone whatever staff have mended in the folder.
            present = old.digest if old.digest == receipt.digest else folder_digest(folder)
            if present == receipt.digest:
                return self._retime(student, folder, old, receipt)
            was_seen = self._earlier(student, receipt.digest).exists()
            if old.follows(receipt) or (was_seen and not receipt.follows(old)):
                self._keep(student, files, receipt)
                return Change.OLDER
            self._set_aside(student, folder, present)
        self.course.write(folder, files)
        self.new_receipts[student] = receipt
        return change

    def take_now(self, student: str, attempt: HandIn) -> Receipt:
        """The server saw it arrive, so it is the latest whatever was collected before."""
        files, receipt = self._unpack(attempt)
        if (folder := self._folder(student)).exists():
            kept = self._set_aside(student, folder, folder_digest(folder))
            flush([*(path for path in kept.rglob("*") if path.is_file()), kept, *kept.parents[:2]])
        self.course.write(folder, files, durable=True)
        return receipt

    def _folder(self, student: str) -> Path:
        folder = self.course.folder(self.course.submitted, self.name, student)
        if is_linked(self.course, folder):
            raise HeldoutError(f"{folder} is a link: remove it")
        return folder

    def _set_aside(self, student: str, folder: Path, content: str) -> Path:
        """Copied and not moved, so that the student has a folder whenever this is stopped."""
        kept = self._earlier(student, content)
        if kept.exists() and timestamp_in(kept) != timestamp_in(folder):
            # The same files were handed in twice, and only one of the times may be on time.
            kept = kept.with_name(f"{kept.name}-{digest(timestamp_in(folder))[:6]}")
        if not kept.exists():
            partial = kept.with_name(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(folder, partial, symlinks=True)
            partial.rename(kept)
        return kept

    def _retime(self, student: str, folder: Path, old: Receipt, receipt: Receipt) -> Change:
        if old == receipt or old.follows(receipt) or (old.sequence and not receipt.sequence):
            return Change.NONE
        is_new_time = receipt.timestamp not in ("", old.timestamp)
        if is_new_time:
            replace_file(folder / TIMESTAMP, receipt.timestamp.encode())
        self.new_receipts[student] = receipt
        return Change.RETIMED if is_new_time else Change.NONE

    def _keep(self, student: str, files: Files, receipt: Receipt) -> None:
        if not (folder := self._earlier(student, receipt.digest)).exists():
            self.course.write(folder, files)

    def _earlier(self, student: str, content: str) -> Path:
        return earlier_attempts(self.course, self.name) / student / content[:12]


def content_digest(files: Files) -> str:
    paths = sorted(files.keys() - RECEIPTS)
    return digest(*(part for path in paths for part in (path, files[path])))


def folder_digest(folder: Path) -> str:
    return content_digest(read_plain_files(folder))


def timestamp_in(folder: Path) -> bytes:
    path = folder / TIMESTAMP
    return path.read_bytes() if path.is_file() else b""
