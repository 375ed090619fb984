"""Keeping `feedback/` in step with the gradebook, in the gaps between requests.

A report records the marks that it shows, so a sweep finds what a killed server left undone and what
Formgrader changed.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from heldout.commands.reporting import refresh_reports, reports_are_current
from heldout.commands.terminal import say_error
from heldout.model.errors import HeldoutError
from heldout.web.watching import Ledger

SWEEP_SECONDS = 10
CHECKS_AT_A_TIME = 200
# Long enough for a waiting request to be read and answered.
PAUSE_SECONDS = 0.004


class ReportKeeper:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.gradebook = ledger, ledger.gradebook
        # Assignment and student, as an ordered set.
        self.waiting: dict[tuple[str, str], None] = {}
        self.problem = ""
        self._swept: dict[str, object] = {}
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
        if self.problem:
            self.problem, self._swept = "", {}
        with self._reporting_problems():
            for name in self.ledger.settings.course.assignment_names():
                with self._reporting_problems():
                    await self._sweep(name)
        await self._write_waiting()

    async def _sweep(self, name: str) -> None:
        course, everyone = self.ledger.settings.course, self.ledger.marks(name)
        if everyone is not self._swept.get(name):
            for position, student in enumerate(everyone):
                if position % CHECKS_AT_A_TIME == 0:
                    await asyncio.sleep(PAUSE_SECONDS)
                if not reports_are_current(course, everyone[student]):
                    self.add(name, [student])
            self._swept[name] = everyone

    async def _write_waiting(self) -> None:
        while self.waiting:
            (name, student), _ = self.waiting.popitem()
            with self._reporting_problems():
                refresh_reports(self.ledger.settings.course, self.gradebook, name, [student])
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
