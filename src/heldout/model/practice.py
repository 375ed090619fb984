"""What a student may see of a graded exercise before marks are published, and how often.

During a hidden call the student's code knows its arguments. It can put them in a result, a message,
a class name or a forged traceback. So no text is passed on from a run. Each word here is heldout's,
the instructor's, or a whole line that the student sent, and the run only picks among them.
"""

import builtins
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from heldout.model.results import Check, Exercise, NotebookResult, Outcome
from heldout.model.text import line_at_fault, printable, shorten

CHECKS_PER_DAY = 10
DAY = timedelta(hours=24)

_ERRORS = [
    *(name for name in dir(builtins) if name.endswith("Error")),
    *("StopIteration", "NotFittedError", "InvalidParameterError", "LinAlgError", "AxisError"),
]
_ERROR = re.compile(rf"\b(?:{'|'.join(_ERRORS)})\b")
# For each pattern in a failed check's message, all that is said of it.
_FAILURES = {
    r"Is a `return` missing\?": "Your code gave None. Is a `return` missing?",
    r"is not defined\. Check its spelling": "A name that it asks for is not defined.",
    r"is to be solved without": "Your code uses something that this exercise rules out.",
    r"(lacks the|has the extra) (column|key)": "The result has the wrong columns or keys.",
    r"has (shape \(.*\)|[\d,]+ \w+) instead of": "The result has the wrong size or shape.",
    r"should be .*, but is ": "The result is the wrong kind of value.",
}
_PLAIN_STARTS = {"full": "[ok] ", "none": "[no] ", "hint": "Hint: ", "code": "    "}


class Finding(StrEnum):
    """What a check found of one exercise, as the student reads it."""

    PASSED = "passed"
    FAILED = "not passed yet"
    BLANK = "not answered yet"
    WRITTEN = "answered, and marked by a person"
    CHOICE = "answered, and marked after the deadline"
    UNCHECKED = "not checked"
    FAULT = "could not be checked, through no fault of yours"


class Remark(NamedTuple):
    # "full" or "none" for a check, or else "hint", "alert", "code", "plain" or "quiet".
    kind: str
    text: str

    @property
    def as_text(self) -> str:
        return _PLAIN_STARTS.get(self.kind, "") + self.text


def advice(builds_on: Sequence[str], hints: Iterable[str]) -> list[Remark]:
    names = " and ".join(f"“{title}”" for title in builds_on)
    blame = f"It builds on {names}, which does not pass yet. It was checked as if that did."
    return [Remark("plain", blame)] * bool(names) + [Remark("hint", hint) for hint in hints]


class ShownCheck(Struct, frozen=True):
    title: str
    passed: bool


class Practice(Struct, frozen=True):
    grade_id: str
    title: str
    finding: Finding
    checks: tuple[ShownCheck, ...] = ()
    hints: tuple[str, ...] = ()
    # The titles of the earlier exercises to blame.
    builds_on: tuple[str, ...] = ()
    # The kind of the first error, as a sentence, and the student's own line at which it came.
    error: str = ""
    line: str = ""

    @property
    def costs_a_check(self) -> bool:
        """Only a verdict does. To an unchanged answer, give its last `Practice` and run nothing."""
        return self.finding in (Finding.PASSED, Finding.FAILED)

    @property
    def remarks(self) -> list[Remark]:
        """As the page, the notebook, the terminal and Gradescope all word it."""
        # No error comes from a second try, so this one may be the earlier answer's doing.
        error = "With the earlier answer as you have it: " * bool(self.builds_on) + self.error
        return [
            *advice(self.builds_on, self.hints),
            *[Remark("plain", error)] * bool(self.error),
            *[Remark("code", self.line)] * bool(self.line),
            *(Remark("full" if one.passed else "none", one.title) for one in self.checks),
        ]


def practice(exercise: Exercise, notebook: NotebookResult) -> Practice:
    """What a check shows of one of that notebook's exercises."""
    if finding := _without_verdict(exercise):
        return Practice(exercise.grade_id, exercise.title, finding)
    checks = (ShownCheck(one.title, one.outcome is Outcome.PASSED) for one in exercise.checks)
    # Which error, and which line, each carry a few bits. So one check has its say, and not all.
    culprit = next(filter(_kind_of_error, exercise.failed_checks), None)
    return Practice(
        exercise.grade_id,
        exercise.title,
        Finding.PASSED if exercise.outcome is Outcome.PASSED else Finding.FAILED,
        tuple(checks),
        tuple(hint.text for hint in exercise.hints),
        exercise.builds_on,
        error=_kind_of_error(culprit) if culprit else "",
        line=_own_line(culprit, exercise, notebook) if culprit else "",
    )


def _without_verdict(exercise: Exercise) -> Finding | None:
    if exercise.manual:
        return Finding.BLANK if exercise.outcome is Outcome.NOT_ATTEMPTED else Finding.WRITTEN
    if exercise.is_choice:
        # Its text decides, since only a wrong choice could have any other outcome than passed.
        return Finding.CHOICE if exercise.answer else Finding.BLANK
    if exercise.outcome is Outcome.NOT_ATTEMPTED and not exercise.answer:
        return Finding.BLANK
    return Finding.FAULT if exercise.outcome is Outcome.GRADER_ERROR else None


def _kind_of_error(check: Check) -> str:
    match check.outcome:
        case Outcome.TIMED_OUT:
            return "Your code took too long, and was stopped."
        case Outcome.NOT_ATTEMPTED:
            return "A part of it has no answer yet, or still raises NotImplementedError."
        case Outcome.ERROR:
            known = _ERROR.search(check.message)
            return f"Your code stopped with {known[0] if known else 'an error'}."
    return next((words for sign, words in _FAILURES.items() if re.search(sign, check.message)), "")


def _own_line(check: Check, exercise: Exercise, notebook: NotebookResult) -> str:
    if check.outcome is not Outcome.ERROR:
        return ""
    # Where the answer's own cell failed, the check has no traceback.
    outputs = (out for cell in notebook.answer(exercise) for out in cell.get("outputs", ()))
    traceback = check.traceback or "\n".join(f for out in outputs for f in out.get("traceback", ()))
    return shorten(printable(line_at_fault(traceback, exercise.answer)), 200)


class Allowance(Struct, frozen=True):
    """What is left of one student's checks of one exercise."""

    left: int
    # When there is one again, if none is left and the course gives any.
    next_at: datetime | None = None


def allowance(spent: Iterable[datetime], now: datetime, per_day: int) -> Allowance:
    """A check comes back 24 hours after it was spent, so no time zone has a say."""
    recent = sorted(time for time in spent if time > now - DAY)
    if len(recent) < per_day or not per_day:
        return Allowance(max(per_day - len(recent), 0))
    return Allowance(0, recent[-per_day] + DAY)
