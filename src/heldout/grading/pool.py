"""Grading a class on all cores, or on a cluster."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import traceback
from collections.abc import Iterable, Iterator
from functools import lru_cache
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING, Self

from heldout.model.assignment import Assignment, Sandbox, Submission
from heldout.model.results import Result, not_graded
from heldout.sandbox.capacity import jobs_that_fit
from heldout.sandbox.launcher import Launcher, can_fork

if TYPE_CHECKING:
    from heldout.grading.grader import Grader

_KILLED = "The process that was grading it was killed. Grading it again may help."


class Pool:
    """Entering it starts the warming, so enter it before any slow import."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        self._jobs, self._scheduler = jobs or jobs_that_fit(), scheduler
        self._stack = contextlib.ExitStack()
        self._processes: list[_GradingProcess] = []

    def __enter__(self) -> Self:
        if self._scheduler is None:
            self._launcher = self._stack.enter_context(Launcher())
            # Nearly every course uses these, and the assignment is not known yet.
            self._launcher.warm(("numpy", "pandas"), Sandbox(confined=False))
            # They are forked now, while this process is small and holds no lock.
            while can_fork() and len(self._processes) < self._jobs:
                process = _GradingProcess(self._launcher)
                self._stack.callback(process.stop)
                self._processes.append(process)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def grade(self, assignment: Assignment, submissions: Iterable[Submission]) -> Iterator[Result]:
        """Draws submissions as there is room for them, and yields results in any order."""
        if self._scheduler is not None:
            from heldout.grading.cluster import grade_on_cluster

            yield from grade_on_cluster(self._scheduler, assignment, submissions)
        elif self._processes:
            yield from self._grade_in_parallel(assignment, iter(submissions))
        else:
            from heldout.grading.grader import Grader

            with Grader(assignment, self._launcher) as grader:
                yield from map(grader.grade, submissions)

    def _grade_in_parallel(
        self, assignment: Assignment, submissions: Iterator[Submission]
    ) -> Iterator[Result]:
        with tempfile.NamedTemporaryFile(dir=self._launcher.folder, delete=False) as file:
            pickle.dump(assignment, file)
        # The student whose work each busy process holds.
        held: dict[_GradingProcess, str] = {}
        results: list[Result] = []
        try:
            while True:
                # The processes get more work before the caller takes its time over the results.
                idle = [process for process in self._processes if process not in held]
                for process, submission in zip(idle, submissions, strict=False):
                    process.give(file.name, submission)
                    held[process] = submission.student
                yield from results
                if not held:
                    return
                results = []
                ready = wait([process.connection for process in held])
                for process in [process for process in held if process.connection in ready]:
                    student = held.pop(process)
                    lost = not_graded(assignment, student, _KILLED, can_retry=True)
                    results.append(process.result() or lost)
        finally:
            for process in held:
                process.stop()


class _GradingProcess:
    """It has a pipe of its own and one submission at a time, so its death costs no other."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._start()

    def _start(self) -> None:
        fork = multiprocessing.get_context("fork")
        self.connection, theirs = fork.Pipe()
        with theirs:
            self._process = fork.Process(target=_serve, args=(theirs, self._launcher))
            self._process.start()

    def stop(self) -> None:
        # It holds nothing worth waiting for, and the template clears up after it.
        self._process.kill()
        self._process.join()
        self.connection.close()

    def give(self, assignment_file: str, submission: Submission) -> None:
        if not self._process.is_alive():
            self._start()
        # If it dies meanwhile, `result` finds that out.
        with contextlib.suppress(ConnectionError):
            self.connection.send((assignment_file, submission))

    def result(self) -> Result | None:
        """None if the process has died."""
        try:
            reply: Result | Exception = self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            return None
        if isinstance(reply, Exception):
            raise reply
        return reply


def _serve(connection: Connection, launcher: Launcher) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        assignment_file, submission = connection.recv()
        try:
            connection.send(_grader(assignment_file, launcher).grade(submission))
        except Exception as error:
            # The traceback itself does not survive pickling.
            error.add_note(traceback.format_exc())
            connection.send(error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


@lru_cache(maxsize=1)
def _grader(assignment_file: str, launcher: Launcher) -> "Grader":
    from heldout.grading.grader import Grader

    grader = Grader(pickle.loads(Path(assignment_file).read_bytes()), launcher)
    gc.freeze()
    return grader
