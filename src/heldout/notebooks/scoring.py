"""The mark and the reason for each graded cell of an executed notebook."""

import re

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.results import Check, Exercise, Outcome
from heldout.model.text import printable, shorten
from heldout.notebooks.code import bound_names, is_untouched, opening
from heldout.notebooks.credit import credit
from heldout.notebooks.hidden import HIDDEN, Redactor, has_hidden_tests, undefined_name

_FENCED = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)", re.MULTILINE)
_NOT_STARTED = "You have not answered this yet."


def score_cells(notebook: SourceNotebook, cells: list[Cell]) -> list[Exercise]:
    redactor = Redactor(notebook, cells)
    by_grade_id = {cell.origin.grade_id: cell for cell in cells if cell.origin}
    exercises = []
    heading = ""
    answers: list[SourceCell] = []
    tested = False
    for origin in notebook.cells:
        if origin.cell_type == "markdown" and not origin.is_solution:
            heading = _last_heading(origin.released) or heading
        if origin.is_solution and origin.cell_type == "code":
            answers, tested = [origin] if tested else [*answers, origin], False
        if not (origin.is_manual or origin.is_test):
            continue
        cell, title = by_grade_id[origin.grade_id], heading or origin.grade_id
        score: float | None
        if origin.is_manual or origin.cell_type != "code":
            work = _work(cells, [origin])
            blank = _was_left_out(cell, origin) or (origin.is_solution and not work)
            score, outcome = (0, Outcome.NOT_ATTEMPTED) if blank else (None, None)
            checks: tuple[Check, ...] = ()
        else:
            work, tested = _work(cells, answers), True
            blank = bool(answers) and not work
            score, check = _score_test(notebook, cells, cell, origin, blank, redactor)
            outcome, checks = check.outcome, (check,)
        text = "\n\n".join(part.source for part in work)
        exercises.append(
            Exercise(
                origin.grade_id, title, origin.points, score, outcome, not checks, checks, (), text
            )
        )
    return exercises


def root_error(cells: list[Cell], name: str) -> str | None:
    """Why `name` is not defined, when the cell that was to define it failed."""
    for cell in reversed(cells):
        error = _error(cell)
        if error and not (cell.origin and cell.origin.is_test) and name in bound_names(cell.source):
            cause = shorten(printable(_summary(error)), 300)
            return f"{_name(cell)} should define `{name}`, but it stopped with {cause}"
    return None


def _work(cells: list[Cell], answers: list[SourceCell]) -> list[Cell]:
    """The cells in which the student wrote something towards these answers."""
    grade_ids = {answer.grade_id for answer in answers if answer.is_solution}
    return [
        cell
        for cell in cells
        if not grade_ids.isdisjoint(cell.part_of)
        or (
            cell.origin
            and cell.origin.grade_id in grade_ids
            and not is_untouched(cell.source, cell.origin)
        )
    ]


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
    raised = _error(cell)
    if raised is None:
        if cell.execution_count is None and not cell.skip and cell.source.strip():
            message = "The notebook stopped before this test could run."
            return 0, Check(title, Outcome.ERROR, message=message)
        score, outcome, message = credit(notebook, cell, test)
        if blank and score == 0 and outcome is Outcome.FAILED:
            return 0, not_started
        return score, Check(title, outcome, message=message)
    if blank:
        return 0, not_started
    shown = next(output for output in redactor.outputs(cell) if output["output_type"] == "error")
    outcome, message = _explain(shown, redactor.is_hidden(cell, raised))
    if (name := undefined_name(shown)) and (cause := root_error(cells, name)):
        message = f"{message}\n{cause}"
    traceback = "\n".join(shown["traceback"])
    return 0, Check(title, outcome, message=printable(message), traceback=printable(traceback))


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
            line = "" if hidden else "".join(error["traceback"][:1]).partition("\n")[2].strip()
            reason = detail or line
            return Outcome.FAILED, f"{test} failed: {reason}" if reason else f"{test} failed."
    ending = f": {detail}" if detail else "."
    return Outcome.ERROR, f"{test} stopped with {error['ename']}{ending}"


def _was_left_out(cell: Cell, origin: SourceCell) -> bool:
    return cell.skip and not origin.is_optional


def _error(cell: Cell) -> Json | None:
    return next((output for output in cell.outputs if output["output_type"] == "error"), None)


def _summary(error: Json) -> str:
    return f"{error['ename']}: {error['evalue']}" if error["evalue"] else str(error["ename"])


def _name(cell: Cell) -> str:
    if cell.origin and cell.origin.grade_id:
        return f"The cell {cell.origin.grade_id}"
    return f"The cell that starts `{opening(cell.source)}`"


def _last_heading(text: str) -> str:
    headings = _HEADING.findall(_FENCED.sub("", text))
    return re.sub(r"`|\*\*", "", headings[-1]).rstrip("# \t") if headings else ""
