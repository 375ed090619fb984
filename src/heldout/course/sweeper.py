"""Keeping a course in step while a server runs, in the gaps between its requests.

A sweep finds what a killed server left undone, and what any other program has changed.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from heldout.course.feedback import mirror, stale_reports, write_reports
from heldout.course.settings import Busy, Course, give_way, load_course
from heldout.course.status import read_status
from heldout.gradebook.database import Gradebook
from heldout.model.errors import HeldoutError
from heldout.model.trees import signature

SWEEP_SECONDS = 10
# Long enough for a waiting request to be read and answered.
PAUSE_SECONDS = 0.004


class Sweeper:
    def __init__(self, course: Course, book: Gradebook, tell: Callable[[str], None]) -> None:
        self._course, self.book, self._tell = course, book, tell
        self._config = list(map(signature, course.config_files))
        # Assignment and student, as an ordered set.
        self.waiting: dict[tuple[str, str], None] = {}
        self.problem = ""
        self._wake = asyncio.Event()

    @property
    def course(self) -> Course:
        """It follows the config files, so that an edited due date is not undone in the reports."""
        if (config := list(map(signature, self._course.config_files))) != self._config:
            old, new = self._course, load_course()
            if (old.db_url, old.root, old.autograded) != (new.db_url, new.root, new.autograded):
                raise HeldoutError("The course's data has moved. Start `heldout review` again.")
            self._course, self._config = new, config
        return self._course

    def add(self, name: str, students: list[str]) -> None:
        self.waiting |= {(name, student): None for student in students}
        self._wake.set()

    async def keep(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self.sweep()
            next_sweep = loop.time() + SWEEP_SECONDS
            with suppress(TimeoutError):
                while True:
                    async with asyncio.timeout_at(next_sweep):
                        await self._wake.wait()
                    await self._write_waiting()

    async def sweep(self) -> None:
        self.problem = ""
        with self._noting_problems():
            for name in self.course.assignment_names():
                await asyncio.sleep(PAUSE_SECONDS)
                self.follow(name)
        await self._write_waiting()

    def follow(self, name: str) -> None:
        """Brings nbgrader's fields up to date at once, and the reports soon after."""
        with self._noting_problems(), self.course.locked(name, give_way, patience=0):
            status, _ = mirror(self.course, self.book, name)
            self.add(name, [own.marks.student for own in stale_reports(self.course, status)])

    async def _write_waiting(self) -> None:
        while self.waiting:
            (name, student), _ = self.waiting.popitem()
            with self._noting_problems(), self.course.locked(name, give_way, patience=0):
                status = read_status(self.course, self.book, name, student)
                for why in write_reports(self.course, stale_reports(self.course, status)).values():
                    raise HeldoutError(why)
            await asyncio.sleep(PAUSE_SECONDS)
        self._wake.clear()

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        """One problem must not stop the rest. The next sweep tries again."""
        try:
            yield
        except Busy:
            # That command will write the reports.
            pass
        except Exception as error:
            if not self.problem:
                cause = error if isinstance(error, HeldoutError | OSError) else repr(error)
                self.problem = f"Marks are saved, but a report is out of date: {cause}"
                self._tell(self.problem)
