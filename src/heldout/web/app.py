"""The staff's app: its addresses, and what every request has in common."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from heldout.model.errors import HeldoutError
from heldout.web import pages, saving, teams
from heldout.web.site import Site, Visit

Form = TypeVar("Form")

MAX_BODY_BYTES = 4_000_000
SILENCE_SECONDS = 30


def staff_app(site: Site) -> Starlette:
    async def not_found(request: Request, _: Exception) -> Response:
        return _refusal(Visit(site, request), "There is no such page.", 404)

    about = "/assignments/{name}/"
    routes = [
        _page(site, "/", pages.assignments),
        _page(site, about, pages.overview),
        _page(site, about + "now", pages.now),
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
        _write(site, about + "replies/{number:int}", saving.reply, saving.ReplyForm),
        _write(site, "/preferences", saving.preferences, saving.PreferencesForm),
        asset(site, "/review.css", "text/css"),
        asset(site, "/review.js", "text/javascript"),
    ]
    return Starlette(
        routes=[Mount(site.prefix, routes=routes)], exception_handlers={404: not_found}
    )


def _page(site: Site, path: str, handler: Callable[[Visit], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        visit = Visit(site, request)
        return await site.run(_answer, visit, handler) if visit.who else visit.render("welcome")

    return Route(path, endpoint)


def _write(
    site: Site, path: str, handler: Callable[[Visit, Form], Response], kind: type[Form]
) -> Route:
    async def endpoint(request: Request) -> Response:
        form = await read_form(request, kind)
        return await site.run(_answer, Visit(site, request), lambda visit: handler(visit, form))

    return Route(path, endpoint, methods=["POST"])


async def read_form(
    request: Request, kind: type[Form], most: int = MAX_BODY_BYTES, too_large: str = ""
) -> Form:
    body, chunks = bytearray(), request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks), SILENCE_SECONDS):
            body += chunk
            if len(body) > most:
                raise HTTPException(413, too_large or f"A request holds at most {most:,} bytes.")
        return msgspec.json.decode(body, type=kind)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "It did not arrive whole. Send it again.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The form cannot be read: {error}.") from None


def asset(site: Site, path: str, media_type: str, **values: object) -> Route:
    content = site.templates.get_template(path.lstrip("/")).render(values)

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
