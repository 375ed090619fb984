"""What the staff's pages share while the server runs.

They and the sweeper take turns on one thread, so they share one gradebook session unlocked, and a
page about the whole class keeps no student waiting.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from heldout.course.exercises import Answer, ExerciseStatus, by_exercise
from heldout.course.marking import Marking
from heldout.course.status import ClassStatus, read_status
from heldout.course.sweeper import Sweeper
from heldout.gradebook.access import read_published
from heldout.gradebook.enquiries import read_enquiries
from heldout.model.marks import Question
from heldout.notebooks.source import without_markers
from heldout.reports.report import template_environment

T = TypeVar("T")

WHO_COOKIE = "heldout-who"
NAMES_COOKIE = "heldout-names"
CLAIM_SECONDS = 300


class Site:
    def __init__(self, sweeper: Sweeper, prefix: str, *, is_served: bool = False) -> None:
        self.sweeper, self.prefix, self._loop = sweeper, prefix, asyncio.new_event_loop()
        # The answer that each person has open, and since when.
        self._claims: dict[str, tuple[object, float]] = {}
        self.templates = template_environment("heldout.web", "heldout.reports")
        self.templates.globals.update(link=self.link, prefix=prefix, is_served=is_served)
        self.templates.filters.update(without_markers=without_markers)

    @contextmanager
    def running(self) -> Iterator[None]:
        def keep() -> None:
            with suppress(asyncio.CancelledError):
                self._loop.run_until_complete(sweeping)

        sweeping = self._loop.create_task(self.sweeper.keep())
        (thread := threading.Thread(target=keep)).start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(sweeping.cancel)
            thread.join()

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        async def call() -> T:
            return work(*arguments)

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), self._loop))

    def link(
        self, name: str, page: str = "", question: Question | None = None, **query: str
    ) -> str:
        """The address of a page about an assignment, or about one of its questions."""
        query = {"exercise": "/".join(question or ()), **query}
        query = {key: value for key, value in query.items() if value}
        path = f"{self.prefix}/assignments/{quote(name, safe='')}/{page}"
        return f"{path}?{urlencode(query, safe='/')}" if query else path

    def claim(self, person: str, answer: Answer) -> None:
        self._claims[person] = (answer.handle, answer.mark.question), time.monotonic()

    def others_at(self, person: str, answer: Answer) -> list[str]:
        """Who else has it open."""
        lately, place = time.monotonic() - CLAIM_SECONDS, (answer.handle, answer.mark.question)
        claims = self._claims.items()
        return [who for who, (own, at) in claims if who != person and own == place and at > lately]


class Visit:
    """One request, and what it is about."""

    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request, self.query = site, request, request.query_params
        self.book = site.sweeper.book
        self.who = request.state.visitor.name or unquote(request.cookies.get(WHO_COOKIE, ""))

    @cached_property
    def name(self) -> str:
        name: str = self.request.path_params["name"]
        if name not in self.site.sweeper.course.assignment_names():
            raise HTTPException(404, "This course has no such assignment.")
        return name

    @cached_property
    def status(self) -> ClassStatus:
        return read_status(self.site.sweeper.course, self.book, self.name)

    @cached_property
    def exercises(self) -> dict[Question, ExerciseStatus]:
        return by_exercise(self.status)

    @property
    def question(self) -> Question | None:
        notebook, _, grade_id = self.query.get("exercise", "").partition("/")
        return Question(notebook, grade_id) if grade_id else None

    def marking(self, question: Question | None) -> Marking:
        if question is None:
            raise HTTPException(404, "This assignment has no such exercise.")
        return Marking(self.site.sweeper.course, self.book, self.name, question)

    def choose(self, *, manual: bool | None) -> tuple[list[ExerciseStatus], ExerciseStatus | None]:
        """The exercises of that kind or with None of both, and the one that the address names."""
        kind = {key: one for key, one in self.exercises.items() if manual in (None, one.is_manual)}
        if self.question and self.question not in kind:
            raise HTTPException(404, "This assignment has no such exercise.")
        return list(kind.values()), kind[self.question] if self.question else None

    def render(self, page: str, **values: Any) -> HTMLResponse:
        html = self.site.templates.get_template(f"{page}.html").render(
            {"status": None, **values},
            page=page,
            who=self.who,
            write_key=self.request.state.write_key,
            sort=self.query.get("sort", ""),
            shows_names=self.request.cookies.get(NAMES_COOKIE) == "shown",
            sweeper=self.site.sweeper,
        )
        return HTMLResponse(html)

    def render_class(self, page: str, **values: Any) -> HTMLResponse:
        return self.render(
            page,
            name=self.name,
            status=self.status,
            # None if students cannot see it, and otherwise whether they see their marks too.
            has_marks=read_published(self.book).get(self.name),
            enquiries=read_enquiries(self.book, self.name),
            **values,
        )
