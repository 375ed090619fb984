"""The mark and the reason for each graded cell of an executed notebook."""

import math
import re
from collections.abc import Iterator

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.results import Check, Exercise, Outcome
from heldout.model.text import number, printable, shorten
from heldout.notebooks.code import bound_names, holds_work, opening
from heldout.notebooks.executed import HIDDEN, Redactor, has_hidden_tests, undefined_name

_FENCED = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)", re.MULTILINE)
_NUMPY_NUMBER = re.compile(r"np\.(?:float\d+|u?int\d+|longdouble)\('?(.*?)'?\)")
_WARNING = re.compile(r"^.*:\d+: \w*Warning: .*(?:\n[ \t].*)*", re.MULTILINE)
_WRITES_TO_STDERR = re.compile(r"\bsys\.stderr\b|\bprint_exc\b")
_RUNNER = re.compile(r"pytest|unittest|doctest")
_RUNNER_FAILED = re.compile(
    r"^(?:FAILED \(|\*\*\*Test Failed|(?:=+ )?\d+ (?:failed|errors?)\b.* in \d)", re.MULTILINE
)
_NOT_STARTED = "You have not answered this yet."


def score_cells(notebook: SourceNotebook, cells: list[Cell]) -> list[Exercise]:
    redactor = Redactor(notebook, cells)
    position_of = {cell.grade_id: position for position, cell in enumerate(cells)}
    exercises = []
    for origin, title, answers in _questions(notebook):
        cell = cells[position_of[origin.grade_id]]
        work = _work(cells, answers)
        blank = bool(answers) and not work
        score: float | None = None
        outcome = None
        checks: tuple[Check, ...] = ()
        if _is_code_test(origin):
            score, check = _score_test(notebook, cells, cell, origin, blank, redactor)
            outcome = check.outcome
            checks = (check,)
        elif blank or _was_left_out(cell, origin):
            score = 0
            outcome = Outcome.NOT_ATTEMPTED
        as_they_stand = [
            position_of.get(part.grade_id, position_of[origin.grade_id])
            for part in answers or [origin]
        ]
        exercise = Exercise(
            origin.grade_id,
            title,
            origin.points,
            score,
            outcome,
            manual=not checks,
            checks=checks,
            answer="\n\n".join(cells[i].source for i in work),
            answer_cells=tuple(work or as_they_stand),
            is_choice=bool(checks and answers) and all(one.is_choice for one in answers),
        )
        exercises.append(exercise)
    return exercises


def answers_by_test(notebook: SourceNotebook) -> dict[str, list[SourceCell]]:
    return {cell.grade_id: own for cell, _, own in _questions(notebook) if _is_code_test(cell)}


def root_error(cells: list[Cell], name: str) -> str | None:
    """Why `name` is not defined, when the cell that was to define it failed."""
    for cell in reversed(cells):
        if cell.errors and not cell.is_test and name in bound_names(cell.source):
            error = cell.errors[0]
            summary = f"{error['ename']}: {error['evalue']}".removesuffix(": ")
            cause = shorten(printable(summary), 300)
            return f"{_name(cell)} should define `{name}`, but it stopped with {cause}"
    return None


def _questions(notebook: SourceNotebook) -> Iterator[tuple[SourceCell, str, list[SourceCell]]]:
    """Each graded cell, its title, and the answer cells that it is marked on."""
    heading = ""
    untested: list[SourceCell] = []
    tested: list[SourceCell] = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and not cell.is_solution:
            heading = _last_heading(cell.released) or heading
        if cell.is_solution and cell.cell_type == "code":
            untested.append(cell)
        title = heading or cell.grade_id
        if _is_code_test(cell):
            # Tests with no answer cell between them are about the same answers.
            untested += [one.cell for one in notebook.module_answers if one.test == cell.grade_id]
            tested = untested or tested
            untested = []
            yield cell, title, tested
        elif cell.is_manual or cell.is_test:
            yield cell, title, [cell] if cell.is_solution else []


def _is_code_test(cell: SourceCell) -> bool:
    return cell.is_test and cell.cell_type == "code"


def _work(cells: list[Cell], answers: list[SourceCell]) -> list[int]:
    """The positions of the cells in which the student did something towards these answers."""
    grade_ids = {answer.grade_id for answer in answers}
    work = []
    for position, cell in enumerate(cells):
        origin = cell.origin
        is_filled_in = origin and origin.grade_id in grade_ids and holds_work(cell, origin)
        if is_filled_in or grade_ids.intersection(cell.part_of):
            work.append(position)
    return work


def _score_test(
    notebook: SourceNotebook,
    cells: list[Cell],
    cell: Cell,
    test: SourceCell,
    blank: bool,
    redactor: Redactor,
) -> tuple[float | None, Check]:
    title = "Visible and hidden tests" if has_hidden_tests(cell) else "Visible tests"
    not_started = Check(title, Outcome.NOT_ATTEMPTED, message=_NOT_STARTED)
    if _was_left_out(cell, test):
        return 0, not_started
    if not cell.errors:
        if cell.execution_count is None and not cell.skip and cell.source.strip():
            message = "The notebook stopped before this test could run."
            return 0, Check(title, Outcome.ERROR, message=message)
        score, outcome, message = _credit(notebook, cell, test.points)
        if blank and score == 0 and outcome is Outcome.FAILED:
            return 0, not_started
        return score, Check(title, outcome, message=message)
    if blank:
        return 0, not_started
    shown = next(output for output in redactor.outputs(cell) if output["output_type"] == "error")
    outcome, message = _explain(shown, redactor.is_hidden(cell, cell.errors[0]))
    name = undefined_name(shown)
    if name and (cause := root_error(cells, name)):
        message = f"{message}\n{cause}"
    traceback = "\n".join(shown["traceback"])
    return 0, Check(title, outcome, message=printable(message), traceback=printable(traceback))


def _credit(
    notebook: SourceNotebook, cell: Cell, points: float
) -> tuple[float | None, Outcome, str]:
    """For a test that raised no error. As in nbgrader, one that ends in a number earns that."""
    if _reports_failure(notebook, cell):
        return 0, Outcome.FAILED, "The test reported a failure in what it printed."
    results = [output for output in cell.outputs if output["output_type"] == "execute_result"]
    text = str(results[0]["data"].get("text/plain", "")) if results else ""
    if text in ("False", "np.False_"):
        return 0, Outcome.FAILED, "The test's result was False."
    from_numpy = _NUMPY_NUMBER.fullmatch(text)
    try:
        value = float(from_numpy[1] if from_numpy else text)
    except ValueError:
        value = points
    if not points or math.isclose(value, points):
        return points, Outcome.PASSED, ""
    if value > points:
        message = f"The test gave more than its {number(points)} points, so a person must mark it."
        return None, Outcome.GRADER_ERROR, message
    score = value if value > 0 else 0
    return score, Outcome.FAILED, f"The test gave {number(score)} of {number(points)}."


def _reports_failure(notebook: SourceNotebook, cell: Cell) -> bool:
    """Writing to stderr fails a test only where that is the instructor's way of failing it."""
    streams = [output for output in cell.outputs if output["output_type"] == "stream"]
    printed = "".join(stream["text"] for stream in streams)
    if _RUNNER.search(cell.source) and _RUNNER_FAILED.search(printable(printed)):
        return True
    stderr = "".join(stream["text"] for stream in streams if stream["name"] == "stderr")
    return (
        bool(stderr)
        and any(_WRITES_TO_STDERR.search(c.source) for c in notebook.cells if not c.is_solution)
        and bool(_WARNING.sub("", stderr).strip())
    )


def _explain(error: Json, hidden: bool) -> tuple[Outcome, str]:
    test = "A hidden test" if hidden else "A test"
    detail = "" if error["evalue"] == HIDDEN else shorten(error["evalue"].strip(), 1000)
    match error["ename"]:
        case "NotImplementedError":
            return Outcome.NOT_ATTEMPTED, (
                "The test reached a `raise NotImplementedError()`. "
                "Replace each one with your answer."
            )
        case "TimeoutError":
            return Outcome.TIMED_OUT, f"{test} was stopped. {detail}"
        case "Stopped":
            return Outcome.ERROR, f"{test} was stopped. {detail}"
        case "AssertionError":
            first_frame = "" if hidden else "".join(error["traceback"][:1])
            reason = detail or first_frame.partition("\n")[2].strip()
            return Outcome.FAILED, f"{test} failed: {reason}" if reason else f"{test} failed."
    ending = f": {detail}" if detail else "."
    return Outcome.ERROR, f"{test} stopped with {error['ename']}{ending}"


def _was_left_out(cell: Cell, origin: SourceCell) -> bool:
    return cell.skip and not origin.is_optional


def _name(cell: Cell) -> str:
    if cell.grade_id:
        return f"The cell {cell.grade_id}"
    return f"The cell that starts `{opening(cell.source)}`"


def _last_heading(text: str) -> str:
    headings = _HEADING.findall(_FENCED.sub("", text))
    return re.sub(r"`|\*\*", "", headings[-1]).rstrip("# \t") if headings else ""
