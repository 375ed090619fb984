"""`nbgrader generate_feedback` and Formgrader's button, which then write heldout's report."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter

from heldout.course.gradebook import open_gradebook
from heldout.course.marks import read_marks
from heldout.course.results import read_result
from heldout.course.settings import load_course
from heldout.model.assignment import Json
from heldout.reports.report import render_report


class HeldoutReport(HTMLExporter):
    """nbgrader's own page would leave out the graders' findings, and run students' scripts."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._course = load_course(Path(options["parent"].coursedir.root))

    def from_filename(self, filename: str, resources: Any = None, **kw: Any) -> tuple[Any, Json]:
        name, student, notebook = (
            resources["nbgrader"][key] for key in ("assignment", "student", "notebook")
        )
        result = read_result(self._course, name, student)
        graded = (
            next((nb for nb in result.notebooks if nb.name == notebook), None) if result else None
        )
        if graded is None:
            # nbgrader graded it, before the course took up heldout.
            return super().from_filename(filename, resources, **kw)
        with open_gradebook(self._course) as gradebook:
            marks = read_marks(gradebook, self._course, name, student)[student]
        return render_report(graded, marks), {**resources, "output_extension": ".html"}
