"""How a test's ending is told to the student."""

import builtins
import functools

import pytest

from heldout.model.results import Outcome
from heldout.plots.drawing import Drawing

NOT_A_PLOT = "Your function should return the Axes that it drew on, as `plt.gca()` gives them."


class Verdict(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """Ends a test. No `except Exception` or `pytest.raises` in a grader can swallow it."""

    def __init__(self, outcome: Outcome, message: str, traceback: str = "") -> None:
        super().__init__(f"{message}\n{traceback}".strip(), pytrace=False)
        self.outcome, self.message, self.traceback = outcome, message, traceback


class NotebookError(Exception):
    """An exception in a notebook's code. It is also of that exception's built-in type."""

    verdict: Verdict
    text: str

    def __str__(self) -> str:
        return self.text


def notebook_error(builtin: str, text: str, verdict: Verdict) -> NotebookError:
    error = _error_class(builtin)()
    error.text, error.verdict = text, verdict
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
    return type(
        builtin, (NotebookError, UnicodeError if issubclass(base, UnicodeError) else base), {}
    )


def verdict_on(error: BaseException, last_result: object) -> Verdict:
    """Words whatever ended a test. A grader's code and its own exceptions are never quoted."""
    if isinstance(error, Verdict):
        return error
    if isinstance(error, NotebookError):
        return error.verdict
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
