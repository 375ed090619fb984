"""What the students' pages share while the server runs.

The event loop only waits. Pages, hand-ins and checks each have threads of their own, so that none
stands in line behind another kind.
"""

import asyncio
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from heldout.course.background import BackgroundGrader
from heldout.course.checking import Checker
from heldout.course.deadlines import read_policy
from heldout.course.settings import Course
from heldout.gradebook.access import read_published
from heldout.grading.pool import Pool
from heldout.model.errors import HeldoutError
from heldout.model.trees import digest
from heldout.web.guard import Rate
from heldout.web.site import Site

T = TypeVar("T")

CHECKS_PER_MINUTE = 30
HAND_INS_PER_DAY = 100
# After this long a check runs on beside the others, and the next in line starts.
TURN_SECONDS = 2
CHECKS_AT_ONCE_PER_JOB = 8
TENDING_SECONDS = 3


class Portal:
    def __init__(
        self,
        site: Site,
        pool: Pool,
        checker: Checker,
        background: BackgroundGrader,
        tell: Callable[[str], None],
    ) -> None:
        self.site, self.pool, self.checker = site, pool, checker
        self.background, self.tell = background, tell
        self._course = site.sweeper.course
        # It tells one course's links from another's, on a student's computer.
        self.course_key = digest(str(self._course.root))[:12]
        self._pages, self.hand_ins = ThreadPoolExecutor(4), ThreadPoolExecutor(8)
        # For small writes, which wait while a command holds the gradebook.
        self.notes = ThreadPoolExecutor(1)
        self._checks = ThreadPoolExecutor(CHECKS_AT_ONCE_PER_JOB * pool.jobs)
        self._turns = asyncio.Semaphore(pool.jobs + 1)
        self._own, self._books = threading.local(), ExitStack()
        self.check_rate = Rate(CHECKS_PER_MINUTE, 60)
        self.hand_in_rate = Rate(HAND_INS_PER_DAY, 24 * 3600)
        # By student.
        self.uploads = Counter[str]()
        self.checking: set[str] = set()
        self.handing_in = defaultdict[str, asyncio.Lock](asyncio.Lock)
        # By holder, since a group's members hand in to one folder.
        self.folders = defaultdict[str, threading.Lock](threading.Lock)

    @property
    def course(self) -> Course:
        """A slip in the config file must not stop hand-ins, so the last good settings stay."""
        with suppress(HeldoutError):
            if (course := self.site.sweeper.course) is not self._course:
                for name in course.assignment_names():
                    read_policy(course.config, name)
                self._course = course
        return self._course

    async def quickly(self, work: Callable[..., T], *arguments: object) -> T:
        return await self.run(self._pages, work, *arguments)

    async def run(
        self, threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: object
    ) -> T:
        """Calls `work(book, *arguments)` in one of the threads, with that thread's gradebook."""

        def with_book() -> T:
            if not hasattr(self._own, "book"):
                self._own.book = self._books.enter_context(self._course.open_gradebook())
            return work(self._own.book, *arguments)

        return await asyncio.wrap_future(threads.submit(with_book))

    async def in_turn(self, check: Callable[..., T]) -> T:
        """Quick checks share the few warm processes, and a slow one holds up none of them."""
        async with self._turns:
            running = asyncio.create_task(self.run(self._checks, check))
            await asyncio.wait([running], timeout=TURN_SECONDS)
        return await running

    async def tend(self) -> None:
        """Keeps the open assignments warm. It ends only if nothing can be read or checked."""
        published: dict[str, bool] = {}
        while True:
            with suppress(HeldoutError):
                published = await self.quickly(read_published)
            names = [name for name in published if not published[name]]
            self.pool.rest(names)
            self.background.revive()
            for name in names if self.course.checks_per_day else ():
                await asyncio.to_thread(self.checker.warm, self.course, name)
            await asyncio.sleep(TENDING_SECONDS)

    def render(self, request: Request, page: str, status: int = 200, **values: Any) -> Response:
        state = request.scope.get("state", {})
        html = self.site.templates.get_template(f"{page}.html").render(
            {"person": None, **values},
            visitor=state.get("visitor"),
            write_key=state.get("write_key", ""),
            title=self._course.course_id or "Your course",
        )
        return HTMLResponse(html, status)

    def refusal(self, request: Request, message: str, status: int) -> Response:
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return self.render(request, "my_problem", status, message=message)
        return PlainTextResponse(message, status)
