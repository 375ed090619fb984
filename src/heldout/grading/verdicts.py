"""How a test's ending is told to the student."""

import builtins
import functools

import pytest

from heldout.model.cells import Cell
from heldout.model.results import Outcome
from heldout.notebooks.code import asked_names, is_untouched
from heldout.notebooks.scoring import root_error
from heldout.plots.drawing import Drawing
from heldout.sandbox.protocol import Raised

NOT_A_PLOT = "Your function should return the Axes that it drew on, as `plt.gca()` gives them."
PASS_OR_FAIL = (
    "A test earns its whole weight by ending, and loses it by a failed assert. "
    "For part of the marks, split it into several tests, or use compare.credit."
)
_NO_VERDICT = (pytest.skip.Exception, pytest.xfail.Exception, pytest.PytestReturnNotNoneWarning)


class Verdict(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """Ends a test. No `except Exception` or `pytest.raises` in a grader can swallow it."""

    credit: float | None = None

    def __init__(
        self, outcome: Outcome, message: str, traceback: str = "", advice: str = ""
    ) -> None:
        """Only the instructor reads the advice."""
        super().__init__("\n".join(filter(None, [message, traceback, advice])), pytrace=False)
        self.outcome, self.message, self.traceback = outcome, message, traceback


class NotebookError(Exception):
    """An exception in a notebook's code. It is also of that exception's built-in type."""

    verdict: Verdict
    builtin: str
    text: str

    def __str__(self) -> str:
        return self.text


def notebook_error(builtin: str, text: str, verdict: Verdict) -> NotebookError:
    error = _error_class(builtin)()
    error.builtin, error.text, error.verdict = builtin, text, verdict
    error.add_note(str(verdict))
    return error


@functools.lru_cache(maxsize=128)
def _error_class(builtin: str) -> type[NotebookError]:
    base = getattr(builtins, builtin, None)
    if not (isinstance(base, type) and issubclass(base, Exception)):
        return NotebookError
    # These end a loop in the grader quietly, or cannot be made without arguments.
    if issubclass(base, StopIteration | StopAsyncIteration | ExceptionGroup):
        return NotebookError
    if issubclass(base, UnicodeError):
        base = UnicodeError
    return type(builtin, (NotebookError, base), {})


def explain(raised: Raised, subject: str, is_lookup: bool, cells: list[Cell]) -> Verdict:
    """Words an exception that came from a notebook's code."""
    error = raised.error
    traceback = "\n".join(error.traceback)
    if raised.builtin == "NotImplementedError":
        way_out = "If you have written your answer, delete that line."
        message = f"`{subject}` still raises NotImplementedError. {way_out}"
        return Verdict(Outcome.NOT_ATTEMPTED, message)
    name = subject if is_lookup else raised.missing
    if is_lookup and any(_is_stub_for(name, cell) for cell in cells):
        return Verdict(Outcome.NOT_ATTEMPTED, f"`{name}` has no answer yet.")
    if name and (cause := root_error(cells, name)):
        return Verdict(Outcome.ERROR, cause, "" if is_lookup else traceback)
    if is_lookup and raised.builtin == "NameError":
        return Verdict(Outcome.FAILED, f"`{name}` is not defined. Check its spelling.")
    return Verdict(Outcome.ERROR, f"`{subject}` raised {error.ename}: {error.evalue}", traceback)


def _is_stub_for(name: str, cell: Cell) -> bool:
    origin = cell.origin
    if origin is None or not origin.is_solution:
        return False
    return is_untouched(cell.source, origin) and name in asked_names(origin)


def verdict_on(error: BaseException, last_result: object) -> Verdict:
    """Words whatever ended a test. A grader's code and its own exceptions are never quoted."""
    if isinstance(error, Verdict):
        return error
    if isinstance(error, NotebookError):
        return error.verdict
    if isinstance(error, _NO_VERDICT):
        return Verdict(Outcome.GRADER_ERROR, f"The grader gave no verdict. {PASS_OR_FAIL}")
    text = str(error).strip()
    if isinstance(error, pytest.fail.Exception) and text.startswith("DID NOT RAISE"):
        expected = text.removeprefix("DID NOT RAISE").replace("<class ", "").strip(" '>")
        text = f"Your code should raise {expected} here, but it raised nothing."
    elif last_result is None:
        text = "Your code gave None. Is a `return` missing?"
    elif isinstance(error, AttributeError) and hasattr(Drawing, error.name or ""):
        text = NOT_A_PLOT
    elif not isinstance(error, AssertionError | pytest.fail.Exception):
        text = "Your result does not have the form that the exercise asks for."
    return Verdict(Outcome.FAILED, text or "Your result did not pass this check.")
