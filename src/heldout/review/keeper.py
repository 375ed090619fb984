"""Keeping `feedback/` in step with the gradebook, in the gaps between requests.

A report records the marks that it shows, so a sweep finds what a killed server left undone and what
Formgrader changed.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from heldout.course.gradebook import Gradebook
from heldout.course.marks import read_marks
from heldout.course.settings import Course
from heldout.model.errors import HeldoutError
from heldout.review.watching import Settings, gradebook_stamp
from heldout.workflows.reporting import refresh_reports, reports_are_current
from heldout.workflows.terminal import say_error

SWEEP_SECONDS = 10
# Long enough for a waiting request to be read and answered.
PAUSE_SECONDS = 0.004


class ReportKeeper:
    def __init__(self, settings: Settings, gradebook: Gradebook) -> None:
        self.settings, self.gradebook = settings, gradebook
        # Assignment and student, as an ordered set.
        self.waiting: dict[tuple[str, str], None] = {}
        self.problem = ""
        self._swept: object = None
        self._wake = asyncio.Event()

    def add(self, name: str, students: Iterable[str]) -> None:
        self.waiting |= {(name, student): None for student in students}
        self._wake.set()

    async def keep(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self.catch_up()
            next_sweep = loop.time() + SWEEP_SECONDS
            with suppress(TimeoutError):
                while True:
                    async with asyncio.timeout_at(next_sweep):
                        await self._wake.wait()
                    await self._write_waiting()

    async def catch_up(self) -> None:
        with self._reporting_problems():
            course = self.settings.course
            state = course, gradebook_stamp(self.gradebook)
            if self.problem or state != self._swept:
                self.problem, self._swept = "", state
                for name in course.assignment_names():
                    await self._sweep(course, name)
        await self._write_waiting()

    async def _sweep(self, course: Course, name: str) -> None:
        marks = {}
        with self._reporting_problems():
            marks = read_marks(self.gradebook, course, name)
        await asyncio.sleep(PAUSE_SECONDS)
        self.add(name, [who for who in marks if not reports_are_current(course, marks[who])])
        await asyncio.sleep(PAUSE_SECONDS)

    async def _write_waiting(self) -> None:
        while self.waiting:
            (name, student), _ = self.waiting.popitem()
            with self._reporting_problems():
                refresh_reports(self.settings.course, self.gradebook, name, [student])
            await asyncio.sleep(PAUSE_SECONDS)
        self._wake.clear()

    @contextmanager
    def _reporting_problems(self) -> Iterator[None]:
        """One report that cannot be written must not stop the others. The next sweep retries it."""
        try:
            yield
        except Exception as error:
            if not self.problem:
                cause = error if isinstance(error, HeldoutError | OSError) else repr(error)
                self.problem = f"Marks are saved, but a report is out of date: {cause}"
                say_error(self.problem)
        finally:
            self.gradebook.db.rollback()
