"""Who may read and write: the token, the check on writes, and the headers that stop scripts."""

import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

WRITE_HEADER = "x-heldout-write"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
        "form-action 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Keys:
    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        # Browsers send a cookie to every port of a host, so a write also needs this, from the page.
        self.write = secrets.token_urlsafe(24)
        self.cookie = f"heldout-token-{port}"


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, prefix: str) -> None:
        self.app, self.keys, self.prefix = app, keys, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._intercept(Request(scope))
        await (answer or self.app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        keys, is_read = self.keys, request.method in ("GET", "HEAD")
        if is_read and _same(request.query_params.get("token"), keys.token):
            # Takes the token out of the address bar and the browser's history.
            query = request.url.remove_query_params("token").query
            path = "/" + quote(request.scope["path"].lstrip("/"))
            response = RedirectResponse(f"{path}?{query}" if query else path, 303)
            response.set_cookie(keys.cookie, keys.token, path=self.prefix or "/", httponly=True)
            return response
        if not _same(request.cookies.get(keys.cookie), keys.token):
            message = "A token is needed. Open the whole address that `heldout review` printed."
            return PlainTextResponse(message, 403)
        if not is_read and not _same(request.headers.get(WRITE_HEADER), keys.write):
            message = "This did not come from a current page of heldout review. Reload the page."
            return PlainTextResponse(message, 403)
        return None


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())
