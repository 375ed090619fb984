"""Putting the latest attempt in `submitted/`, and the earlier ones where grading never looks."""

import shutil
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, structs

from heldout.course.digests import digest
from heldout.course.files import replace, replacing
from heldout.course.gradebook import Gradebook
from heldout.course.lms_tables import COLLECTED, put_rows, read_rows
from heldout.course.locking import state_file
from heldout.course.settings import Course
from heldout.course.submissions import RECEIPTS, TIMESTAMP
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError


class Receipt(Struct, frozen=True):
    """What the LMS said of an attempt. The fields are those of `heldout_collected`."""

    digest: str
    sequence: str = ""
    timestamp: str = ""
    late: bool | None = None

    def follows(self, other: "Receipt") -> bool:
        """Times and upload numbers start with different letters, and do not compare."""
        return self.sequence[:1] == other.sequence[:1] and self.sequence > other.sequence


class Change(StrEnum):
    NEW = "new"
    REPLACED = "handed in again"
    RETIMED = "with a new time"
    NONE = "unchanged"
    OLDER = "older than what was collected before"


def earlier_attempts(course: Course, name: str) -> Path:
    return state_file(course, "attempts") / name


def content_digest(files: Files) -> str:
    return digest(*(part for path in sorted(files) for part in (path, files[path])))


def without_receipts(files: Files) -> Files:
    """Renames a student's own timestamp.txt, which must not set the time."""
    return {
        f"handed-in-{path}" if path.lower().partition("/")[0] in RECEIPTS else path: data
        for path, data in files.items()
    }


def read_receipts(gradebook: Gradebook, name: str) -> dict[str, Receipt]:
    rows = read_rows(gradebook, COLLECTED, assignment=name)
    return {row.student: Receipt(row.digest, row.sequence, row.timestamp, row.late) for row in rows}


class Shelf:
    """One assignment's attempts."""

    def __init__(self, gradebook: Gradebook, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self._stored = read_receipts(gradebook, name)
        self._receipts = dict(self._stored)

    def keep_earlier(self, student: str, files: Files, receipt: Receipt) -> None:
        folder = self._earlier(student, receipt.digest)
        if not folder.exists():
            replace(self.course, folder, _stamped(files, receipt))

    def put_latest(self, student: str, files: Files, receipt: Receipt) -> Change:
        folder = self.course.folder(self.course.submitted, self.name, student)
        if folder.is_symlink() or (
            folder.parent != self.course.submitted and folder.parent.is_symlink()
        ):
            raise HeldoutError(f"{folder} is a link: remove it")
        if not folder.exists():
            replace(self.course, folder, _stamped(files, receipt))
            self._receipts[student] = receipt
            return Change.NEW
        old = self._receipts.get(student, Receipt(""))
        # Going by the receipt first leaves alone whatever staff have mended in the folder.
        present = old.digest if old.digest == receipt.digest else _folder_digest(folder)
        if present == receipt.digest:
            return self._retime(student, folder, old, receipt)
        seen = self._earlier(student, receipt.digest).exists()
        if old.follows(receipt) or (seen and not receipt.follows(old)):
            self.keep_earlier(student, files, receipt)
            return Change.OLDER
        with replacing(self.course, folder, _stamped(files, receipt)):
            earlier = self._earlier(student, present)
            shutil.rmtree(earlier, ignore_errors=True)
            earlier.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, earlier)
        self._receipts[student] = receipt
        return Change.REPLACED

    def save(self, gradebook: Gradebook) -> None:
        """The caller commits."""
        rows = [
            {"assignment": self.name, "student": student, **structs.asdict(receipt)}
            for student, receipt in self._receipts.items()
            if receipt != self._stored.get(student)
        ]
        put_rows(gradebook, COLLECTED, rows)

    def _retime(self, student: str, folder: Path, old: Receipt, receipt: Receipt) -> Change:
        if old.follows(receipt) or (old.sequence and not receipt.sequence):
            return Change.NONE
        self._receipts[student] = receipt
        if receipt.timestamp in ("", old.timestamp):
            return Change.NONE
        replace(self.course, folder, _stamped({}, receipt), remove=TIMESTAMP)
        return Change.RETIMED

    def _earlier(self, student: str, content: str) -> Path:
        return earlier_attempts(self.course, self.name) / student / content[:12]


def _stamped(files: Files, receipt: Receipt) -> Files:
    return files | ({TIMESTAMP: receipt.timestamp.encode()} if receipt.timestamp else {})


def _folder_digest(folder: Path) -> str:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return content_digest({path: data for path, data in files.items() if path not in RECEIPTS})
