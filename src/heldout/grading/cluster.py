"""Grading on a Dask cluster. Everything travels as values, so no file system is shared."""

import functools
import hashlib
import importlib.util
import logging
import pickle
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from heldout.grading.environment import library_versions
from heldout.grading.grader import Grader
from heldout.model.assignment import Assignment, Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import Result, not_graded
from heldout.sandbox.warming import imported_modules

_PATIENCE_SECONDS = 30
# A server has several assignments open, and a worker keeps this many of them warm.
_GRADERS_KEPT = 4
_KILLED = "Each worker that took it was lost."
# On a worker. A pytest session is not safe for threads, so they take turns.
_turn = threading.Lock()
_graders: dict[str, Grader] = {}


def grade_on_cluster(
    address: str, run_id: str, assignment: Assignment, submissions: Iterable[Submission]
) -> Iterator[Result]:
    """Calls with the same `run_id` find the workers warm."""
    try:
        from distributed import Client
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise HeldoutError("--scheduler needs Dask. Install heldout's `dask` extra.") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        advice = "Check the address that `dask scheduler` printed."
        raise HeldoutError(f"No scheduler answers at {address} ({error}). {advice}") from error
    # Dask logs a traceback for each thing that a lost connection ends.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client, client.as_current():
        try:
            yield from _grade_all(client, run_id, assignment, submissions)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise HeldoutError(
                f"The scheduler at {address} was lost. What was graded is kept. "
                "Start it again, or leave out --scheduler, and grade again to finish."
            ) from error


def _grade_all(
    client: Any, run_id: str, assignment: Assignment, submissions: Iterable[Submission]
) -> Iterator[Result]:
    modules = {name.partition(".")[0] for name in imported_modules(assignment)}
    software = library_versions(), sorted(filter(importlib.util.find_spec, modules))
    _count_workers(client)
    try:
        client.run(_require_same_software, *software)
    except ImportError as error:
        raise HeldoutError(f"A worker is refused: {error}. Install heldout on each.") from error
    data = pickle.dumps(assignment)
    key = run_id + hashlib.sha256(data).hexdigest()

    def run(submissions: Iterable[Submission]) -> Iterator[tuple[Submission, Result | None]]:
        # As a task it is made again when the worker that held it is lost, as scattered data is not.
        shared = client.submit(bytes, data, pure=False)
        submit = functools.partial(client.submit, _grade, key, shared, software, pure=False)
        return _results(client, submit, iter(submissions))

    # Dask blames every task that waited on a lost worker, so each is tried again by itself.
    suspects = []
    for submission, result in run(submissions):
        if result:
            yield result
        else:
            suspects.append(submission)
    for suspect in suspects:
        ((_, result),) = run([suspect])
        yield result or not_graded(assignment, suspect.student, _KILLED, can_retry=True)


def _results(
    client: Any, submit: Callable[..., Any], submissions: Iterator[Submission]
) -> Iterator[tuple[Submission, Result | None]]:
    """A result is None where Dask gave up after lost workers."""
    from distributed import KilledWorker, wait

    running: dict[Any, Submission] = {}
    while True:
        room = max(0, 3 * _count_workers(client) - len(running))
        for submission in islice(submissions, room):
            # A student waits for a check, and nobody for a hand-in.
            running[submit(submission, priority=int(bool(submission.only)))] = submission
        if not running:
            return
        try:
            done = wait(list(running), _PATIENCE_SECONDS, return_when="FIRST_COMPLETED").done
        except TimeoutError:
            continue
        for future in done:
            submission = running.pop(future)
            try:
                yield submission, future.result()
            except KilledWorker:
                yield submission, None


def _count_workers(client: Any) -> int:
    if workers := client.nthreads():
        return len(workers)
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError as error:
        advice = "Start one with `dask worker ADDRESS`, then grade again to finish."
        raise HeldoutError(f"The cluster has no worker. {advice}") from error
    return 1


def _require_same_software(versions: dict[str, str], modules: list[str]) -> None:
    own = library_versions()
    differing = [name for name in versions if name in own and own[name] != versions[name]]
    problems = [f"{name} {own[name]}, not {versions[name]}" for name in differing]
    problems += [f"no {name}" for name in modules if not importlib.util.find_spec(name)]
    if problems:
        raise HeldoutError(
            f"The worker on {socket.gethostname()} is refused, since its marks could differ. "
            f"It has {'; '.join(problems)}. Install the same versions there, or stop it."
        )


def _grade(
    key: str, data: bytes, software: tuple[dict[str, str], list[str]], submission: Submission
) -> Result:
    with _turn:
        if key not in _graders:
            # A worker may have joined since the others were checked.
            _require_same_software(*software)
            if len(_graders) == _GRADERS_KEPT:
                _graders.pop(next(iter(_graders))).close()
            _graders[key] = Grader(pickle.loads(data))
        # The one that was used last comes last.
        grader = _graders[key] = _graders.pop(key)
        return grader.grade(submission)
