"""Grading on a Dask cluster. Everything travels as values, so no file system is shared."""

import hashlib
import importlib.util
import pickle
import socket
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from heldout.grading.environment import library_versions
from heldout.grading.grader import Grader
from heldout.model.assignment import Assignment, Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import Result, not_graded
from heldout.sandbox.warming import imported_modules

_PATIENCE_SECONDS = 30
# On a worker. A pytest session is not safe for threads, so they take turns.
_turn = threading.Lock()
_graders: dict[str, Grader] = {}


def grade_on_cluster(
    address: str, assignment: Assignment, submissions: Iterable[Submission]
) -> Iterator[Result]:
    try:
        from distributed import Client
    except ImportError:
        raise HeldoutError("--scheduler needs Dask. Install heldout's `dask` extra.") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        advice = "Check the address that `dask scheduler` printed."
        raise HeldoutError(f"No scheduler answers at {address} ({error}). {advice}") from error
    with client:
        yield from _grade_all(client, assignment, iter(submissions))


def _grade_all(
    client: Any, assignment: Assignment, submissions: Iterator[Submission]
) -> Iterator[Result]:
    from distributed import KilledWorker, wait

    modules = {name.partition(".")[0] for name in imported_modules(assignment)}
    software = library_versions(), sorted(filter(importlib.util.find_spec, modules))
    _count_workers(client)
    try:
        client.run(_require_same_software, *software)
    except ImportError as error:
        raise HeldoutError(f"A worker is refused: {error}. Install heldout on each.") from error
    data = pickle.dumps(assignment)
    key = hashlib.sha256(data).hexdigest()
    # As a task it is made again when the worker that held it is lost, as scattered data is not.
    shared = client.submit(bytes, data, pure=False)
    running: dict[Any, str] = {}
    while True:
        for submission in islice(submissions, max(0, 3 * _count_workers(client) - len(running))):
            future = client.submit(_grade, key, shared, software, submission, pure=False)
            running[future] = submission.student
        if not running:
            break
        try:
            done = wait(list(running), _PATIENCE_SECONDS, return_when="FIRST_COMPLETED").done
        except TimeoutError:
            continue
        for future in done:
            student = running.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield not_graded(assignment, student, "Each worker that took it was lost.")
    client.run(_forget, key, on_error="ignore")


def _count_workers(client: Any) -> int:
    try:
        if not (workers := client.nthreads()):
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except (TimeoutError, OSError) as error:
        advice = "Start one with `dask worker ADDRESS`, then grade again to finish."
        raise HeldoutError(f"The cluster has no worker. {advice}") from error
    return len(workers) or 1


def _require_same_software(versions: dict[str, str], modules: list[str]) -> None:
    own = library_versions()
    problems = [
        *(f"{name} {own[name]}, not {v}" for name, v in versions.items() if own.get(name, v) != v),
        *(f"no {name}" for name in modules if not importlib.util.find_spec(name)),
    ]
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
            while _graders:
                _graders.popitem()[1].close()
            _graders[key] = Grader(pickle.loads(data))
        return _graders[key].grade(submission)


def _forget(key: str) -> None:
    if _turn.acquire(blocking=False):
        try:
            if grader := _graders.pop(key, None):
                grader.close()
        finally:
            _turn.release()
