"""A notebook that is executed and can be called into, whatever becomes of its worker."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec

from heldout.model.assignment import Assignment, Files, Json
from heldout.model.cells import Cell
from heldout.model.errors import NotGraded
from heldout.model.text import number
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import (
    Access,
    CellResult,
    Define,
    Display,
    Error,
    Output,
    Raised,
    Ran,
    Reply,
    RunCell,
    Stream,
)
from heldout.sandbox.supervisor import GARBLED, Fault, OverLimit, Worker

MAX_NOTEBOOK_OUTPUT = 20_000_000
_MAX_JSON_DEPTH = 50
_MAX_RESTARTS = 200


@dataclass(eq=False)
class Session:
    """One exercise's calls. Each session starts from the notebook as it was executed."""

    grade_id: str
    # Code to run first: a mistake or an alternative.
    prelude: str = ""


class Runtime:
    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        cells: list[Cell],
        files: Files,
        *,
        is_submission: bool = True,
    ) -> None:
        self.cells = cells
        self._launcher, self._assignment, self._files = launcher, assignment, files
        self._limits, self._is_submission = assignment.limits, is_submission
        self._code = [c for c in cells if c.cell_type == "code" and not c.skip and c.source.strip()]
        self._worker: Worker | None = None
        self._faults: defaultdict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
        self._skipped: set[int] = set()
        self._has_run = False
        self._seconds, self._restarts = 0.0, 0
        self._session: Session | None = None

    def execute(self) -> Worker:
        """Runs the cells and fills in their outputs, unless a worker that has done so is alive."""
        while self._worker is None:
            self._check_time()
            self._worker = Worker(
                self._launcher, self._files, self._limits, self._assignment.sandbox
            )
            if not self._run_cells(self._worker):
                self.close()
        self._has_run = True
        return self._worker

    def _run_cells(self, worker: Worker) -> bool:
        """False if a cell stopped the worker. The next try passes over the statement that did."""
        room = MAX_NOTEBOOK_OUTPUT
        for count, cell in enumerate(self._code, 1):
            if count in self._skipped:
                continue
            is_test = bool(cell.origin and cell.origin.is_test)
            keeps_names = is_test and bool(self._assignment.graders)
            request = RunCell(cell.source, count, is_test, keeps_names, self._faults[count])
            try:
                outputs = _outputs_of(worker.ask(request, self._limits.cell_seconds), worker)
            except Fault as fault:
                self._blame(cell, count, worker.position, fault)
                return False
            self._check_time()
            if not self._has_run:
                room -= len(msgspec.msgpack.encode(outputs))
                cell.outputs = [_in_nbformat(o, count) for o in _within(outputs, room)]
                cell.execution_count = count
        return True

    def _blame(self, cell: Cell, count: int, position: int | None, fault: Fault) -> None:
        faults = self._faults[count]
        if position is not None and position not in faults:
            faults[position] = (fault.name, str(fault))
            return
        self._skipped.add(count)
        error = Error.of(fault.name, str(fault))
        cell.outputs, cell.execution_count = [_in_nbformat(error, count)], count

    def ask(self, session: Session, request: Access | Define) -> Reply:
        self._check_time()
        worker = self.execute() if session is self._session else self._begin(session)
        try:
            if session is not self._session:
                reply = self._ask(worker, Define(session.prelude)) if session.prelude else None
                if isinstance(reply, Raised):
                    return reply
                self._session = session
            return self._ask(worker, request)
        except Fault as fault:
            self._session = None
            if isinstance(fault, OverLimit) or not worker.is_forked:
                self.close()
            raise

    def _begin(self, session: Session) -> Worker:
        self._session = None
        grade_ids = [cell.origin and cell.origin.grade_id for cell in self._code]
        at = grade_ids.index(session.grade_id) + 1 if session.grade_id in grade_ids else 0
        try:
            self.execute().begin_calls(at, self._limits.call_seconds)
        except Fault:
            # An earlier exercise may have harmed it, which must not cost this one.
            self.close()
            self.execute().begin_calls(at, self._limits.call_seconds)
        return self.execute()

    def _ask(self, worker: Worker, request: Access | Define) -> Reply:
        reply = worker.ask(request, self._limits.call_seconds)
        if isinstance(reply, Raised) and reply.builtin == "MemoryError":
            raise Fault(worker.group.out_of_memory)
        return reply

    def _check_time(self) -> None:
        spent = self._seconds + (self._worker.seconds if self._worker else 0)
        if self._is_submission and spent > self._limits.submission_seconds:
            limit = number(self._limits.submission_seconds)
            raise NotGraded(f"Running it took more than the {limit} seconds allowed in all.")
        if self._is_submission and self._restarts > _MAX_RESTARTS:
            raise NotGraded(f"It stopped Python more than {_MAX_RESTARTS} times.")

    def close(self) -> None:
        if self._worker:
            self._seconds += self._worker.seconds
            self._restarts += 1
            self._worker.close()
        self._worker = self._session = None


def _outputs_of(reply: Reply, worker: Worker) -> list[Output]:
    if not isinstance(reply, Ran):
        raise Fault(GARBLED)
    if any(isinstance(o, Error) and o.ename == "MemoryError" for o in reply.outputs):
        raise Fault(worker.group.out_of_memory)
    return reply.outputs


def _within(outputs: list[Output], room: int) -> list[Output]:
    """Once the notebook has no room left, a cell keeps only what its mark depends on."""
    if room >= 0 or not outputs:
        return outputs
    kept: list[Output] = [Stream("stdout", "[The notebook has too much output to show this.]\n")]
    for output in outputs:
        if isinstance(output, CellResult):
            kept.append(CellResult({"text/plain": output.data.get("text/plain", "")[:200]}, {}))
        elif isinstance(output, Error):
            kept.append(Error(output.ename[:200], output.evalue[:200]))
    return kept[:5]


def _in_nbformat(output: Output, count: int) -> Json:
    plain: Json = msgspec.to_builtins(output)
    if isinstance(output, CellResult):
        plain["execution_count"] = count
    if isinstance(output, Display):
        for mime in output.data:
            if mime.endswith("json"):
                plain["data"][mime] = _shallow_json(output.data[mime])
    return plain


def _shallow_json(text: str) -> object:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return {}
    level = [value]
    for _ in range(_MAX_JSON_DEPTH):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [c for item in nested for c in (item.values() if isinstance(item, dict) else item)]
    return {} if level else value
