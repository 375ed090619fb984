"""Noticing what other programs change while the server runs."""

from pathlib import Path

from heldout.course.gradebook import Gradebook
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError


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


def file_stamp(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def gradebook_stamp(gradebook: Gradebook) -> object:
    """Equal to the last one only if no other program has written since."""
    connection = gradebook.db.connection()
    if connection.dialect.name != "sqlite":
        return object()
    version = connection.exec_driver_sql("PRAGMA data_version").scalar()
    return connection.connection.driver_connection, version
