"""`nbgrader generate_assignment` and Formgrader's Generate button, where they would leak."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter

from heldout.course.assignment import files_with_solutions
from heldout.course.settings import load_course
from heldout.hooks.commands import refuse, run_heldout


class ReleaseWithHeldout(NotebookExporter):
    """nbgrader copies every file but a notebook as it is, even a module with solutions."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        converter = options["parent"]
        course = load_course(Path(converter.coursedir.root))
        folders = {Path(folder).resolve(): folder for folder in converter.assignments}
        for name in course.assignment_names():
            folder = folders.get(course.folder(course.source, name).resolve())
            if folder and files_with_solutions(course, name):
                del converter.assignments[folder]
                if not run_heldout(converter, course, ["release", "--", name]):
                    refuse(converter, "`heldout release` found something to fix: see above.")
