"""The two ways into `heldout serve`: personal links, and JupyterHub."""

import asyncio
import json
import os
import re
import secrets
import time
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from heldout.course.invite import student_with_login
from heldout.gradebook.access import visitor_with
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import Visitor
from heldout.web.guard import Door, same
from heldout.web.portal import Portal

TERM_SECONDS = 150 * 24 * 3600
# How long the Hub's word on a token is taken.
HUB_MEMORY_SECONDS = 60
_HUB_PATIENCE_SECONDS = 10
_NO_LINK = "Open the personal link that your instructor sent you. It signs you in."
_BAD_LINK = (
    "This link does not work. It may have been cut short, or replaced by a new one. "
    "Copy all of your latest link, or ask your instructor for another."
)


class LinkDoor(Door):
    """The cookie holds the link's own token, so replacing a link ends all its sessions."""

    cookie_seconds = TERM_SECONDS

    def __init__(self, portal: Portal) -> None:
        super().__init__(portal.site.prefix, f"heldout-{portal.course_key}")
        self._portal = portal

    async def visitor(self, token: str, request: Request) -> Visitor | None:
        return await self._portal.quickly(visitor_with, token)

    def turn_away(self, request: Request, *, has_failed: bool) -> Response:
        return self._portal.refusal(request, _BAD_LINK if has_failed else _NO_LINK, 401)


class HubDoor(Door):
    """Browsers go through the Hub's OAuth, and kernels send their own token."""

    def __init__(self, portal: Portal, staff_group: str) -> None:
        super().__init__(portal.site.prefix, f"heldout-{portal.course_key}")
        self._portal, self._staff_group = portal, staff_group
        self._service, self._secret = hub_setting("SERVICE_NAME"), hub_setting("API_TOKEN")
        self._api, self._client = hub_setting("API_URL"), f"service-{self._service}"
        hub = os.environ.get("JUPYTERHUB_HOST", "") + os.environ.get("JUPYTERHUB_BASE_URL", "/")
        self._authorize, self.after_signing_out = (
            f"{hub}hub/api/oauth2/authorize",
            f"{hub}hub/logout",
        )
        callback = f"{self.prefix}/oauth_callback"
        self._callback = os.environ.get("JUPYTERHUB_OAUTH_CALLBACK_URL", callback)
        self._known: dict[tuple[str, str], Visitor] = {}
        self._known_since = time.monotonic()

    async def visitor(self, token: str, request: Request) -> Visitor | None:
        if time.monotonic() - self._known_since > HUB_MEMORY_SECONDS:
            self._known, self._known_since = {}, time.monotonic()
        # Signing out of the Hub changes its session, and so takes effect here at once.
        key = token, request.cookies.get("jupyterhub-session-id", "")
        if visitor := self._known.get(key):
            return visitor
        is_plain = re.fullmatch(r"[!-~]{1,500}", token)
        user = await self._ask_hub("user", token) if is_plain else {}
        access = {"access:services", f"access:services!service={self._service}"}
        if user.get("kind") != "user" or access.isdisjoint(user.get("scopes", ())):
            return None
        if self._staff_group in user.get("groups", ()):
            visitor = Visitor(user["name"], True)
        else:
            course = self._portal.course
            student = await self._portal.quickly(student_with_login, course, user["name"])
            visitor = Visitor(student, False)
        self._known[key] = visitor
        return visitor

    async def arrival(self, request: Request) -> tuple[str, str] | None:
        if request.scope["path"] != f"{self.prefix}/oauth_callback":
            return None
        nonce, _, path = request.query_params.get("state", "").partition(".")
        if not (nonce and same(request.cookies.get(f"{self.cookie}-state"), nonce)):
            return "", ""
        form = {
            "client_id": self._client,
            "client_secret": self._secret,
            "grant_type": "authorization_code",
            "code": request.query_params.get("code", ""),
            "redirect_uri": self._callback,
        }
        granted = await self._ask_hub("oauth2/token", self._secret, urlencode(form).encode())
        return granted.get("access_token", ""), f"{self.prefix}/{path.lstrip('/')}"

    def turn_away(self, request: Request, *, has_failed: bool) -> Response:
        if has_failed:
            message = (
                "JupyterHub did not let you in. Try again, and if this stays, tell your instructor "
                f"that you or your server lack the scope access:services!service={self._service}."
            )
            return self._portal.refusal(request, message, 401)
        if request.method != "GET":
            return PlainTextResponse("You are signed out. Reload the page.", 401)
        # Tabs that sign in at once share one.
        nonce = request.cookies.get(f"{self.cookie}-state") or secrets.token_urlsafe(24)
        path = quote(request.scope["path"].removeprefix(self.prefix))
        path += f"?{request.url.query}" if request.url.query else ""
        query = {"client_id": self._client, "redirect_uri": self._callback, "response_type": "code"}
        query["state"] = f"{nonce}.{path}"
        response = RedirectResponse(f"{self._authorize}?{urlencode(query)}", 303)
        response.set_cookie(f"{self.cookie}-state", nonce, path=self.prefix, httponly=True)
        return response

    async def _ask_hub(self, path: str, token: str, form: bytes | None = None) -> dict[str, Any]:
        """Empty where the Hub refuses."""

        def ask() -> dict[str, Any]:
            headers = {"Authorization": f"token {token}"}
            request = urllib.request.Request(f"{self._api}/{path}", form, headers)
            try:
                with urllib.request.urlopen(request, timeout=_HUB_PATIENCE_SECONDS) as response:
                    return dict(json.load(response))
            except (OSError, ValueError) as error:
                if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                    return {}
                raise HeldoutError(f"JupyterHub does not answer at {self._api}: {error}") from None

        return await asyncio.to_thread(ask)


def hub_setting(name: str) -> str:
    if value := os.environ.get(f"JUPYTERHUB_{name}"):
        return value
    raise UsageError(f"--hub needs JUPYTERHUB_{name}, which the Hub gives to a service it starts.")
