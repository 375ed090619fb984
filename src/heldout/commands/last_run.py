"""Repeating the last run's summary when nothing that it read or wrote has changed.

This only saves time: loading nbgrader takes longer than checking a thousand submissions.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from heldout.commands.summary import Summary
from heldout.course.assignment import grader_files, source_files, source_notebooks
from heldout.course.digests import digest
from heldout.course.locking import state_file
from heldout.course.settings import Course
from heldout.course.submissions import read_attempt


class _Saved(msgspec.Struct):
    sources: str
    outputs: str
    submissions: str
    summary: Summary


class LastRun:
    def __init__(self, course: Course, name: str, students: list[str], options: object) -> None:
        self.course, self.name, self.students = course, name, students
        # Taken before the run, so that an edit made during it counts as a change.
        self.sources = digest(options, students, repr(course.config), *self._source_contents())

    def recall(self) -> Summary | None:
        try:
            saved = msgspec.json.decode(self._file.read_bytes(), type=_Saved)
        except (OSError, msgspec.DecodeError):
            return None
        if saved.sources != self.sources or saved.outputs != self.outputs():
            return None
        attempts = (read_attempt(self.course, self.name, who).digest for who in self.students)
        return saved.summary if saved.submissions == digest(*attempts) else None

    def save(self, summary: Summary, outputs: str, submissions: Iterable[str]) -> None:
        # A database server can change unseen.
        if self.course.database_file:
            saved = _Saved(self.sources, outputs, digest(*submissions), summary)
            with suppress(OSError):
                self._file.write_bytes(msgspec.json.encode(saved))

    def outputs(self) -> str:
        """A digest of the gradebook's bytes, and of the listings of the folders that runs write."""
        course = self.course
        parts: list[object] = []
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                parts.append(_digest_file(Path(f"{course.database_file}{suffix}")))
        for student in self.students:
            for step in (course.autograded, course.feedback):
                parts.append(_listing(course.folder(step, self.name, student)))
        return digest(parts)

    @property
    def _file(self) -> Path:
        return state_file(self.course, f"{self.name}.json")

    def _source_contents(self) -> list[object]:
        course = self.course
        included = [
            course.setting("IncludeHeaderFooter.header", str, ""),
            course.setting("IncludeHeaderFooter.footer", str, ""),
            course.setting("InstantiateTests.autotest_filename", str, "autotests.yml"),
        ]
        paths = [*source_notebooks(course, self.name), *(course.root / name for name in included)]
        notebooks = {str(path): _digest_file(path) for path in paths if path.is_file()}
        return [notebooks, source_files(course, self.name), grader_files(course, self.name)]


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in entries)
    except FileNotFoundError:
        return []
