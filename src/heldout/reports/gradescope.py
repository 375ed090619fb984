"""One upload's results in Gradescope's format.

Each exercise has a check, which the student sees at once, and a mark, which waits until marks are
published. Gradescope hands back only the last upload's results, so they carry the checks spent.
"""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from heldout.model.assignment import Json
from heldout.model.marks import Question
from heldout.model.practice import Finding, Practice, advice, allowance, practice
from heldout.model.results import Exercise, Outcome, Result
from heldout.model.text import count, printable, rounded

_STATUS = {Finding.PASSED: "passed", Finding.FAILED: "failed", Finding.BLANK: "failed"}
_CHECKS = "These checks are practice. Your marks are shown once they are published."


class Spending(Struct):
    """One exercise's checks: when they were spent, and what the last few showed."""

    times: list[datetime] = []
    # By the key of the answer: the version of the autograder, and what it found.
    seen: dict[str, tuple[str, Practice]] = {}

    def pay_for(
        self, found: Practice, key: str, version: str, now: datetime, per_day: int
    ) -> tuple[Practice, str]:
        """What may be shown, and a word on what is left."""
        if not found.costs_a_check:
            return found, ""
        unchecked = Practice(found.grade_id, found.title, Finding.UNCHECKED)
        if not per_day:
            return unchecked, "This course gives no checks. It is marked all the same."
        budget = allowance(self.times, now, per_day)
        if key in self.seen:
            # A change to the graders is not the student's doing.
            if self.seen[key][0] != version:
                self.seen[key] = version, found
            return self.seen[key][1], f"Checked before, so it cost no check. {_left(budget.left)}"
        if budget.next_at:
            when = budget.next_at.astimezone(now.tzinfo).strftime("%Y-%m-%d %H:%M %Z")
            return unchecked, f"You have no check left until {when}. It is marked all the same."
        self.times = [*self.times, now][-per_day:]
        self.seen = dict([*self.seen.items(), (key, (version, found))][-per_day:])
        return found, _left(budget.left - 1)


class _Extra(Struct):
    checks: dict[str, Spending] | None = None


class _Results(Struct):
    tests: list[Json] = []
    extra_data: _Extra = field(default_factory=_Extra)


class _Earlier(Struct):
    submission_time: datetime
    autograder_error: object = None
    results: object = None


class UploadMetadata(Struct):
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


def graded_results(
    result: Result, upload: UploadMetadata, answers: dict[Question, str], version: str, per_day: int
) -> Json:
    """`answers` has a key for each answer, which changes with the code that it depends on."""
    checks, marks, spendings = [], [], {}
    for notebook in result.notebooks:
        prefix = f"{notebook.name}: " if result.notebooks[1:] else ""
        for exercise in notebook.exercises:
            question = Question(notebook.name, exercise.grade_id)
            found = practice(exercise, notebook)
            name = "/".join(question)
            spendings[name] = spending = upload.spending(name)
            key, now = answers.get(question, ""), upload.created_at
            shown, note = spending.pay_for(found, key, version, now, per_day)
            checks.append(_check(prefix + exercise.title, shown, note))
            if not exercise.manual:
                marks.append(_mark(prefix + exercise.title, exercise))
    repairs = dict.fromkeys(note for notebook in result.notebooks for note in notebook.repairs)
    score = rounded(sum(mark["score"] for mark in marks))
    return _results(score, [_CHECKS, *repairs], checks + marks, spendings)


def refused_results(reason: str, upload: UploadMetadata) -> Json:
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


def _left(checks: int) -> str:
    return f"You have {count(checks, 'check')} left for this exercise today."


def _check(title: str, shown: Practice, note: str) -> Json:
    test = {"name": f"Check of {title}", "visibility": "visible"}
    lines = [f"{shown.finding.capitalize()}.", *(one.as_text for one in shown.remarks), note]
    status = {"status": _STATUS[shown.finding]} if shown.finding in _STATUS else {}
    return {**test, **status, "output": printable("\n".join(filter(None, lines)))}


def _mark(title: str, exercise: Exercise) -> Json:
    hints = (hint.text for hint in exercise.hints)
    lines = [remark.as_text for remark in advice(exercise.builds_on, hints)]
    for check in exercise.checks:
        outcome = f"earns {check.credit:.0%}" if check.credit else check.outcome
        lines.append(f"{check.title}: {outcome}")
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
