"""What the pages share while the server runs."""

import re
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from heldout.course.entries import Entry, Question
from heldout.course.rubrics import own_note, rubric_score
from heldout.course.settings import Course
from heldout.reports.notebook import answer_html
from heldout.reports.report import failed_checks, with_code
from heldout.reports.templating import template_environment
from heldout.reports.text import code_html, markdown_html
from heldout.web.classes import Class
from heldout.web.guard import Keys
from heldout.web.keeper import ReportKeeper
from heldout.web.watching import Ledger

WHO_COOKIE = "heldout-who"
NAMES_COOKIE = "heldout-names"
CLAIM_SECONDS = 300

_MARKER = re.compile(r"^.*(BEGIN|END) (SOLUTION|MARK SCHEME).*\n?", re.MULTILINE)


class Desk:
    def __init__(self, ledger: Ledger, keys: Keys, prefix: str) -> None:
        self.ledger, self.gradebook, self.prefix = ledger, ledger.gradebook, prefix
        self.keeper = ReportKeeper(ledger)
        self._classes: dict[str, Class] = {}
        # The answer that each person has open, and since when.
        self._claims: dict[str, tuple[str, float]] = {}
        self.templates = template_environment("heldout.web", "heldout.reports")
        self.templates.globals.update(link=self.link, prefix=prefix, write_key=keys.write)
        self.templates.globals.update(own_note=own_note, rubric_score=rubric_score)
        self.templates.filters.update(
            answer_html=answer_html,
            code_html=code_html,
            failed_checks=failed_checks,
            markdown_html=markdown_html,
            with_code=with_code,
            without_markers=lambda source: _MARKER.sub("", source),
        )

    @property
    def course(self) -> Course:
        return self.ledger.settings.course

    def open_class(self, name: str) -> Class:
        if name not in self._classes:
            if name not in self.course.assignment_names():
                raise HTTPException(404, "This course has no such assignment.")
            self._classes[name] = Class(self.course, name)
        self._classes[name].update(self.gradebook)
        return self._classes[name]

    def note_saved(self, question: Question, saved: Sequence[Entry]) -> None:
        self.ledger.note(question, saved)
        self.keeper.add(question.assignment, [entry.student for entry in saved])

    def link(self, place: str | Question, page: str = "", **query: str) -> str:
        """The address of a page about an assignment, or about one of its questions."""
        if isinstance(place, Question):
            place, query = place.assignment, {"exercise": "/".join(place[1:]), **query}
        path = f"{self.prefix}/assignments/{quote(place, safe='')}/{page}"
        return f"{path}?{urlencode(query, safe='/')}" if query else path

    def render(self, request: Request, page: str, **values: Any) -> HTMLResponse:
        html = self.templates.get_template(f"{page}.html").render(
            page=page,
            who=who(request),
            shows_names=request.cookies.get(NAMES_COOKIE) == "shown",
            keeper=self.keeper,
            **{"klass": None, **values},
        )
        return HTMLResponse(html)

    def claim(self, person: str, entry: Entry) -> None:
        self._claims[person] = entry.grade_row, time.monotonic()

    def unclaimed(self, person: str, entries: Sequence[Entry]) -> Entry | None:
        """The first that nobody else has open, so that two people do not mark the same answers."""
        lately = time.monotonic() - CLAIM_SECONDS
        taken = {
            row for other, (row, at) in self._claims.items() if other != person and at > lately
        }
        return min(entries, key=lambda entry: entry.grade_row in taken, default=None)


def who(request: Request) -> str:
    return unquote(request.cookies.get(WHO_COOKIE, ""))


def asked_question(request: Request) -> Question | None:
    notebook, _, grade_id = request.query_params.get("exercise", "").partition("/")
    return Question(request.path_params["name"], notebook, grade_id) if grade_id else None


def chosen_question(request: Request, among: Sequence[Question]) -> Question | None:
    question = asked_question(request)
    if question and question not in among:
        raise HTTPException(404, "This assignment has no such exercise.")
    return question
