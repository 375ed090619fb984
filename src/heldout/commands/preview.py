"""`heldout grade --dry-run`: whose marks would change, and by how much."""

from heldout.commands.grading_run import GradingRun
from heldout.commands.terminal import say, say_table
from heldout.course.gradebook import open_gradebook
from heldout.course.marks import read_marks
from heldout.course.storing import doubt_about_override
from heldout.grading.pool import Pool
from heldout.model.marks import Mark, Marks
from heldout.model.results import Result
from heldout.model.text import count, number


def preview(grading: GradingRun, pool: Pool) -> int:
    course = grading.course
    pending, before = grading.students, {}
    # Opening a gradebook that is not there would make one.
    if course.database_file is None or course.database_file.exists():
        with open_gradebook(course) as gradebook:
            pending = grading.pending(gradebook)
            before = read_marks(gradebook, course, grading.name)

    rows, status = [], 0
    for _, result in grading.results(pool, pending):
        if row := _describe(before.get(result.student), result):
            rows.append(row)
        status |= any(notebook.not_graded for notebook in result.notebooks)
    say(
        f"{grading.name}: {count(len(pending), 'submission')} would be graded, and "
        f"{len(rows)} would have other marks. Nothing was stored."
    )
    if rows:
        say_table([("student", "now", "then", "change", "where"), *sorted(rows)])
    return status


def _describe(before: Marks | None, result: Result) -> tuple[str, ...] | None:
    """Totals are before any late penalty."""
    was_graded = before is not None and not before.not_graded
    now = "-" if before is None else number(before.earned) if was_graded else "not graded"
    if reasons := [notebook.not_graded for notebook in result.notebooks if notebook.not_graded]:
        if before is not None and not was_graded:
            return None
        return result.student, now, "not graded", "", " ".join(reasons)

    old = {(mark.notebook, mark.grade_id): mark for mark in before.marks} if before else {}
    total, notes = 0.0, []
    for notebook in result.notebooks:
        for exercise in notebook.exercises:
            name = exercise.grade_id
            was = old.pop((notebook.name, name), None)
            manual, extra = (was.manual, was.extra_credit) if was else (None, 0)
            mark = Mark(notebook.name, name, exercise.points, exercise.score, manual, extra)
            total += mark.score or 0
            if was is None:
                notes.append(f"{name} is new: {_score(mark)}")
            elif (was.score, was.points) != (mark.score, mark.points):
                notes.append(f"{name} {_score(was)} to {_score(mark)}")
            elif doubt_about_override(manual, was.auto, exercise):
                notes.append(f"{name} keeps its manual {_score(was)}, flagged")
    notes += [f"{mark.grade_id} is gone: {_score(mark)}" for mark in old.values()]
    if before is None or not was_graded:
        return result.student, now, number(total), "", ""
    change = total - before.earned
    sign = "+" if change > 0 else ""
    row = result.student, now, number(total), sign + number(change), "; ".join(notes)
    return row if notes else None


def _score(mark: Mark) -> str:
    return f"{'-' if mark.score is None else number(mark.score)}/{number(mark.points)}"
