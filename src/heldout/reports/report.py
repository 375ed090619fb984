"""The student's report: one HTML file that needs nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from msgspec import Struct

from heldout.model.marks import Mark, Marks
from heldout.model.results import Exercise, NotebookResult, Outcome
from heldout.model.text import count, number, printable, rounded, shorten
from heldout.reports.notebook import answer_html, notebook_html
from heldout.reports.text import code_html, markdown_html, with_code, with_math

FIXES_SHOWN = 3


class Section(Struct, frozen=True):
    """An exercise as graded, with its mark as the gradebook holds it now."""

    anchor: str
    exercise: Exercise
    mark: Mark

    @property
    def lost(self) -> float:
        score = self.mark.score
        return 0 if score is None else max(0, rounded(self.mark.points - score))

    @property
    def state(self) -> str:
        if self.mark.needs_person:
            return "waiting"
        if not self.lost:
            return "full"
        if (self.mark.score or 0) > 0:
            return "part"
        is_blank = self.exercise.outcome is Outcome.NOT_ATTEMPTED and self.mark.manual is None
        return "blank" if is_blank else "none"

    @property
    def advice(self) -> str:
        """The one thing to read first."""
        if self.exercise.hints:
            return self.exercise.hints[0].text
        messages = (check.message or check.title for check in self.exercise.failed_checks)
        return next(messages, "See the comment from staff." if self.mark.comment else "")


def render_report(result: NotebookResult, marks: Marks, key: str = "") -> str:
    """`key` goes into the head, to tell later what the report was made from."""
    own = {mark.grade_id: mark for mark in marks.marks if mark.notebook == result.name}
    exercises, reason = result.exercises, marks.not_graded.get(result.name)
    if result.not_graded and not reason:
        exercises = tuple(Exercise(name, name, own[name].points, None, None, True) for name in own)
    rows = [
        Section(f"exercise-{position}", exercise, own[exercise.grade_id])
        for position, exercise in enumerate(exercises, 1)
        if exercise.grade_id in own
    ]
    blanks = [row for row in rows if row.state == "blank"]
    return _template().render(
        result=result,
        marks=marks,
        key=key,
        reason=reason,
        has_siblings=len(own) < len(marks.marks),
        own=own.values(),
        rows=rows,
        fixes=_fixes(rows, blanks),
        blanks=blanks,
        notebook=notebook_html(result.notebook) if result.notebook else "",
    )


def _fixes(rows: list[Section], blanks: list[Section]) -> list[list[Section]]:
    """The largest gain first, but a cause before what builds on it. The blanks count as one."""
    faulty = [row for row in rows if row.state in ("part", "none") and row.advice]

    def gain(row: Section) -> float:
        later = (one for one in faulty if row.exercise.title in one.exercise.builds_on)
        return max([row.lost, *(one.lost for one in later)])

    fixes = [[row] for row in sorted(faulty, key=gain, reverse=True)[:FIXES_SHOWN]]
    return sorted(filter(None, [*fixes, blanks]), key=lambda fix: -sum(map(gain, fix)))


def template_environment(*packages: str) -> Environment:
    """For templates in which every value is text, unless it is `Markup`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        autoescape=True,
        auto_reload=False,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, counted=count, shorten=shorten, with_code=with_code)
    environment.filters.update(answer_html=answer_html, code_html=code_html)
    environment.filters.update(markdown_html=markdown_html, with_math=with_math)
    environment.filters.update(clock="{:%Y-%m-%d %H:%M:%S %Z}".format)
    return environment


@cache
def _template() -> Template:
    environment = template_environment("heldout.reports")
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
