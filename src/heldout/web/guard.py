"""What every request passes: who it is from, the check on writes, and the headers.

Staff and students each have an app of their own, so no address leads from one to the other's pages.
"""

import asyncio
import logging
import secrets
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from heldout.model.errors import HeldoutError
from heldout.model.people import Visitor
from heldout.model.trees import digest

WRITE_HEADER = "x-heldout-write"
FAILED_SIGN_INS_PER_MINUTE = 20
REQUESTS_PER_MINUTE = 300
_HEARING_OUT_SECONDS = 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
        "form-action 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Rate:
    """How often each may do something within one period."""

    def __init__(self, most: int, seconds: float) -> None:
        self.most, self._seconds = most, seconds
        self._since, self._counts = time.monotonic(), Counter[object]()

    def allows(self, who: object) -> bool:
        if time.monotonic() - self._since > self._seconds:
            self._since, self._counts = time.monotonic(), Counter()
        self._counts[who] += 1
        return self._counts[who] <= self.most


class Door:
    """One token, new at each start, for staff who give their own names."""

    # None to forget the token when the browser closes.
    cookie_seconds: int | None = None

    def __init__(self, prefix: str, cookie: str) -> None:
        self.prefix, self.cookie, self.token = prefix, cookie, secrets.token_urlsafe(24)
        self.after_signing_out = f"{prefix}/"

    async def visitor(self, token: str, request: Request) -> Visitor | None:
        return Visitor("", True) if same(token, self.token) else None

    async def arrival(self, request: Request) -> tuple[str, str] | None:
        """If this request signs in: its token, and where to go on to."""
        if "token" not in request.query_params:
            return None
        # Takes the token out of the address bar and the browser's history.
        query = request.url.remove_query_params("token").query
        path = "/" + quote(request.scope["path"].lstrip("/"))
        return request.query_params["token"], f"{path}?{query}" if query else path

    def turn_away(self, request: Request, *, has_failed: bool) -> Response:
        message = "A token is needed. Open the whole address that `heldout review` printed."
        return PlainTextResponse(message, 403)


class Guard:
    def __init__(
        self,
        door: Door,
        staff: ASGIApp,
        students: ASGIApp | None = None,
        *,
        needs_tls: bool = False,
    ) -> None:
        self._door, self._staff, self._students, self._needs_tls = door, staff, students, needs_tls
        self._failures = Rate(FAILED_SIGN_INS_PER_MINUTE, 60)
        self._requests = Rate(REQUESTS_PER_MINUTE, 60)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_more = True

        async def receive_noted() -> Message:
            nonlocal has_more
            message = await receive()
            has_more = message.get("more_body", False)
            return message

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A client that is still sending would see a broken connection, and no refusal.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARING_OUT_SECONDS):
                        while has_more:
                            await receive_noted()
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            answer = await self._choose(Request(scope))
        except HeldoutError as error:
            logging.getLogger("uvicorn.error").error("Nobody can sign in: %s", error)
            answer = PlainTextResponse("Nobody can sign in just now. Try again shortly.", 503)
        await answer(scope, receive_noted, send_guarded)

    async def _choose(self, request: Request) -> ASGIApp:
        door, is_read = self._door, request.method in ("GET", "HEAD")
        if self._needs_tls and request.scope["scheme"] != "https":
            return PlainTextResponse("This server is reached through its proxy, by https.", 403)
        if self._students and request.scope["path"] == f"{door.prefix}/student.css":
            return self._students
        arrival = await door.arrival(request) if is_read else None
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        sent = sent if self._students and scheme == "token" else ""
        token = arrival[0] if arrival else sent or request.cookies.get(door.cookie, "")
        if not (visitor := await door.visitor(token, request) if token else None):
            is_attempt = bool(arrival or token)
            if is_attempt and not self._failures.allows(request.client and request.client.host):
                return PlainTextResponse("Too many sign-ins have failed. Wait a minute.", 429)
            return door.turn_away(request, has_failed=bool(arrival or sent))
        if arrival:
            return self._with_cookie(RedirectResponse(arrival[1], 303), request, token)
        # A cookie also goes along with what another site's page sends, so a write needs this too.
        request.state.visitor, request.state.write_key = visitor, digest("write", token)
        if not (
            is_read or sent or same(request.headers.get(WRITE_HEADER), request.state.write_key)
        ):
            message = "This did not come from a current page of heldout. Reload the page."
            return PlainTextResponse(message, 403)
        if not is_read and request.scope["path"] == f"{door.prefix}/sign-out":
            response = JSONResponse({"message": "", "next": door.after_signing_out})
            response.delete_cookie(door.cookie, path=door.prefix or "/")
            return response
        if visitor.is_staff:
            # A token in a kernel is within reach of any notebook that is run there.
            return PlainTextResponse("Only a student can do that.", 403) if sent else self._staff
        if not self._requests.allows(visitor):
            return PlainTextResponse("That is too many requests. Wait a minute.", 429)
        assert self._students
        return self._students

    def _with_cookie(self, response: Response, request: Request, token: str) -> Response:
        door, is_secure = self._door, request.scope["scheme"] == "https"
        path = door.prefix or "/"
        response.set_cookie(
            door.cookie, token, door.cookie_seconds, path=path, secure=is_secure, httponly=True
        )
        return response


def same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())
