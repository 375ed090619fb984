"""What the outputs of a test cell that raised no error are worth."""

import math
import re
from typing import NamedTuple

from heldout.model.assignment import SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.results import Outcome
from heldout.model.text import number

_NUMPY_SCALAR = re.compile(r"np\.(?:float|u?int)\d+\((.*)\)")
_WARNING = re.compile(r"^.*:\d+: \w*Warning: .*(?:\n[ \t].*)*", re.MULTILINE)
_WRITES_TO_STDERR = re.compile(r"\bsys\.stderr\b|\bprint_exc\b")
_RUNNER = re.compile(r"pytest|unittest|doctest")
_RUNNER_FAILED = re.compile(
    r"^(?:FAILED \(|\*\*\*Test Failed|(?:=+ )?\d+ (?:failed|errors?)\b.* in \d)", re.MULTILINE
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Credit(NamedTuple):
    score: float | None
    outcome: Outcome
    message: str = ""


def credit(notebook: SourceNotebook, cell: Cell, test: SourceCell) -> Credit:
    if _reports_failure(notebook, cell):
        return Credit(0, Outcome.FAILED, "The test reported a failure in what it printed.")
    for output in cell.outputs:
        if output["output_type"] == "execute_result":
            return _from_result(str(output["data"].get("text/plain", "")), test.points)
    return Credit(test.points, Outcome.PASSED)


def _reports_failure(notebook: SourceNotebook, cell: Cell) -> bool:
    """Writing to stderr fails a test only where that is the instructor's way of failing it."""
    streams = [output for output in cell.outputs if output["output_type"] == "stream"]
    printed = _COLOUR.sub("", "".join(stream["text"] for stream in streams))
    if _RUNNER.search(cell.source) and _RUNNER_FAILED.search(printed):
        return True
    stderr = "".join(stream["text"] for stream in streams if stream["name"] == "stderr")
    return (
        bool(stderr)
        and any(_WRITES_TO_STDERR.search(c.source) for c in notebook.cells if not c.is_solution)
        and bool(_WARNING.sub("", stderr).strip())
    )


def _from_result(text: str, points: float) -> Credit:
    """nbgrader's partial credit: a cell that ends in a number earns that many points."""
    if text in ("False", "np.False_"):
        return Credit(0, Outcome.FAILED, "The test's result was False.")
    from_numpy = _NUMPY_SCALAR.fullmatch(text)
    try:
        value = float(from_numpy[1] if from_numpy else text)
    except ValueError:
        return Credit(points, Outcome.PASSED)
    if not points or math.isclose(value, points) or (from_numpy and value > points):
        return Credit(points, Outcome.PASSED)
    if value > points:
        message = f"The test gave more than its {number(points)} points, so a person must mark it."
        return Credit(None, Outcome.GRADER_ERROR, message)
    score = value if value > 0 else 0
    return Credit(score, Outcome.FAILED, f"The test gave {number(score)} of {number(points)}.")
