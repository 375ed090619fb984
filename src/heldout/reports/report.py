"""The student's report: one HTML file that needs nothing else."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Template
from markupsafe import Markup, escape
from msgspec import Struct, json

from heldout.model.marks import Mark, Marks
from heldout.model.results import Check, Exercise, NotebookResult, Outcome
from heldout.model.text import printable
from heldout.reports.notebook import Place, answer_html, answer_places, notebook_html
from heldout.reports.templating import template_environment

FIXES_SHOWN = 3


class Row(Struct, frozen=True):
    """An exercise as graded, with its mark as the gradebook holds it now."""

    anchor: str
    exercise: Exercise
    mark: Mark
    place: Place | None

    @property
    def lost(self) -> float:
        score = self.mark.score
        return 0 if score is None else max(0, round(self.mark.points - score, 2))

    @property
    def state(self) -> str:
        if self.mark.score is None:
            return "waiting"
        if not self.lost:
            return "full"
        if self.mark.score > 0:
            return "part"
        is_blank = self.exercise.outcome is Outcome.NOT_ATTEMPTED and self.mark.manual is None
        return "blank" if is_blank else "none"

    @property
    def advice(self) -> str:
        """The one thing to read first."""
        if self.exercise.hints:
            return self.exercise.hints[0].text
        messages = (check.message or check.title for check in failed_checks(self.exercise))
        return next(messages, "See the comment from staff." if self.mark.comment else "")


def failed_checks(exercise: Exercise) -> list[Check]:
    return [check for check in exercise.checks if check.outcome is not Outcome.PASSED]


def render_report(result: NotebookResult, marks: Marks) -> str:
    own = {mark.grade_id: mark for mark in marks.marks if mark.notebook == result.name}
    places = answer_places(result.notebook) if result.notebook else {}
    exercises, reason = result.exercises, marks.not_graded.get(result.name)
    if result.not_graded and not reason:
        if own and all(mark.manual is not None for mark in own.values()):
            exercises = tuple(Exercise(key, key, own[key].points, None, None, True) for key in own)
        else:
            reason = result.not_graded
    rows = [
        Row(
            f"exercise-{position}",
            exercise,
            own.get(exercise.grade_id)
            or Mark(result.name, exercise.grade_id, exercise.points, exercise.score),
            places.get(exercise.grade_id),
        )
        for position, exercise in enumerate(exercises, 1)
    ]
    fixes = [row for row in rows if row.state in ("part", "none") and row.advice]
    return _template().render(
        result=result,
        marks=marks,
        fingerprint=_fingerprint(marks),
        reason=reason,
        has_siblings=len(own) < len(marks.marks),
        own=own.values(),
        rows=rows,
        places=places,
        fixes=sorted(fixes, key=lambda row: -row.lost)[:FIXES_SHOWN],
        blanks=[row for row in rows if row.state == "blank"],
        notebook=notebook_html(result.notebook) if result.notebook else "",
    )


def shows_marks(report: Path, marks: Marks) -> bool:
    """Whether that file was rendered from these marks."""
    try:
        with report.open("rb") as file:
            return _fingerprint(marks).encode() in file.read(512)
    except OSError:
        return False


def _fingerprint(marks: Marks) -> str:
    return sha256(json.encode(marks, order="deterministic")).hexdigest()[:32]


def with_code(text: str) -> Markup:
    """Text in which only `backticks` have a meaning."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


@cache
def _template() -> Template:
    environment = template_environment("heldout.reports")
    environment.filters.update(with_code=with_code, answer_html=answer_html)
    style = environment.get_template("shared.css").render()
    style += environment.get_template("report.css").render()
    digest = b64encode(sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'sha256-{digest}'; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.get_template(
        "report.html", globals={"style": Markup(style), "policy": Markup(policy)}
    )
