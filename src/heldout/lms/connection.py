"""Requests to Canvas through `canvasapi`, which by itself never waits, retries or times out."""

import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
import requests
from canvasapi.exceptions import CanvasException, InvalidAccessToken
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs
from requests.adapters import HTTPAdapter

from heldout.model.errors import HeldoutError
from heldout.model.text import shorten

T = TypeVar("T")

TOKEN_VARIABLE = "CANVAS_API_TOKEN"
# Seconds before each new try.
WAITS = (0.25, 1, 2, 4, 8, 15, 30, 60)
# A host that has never answered is more likely mistyped than busy.
FIRST_CONTACT_TRIES = 3
# One file or one student that always fails must not keep the rest from being done.
MAX_PASSED_OVER = 2
TIMEOUT_SECONDS = 60


class CanvasRefusal(HeldoutError):
    """Canvas will not do this one thing, though it may do others."""


class NoAnswer(Exception):
    """The request may or may not have taken effect."""


class _Throttled(NoAnswer):
    """The request has not taken effect."""


class _Transport(HTTPAdapter):
    """Every request and every redirect passes here, and nothing else holds the token."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self._site, self._token = site, token

    def send(self, request: Any, *_: Any, **options: Any) -> requests.Response:
        request.headers.pop("Authorization", None)
        is_upload = request.headers.get("Content-Type", "").startswith("multipart/")
        if request.url.startswith(f"{self._site}/") and not is_upload:
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = TIMEOUT_SECONDS
        response = super().send(request, **options)
        status = response.status_code
        if status == 429 or (status == 403 and "Rate Limit Exceeded" in response.text):
            raise _Throttled("it asks for fewer requests")
        if status >= 500 or status == 408:
            response.close()
            raise NoAnswer(f"it answers with error {status}")
        if not response.links.get("next", {"url": self._site})["url"].startswith(self._site):
            raise HeldoutError(
                f"{self._site} sends its lists on to another host. Set c.Heldout.canvas_course to "
                "the address that your browser shows for the course."
            )
        return response


class Connection(Requester):  # type: ignore[misc]
    def __init__(self, site: str, token: str, tell: Callable[[str], None]) -> None:
        super().__init__(site, "withheld")
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, _Transport(site, token))
        self._host, self._tell, self._has_answered = urlsplit(site).netloc, tell, False
        self._passed_over = 0

    def one(self, kind: type[T], method: str, path: str, **values: object) -> T:
        response = self.request(method, path, _kwargs=combine_kwargs(**values))
        return self.decode(kind, response.content)

    def all(self, kind: type[T], path: str, **values: object) -> Iterator[T]:
        """From each page in turn."""
        query = combine_kwargs(**values)
        try:
            for item in PaginatedList(lambda _, item: item, self, "GET", path, _kwargs=query):
                yield msgspec.convert(item, kind, strict=False)
        except (ValueError, AttributeError) as error:
            raise self._not_canvas(error) from None

    def decode(self, kind: type[T], data: bytes) -> T:
        try:
            return msgspec.json.decode(data.removeprefix(b"while(1);"), type=kind, strict=False)
        except msgspec.DecodeError as error:
            raise self._not_canvas(error) from None

    def request(self, method: str, path: str = "", **options: Any) -> requests.Response:
        """A PUT adds a comment each time, so one that got no answer is left to the caller."""

        def send() -> requests.Response:
            return self._send(method, path, options)

        return self.persist(send, _Throttled if method == "PUT" else NoAnswer)

    def persist(self, action: Callable[[], T], passing: type[Exception] = NoAnswer) -> T:
        """Tries again after each wait."""
        waits = iter(WAITS if self._has_answered else WAITS[:FIRST_CONTACT_TRIES])
        while True:
            try:
                return action()
            except passing as error:
                if (wait := next(waits, None)) is None:
                    raise self._giving_up(error) from None
                if wait > 1:
                    self._tell(f"Waiting {wait} s for Canvas: {error}.")
                time.sleep(wait)

    def _giving_up(self, error: Exception) -> HeldoutError:
        self._passed_over += 1
        may_go_on = self._has_answered and self._passed_over <= MAX_PASSED_OVER
        return (CanvasRefusal if may_go_on else HeldoutError)(
            f"Canvas at {self._host} cannot be used now: {error}. What was done is kept: run this "
            "again to go on from there"
        )

    def _send(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        # canvasapi changes this list.
        options = options | {"_kwargs": list(options.get("_kwargs", ()))}
        try:
            response: requests.Response = super().request(method, path, **options)
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise NoAnswer("the connection fails") from None
            raise HeldoutError(
                f"A certificate of {self._host} or its file store is not trusted. If your "
                "institution issues its own, set REQUESTS_CA_BUNDLE to its file of them."
            ) from None
        except (CanvasException, requests.JSONDecodeError) as error:
            raise self._refusal(error, self._cache[0]) from None
        except requests.RequestException:
            # Its text can hold a signed address.
            raise NoAnswer("the connection fails") from None
        self._has_answered = True
        return response

    def _refusal(self, error: Exception, response: requests.Response) -> HeldoutError:
        if isinstance(error, InvalidAccessToken) and "Authorization" in response.request.headers:
            return HeldoutError(
                f"{self._host} does not accept the token in {TOKEN_VARIABLE}. It may have "
                "expired: make a new one in Canvas, under Account, Settings."
            )
        reason = shorten(" ".join(response.text.split()), 200) if response.text[:1] == "{" else ""
        return CanvasRefusal(f"Canvas refuses with error {response.status_code} {reason}".strip())

    def _not_canvas(self, error: Exception) -> HeldoutError:
        return HeldoutError(
            f"{self._host} does not answer as Canvas does ({error}). Check "
            "c.Heldout.canvas_course, and whether your network wants you to sign in."
        )
