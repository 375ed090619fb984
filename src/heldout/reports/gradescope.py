"""One upload's results in Gradescope's format.

Each exercise has a check, which the student sees at once, and a mark, which waits until marks are
published. Gradescope hands back only the last upload's results, so they carry the checks spent.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from heldout.model.assignment import Json
from heldout.model.practice import DAY, Finding, Practice, allowance, practice
from heldout.model.results import Exercise, NotebookResult, Outcome, Result
from heldout.model.text import count, printable, rounded
from heldout.model.trees import digest
from heldout.notebooks.code import bound_names
from heldout.notebooks.dependencies import read_by

_STATUS = {Finding.PASSED: "passed", Finding.FAILED: "failed", Finding.BLANK: "failed"}
_CHECKS = "These checks are practice. Your marks are shown once they are published."


class Spending(Struct):
    """One exercise's checks: when they were spent, and the last one with the code that it saw."""

    times: list[datetime] = []
    code: str = ""
    last: Practice | None = None


class _Extra(Struct):
    checks: dict[str, Spending] | None = None


class _Results(Struct):
    tests: list[Json] = []
    extra_data: _Extra = field(default_factory=_Extra)


class _Earlier(Struct):
    submission_time: datetime
    autograder_error: object = None
    results: object = None


class Upload(Struct):
    """What is needed of `submission_metadata.json`."""

    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    previous_submissions: list[_Earlier] = []

    @property
    def _earlier(self) -> list[_Earlier]:
        """The newest first. When an old upload is graded again, later ones do not count."""
        earlier = (up for up in self.previous_submissions if up.submission_time < self.created_at)
        return sorted(earlier, key=lambda up: up.submission_time, reverse=True)

    @property
    def last_results(self) -> _Results:
        try:
            return msgspec.convert(self._earlier[0].results, _Results)
        except (IndexError, msgspec.ValidationError):
            # There are none, or they are another autograder's.
            return _Results()

    @property
    def checks(self) -> dict[str, Spending] | None:
        """None if the record is lost, as it is with a run that failed."""
        return self.last_results.extra_data.checks if self._earlier else {}

    def spending(self, key: str) -> Spending:
        if self.checks is not None:
            return self.checks.get(key, Spending())
        # Making a run fail must not earn anyone more checks.
        return Spending([up.submission_time for up in self._earlier if not up.autograder_error])


def graded_results(result: Result, upload: Upload, basis: str, per_day: int) -> Json:
    """`basis` stands for all that the checks depend on, other than the notebooks."""
    checks, marks, spendings = [], [], {}
    for notebook, exercise, code in _with_their_code(result, basis):
        key = f"{notebook.name}/{exercise.grade_id}"
        title = f"{notebook.name}: {exercise.title}" if result.notebooks[1:] else exercise.title
        shown, spendings[key], note = _spend(
            practice(exercise, notebook), code, upload.spending(key), upload.created_at, per_day
        )
        checks.append(_check(title, shown, note))
        if not exercise.manual:
            marks.append(_mark(title, exercise))
    repairs = dict.fromkeys(note for notebook in result.notebooks for note in notebook.repairs)
    score = rounded(sum(mark["score"] for mark in marks))
    return _results(score, [_CHECKS, *repairs], checks + marks, spendings)


def refused_results(reason: str, upload: Upload) -> Json:
    """An upload that cannot be graded replaces no mark, and costs no check."""
    last = upload.last_results
    marks = [test for test in last.tests if isinstance(test.get("score"), int | float)]
    way = "Your last graded upload's marks stand." if marks else "It has no marks. Upload again."
    refusal = {"name": "This upload was not graded", "status": "failed", "visibility": "visible"}
    tests = [{**refusal, "output": printable(reason)}, *marks]
    score = rounded(sum(mark["score"] for mark in marks))
    return _results(score, [f"This upload was not graded. {reason}", way], tests, upload.checks)


def _results(
    score: float, lines: list[str], tests: list[Json], checks: dict[str, Spending] | None
) -> Json:
    return {
        "score": score,
        "output": printable("\n".join(lines)),
        # Gradescope's default here is HTML.
        **dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text"),
        "stdout_visibility": "hidden",
        "tests": tests,
        "extra_data": msgspec.to_builtins(_Extra(checks)),
    }


def _with_their_code(result: Result, basis: str) -> Iterator[tuple[NotebookResult, Exercise, str]]:
    """With a digest of the code that each one's graders meet: that above its test, and helpers."""
    for notebook in result.notebooks:
        cells = notebook.notebook["cells"] if notebook.notebook else []
        code = [cell["source"] if cell["cell_type"] == "code" else "" for cell in cells]
        for exercise in notebook.exercises:
            end = min(notebook.place_of(exercise.grade_id), default=len(code))
            lacking = read_by(exercise.answer).difference(*map(bound_names, code[:end]))
            helpers = [text for text in code[end:] if bound_names(text) & lacking]
            met = list(filter(None, code[:end] + helpers))
            yield notebook, exercise, digest(basis, exercise.answer, met)
        basis = digest(basis, list(filter(None, code)))


def _spend(
    found: Practice, code: str, before: Spending, now: datetime, per_day: int
) -> tuple[Practice | None, Spending, str]:
    """What to show, if anything, what has been spent by then, and a word on what is left."""
    if not found.costs_a_check:
        return found, before, ""
    if not per_day:
        return None, before, "This course gives no checks. Your answer is marked all the same."
    budget = allowance(before.times, now, per_day)
    if before.last and before.code == code:
        return before.last, before, f"Unchanged, so it cost no check. {_left(budget.left)}"
    if budget.next_at:
        when = budget.next_at.astimezone(now.tzinfo).strftime("%Y-%m-%d %H:%M %Z")
        return None, before, f"You have no check left until {when}. It is marked all the same."
    recent = [time for time in before.times if time > now - DAY]
    return found, Spending([*recent, now], code, found), _left(budget.left - 1)


def _left(checks: int) -> str:
    return f"You have {count(checks, 'check')} left for this exercise today."


def _check(title: str, shown: Practice | None, note: str) -> Json:
    test = {"name": f"Check of {title}", "visibility": "visible"}
    if shown is None:
        return {**test, "output": f"Not checked. {note}"}
    lines = [
        f"{shown.finding.capitalize()}.",
        *(f"{'✓' if one.passed else '✗'} {one.title}" for one in shown.checks),
        shown.error,
        shown.line and f"    {shown.line}",
        *_advice(shown.builds_on, shown.hints),
        note,
    ]
    status = {"status": _STATUS[shown.finding]} if shown.finding in _STATUS else {}
    return {**test, **status, "output": printable("\n".join(filter(None, lines)))}


def _mark(title: str, exercise: Exercise) -> Json:
    lines = _advice(exercise.builds_on, tuple(hint.text for hint in exercise.hints))
    for check in exercise.checks:
        lines.append(f"{check.title}: {check.outcome}")
        if check.outcome is not Outcome.PASSED:
            call, result = check.call and f"Call: {check.call}", check.result
            details = check.message, call, result and f"Your result: {result}", check.traceback
            lines += (f"    {line}" for text in details for line in text.splitlines())
    return {
        "name": title,
        "score": exercise.score,
        "max_score": exercise.points,
        "output": printable("\n".join(lines)),
        "visibility": "after_published",
    }


def _advice(builds_on: tuple[str, ...], hints: tuple[str, ...]) -> list[str]:
    blamed = (
        f"This was run with a right answer to “{name}”. Fix that first." for name in builds_on
    )
    return [*blamed, *(f"Hint: {hint}" for hint in hints)]
