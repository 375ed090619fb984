"""`nbgrader generate_feedback` and Formgrader's button, which then write heldout's report."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter

from heldout.course.feedback import feedback_files
from heldout.course.settings import load_course
from heldout.course.status import read_status
from heldout.model.assignment import Json
from heldout.model.trees import replace_file


class HeldoutReport(HTMLExporter):
    """nbgrader's own page would leave out the graders' findings, and run students' scripts."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._course = load_course(Path(options["parent"].coursedir.root))

    def from_filename(self, filename: str, resources: Any = None, **kw: Any) -> tuple[Any, Json]:
        name, student, notebook = (
            resources["nbgrader"][key] for key in ("assignment", "student", "notebook")
        )
        course = self._course
        with course.open_gradebook() as book:
            own = read_status(course, book, name, student).students[student]
        if not (own.stored and (own.stored.record or own.marks.outdated)):
            # nbgrader graded it, before the course took up heldout.
            return super().from_filename(filename, resources, **kw)
        reports = feedback_files(course, own)
        # nbgrader writes this one. It would miss the rest, which `release_feedback` needs.
        report = reports.pop(f"{notebook}.html").decode()
        for file, data in reports.items():
            replace_file(course.folder(course.feedback, name, student) / file, data)
        return report, {**resources, "output_extension": ".html"}
