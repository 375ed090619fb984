"""`heldout grade`. What it says at the end fits a screen or two whatever the size of the class."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from heldout.commands.terminal import (
    from_here,
    progress,
    say,
    say_list,
    say_retired,
    say_section,
    say_table,
)
from heldout.course.grade import ClassGrading
from heldout.course.settings import load_course
from heldout.course.status import GRADER_ERRORS, GROUP_UNCLEAR, NOT_GRADED, ClassStatus
from heldout.model.marks import Mark, Marks
from heldout.model.text import count, number, shorten

# A larger class gets a histogram in place of its names.
LISTED_STUDENTS = 30
LISTED_REMARKS = 10
BAR = 40


def run(
    name: str,
    student: list[str] | None = None,
    jobs: int | None = None,
    force: bool = False,
    dry_run: bool = False,
    scheduler: str | None = None,
    unconfined: bool = False,
) -> int:
    started, course = time.monotonic(), load_course()
    track = partial(progress, label="Grading")
    grading = ClassGrading(course, name, student, jobs, force, scheduler, unconfined, track)
    if dry_run:
        return _preview(name, grading.preview())
    with course.locked(name, say):
        done = grading.grade()

    everyone = done.settled.status
    holders = set(everyone.holders(everyone.students.keys() & grading.students()))
    chosen = {holder for holder in holders if everyone.students[holder].attempt}
    if done.ran:
        skipped = f"; {len(chosen) - done.ran} had not changed" if done.ran < len(chosen) else ""
        seconds = time.monotonic() - started
        say(f"{name}: ran {count(done.ran, 'submission')} in {seconds:.1f} s{skipped}.")
    else:
        say(f"{name}: nothing has changed in {count(len(chosen), 'submission')}.")
    shown = {who: own for who, own in everyone.students.items() if own.marks.holder in holders}
    needs_attention = summarize(replace(everyone, students=shown))
    say_retired(done.retired)
    problems = [*done.settled.failures.values(), *done.passed_over]
    say_list("\nLeft undone", problems)
    if others := set(everyone.outdated) - chosen:
        say(f"\nThe marks of {count(len(others), 'other submission')} wait until they are graded.")
    for notice in done.settled.notices:
        say(notice)
    example = from_here(course.folder(course.feedback, name, "STUDENT"))
    say(f"\nThe reports are in {example}. Mark and review with `heldout review`.")
    return 1 if needs_attention or problems else 0


def summarize(status: ClassStatus) -> bool:
    """Returns whether anything needs attention."""
    if status.scored:
        _say_scores(status)
        _say_waiting(list({marks.holder: marks for marks in status.scored}.values()))
    for kind, students in status.concerns.items():
        _say_remarks(kind, students, LISTED_REMARKS * (3 if kind == NOT_GRADED else 1))
    return not status.concerns.keys().isdisjoint([NOT_GRADED, GRADER_ERRORS, GROUP_UNCLEAR])


def _say_scores(status: ClassStatus) -> None:
    scored, points = status.scored, status.comparable[0].points
    scores = [marks.so_far for marks in status.comparable]
    so_far = " so far" if any(marks.total is None for marks in scored) else ""
    heading = f"Scores{so_far}, out of {number(scored[0].points)}"
    if points < scored[0].points:
        heading += f". On the {count(points, 'point')} marked for everyone"
    heading += (
        f": lowest {number(min(scores))}, median {number(status.median)}, "
        f"highest {number(max(scores))}"
    )
    if len(scored) <= LISTED_STUDENTS:
        width = max(len(number(marks.so_far)) for marks in scored)
        say_section(heading, [(m.student, number(m.so_far).rjust(width), _open(m)) for m in scored])
        return
    most, rows = max(status.tenths), []
    for tenth, amount in enumerate(status.tenths):
        label = f"{10 * tenth}-{100 if tenth == 9 else 10 * tenth + 9}%"
        bar = "#" * math.ceil(BAR * amount / most)
        rows.append((label.rjust(7), str(amount).rjust(len(str(most))), bar))
    late = sum(marks.lateness.days > 0 for marks in scored)
    say_section(heading + (f"; {late} late" if late else ""), rows[::-1])


def _open(marks: Marks) -> str:
    parts = []
    if marks.waiting:
        parts.append(f"{number(sum(mark.points for mark in marks.waiting))} to mark")
    if marks.lateness.days:
        cost = f" (-{number(marks.penalty)})" if marks.penalty else ""
        parts.append(f"{count(marks.lateness.days, 'day')} late{cost}")
    if marks.adjusted_by:
        parts.append(f"adjusted ({marks.adjusted_by:+g})")
    if marks.holder != marks.student:
        parts.append(f"with {marks.holder}")
    return ", ".join([*parts, "time unclear"] if marks.lateness.problem else parts)


def _say_waiting(scored: Sequence[Marks]) -> None:
    cells = Counter(sorted(mark.question for marks in scored for mark in marks.waiting))
    several = len({question.notebook for question in cells}) > 1
    students = count(sum(bool(marks.waiting) for marks in scored), "student")
    say_section(
        f"Waiting for a TA: {count(cells.total(), 'answer')} from {students}",
        [(": ".join(one) if several else one.grade_id, str(cells[one])) for one in cells],
    )


def _say_remarks(kind: str, students: Mapping[str, list[str]], most: int) -> None:
    about = defaultdict(list)
    for student, remarks in students.items():
        for remark in set(remarks):
            about[shorten(" ".join(remark.split()), 300)].append(student)
    rows = []
    for remark in sorted(about, key=lambda remark: (-len(about[remark]), about[remark], remark)):
        rest = f" and {len(about[remark]) - most} more" if len(about[remark]) > most else ""
        rows.append([f"{', '.join(about[remark][:most])}{rest}: {remark}"])
    if len(rows) > most:
        rows[most:] = [[f"and {len(rows) - most} more, which `heldout review` lists"]]
    say_section(f"{kind}: {count(len(students), 'submission')}", rows)


def _preview(name: str, changes: list[tuple[Marks | None, Marks]]) -> int:
    rows = sorted(row for before, after in changes if (row := _describe(before, after)))
    heading = (
        f"{name}: {count(len(changes), 'submission')} would be graded, and "
        f"{len(rows)} would have other marks. Nothing was stored."
    )
    say(heading)
    say_table([("student", "now", "then", "change", "where"), *rows] if rows else [])
    return 1 if any(after.not_graded for _, after in changes) else 0


def _describe(before: Marks | None, after: Marks) -> tuple[str, ...] | None:
    """Totals are before any late penalty."""

    def total(marks: Marks | None) -> str:
        return "-" if marks is None else "not graded" if marks.not_graded else number(marks.earned)

    def score(mark: Mark) -> str:
        return f"{'-' if mark.score is None else number(mark.score)}/{number(mark.points)}"

    row = after.student, total(before), total(after)
    if before is None or before.not_graded or after.not_graded:
        return None if row[1] == row[2] else (*row, "", " ".join(after.not_graded.values()))
    notes = []
    for mark in after.marks:
        if (was := before.mark(mark.question)) is None:
            notes.append(f"{mark.grade_id} is new: {score(mark)}")
        elif score(was) != score(mark):
            notes.append(f"{mark.grade_id} {score(was)} to {score(mark)}")
        elif mark.flag and not was.flag:
            notes.append(f"{mark.grade_id} keeps its manual {score(was)}, flagged")
    gone = (mark for mark in before.marks if not after.mark(mark.question))
    notes += [f"{mark.grade_id} is gone: {score(mark)}" for mark in gone]
    change = after.earned - before.earned
    return (*row, ("+" if change > 0 else "") + number(change), "; ".join(notes)) if notes else None
