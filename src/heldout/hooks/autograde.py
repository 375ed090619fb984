"""`nbgrader autograde` and Formgrader's Autograde button, handed over to `heldout grade`."""

import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import NbGraderException

from heldout.course.settings import CONFIG_FILE, Course, load_course, sqlite_file
from heldout.model.errors import HeldoutError


class GradeWithHeldout(NotebookExporter):
    """Does the grading when nbgrader creates it, and leaves nbgrader nothing to convert.

    That is the one moment after nbgrader has chosen the submissions and before it touches them.
    A preprocessor would come too late: by then nbgrader has deleted the earlier results, followed
    submitted links, and given up on renamed or damaged notebooks.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        converter = self._converter = options["parent"]
        chosen, converter.assignments = set(map(Path, converter.assignments)), {}
        try:
            course = load_course(Path(converter.coursedir.root))
        except HeldoutError as error:
            self._refuse(f"{error} Then run `heldout grade`.")
        self._require_same_course(course)
        commands = [
            [*arguments, *(["--force"] if converter.force else []), "--", name]
            for name in course.assignment_names()
            if (arguments := self._selection(course, name, chosen)) is not None
        ]
        if not commands:
            self._refuse("That is no assignment of the source folder, so `heldout grade` cannot.")
        if not all([self._grade(course, command) for command in commands]):  # noqa: C419
            self._refuse("`heldout grade` found something that needs attention: see above.")

    def _selection(self, course: Course, name: str, chosen: set[Path]) -> list[str] | None:
        """None where nobody's submission of that assignment is chosen."""
        students = course.students(name)
        students = [s for s in students if course.folder(course.submitted, name, s) in chosen]
        if not students:
            return None
        is_everyone = self._converter.coursedir.student_id == "*"
        return [] if is_everyone else [f"--student={student}" for student in students]

    def _require_same_course(self, course: Course) -> None:
        theirs = self._converter.coursedir
        if course.database_file and (file := sqlite_file(theirs.db_url)):
            is_same = (course.root / file).resolve() == course.database_file.resolve()
        else:
            is_same = theirs.db_url == course.db_url
        for step in ("source", "submitted", "autograded"):
            is_same &= course.root / getattr(theirs, f"{step}_directory") == getattr(course, step)
        if not is_same:
            self._refuse(
                f"The gradebook or the folders are not those of {course.root / CONFIG_FILE}. "
                "Set them there, then run `heldout grade`."
            )

    def _grade(self, course: Course, arguments: list[str]) -> bool:
        """In a process of its own, because this one may be a Jupyter server."""
        command = [sys.executable, "-P", "-m", "heldout", "grade", *arguments]
        with subprocess.Popen(
            command, cwd=course.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            for line in filter(str.strip, process.stdout or ()):
                self._converter.log.info("%s", line.rstrip())
        return process.returncode == 0

    def _refuse(self, message: str) -> NoReturn:
        self._converter.log.error("%s", message)
        raise NbGraderException(message)
