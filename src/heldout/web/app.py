"""The web app: its addresses, and what every request has in common.

Handlers run on the event loop, one at a time, so they share one gradebook session unlocked.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec
from sqlalchemy.exc import DBAPIError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from heldout.model.errors import HeldoutError
from heldout.web import answers, overview, saving
from heldout.web.desk import Desk, who
from heldout.web.guard import Guard, Keys

Form = TypeVar("Form")

MAX_BODY_BYTES = 4_000_000


def build_app(desk: Desk, keys: Keys) -> ASGIApp:
    @asynccontextmanager
    async def keeping_reports(_: Starlette) -> AsyncIterator[None]:
        task = asyncio.create_task(desk.keeper.keep())
        yield
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def not_found(request: Request, _: Exception) -> Response:
        return _refusal(desk, request, "There is no such page.", 404)

    about = "/assignments/{name}/"
    routes = [
        _page(desk, "/", overview.assignments),
        _page(desk, about, overview.overview),
        _page(desk, about + "students", overview.students),
        _page(desk, about + "mark", answers.mark),
        _page(desk, about + "groups", answers.groups),
        _page(desk, about + "students/{handle}", answers.student),
        _page(desk, about + "students/{handle}/report", answers.report),
        _write(desk, about + "marks", saving.marks, saving.MarksForm),
        _write(desk, about + "rubric", saving.rubric, saving.RubricForm),
        _write(desk, "/preferences", saving.preferences, saving.PreferencesForm),
        _asset(desk, "/review.css", "text/css"),
        _asset(desk, "/review.js", "text/javascript"),
    ]
    app = Starlette(
        routes=[Mount(desk.prefix, routes=routes)],
        lifespan=keeping_reports,
        exception_handlers={404: not_found},
    )
    return Guard(app, keys, desk.prefix)


def _page(desk: Desk, path: str, handler: Callable[[Desk, Request], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        if not who(request):
            return desk.render(request, "welcome")
        return _answer(desk, request, lambda: handler(desk, request))

    return Route(path, endpoint)


def _write(
    desk: Desk, path: str, handler: Callable[[Desk, Request, Form], Response], kind: type[Form]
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
        return _answer(desk, request, lambda: handler(desk, request, form))

    return Route(path, endpoint, methods=["POST"])


def _asset(desk: Desk, path: str, media_type: str) -> Route:
    content = desk.templates.get_template(path.lstrip("/")).render()

    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, endpoint)


def _answer(desk: Desk, request: Request, handle: Callable[[], Response]) -> Response:
    try:
        return handle()
    except DBAPIError as error:
        return _refusal(desk, request, f"The gradebook cannot be read: {error.orig}.", 503)
    except HTTPException as error:
        return _refusal(desk, request, error.detail, error.status_code)
    except HeldoutError as error:
        return _refusal(desk, request, str(error), 400)
    finally:
        desk.gradebook.db.rollback()


def _refusal(desk: Desk, request: Request, message: str, status: int) -> Response:
    if request.method == "POST":
        return PlainTextResponse(message, status)
    return HTMLResponse(desk.render(request, "problem", message=message).body, status)
