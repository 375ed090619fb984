"""Grading what is handed in while a server runs, in a process that gives way to checks.

It keeps no queue. What waits follows from `submitted/` and the status, so a kill loses nothing.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from heldout.course.grade import ClassGrading
from heldout.course.settings import Busy, Course, give_way, load_course
from heldout.course.status import read_status
from heldout.course.sweeper import Sweeper
from heldout.gradebook.access import read_published
from heldout.gradebook.database import Gradebook
from heldout.grading.pool import Pool
from heldout.model.errors import HeldoutError
from heldout.model.marks import SOURCE_CHANGED
from heldout.model.text import printable

# How often it looks for what other programs have changed.
LOOK_SECONDS = 20
_NICENESS = 10
_PATIENCE_SECONDS = 5


class BackgroundGrader:
    """The server's end of it. The process ends when its input does."""

    def __init__(self, jobs: int, scheduler: str | None) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(jobs), scheduler or ""]
        self._start()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert self._process.stdin
        self._input = self._process.stdin
        os.set_blocking(self._input.fileno(), False)

    def wake(self, name: str) -> None:
        with suppress(OSError, ValueError):
            self._input.write(f"{name}\n".encode())

    def revive(self) -> None:
        if self._process.poll() is not None:
            self._input.close()
            self._start()

    def close(self) -> None:
        self._input.close()
        self._process.wait()


def _grade_for_ever(jobs: int, scheduler: str | None) -> NoReturn:
    woken: set[str] = set()
    told: dict[str, str] = {}
    alarm = threading.Event()

    def listen() -> None:
        for line in sys.stdin.buffer:
            woken.add(line.decode().rstrip("\n"))
            alarm.set()
        os._exit(0)

    with Pool(jobs, scheduler) as pool, (course := load_course()).open_gradebook() as book:
        threading.Thread(target=listen, daemon=True).start()
        settings = Sweeper(course, book, print)
        while True:
            alarm.clear()
            names = {woken.pop() for _ in range(len(woken))}
            for name, has_marks in read_published(book).items():
                try:
                    if name in (names or settings.course.assignment_names()):
                        _grade_waiting(settings.course, book, name, has_marks, pool, scheduler)
                except Busy:
                    pass
                except (HeldoutError, OSError) as error:
                    if told.get(name) != (problem := printable(str(error))):
                        print(f"heldout: {name} waits to be graded: {problem}", file=sys.stderr)
                    told[name] = problem
            pool.rest(())
            alarm.wait(LOOK_SECONDS)


def _grade_waiting(
    course: Course, book: Gradebook, name: str, has_marks: bool, pool: Pool, scheduler: str | None
) -> None:
    # Marks that students can see follow an edit only when the instructor runs `heldout grade`.
    spared = ("", SOURCE_CHANGED) if has_marks else ("",)
    students = read_status(course, book, name).students.items()
    waiting = [who for who, own in students if own.marks.outdated not in spared]
    if not (waiting := [student for student in waiting if course.has_work(name, student)]):
        return
    with ExitStack() as lock:

        def take_lock() -> None:
            lock.enter_context(course.locked(name, give_way, _PATIENCE_SECONDS))

        def unlocked(results: Iterable[Any], _: int) -> Iterator[Any]:
            """It holds the lock only to store a result, so commands need not wait for students."""
            lock.close()
            for result in results:
                take_lock()
                yield result
                lock.close()
            take_lock()

        take_lock()
        grading = ClassGrading(
            course, name, waiting, scheduler=scheduler, track=unlocked, warm_pool=pool
        )
        for failure in grading.grade().settled.failures.values():
            raise HeldoutError(failure)


if __name__ == "__main__":
    os.nice(_NICENESS)
    # As in the command line: jsonschema spends over a second on this optional parser.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    _grade_for_ever(int(sys.argv[1]), sys.argv[2] or None)
