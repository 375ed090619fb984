"""`heldout grade`: decides whether there is work to do, before any slow import."""

import time
from contextlib import nullcontext

from heldout.commands.last_run import LastRun
from heldout.commands.terminal import say
from heldout.course.deadlines import read_due_dates, read_policy
from heldout.course.locking import exclusive
from heldout.course.settings import CONFIG_FILE, Course, load_course
from heldout.grading.environment import library_versions
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.text import count


def run(
    name: str,
    student: str | None = None,
    jobs: int | None = None,
    force: bool = False,
    dry_run: bool = False,
    scheduler: str | None = None,
    unconfined: bool = False,
) -> int:
    started = time.monotonic()
    course = load_course()
    course.require_assignment(name)
    _check_due_dates(course, name)
    if not unconfined and scheduler is None:
        _require_confinement()

    with nullcontext() if dry_run else exclusive(course, name, say):
        students = _choose_students(course, name, student)
        versions = library_versions()
        last_run = LastRun(course, name, students, (versions, unconfined))
        if not force and not dry_run and (summary := last_run.recall()):
            say(f"{name}: nothing has changed in {count(len(students), 'submission')}.")
            return summary.show()

        from heldout.grading.pool import Pool

        with Pool(jobs, scheduler) as pool:
            # nbgrader loads while the pool warms up.
            from heldout.commands.grading_run import GradingRun
            from heldout.commands.preview import preview
            from heldout.course.assignment import load_assignment

            assignment = load_assignment(course, name, confined=not unconfined)
            grading = GradingRun(course, assignment, students, versions, force)
            if dry_run:
                return preview(grading, pool)
            graded = grading.grade(pool)
        summary = grading.conclude(last_run)

    skipped = f"; {len(students) - graded} had not changed" if graded < len(students) else ""
    seconds = time.monotonic() - started
    say(f"{name}: ran {count(graded, 'submission')} in {seconds:.1f} s{skipped}.")
    return summary.show()


def _check_due_dates(course: Course, name: str) -> None:
    read_policy(course.config, name)
    if unknown := read_due_dates(course.config).keys() - course.assignment_names():
        raise HeldoutError(
            f"{CONFIG_FILE}: c.Heldout.due_dates names {min(map(repr, unknown))}, which is not an "
            f"assignment. There are: {', '.join(course.assignment_names())}."
        )


def _require_confinement() -> None:
    from heldout.sandbox.confine import confinement_problem

    if problem := confinement_problem():
        raise HeldoutError(
            f"Students' code cannot be confined here: {problem.rstrip('.')}. Grade in a Linux "
            "container or VM, or pass --unconfined to let it run with all your rights, which "
            "include reading the solutions and changing the gradebook."
        )


def _choose_students(course: Course, name: str, student: str | None) -> list[str]:
    students = course.students(name)
    if student is not None:
        if student not in students:
            folder = course.folder(course.submitted, name, student)
            raise UsageError(f"{student!r} has no submission to grade in {folder}.")
        return [student]
    if not students:
        raise HeldoutError(
            f"{course.submitted} has no submissions of {name}. Bring them in with "
            f"`heldout collect {name} ZIP_OR_DIR` or `nbgrader collect {name}`."
        )
    return students
