"""One run of `heldout grade`: what to grade, and storing each result as it arrives."""

from collections.abc import Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from heldout.commands.last_run import LastRun
from heldout.commands.reporting import REPORTS, refresh_reports, report_files, reports_are_current
from heldout.commands.summary import Summary, summarize
from heldout.commands.terminal import progress, say
from heldout.course.digests import digest
from heldout.course.files import replacing
from heldout.course.freshness import read_records
from heldout.course.gradebook import Gradebook, open_gradebook, transaction
from heldout.course.lateness import mirror_lateness
from heldout.course.layout import Layout, align_gradebook
from heldout.course.marks import read_marks
from heldout.course.results import RESULTS_FILE, is_intact, read_result, result_files
from heldout.course.retiring import count_retired
from heldout.course.rubrics import RUBRICS_FILE
from heldout.course.settings import Course
from heldout.course.storing import Record, store_result
from heldout.course.submissions import Attempt, read_attempt
from heldout.grading.pool import Pool
from heldout.model.assignment import Assignment, SourceNotebook, Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import NotebookResult, Outcome, Result, not_graded
from heldout.model.text import count
from heldout.notebooks.submission import prepare


class GradingRun:
    def __init__(
        self,
        course: Course,
        assignment: Assignment,
        students: list[str],
        versions: dict[str, str],
        force: bool,
    ) -> None:
        self.course, self.assignment, self.students = course, assignment, students
        self.name = assignment.name
        self._force = force
        # Without its paths, so that a course can be moved, and its rubrics, which only TAs use.
        graders = {
            k: v for k, v in assignment.graders.items() if k != f"{self.name}/{RUBRICS_FILE}"
        }
        sandbox = replace(assignment.sandbox, private=())
        portable = replace(assignment, graders=graders, sandbox=sandbox)
        self._basis = digest(portable, versions)
        self._digests: dict[str, str] = {}
        self._is_settled = True

    def grade(self, pool: Pool) -> int:
        """Returns how many submissions it ran."""
        with open_gradebook(self.course) as gradebook:
            layout = align_gradebook(gradebook, self.assignment)
            pending = self.pending(gradebook)
            for attempt, result in self.results(pool, pending):
                try:
                    self._store(gradebook, layout, attempt, result)
                except (HeldoutError, OSError):
                    raise
                except Exception as error:
                    # One submission never stops the rest.
                    reason = f"heldout could not store or report it: {type(error).__name__}."
                    failed = not_graded(self.assignment, result.student, reason)
                    self._store(gradebook, layout, attempt, failed)
            voided = read_records(gradebook, self.name).keys() - self.students
            if layout.changed and voided:
                others = count(len(voided), "other submission")
                say(f"The source has changed, so {others} must be graded again too.")
        return len(pending)

    def pending(self, gradebook: Gradebook) -> list[str]:
        records = read_records(gradebook, self.name)
        gradebook.db.rollback()
        return [who for who in self.students if not self._is_done(who, records.get(who))]

    def results(self, pool: Pool, students: list[str]) -> Iterator[tuple[Attempt, Result]]:
        if students:
            yield from progress(self._results(pool, students), len(students), "Grading")

    def conclude(self, last_run: LastRun) -> Summary:
        """Catches up with what changed elsewhere: marks, names, due dates and extensions."""
        course, name = self.course, self.name
        with open_gradebook(course) as gradebook:
            marks = read_marks(gradebook, course, name)
            chosen = {student: marks[student] for student in self.students}
            stale = [who for who in chosen if not reports_are_current(course, chosen[who])]
            for notice in mirror_lateness(gradebook, course, name, chosen):
                say(notice)
            refresh_reports(course, gradebook, name, stale)
            results = (read_result(course, name, who, notebooks=False) for who in chosen)
            retired = count_retired(gradebook, name)
            summary = summarize(course, list(chosen.values()), filter(None, results), retired)
            outputs = last_run.outputs()
            if self._is_settled and marks == read_marks(gradebook, course, name):
                last_run.save(summary, outputs, (self._digests[who] for who in chosen))
        return summary

    def _read(self, student: str) -> Attempt:
        attempt = read_attempt(self.course, self.name, student)
        self._digests[student] = attempt.digest
        return attempt

    def _fingerprint(self, attempt: Attempt) -> str:
        return digest(self._basis, attempt.digest)

    def _is_done(self, student: str, record: object) -> bool:
        # Read first, to refuse a newer format before anything replaces it.
        result = read_result(self.course, self.name, student, notebooks=False)
        if self._force or result is None or not isinstance(record, Record):
            return False
        attempt = self._read(student)
        return (
            record.fingerprint == self._fingerprint(attempt)
            and is_intact(self.course, result, record.stamp)
            and self._is_final(attempt, result)
        )

    def _is_final(self, attempt: Attempt, result: Result) -> bool:
        """False where another try might go better, as after a lost worker."""
        for source, graded in zip(self.assignment.notebooks, result.notebooks, strict=True):
            if any(exercise.outcome is Outcome.GRADER_ERROR for exercise in graded.exercises):
                return False
            if graded.not_graded and not attempt.refusal and self._can_run(source, attempt):
                return False
        return True

    def _can_run(self, source: SourceNotebook, attempt: Attempt) -> bool:
        try:
            prepare(self.assignment, source, attempt.submission)
        except Exception:
            # Whatever the error, the same files will raise it again.
            return False
        return True

    def _results(self, pool: Pool, students: list[str]) -> Iterator[tuple[Attempt, Result]]:
        in_hand: dict[str, Attempt] = {}

        def submissions() -> Iterator[Submission]:
            for student in students:
                attempt = in_hand[student] = self._read(student)
                if not attempt.refusal:
                    yield attempt.submission

        for result in pool.grade(self.assignment, submissions()):
            notebooks = tuple(map(_checked, result.notebooks))
            yield in_hand.pop(result.student), replace(result, notebooks=notebooks)
        for student, attempt in in_hand.items():
            reason = attempt.refusal or "Grading gave no result. It is tried again on the next run."
            yield attempt, not_graded(self.assignment, student, reason)

    def _store(
        self, gradebook: Gradebook, layout: Layout, attempt: Attempt, result: Result
    ) -> None:
        """All that can fail comes before the commit. After it, files are only renamed.

        The results file is renamed last, so a kill in between leaves the work pending.
        """
        course, submission = self.course, attempt.submission
        where = self.name, result.student
        fingerprint = self._fingerprint(attempt)
        files = result_files(result, submission, fingerprint)
        record = Record(attempt.digest, fingerprint, digest(files[RESULTS_FILE]))
        with ExitStack() as renames:
            renames.enter_context(
                replacing(course, course.folder(course.autograded, *where), files)
            )
            with transaction(gradebook) as connection:
                store_result(connection, layout, result, submission, record)
                marks = read_marks(gradebook, course, *where)[result.student]
                reports = report_files(result, marks, submission.files)
                feedback = course.folder(course.feedback, *where)
                renames.enter_context(replacing(course, feedback, reports, REPORTS))
        self._is_settled &= self._is_final(attempt, result)


def _checked(result: NotebookResult) -> NotebookResult:
    """The gradebook takes any number as a score."""
    for exercise in result.exercises:
        if exercise.score is not None and not 0 <= exercise.score <= exercise.points:
            reason = f"{exercise.grade_id} scored {exercise.score}, outside 0 to {exercise.points}."
            return NotebookResult(result.name, reason)
    return result
