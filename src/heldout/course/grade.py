"""Grading a class: what has to run, and storing each result as it arrives."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.assignment import cache_folder, course_sandbox, load_assignment, software_of
from heldout.course.attempts import Attempt, read_attempt
from heldout.course.deadlines import read_due_dates, read_policy
from heldout.course.feedback import Settled, settle, write_report
from heldout.course.results import RESULTS_FILE, result_files
from heldout.course.settings import CONFIG_FILE, Course
from heldout.course.status import ClassStatus, StudentStatus, is_new_work, read_status, result_key
from heldout.gradebook import marks as stored_marks
from heldout.gradebook.cells import align_cells, count_retired
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import REGRADE, read_regrades, write_notice
from heldout.gradebook.teams import read_teams
from heldout.grading.environment import libraries_of
from heldout.model.assignment import Assignment, Submission
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.marks import Mark, Marks, Question
from heldout.model.results import NotebookResult, Result, not_graded
from heldout.model.trees import Unwritable, digest

if TYPE_CHECKING:
    from heldout.grading.pool import Pool

Graded = tuple[Attempt, Submission, Result]


class GradingOutcome(Struct):
    ran: int
    settled: Settled
    retired: dict[Question, int]
    # Why each folder of `submitted/` that belongs to no student does not.
    passed_over: list[str]


@dataclass
class ClassGrading:
    course: Course
    name: str
    # None for all.
    chosen: list[str] | None = None
    jobs: int | None = None
    force: bool = False
    scheduler: str | None = None
    unconfined: bool = False
    # Wraps the results as they arrive, given how many there will be.
    track: Callable[[Iterable[Any], int], Iterable[Any]] = lambda results, _: results
    # A server's, which stays warm from one run to the next.
    warm_pool: "Pool | None" = None

    def __post_init__(self) -> None:
        course, name = self.course, self.name
        course.choose(name)
        read_policy(course.config, name)
        if unknown := read_due_dates(course.config).keys() - course.assignment_names():
            raise HeldoutError(
                f"{CONFIG_FILE}: c.Heldout.due_dates names {min(map(repr, unknown))}, which is not "
                f"an assignment. There are: {', '.join(course.assignment_names())}."
            )
        if not self.unconfined and self.scheduler is None:
            _require_confinement(course)
        self._software = digest(software_of(course, name), self.unconfined)

    def students(self) -> list[str]:
        course, name = self.course, self.name
        students = course.students(name)
        if self._has_gradebook():
            with course.open_gradebook() as book:
                teams = read_teams(book, name)
            students += [partner for student in students for partner in teams.partners(student)]
        for student in set(self.chosen or ()).difference(students):
            folder = course.folder(course.submitted, name, student)
            raise UsageError(f"{student!r} has no submission to grade in {folder}.")
        if not students:
            raise HeldoutError(
                f"{course.submitted} has no submissions of {name}. Bring them in with "
                f"`heldout collect {name} ZIP_OR_DIR` or `nbgrader collect {name}`."
            )
        return sorted(set(self.chosen or students))

    def grade(self) -> GradingOutcome:
        """The caller holds the assignment's lock."""
        course, name, failures = self.course, self.name, {}
        students = self.students()
        with self._pool(students) as (pool, pending), course.open_gradebook() as book:
            if pool:
                # The status comes first: an edit made from here on then shows as a change.
                status = read_status(course, book, name, software=self._software)
                assignment = self._load()
                with book.transaction():
                    stored_marks.write_software(book, name, self._software)
                    notebooks = align_cells(book, assignment)
                for graded in self._results(pool, assignment, pending):
                    try:
                        own = store_result(course, book, status, notebooks, graded)
                        write_report(course, own, graded[2])
                    except Unwritable as error:
                        failures[graded[2].student] = str(error)
            settled = settle(course, book, name)
            settled.failures |= failures
            return GradingOutcome(
                len(pending), settled, count_retired(book, name), course.misnamed(name)
            )

    def preview(self) -> list[tuple[Marks | None, Marks]]:
        """For each submission that would be graded, its marks now and then. Stores none."""
        course, name, stored = self.course, self.name, {}
        with self._pool(self.students()) as (pool, pending):
            if not pool:
                return []
            if self._has_gradebook():
                with course.open_gradebook() as book:
                    stored = stored_marks.read_marks(book, name)
            assignment = self._load()
            changes = []
            for attempt, _, result in self._results(pool, assignment, pending):
                own = stored.get(result.student)
                before = own.marks if own else None
                after = _fitted(before or Marks(result.student, name), assignment)
                is_new = own is not None and is_new_work(own, attempt)
                changes.append((before, after.regraded(result, is_new_work=is_new)))
            return changes

    def _load(self) -> Assignment:
        if self.force:
            shutil.rmtree(cache_folder(self.course, self.name), ignore_errors=True)
        assignment = load_assignment(self.course, self.name, confined=not self.unconfined)
        # A cluster's machines do not have the course's folder.
        return replace(assignment, cache="") if self.scheduler else assignment

    def _has_gradebook(self) -> bool:
        """Opening one that is not there would make it."""
        return self.course.database_file is None or self.course.database_file.exists()

    @contextmanager
    def _pool(self, students: list[str]) -> Iterator[tuple["Pool | None", list[str]]]:
        """Those who have to run, and if there are any, a pool that warms while nbgrader loads."""
        if self._has_gradebook():
            with self.course.open_gradebook() as book:
                status = read_status(self.course, book, self.name, software=self._software)
            holders = status.holders(who for who in students if who in status.students)
            students = [who for who in holders if self.course.has_work(self.name, who)]
            students = [who for who in students if self.force or _must_run(status.students[who])]
        if not students or self.warm_pool:
            yield (self.warm_pool if students else None), students
            return
        from heldout.grading.pool import Pool

        with Pool(self.jobs, self.scheduler) as pool:
            yield pool, students

    def _results(
        self, pool: "Pool", assignment: Assignment, students: list[str]
    ) -> Iterable[Graded]:
        in_hand: dict[str, tuple[Attempt, Submission]] = {}

        def submissions() -> Iterator[Submission]:
            for student in students:
                attempt, submission = in_hand[student] = read_attempt(
                    self.course, self.name, student
                )
                if not attempt.refusal:
                    yield submission

        def results() -> Iterator[Graded]:
            for result in pool.grade(assignment, submissions()):
                notebooks = tuple(map(_checked, result.notebooks))
                yield *in_hand.pop(result.student), replace(result, notebooks=notebooks)
            for student, (attempt, submission) in in_hand.items():
                reason = attempt.refusal or "Grading gave no result."
                yield (
                    attempt,
                    submission,
                    not_graded(assignment, student, reason, not attempt.refusal),
                )

        return self.track(results(), len(students))


def store_result(
    course: Course, book: Gradebook, status: ClassStatus, notebooks: list[str], graded: Graded
) -> StudentStatus:
    """The files are written aside first, and take their place once the marks are committed."""
    name = status.name
    attempt, submission, result = graded
    student, files = result.student, result_files(result, submission)
    stamp = digest(files[RESULTS_FILE])
    record = stored_marks.Record(attempt.work, result_key(status.basis, attempt), stamp)
    time = attempt.nbgrader_time()
    with (
        course.replacing(course.folder(course.autograded, name, student), files),
        book.transaction(),
    ):
        if student not in (known := stored_marks.read_marks(book, name, student)):
            stored_marks.add_submission(book, name, student, notebooks)
            known = stored_marks.read_marks(book, name, student)
        stored = known[student]
        is_new = is_new_work(stored, attempt)
        if stored.record and (change := stored.marks.change_from(result, is_new_work=is_new)):
            write_notice(book, name, student, REGRADE, change)
        marks = replace(
            stored.marks.regraded(result, is_new_work=is_new),
            lateness=status.deadlines.lateness(student, attempt),
            regrades=tuple(read_regrades(book, name, student)[student]),
            sharing=status.students[student].marks.sharing,
            is_excused=status.students[student].marks.is_excused,
        )
        stored_marks.write_marks(book, [(stored, marks)])
        stored_marks.write_result(book, stored, result, record)
        stored_marks.write_timestamp(book, stored, time)
    person = status.students[student].person
    return StudentStatus(marks, person, replace(stored, record=record), attempt, result)


def _must_run(own: StudentStatus) -> bool:
    if own.marks.outdated or own.result is None:
        return True
    if own.result.libraries != libraries_of(own.result.libraries):
        return True
    return any(notebook.can_retry for notebook in own.result.notebooks)


def _require_confinement(course: Course) -> None:
    from heldout.sandbox.confine import CannotConfine, proven_way

    try:
        proven_way(course_sandbox(course))
    except CannotConfine as error:
        raise HeldoutError(
            f"{error} Or pass --unconfined to let it run with all your rights, which include "
            "reading the solutions and changing the gradebook."
        ) from None


def _checked(result: NotebookResult) -> NotebookResult:
    """The gradebook takes any number as a score."""
    for exercise in result.exercises:
        if exercise.score is not None and not 0 <= exercise.score <= exercise.points:
            reason = f"{exercise.grade_id} scored {exercise.score}, outside 0 to {exercise.points}."
            return NotebookResult(result.name, reason)
    return result


def _fitted(marks: Marks, assignment: Assignment) -> Marks:
    """With the questions and points that the source has now."""
    fitted = []
    for notebook in assignment.notebooks:
        for cell in notebook.cells:
            if cell.is_test or cell.is_manual:
                question = Question(notebook.name, cell.grade_id)
                fitted.append(
                    replace(marks.mark(question) or Mark(*question, 0), points=cell.points)
                )
    return replace(marks, marks=tuple(fitted))
