"""Wording an exception that came from a notebook's code."""

from heldout.model.cells import Cell
from heldout.model.results import Outcome
from heldout.notebooks.code import asked_names, is_untouched
from heldout.notebooks.scoring import root_error
from heldout.sandbox.protocol import Raised


def explain(
    raised: Raised, subject: str, is_lookup: bool, cells: list[Cell]
) -> tuple[Outcome, str, str]:
    """Gives the outcome, the message and the traceback."""
    error = raised.error
    traceback = "\n".join(error.traceback)
    if raised.builtin == "NotImplementedError":
        advice = "If you have written your answer, delete that line."
        return Outcome.NOT_ATTEMPTED, f"`{subject}` still raises NotImplementedError. {advice}", ""
    name = subject if is_lookup else raised.missing
    if is_lookup and any(_is_stub_for(name, cell) for cell in cells):
        return Outcome.NOT_ATTEMPTED, f"`{name}` has no answer yet.", ""
    if name and (cause := root_error(cells, name)):
        return Outcome.ERROR, cause, "" if is_lookup else traceback
    if is_lookup and raised.builtin == "NameError":
        return Outcome.FAILED, f"`{name}` is not defined. Check its spelling.", ""
    return Outcome.ERROR, f"`{subject}` raised {error.ename}: {error.evalue}", traceback


def _is_stub_for(name: str, cell: Cell) -> bool:
    origin = cell.origin
    if origin is None or not origin.is_solution:
        return False
    return is_untouched(cell.source, origin) and name in asked_names(origin)
