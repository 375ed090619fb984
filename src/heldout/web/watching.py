"""Noticing what other programs change while the server runs."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from heldout.course.entries import Entry, Question
from heldout.course.gradebook import Gradebook
from heldout.course.marks import read_marks
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError
from heldout.model.marks import Marks


class Settings:
    """Follows the config files, so that an edited due date is not undone in the reports."""

    def __init__(self) -> None:
        self._course = load_course()
        self._stamps = self._read_stamps()

    @property
    def course(self) -> Course:
        if (stamps := self._read_stamps()) != self._stamps:
            old, new = self._course, load_course()
            if (old.db_url, old.autograded) != (new.db_url, new.autograded):
                raise HeldoutError("The course's data has moved. Start `heldout review` again.")
            self._course, self._stamps = new, stamps
        return self._course

    def _read_stamps(self) -> list[object]:
        return [file_stamp(path) for path in self._course.config_files]


class Ledger:
    """Each class's marks, read again only once another program has changed something."""

    def __init__(self, settings: Settings, gradebook: Gradebook) -> None:
        self.settings, self.gradebook = settings, gradebook
        self._state: object = None
        self._marks: dict[str, dict[str, Marks]] = {}

    def marks(self, name: str) -> dict[str, Marks]:
        """The same dictionary, for as long as it needs no new reading."""
        course = self.settings.course
        if (state := (course, _gradebook_stamp(self.gradebook))) != self._state:
            self._state, self._marks = state, {}
        if name not in self._marks:
            self._marks[name] = read_marks(self.gradebook, course, name)
        return self._marks[name]

    def note(self, question: Question, saved: Iterable[Entry]) -> None:
        """Takes in what this server has saved."""
        everyone = self._marks.get(question.assignment, {})
        for entry in saved:
            old = everyone.get(entry.student)
            # With no automatic scores, one mark can decide whether a notebook counts as graded.
            if old is None or all(
                m.auto is None for m in old.marks if m.notebook == question.notebook
            ):
                self._marks.pop(question.assignment, None)
                return
            values = {"manual": entry.manual, "comment": entry.comment, "flag": entry.flag}
            own = (
                replace(mark, **values) if (mark.notebook, mark.grade_id) == question[1:] else mark
                for mark in old.marks
            )
            everyone[entry.student] = replace(old, marks=tuple(own))


def file_stamp(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def _gradebook_stamp(gradebook: Gradebook) -> object:
    """Equal to the last one only if no other program has written since."""
    connection = gradebook.db.connection()
    if connection.dialect.name != "sqlite":
        return object()
    version = connection.exec_driver_sql("PRAGMA data_version").scalar()
    return connection.connection.driver_connection, version
