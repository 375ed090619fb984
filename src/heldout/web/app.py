"""The web app: its addresses, and what every request has in common.

Handlers run on the event loop, one at a time, so they share one gradebook session unlocked.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from heldout.model.errors import HeldoutError
from heldout.web import pages, saving, teams
from heldout.web.guard import Guard, Keys
from heldout.web.site import Site, Visit

Form = TypeVar("Form")

MAX_BODY_BYTES = 4_000_000


def build_app(site: Site, keys: Keys) -> ASGIApp:
    @asynccontextmanager
    async def keeping_reports(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(site.sweeper.keep())
        yield
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def not_found(request: Request, _: Exception) -> Response:
        return _refusal(Visit(site, request), "There is no such page.", 404)

    about = "/assignments/{name}/"
    routes = [
        _page(site, "/", pages.assignments),
        _page(site, about, pages.overview),
        _page(site, about + "students", pages.students),
        _page(site, about + "mark", pages.mark),
        _page(site, about + "groups", pages.groups),
        _page(site, about + "students/{handle}", pages.student),
        _page(site, about + "students/{handle}/report", pages.report),
        _page(site, about + "teams", teams.page),
        _write(site, about + "team", teams.decide, teams.TeamForm),
        _write(site, about + "adjustment", teams.adjust, teams.AdjustmentForm),
        _write(site, about + "marks", saving.marks, saving.MarksForm),
        _write(site, about + "rubric", saving.rubric, saving.RubricForm),
        _write(site, "/preferences", saving.preferences, saving.PreferencesForm),
        _asset(site, "/review.css", "text/css"),
        _asset(site, "/review.js", "text/javascript"),
    ]
    app = Starlette(
        routes=[Mount(site.prefix, routes=routes)],
        lifespan=keeping_reports,
        exception_handlers={404: not_found},
    )
    return Guard(app, keys, site.prefix)


def _page(site: Site, path: str, handler: Callable[[Visit], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        visit = Visit(site, request)
        return _answer(visit, handler) if visit.who else visit.render("welcome")

    return Route(path, endpoint)


def _write(
    site: Site, path: str, handler: Callable[[Visit, Form], Response], kind: type[Form]
) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return PlainTextResponse(f"A request holds at most {MAX_BODY_BYTES:,} bytes.", 413)
        try:
            form = msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return PlainTextResponse(f"The form cannot be read: {error}.", 400)
        return _answer(Visit(site, request), lambda visit: handler(visit, form))

    return Route(path, endpoint, methods=["POST"])


def _asset(site: Site, path: str, media_type: str) -> Route:
    content = site.templates.get_template(path.lstrip("/")).render()

    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, endpoint)


def _answer(visit: Visit, handler: Callable[[Visit], Response]) -> Response:
    try:
        return handler(visit)
    except HTTPException as error:
        return _refusal(visit, error.detail, error.status_code)
    except HeldoutError as error:
        return _refusal(visit, str(error), 400)


def _refusal(visit: Visit, message: str, status: int) -> Response:
    if visit.request.method == "POST":
        return PlainTextResponse(message, status)
    return HTMLResponse(visit.render("problem", message=message).body, status)
