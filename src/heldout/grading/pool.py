"""Grading a class on all cores, or on a cluster."""

import gc
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from heldout.model.assignment import Assignment, Sandbox, Submission
from heldout.model.results import Result, not_graded
from heldout.sandbox.launcher import Launcher, can_fork
from heldout.sandbox.warming import modules_to_warm

if TYPE_CHECKING:
    from heldout.grading.grader import Grader

_launcher: Launcher


class Pool:
    """Entering it starts the warming, so enter it before any slow import."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        self._jobs, self._scheduler = jobs or _cores(), scheduler
        self._stack = ExitStack()
        self._executor: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        if self._scheduler is None:
            self._launcher = self._stack.enter_context(Launcher())
            # Nearly every course uses these, and the assignment is not known yet.
            self._launcher.warm(("numpy", "pandas"), Sandbox(confined=False))
            if can_fork():
                self._stack.callback(self._stop)
                self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def grade(self, assignment: Assignment, submissions: Iterable[Submission]) -> Iterator[Result]:
        """Draws submissions as there is room for them, and yields results in any order."""
        if self._scheduler is not None:
            from heldout.grading.cluster import grade_on_cluster

            yield from grade_on_cluster(self._scheduler, assignment, submissions)
        elif self._executor:
            yield from self._grade_in_parallel(assignment, iter(submissions))
        else:
            from heldout.grading.grader import Grader

            with Grader(assignment, self._launcher) as grader:
                yield from map(grader.grade, submissions)

    def _grade_in_parallel(
        self, assignment: Assignment, submissions: Iterator[Submission]
    ) -> Iterator[Result]:
        self._launcher.warm(modules_to_warm(assignment), assignment.sandbox)
        with tempfile.NamedTemporaryFile(dir=self._launcher.folder, delete=False) as file:
            pickle.dump(assignment, file)
        running: dict[Future[Result], str] = {}
        while True:
            for submission in islice(submissions, 2 * self._jobs + 1 - len(running)):
                running[self._submit(file.name, submission)] = submission.student
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                student = running.pop(future)
                try:
                    yield future.result()
                except BrokenProcessPool:
                    reason = "A grading process was killed meanwhile. Grading it again may help."
                    yield not_graded(assignment, student, reason)

    def _submit(self, path: str, submission: Submission) -> Future[Result]:
        assert self._executor
        try:
            return self._executor.submit(_grade, path, submission)
        except BrokenProcessPool:
            self._stop()
            self._start()
            return self._submit(path, submission)

    def _start(self) -> None:
        fork = multiprocessing.get_context("fork")
        self._executor = ProcessPoolExecutor(self._jobs, fork, _begin, (self._launcher,))
        # The first task forks them all: now, while this process is small and holds no lock.
        self._executor.submit(int)

    def _stop(self) -> None:
        assert self._executor
        # They hold nothing worth waiting for, and the template clears up after them.
        for process in self._executor._processes.values():
            process.kill()
        self._executor.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _begin(launcher: Launcher) -> None:
    global _launcher
    _launcher = launcher
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


@lru_cache(maxsize=1)
def _grader(path: str) -> "Grader":
    from heldout.grading.grader import Grader

    grader = Grader(pickle.loads(Path(path).read_bytes()), _launcher)
    gc.freeze()
    return grader


def _grade(path: str, submission: Submission) -> Result:
    return _grader(path).grade(submission)
