"""A notebook that can be called into at any test cell, whatever becomes of its worker.

A worker only moves forward. To get back to an earlier cell, or past a fault, a new one runs the
cells again.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import msgspec

from heldout.model.assignment import Assignment, Files, Json
from heldout.model.cells import Cell
from heldout.model.errors import NotGraded
from heldout.model.graphs import nests_deeper
from heldout.model.text import number
from heldout.notebooks.dependencies import Line, defined_further_down, lines_in
from heldout.notebooks.footprints import footprint
from heldout.notebooks.modules import module_name
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.plan import GivenCell, Plan
from heldout.sandbox.protocol import (
    Access,
    Adopt,
    Borrow,
    CellResult,
    Define,
    Display,
    Error,
    Inspect,
    Inspected,
    Output,
    Raised,
    Ran,
    Reply,
    Request,
    RunCell,
    Stream,
)
from heldout.sandbox.supervisor import GARBLED, Fault, TimedOut, Worker
from heldout.sandbox.warming import modules_to_warm

MAX_NOTEBOOK_OUTPUT = 20_000_000
_MAX_JSON_DEPTH = 50
_MAX_CELL_FAULTS = 200
# An exercise's stopped calls take twice the limit at most: one whole, and five fifths.
_MAX_CALL_FAULTS = 6
_SHARE_AFTER_SLOW_FAULT = 1 / 5
# How many times `submission_seconds` may go to what is not counted against it.
_MOST_EXCUSED = 4
_NOT_RUN = Stream("stdout", "Not run here: this exercise is marked by its hidden checks.\n")


@dataclass(eq=False)
class Session:
    """One exercise's calls. They start from the notebook as it is just above the test cell."""

    grade_id: str
    # Code to run first: a mistake or an alternative.
    prelude: str = ""
    # What has stopped its calls. A copy of the session shares this.
    faults: list[Fault] = field(default_factory=list)
    # A trial is of code that the student did not write. It has less time, and costs them none.
    is_trial: bool = False
    seconds: float = 0


@dataclass
class _OpenSession:
    session: Session
    # The position of its test cell, and the names that are defined there.
    place: int
    defined: set[str]
    used: set[str] = field(default_factory=set)
    borrowed: set[Line] = field(default_factory=set)
    # What it has been asked, in case a new worker has to take its place.
    asked: list[Access | Define] = field(default_factory=list)


class CellRecord(NamedTuple):
    """What became of a cell that ran."""

    outputs: list[Json]
    # The statements that stopped a worker, and whether the whole cell did.
    faults: dict[int, tuple[str, str]]
    is_skipped: bool


class Runtime:
    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        cells: list[Cell],
        files: Callable[[], Files],
        *,
        seed: int = 0,
        shows: bool = True,
        is_submission: bool = True,
        plan: Callable[[list[Cell], bool], Plan | None] | None = None,
    ) -> None:
        """Without `shows`, outputs are plain text, which saves drawing the figures.

        With no plan, every cell runs.
        """
        self.cells, self._shows = cells, shows
        self._launcher, self._assignment, self._get_files = launcher, assignment, files
        self._limits, self._seed, self._is_submission = assignment.limits, seed, is_submission
        positions = (position for position, cell in enumerate(cells) if cell.runs)
        self._counts = {position: count for count, position in enumerate(positions, 1)}
        self._make_plan = plan
        # The cells that the worker has passed without running them.
        self._left_out: set[int] = set()
        self._lines: list[Line] | None = None
        self._worker: Worker | None = None
        self._open: _OpenSession | None = None
        # The position of the worker's next cell, and that of the first cell never reached.
        self._next = self._furthest = 0
        self._faults: defaultdict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
        self._skipped: set[int] = set()
        # The exercises in which a call has timed out.
        self._looping: set[str] = set()
        self._room = MAX_NOTEBOOK_OUTPUT
        self._counted = self._excused = 0.0
        self._written: Files | None = None

    @cached_property
    def _files(self) -> Files:
        return self._get_files()

    @cached_property
    def _plan(self) -> Plan | None:
        """Made when the first cell is to run."""
        self._launcher.warm(modules_to_warm(self._assignment), self._assignment.sandbox)
        return self._make_plan(self.cells, self._shows) if self._make_plan else None

    def execute(self, through: str | None = None) -> None:
        """Runs the cells that have not been run yet, and fills in their outputs."""
        end = len(self.cells) if through is None else self.place_of(through) + 1
        if self._furthest < end:
            self._go_to(end)

    def place_of(self, grade_id: str) -> int:
        return [*(cell.grade_id for cell in self.cells), grade_id].index(grade_id)

    def record(self) -> list[CellRecord]:
        return [
            CellRecord(self.cells[at].outputs, self._faults.get(at, {}), at in self._skipped)
            for at in self._counts
        ]

    def restore(self, records: list[CellRecord]) -> None:
        """Takes the outputs from an earlier run of the same code. Only calls run anything now."""
        for (position, count), record in zip(self._counts.items(), records, strict=True):
            self.cells[position].outputs = record.outputs
            self.cells[position].execution_count = count
            self._faults[position] = record.faults
            if record.is_skipped:
                self._skipped.add(position)
        self._furthest, self._shows = len(self.cells), False

    def inspect(self, position: int) -> Inspected:
        """The whole state above that cell."""
        self._go_to(position)
        if any(self._faults.values()) or self._skipped:
            raise Fault("A cell was stopped.")
        return self._inspect(None)

    def written_files(self) -> Files:
        """The files that a run to the end adds or changes."""
        if self._written is None:
            files = self._go_to(len(self.cells)).stop_and_read_files()
            self._written = {n: data for n, data in files.items() if self._files.get(n) != data}
            self.close()
        return self._written

    def ask(self, session: Session, request: Access | Define) -> Reply:
        if len(session.faults) >= _MAX_CALL_FAULTS:
            last = session.faults[-1]
            raise type(last)(f"{last} That was in an earlier check, so this one was not run.")
        try:
            for earlier in self._open_for(session, request):
                reply = self._call(earlier)
                if isinstance(reply, Raised) and earlier == Define(session.prelude):
                    self._end_session()
                    return reply
            return self._call(request)
        except Fault as fault:
            session.faults.append(fault)
            if self._is_submission and isinstance(fault, TimedOut) and not session.is_trial:
                self._looping.add(session.grade_id)
            self._end_session()
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
        self._open = None
        self._next = 0
        self._left_out.clear()

    def _open_for(self, session: Session, request: Access | Define) -> list[Access | Define]:
        """Gives the requests that have to come before this one."""
        state = self._open if self._open and self._open.session is session else None
        earlier = state.asked if state else []
        if session.prelude and not state:
            earlier.append(Define(session.prelude))
        if self._plan:
            if not state and not self._is_submission:
                # Otherwise the needs of all the mistakes would add up.
                self._plan.forget_what_was_asked()
            for one in [request] if state else [*earlier, request]:
                self._plan.ask_for(_names_in(one))
            if any(map(self._plan.runs, self._left_out)):
                self.close()
        if state and self._open:
            return []
        place = self.place_of(session.grade_id)
        worker = self._go_to(place)
        try:
            self._open = _OpenSession(session, place, worker.begin_calls())
        except Fault:
            self.close()
            raise
        return earlier

    def _end_session(self) -> None:
        """A worker in which the calls have left any trace is given up."""
        if self._open and self._worker and not self._worker.end_calls():
            self.close()
        self._open = None

    def _call(self, request: Access | Define) -> Reply:
        assert self._open and self._worker
        seconds = self._limits.call_seconds
        short = seconds * _SHARE_AFTER_SLOW_FAULT
        session = self._open.session
        if session.is_trial or any(fault.seconds > short for fault in session.faults):
            seconds = short
        self._borrow_for(self._open, _names_in(request), seconds)
        if self._left_out:
            self._open.asked.append(request)
        return self._ask(request, seconds)

    def _borrow_for(self, state: _OpenSession, names: frozenset[str], seconds: float) -> None:
        """A helper that is only defined further down is run now, without the cells around it."""
        if names <= state.used:
            return
        state.used |= names
        self._lines = self._lines or [
            one for one in lines_in(self.cells) if self.cells[one.cell].runs
        ]
        lines = defined_further_down(names, state.defined, self._lines, state.place)
        if not state.borrowed.issuperset(lines):
            state.borrowed.update(lines)
            sources = [line.statement.text for line in lines]
            self._ask(Borrow(sources), seconds)

    def _go_to(self, place: int) -> Worker:
        """A worker that has run the cells above that position, and nothing else."""
        self._end_session()
        plan = self._plan
        if self._next > place:
            self.close()
        while not self._worker or self._next < place:
            if not self._worker:
                self._start_worker()
            elif self._pass_cell(self._worker, self._next, plan):
                self._next += 1
                self._furthest = max(self._furthest, self._next)
            else:
                self.close()
        return self._worker

    def _start_worker(self) -> None:
        self._check_limits()
        sandbox = self._assignment.sandbox
        self._worker = Worker(self._launcher, self._files, self._limits, sandbox, self._seed)
        if paths := self._assignment.solved_modules:
            answers = [one for nb in self._assignment.notebooks for one in nb.module_answers]
            modules = {
                module_name(path): {
                    one.name.partition(".")[0] for one in answers if one.path == path
                }
                for path in paths
            }
            self._worker.ask(Adopt(modules), self._limits.call_seconds)

    def _pass_cell(self, worker: Worker, position: int, plan: Plan | None) -> bool:
        """False if a new worker has to try again."""
        if position not in self._counts or position in self._skipped:
            return True
        if plan is None:
            return self._run_cell(worker, position, self._shows)
        lesson = plan.lesson_at(position)
        if lesson and not self._is_as_surveyed(lesson, plan):
            plan.give_up()
            return False
        is_known = lesson is not None or position in plan.unshown
        is_new = position >= self._furthest
        if not plan.runs(position):
            self._left_out.add(position)
        elif not self._run_cell(worker, position, self._shows and is_new and not is_known):
            if lesson:
                plan.give_up()
            return False
        if is_known and is_new:
            self._show_known(position, lesson)
        return True

    def _show_known(self, position: int, lesson: GivenCell | None) -> None:
        self._show(position, [] if lesson else [_NOT_RUN])
        count = {"execution_count": self._counts[position]}
        for output in lesson.outputs if lesson else ():
            self.cells[position].outputs.append(
                output | count if "execution_count" in output else output
            )

    def _is_as_surveyed(self, lesson: GivenCell, plan: Plan) -> bool:
        assert lesson.before
        names = plan.to_compare(lesson)
        try:
            return lesson.before.holds_for(self._inspect(names), names)
        except Fault:
            return False

    def _inspect(self, names: frozenset[str] | None) -> Inspected:
        reply = self._ask(Inspect(names), self._limits.call_seconds)
        if not isinstance(reply, Inspected):
            raise Fault(GARBLED)
        return reply

    def _run_cell(self, worker: Worker, position: int, shows: bool) -> bool:
        """False if it stopped the worker. The next try passes over the statement that did."""
        cell, count = self.cells[position], self._counts[position]
        request = RunCell(cell.source, count, cell.is_test, self._faults.get(position, {}), shows)
        try:
            reply = self._ask(request, self._seconds_for(cell), position)
            if not isinstance(reply, Ran):
                raise Fault(GARBLED)
        except Fault as fault:
            self._pass_over(position, worker.position, fault)
            # A test that has had its result keeps it.
            if position >= self._furthest or not cell.is_test:
                self._show(position, [Error.of(fault.name, str(fault))])
            return False
        if position >= self._furthest:
            self._show(position, reply.outputs)
        return True

    def _seconds_for(self, cell: Cell) -> float:
        limits, origin = self._limits, cell.origin
        seconds = limits.cell_seconds
        if origin and origin.seconds:
            seconds = min(origin.seconds, limits.submission_seconds)
        if cell.grade_id in self._looping:
            # Its visible checks give no marks, and are likely to meet the same loop.
            seconds = min(seconds, limits.call_seconds)
        return seconds

    def _pass_over(self, position: int, statement: int | None, fault: Fault) -> None:
        faults = self._faults[position]
        if statement is not None and statement not in faults:
            faults[statement] = (fault.name, str(fault))
        else:
            self._skipped.add(position)

    def _show(self, position: int, outputs: list[Output]) -> None:
        cell, count = self.cells[position], self._counts[position]
        self._room -= len(msgspec.msgpack.encode(outputs))
        cell.outputs = [_in_nbformat(output, count) for output in _within(outputs, self._room)]
        cell.execution_count = count

    def _ask(self, request: Request, seconds: float, position: int | None = None) -> Reply:
        """A repeat is not counted against the submission, nor a fault but in a cell of its own."""
        assert self._worker
        is_excused = position is not None and position < self._furthest
        trial = self._open.session if self._open and self._open.session.is_trial else None
        try:
            reply = self._worker.ask(request, seconds)
            if _is_out_of_memory(reply):
                raise Fault(self._worker.group.out_of_memory)
        except Fault as fault:
            fault.seconds = self._worker.seconds
            is_excused = position is None or self.cells[position].origin is not None
            raise
        finally:
            if trial:
                trial.seconds += self._worker.seconds
            elif is_excused:
                self._excused += self._worker.seconds
            else:
                self._counted += self._worker.seconds
            self._check_limits()
        return reply

    def _check_limits(self) -> None:
        if not self._is_submission:
            return
        allowed = self._limits.submission_seconds
        if self._counted > allowed or self._excused > allowed * _MOST_EXCUSED:
            self.close()
            raise NotGraded(
                f"Running it took more than the {number(allowed)} seconds allowed in all."
            )
        if sum(map(len, self._faults.values())) + len(self._skipped) > _MAX_CELL_FAULTS:
            raise NotGraded(f"It stopped Python more than {_MAX_CELL_FAULTS} times.")


def _names_in(request: Access | Define) -> frozenset[str]:
    if isinstance(request, Define):
        return footprint(request.source).reads
    return frozenset([request.target] if isinstance(request.target, str) else [])


def _is_out_of_memory(reply: Reply) -> bool:
    if isinstance(reply, Ran):
        return any(isinstance(o, Error) and o.ename == "MemoryError" for o in reply.outputs)
    return isinstance(reply, Raised) and reply.builtin == "MemoryError"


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
    return {} if nests_deeper(value, _MAX_JSON_DEPTH) else value
