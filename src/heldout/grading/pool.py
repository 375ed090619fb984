"""Grading on all cores or on a cluster: a class at once, or one submission after another."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from heldout.grading.nursery import Holdings, Killed, Nursery, Resident
from heldout.model.assignment import Assignment, Sandbox, Submission
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Result, not_graded
from heldout.sandbox.capacity import jobs_that_fit
from heldout.sandbox.launcher import Launcher, can_fork

T = TypeVar("T")

READING_SECONDS = 10
IDLE_SECONDS = 15 * 60
# They are small, and hand-ins come in bursts.
_READERS_KEPT = 8
# The graders' own code, and their reading of replies, get at least this for a submission.
_LEAST_GRADING_SECONDS = 60
_KILLED = "The process that was grading it was killed. Grading it again may help."


class Pool:
    """Entering it starts the warming, so enter it before any slow import and any thread."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        self.jobs, self._scheduler = jobs or jobs_that_fit(), scheduler
        self._stack = contextlib.ExitStack()
        self._launcher: Launcher | None = None
        self._run_id = os.urandom(8).hex()
        self._graders, self._readers = _Idle(self.jobs + 1), _Idle(_READERS_KEPT)

    def __enter__(self) -> Self:
        if self._scheduler is None:
            self._launcher = self._stack.enter_context(Launcher())
            # Nearly every course uses these, and the assignment is not known yet.
            self._launcher.warm(("numpy", "pandas"), Sandbox(confined=False))
        if can_fork():
            self._nursery = self._stack.enter_context(contextlib.closing(Nursery(self._launcher)))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def grade(self, assignment: Assignment, submissions: Iterable[Submission]) -> Iterator[Result]:
        """Draws submissions as there is room for them, and yields results in any order.

        Threads may call it at once. Each call gets processes of its own, so none waits for another.
        """
        if self._scheduler is not None:
            from heldout.grading.cluster import grade_on_cluster

            yield from grade_on_cluster(self._scheduler, self._run_id, assignment, submissions)
        elif can_fork():
            yield from self._grade_in_parallel(assignment, iter(submissions))
        else:
            from heldout.grading.grader import Grader

            with Grader(assignment, self._launcher) as grader:
                yield from map(grader.grade, submissions)

    def read(self, function: Callable[..., T], assignment: Assignment, *arguments: object) -> T:
        """Calls a function that parses a student's files, where it can stall nothing else."""
        process = self._readers.take(assignment) or Resident(self._nursery, assignment)
        try:
            process.give(READING_SECONDS, _read, function, *arguments)
            found: T = process.result()
        except Killed:
            raise NotGraded("It takes too long to read. Delete the cells not needed.") from None
        finally:
            self._readers.put(process)
        return found

    def rest(self, wanted: Collection[str]) -> None:
        """Ends the processes that have long been idle, but for one of each of these assignments."""
        if not self._nursery.is_alive():
            raise HeldoutError("The process that starts graders has stopped.")
        self._graders.thin(wanted)
        self._readers.thin(wanted)

    def _grade_in_parallel(
        self, assignment: Assignment, submissions: Iterator[Submission]
    ) -> Iterator[Result]:
        seconds = max(assignment.limits.submission_seconds, _LEAST_GRADING_SECONDS)
        # The student whose work each busy process holds.
        held: dict[Resident, str] = {}
        results: list[Result] = []
        try:
            while True:
                # The processes get more work before the caller takes its time over the results.
                while len(held) < self.jobs and (submission := next(submissions, None)):
                    process = self._graders.take(assignment) or Resident(self._nursery, assignment)
                    process.give(seconds, _grade, submission)
                    held[process] = submission.student
                yield from results
                if not held:
                    return
                results = []
                ready = wait([process.connection for process in held])
                for process in [process for process in held if process.connection in ready]:
                    try:
                        results.append(process.result())
                    except Killed:
                        results.append(not_graded(assignment, held[process], _KILLED))
                    del held[process]
                    self._graders.put(process)
        finally:
            for process in held:
                process.connection.close()


class _Idle:
    """Processes that wait for work. The one that worked last is the warmest, so it goes first."""

    def __init__(self, most_each: int) -> None:
        self._most_each, self._lock = most_each, threading.Lock()
        self._by_name: dict[str, list[Resident]] = {}

    def take(self, assignment: Assignment) -> Resident | None:
        with self._lock:
            waiting = self._by_name.get(assignment.name, [])
            while waiting:
                process = waiting.pop()
                if process.assignment == assignment and process.is_ready():
                    return process
                process.connection.close()
        return None

    def put(self, process: Resident) -> None:
        with self._lock:
            waiting = self._by_name.setdefault(process.assignment.name, [])
            waiting.append(process)
            if len(waiting) > self._most_each:
                waiting.pop(0).connection.close()

    def thin(self, wanted: Collection[str]) -> None:
        long_ago = time.monotonic() - IDLE_SECONDS
        with self._lock:
            for name, waiting in self._by_name.items():
                while len(waiting) > (name in wanted) and waiting[0].last_used < long_ago:
                    waiting.pop(0).connection.close()


def _grade(holdings: Holdings, submission: Submission) -> Result:
    return holdings.grader.grade(submission)


def _read(holdings: Holdings, function: Callable[..., Any], *arguments: object) -> Any:
    # Linux may share the cores by session, and each worker leads one. A hand-in needs as much.
    if os.getsid(0) != os.getpid():
        os.setsid()
    return function(holdings.assignment, *arguments)
