"""`nbgrader autograde` and Formgrader's Autograde button, handed over to `heldout grade`."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter

from heldout.course.settings import CONFIG_FILE, Course, load_course, sqlite_file
from heldout.hooks.commands import refuse, run_heldout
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
            refuse(converter, f"{error} Then run `heldout grade`.")
        self._require_same_course(course)
        commands = [
            [*arguments, *(["--force"] if converter.force else []), "--", name]
            for name in course.assignment_names()
            if (arguments := self._selection(course, name, chosen)) is not None
        ]
        if not commands:
            refuse(
                converter, "That is no assignment of the source folder, so `heldout grade` cannot."
            )
        if not all([run_heldout(converter, course, ["grade", *command]) for command in commands]):  # noqa: C419
            refuse(converter, "`heldout grade` found something that needs attention: see above.")

    def _selection(self, course: Course, name: str, chosen: set[Path]) -> list[str] | None:
        """None where nobody's submission of that assignment is chosen."""
        students = course.students(name)
        students = [s for s in students if course.folder(course.submitted, name, s) in chosen]
        if not students:
            return None
        is_everyone = self._converter.coursedir.student_id == "*"
        return [] if is_everyone else [f"--student={student}" for student in students]

    def _require_same_course(self, course: Course) -> None:
        converter = self._converter
        theirs = converter.coursedir
        if course.database_file and (file := sqlite_file(theirs.db_url)):
            is_same = (course.root / file).resolve() == course.database_file.resolve()
        else:
            is_same = theirs.db_url == course.db_url
        for step in ("source", "submitted", "autograded"):
            is_same &= course.root / getattr(theirs, f"{step}_directory") == getattr(course, step)
        if not is_same:
            refuse(
                converter,
                f"The gradebook or the folders are not those of {course.root / CONFIG_FILE}. "
                "Set them there, then run `heldout grade`.",
            )
