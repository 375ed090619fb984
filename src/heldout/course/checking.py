"""A student's check: what has to run, what it costs, and what is left."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from heldout.course.assignment import load_assignment, software_of, source_key
from heldout.course.attempts import latest_attempt
from heldout.course.demo_class import fill_in
from heldout.course.handins import latest_files
from heldout.course.publish import Offer
from heldout.course.settings import Course
from heldout.course.uploads import SentAnswer, SentWork, read_upload
from heldout.gradebook.checks import PastCheck, read_checks, write_checks
from heldout.gradebook.database import Gradebook
from heldout.grading.pool import Pool
from heldout.model.assignment import Assignment, Files, Submission
from heldout.model.errors import NotGraded
from heldout.model.marks import Question
from heldout.model.practice import Allowance, Finding, Practice, allowance, practice
from heldout.model.results import NotebookResult
from heldout.model.text import shorten
from heldout.model.trees import digest

_PAST_A_LIMIT = "Your notebook ran for too long in all, or kept stopping Python."


class CheckedAnswer(Struct, frozen=True):
    shown: Practice
    # Whether a check can say so, as it cannot of a choice or a written answer.
    can_pass: bool
    # None for an exercise that is never run.
    allowance: Allowance | None = None
    # When it was last run, if it has not changed since.
    unchanged_since: datetime | None = None


class CheckedWork(Struct, frozen=True):
    answers: list[CheckedAnswer]
    repairs: tuple[str, ...]
    # Whether the answers that count are these.
    is_handed_in: bool


class Checker:
    """Threads share it. The caller lets each student have one check at a time."""

    def __init__(self, pool: Pool, tell: Callable[[str], None], *, is_remote: bool) -> None:
        self._pool, self._tell, self._is_remote = pool, tell, is_remote
        self._loading = threading.Lock()

    def warm(self, course: Course, name: str) -> None:
        """Checks the solution, once for each version, so that no student finds it cold."""

        def check_solution() -> None:
            try:
                assignment = self._load(course, name)
                solved = {f"{nb.name}.ipynb": fill_in(nb) for nb in assignment.notebooks}
                files = {path: json.dumps(one).encode() for path, one in solved.items()}
                files |= assignment.solved_modules
                solution = Submission("", files, only=tuple(assignment.test_ids))
                list(self._pool.grade(assignment, [solution]))
            except Exception as error:
                # No fault in one assignment may stop the server.
                self._tell(f"{name} cannot be checked: {error}")

        # A file may vanish while an editor saves it.
        with suppress(OSError):
            course.memory.recall(("warm", name), source_key(course, name), check_solution)

    def check(self, book: Gradebook, offer: Offer, sent: Files, exercise: str) -> CheckedWork:
        """`exercise` is the grade id of one of its cells, or empty for all."""
        course, name, student = offer.course, offer.name, offer.student
        if not course.checks_per_day:
            raise NotGraded("This course gives no checks. You can still hand in.")
        read_software = partial(software_of, course, name)
        key, assignment = source_key(course, name), self._load(course, name)
        source = digest(key, course.memory.recall(("software", name), key, read_software))
        previous = latest_files(offer)
        upload = self._pool.read(read_upload, assignment, sent, previous)
        chosen, past = _chosen(upload, exercise), read_checks(book, name, student)
        known = {(one.question, one.answer): one for one in past}
        left = allowances(past, offer)

        def needs_a_run(answer: SentAnswer) -> bool:
            # After a change to the graders or the software it runs again, at no cost.
            same = known.get((answer.question, answer.key))
            return same.source != source if same else left[answer.question].left > 0

        waiting = [answer for answer in chosen if not answer.finding and needs_a_run(answer)]
        found = self._run(assignment, Submission(student, upload.files), waiting)
        latest = {one.question: one for one in past}
        new: dict[Question, PastCheck] = {}
        for answer in chosen:
            question, same = answer.question, known.get((answer.question, answer.key))
            if (shown := found.get(question)) and shown.finding is not Finding.FAULT:
                is_spent = shown.costs_a_check and not same
                new[question] = PastCheck(
                    student, question, answer.key, source, is_spent, offer.now, shown
                )
            elif same and not shown and same is not latest[question]:
                # They have gone back to an earlier answer.
                new[question] = replace(same, is_spent=False)
        if new:
            # Nothing is shown that has not been paid for.
            with book.transaction():
                write_checks(book, name, new.values())
        left = allowances([*past, *new.values()], offer)

        def checked(answer: SentAnswer) -> CheckedAnswer:
            question, same = answer.question, known.get((answer.question, answer.key))
            bare = Practice(question.grade_id, answer.title, answer.finding or Finding.UNCHECKED)
            if answer.finding:
                return CheckedAnswer(bare, answer.can_pass)
            shown, since = found.get(question, bare), None
            if same and question not in found:
                shown, since = same.shown, same.time
            return CheckedAnswer(shown, shown.finding is not Finding.CHOICE, left[question], since)

        is_handed_in = self._is_handed_in(offer, assignment, upload, previous)
        return CheckedWork(list(map(checked, chosen)), upload.repairs, is_handed_in)

    def _load(self, course: Course, name: str) -> Assignment:
        def load() -> Assignment:
            assignment = load_assignment(course, name)
            return replace(assignment, cache="") if self._is_remote else assignment

        with self._loading:
            return course.memory.recall(("checked", name), source_key(course, name), load)

    def _run(
        self, assignment: Assignment, submission: Submission, answers: list[SentAnswer]
    ) -> dict[Question, Practice]:
        if not answers:
            return {}
        only = tuple(answer.question.grade_id for answer in answers)
        (result,) = self._pool.grade(assignment, [replace(submission, only=only)])
        for notebook in result.notebooks:
            if notebook.can_retry:
                reason = notebook.not_graded or "A grader is faulty. `heldout verify` says which."
                self._tell(f"A check of {assignment.name} by {submission.student}: {reason}")
        return {
            one.question: _shown(one, result.notebook(one.question.notebook)) for one in answers
        }

    def _is_handed_in(
        self, offer: Offer, assignment: Assignment, upload: SentWork, previous: Files
    ) -> bool:
        def read_keys() -> set[str]:
            try:
                answers = self._pool.read(read_upload, assignment, previous, {}).answers
            except NotGraded:
                return set()
            return {answer.key for answer in answers}

        if not previous:
            return False
        course, place = offer.course, (offer.name, offer.student)
        version = latest_attempt(course, *place).work, source_key(course, offer.name)
        keys = course.memory.recall(("answers", *place), version, read_keys)
        return all(answer.key in keys for answer in upload.answers)


def allowances(past: Iterable[PastCheck], offer: Offer) -> defaultdict[Question, Allowance]:
    per_day, spent = offer.course.checks_per_day, defaultdict(list)
    for check in past:
        if check.is_spent:
            spent[check.question].append(check.time)
    left = {question: allowance(times, offer.now, per_day) for question, times in spent.items()}
    return defaultdict(lambda: Allowance(per_day), left)


def _chosen(upload: SentWork, exercise: str) -> list[SentAnswer]:
    chosen = [answer for answer in upload.answers if not exercise or exercise in answer.cells]
    if not chosen:
        ids = ", ".join(answer.question.grade_id for answer in upload.answers) or "none"
        raise NotGraded(f"This notebook has no exercise {shorten(exercise, 40)!r}. It has: {ids}.")
    return chosen


def _shown(answer: SentAnswer, notebook: NotebookResult | None) -> Practice:
    """The reason for a notebook that is not graded may hold text from its run."""
    grade_id = answer.question.grade_id
    if notebook and notebook.not_graded and not notebook.can_retry:
        return Practice(grade_id, answer.title, Finding.FAILED, error=_PAST_A_LIMIT)
    for exercise in notebook.exercises if notebook else ():
        if notebook and exercise.grade_id == grade_id:
            return practice(exercise, notebook)
    return Practice(grade_id, answer.title, Finding.FAULT)


class ExercisePractice(Struct):
    """Where the class stands on one exercise, going by each student's last check."""

    title: str
    passed: int = 0
    failed: int = 0
    # How many have each hint, or with no hint each kind of error.
    mistakes: Counter[str] = field(default_factory=Counter)


def class_practice(latest: Iterable[PastCheck]) -> dict[Question, ExercisePractice]:
    found: dict[Question, ExercisePractice] = {}
    for check in sorted(latest, key=lambda check: check.question):
        if (shown := check.shown).costs_a_check:
            own = found.setdefault(check.question, ExercisePractice(shown.title))
            own.passed += shown.finding is Finding.PASSED
            own.failed += shown.finding is Finding.FAILED
            own.mistakes.update(shown.hints or filter(None, [shown.error]))
    return found
