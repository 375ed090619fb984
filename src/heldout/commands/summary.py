"""What `heldout grade` says at the end. It fits a screen or two whatever the size of the class."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from heldout.commands.terminal import say, say_table
from heldout.course.settings import Course
from heldout.model.marks import Marks
from heldout.model.results import Outcome, Result
from heldout.model.text import count, number, shorten

# A larger class gets a histogram in place of its names.
LISTED_STUDENTS = 30
LISTED_REMARKS = 10
BAR = 40

Rows = list[tuple[str, ...]]
# Each remark, with the students that it is about.
Remarks = dict[str, list[str]]


class Summary(Struct):
    sections: list[tuple[str, Rows]]
    needs_attention: bool

    def show(self) -> int:
        """Returns the exit code."""
        for heading, rows in self.sections:
            say(f"\n{heading}")
            say_table(rows)
        return int(self.needs_attention)


def summarize(
    course: Course,
    marks: Sequence[Marks],
    results: Iterable[Result],
    retired: Sequence[tuple[str, str, int]],
) -> Summary:
    repairs, broken = _read_results(results)
    not_graded: Remarks = defaultdict(list)
    flags: Remarks = defaultdict(list)
    for one in marks:
        for reason in one.not_graded.values():
            not_graded[reason].append(one.student)
        for mark in one.marks:
            if mark.flag:
                flags[f"{mark.grade_id}: {mark.flag}"].append(one.student)
    unknown = [one.student for one in marks if one.lateness.unknown]
    untimed = {"No penalty was taken.": unknown} if unknown else {}

    graded = [one for one in marks if not one.not_graded]
    sections = [
        *_scores(graded),
        *_waiting(graded),
        *_remarks("Repaired", repairs),
        *_remarks("Late, or perhaps late, at an unknown time", untimed),
        *_remarks("Manual marks to look at again", flags),
        *_set_aside(retired),
        *_remarks("Grader errors, which leave the exercise without a score", broken),
        *_remarks("Not graded", not_graded, 3 * LISTED_REMARKS),
    ]
    example = os.path.relpath(course.folder(course.feedback, marks[0].assignment, "STUDENT"))
    sections.append((f"The reports are in {example}. Mark and review with `heldout review`.", []))
    return Summary(sections, bool(not_graded or broken))


def set_aside(retired: Sequence[tuple[str, str, int]]) -> Summary:
    return Summary(_set_aside(retired), False)


def _read_results(results: Iterable[Result]) -> tuple[Remarks, Remarks]:
    repairs: Remarks = defaultdict(list)
    broken: Remarks = defaultdict(list)
    for result in results:
        for notebook in result.notebooks:
            for repair in notebook.repairs:
                repairs[repair].append(result.student)
            for exercise in notebook.exercises:
                for check in exercise.checks:
                    if check.outcome is Outcome.GRADER_ERROR:
                        remark = f"{exercise.grade_id}: {check.title} {check.message}"
                        broken[remark].append(result.student)
    return repairs, broken


def _scores(graded: Sequence[Marks]) -> list[tuple[str, Rows]]:
    if not graded:
        return []
    points = graded[0].points
    scores = [one.earned - one.penalty for one in graded]
    so_far = " so far" if any(one.waiting for one in graded) else ""
    heading = (
        f"Scores{so_far}, out of {number(points)}: lowest {number(min(scores))}, "
        f"median {number(statistics.median(scores))}, highest {number(max(scores))}"
    )
    if len(graded) > LISTED_STUDENTS:
        late = sum(one.lateness.days > 0 for one in graded)
        return [(heading + (f"; {late} late" if late else ""), _histogram(scores, points))]
    shown = [number(score) for score in scores]
    width = max(map(len, shown))
    pairs = zip(graded, shown, strict=True)
    return [(heading, [(one.student, score.rjust(width), _status(one)) for one, score in pairs])]


def _status(marks: Marks) -> str:
    parts = []
    if marks.waiting:
        parts.append(f"{number(sum(mark.points for mark in marks.waiting))} to mark")
    if marks.lateness.days:
        cost = f" (-{number(marks.penalty)})" if marks.penalty else ""
        parts.append(f"{count(marks.lateness.days, 'day')} late{cost}")
    return ", ".join(parts)


def _histogram(scores: Sequence[float], points: float) -> Rows:
    tenths = Counter(min(9, max(0, int(10 * score / (points or 1)))) for score in scores)
    most = max(tenths.values())
    return [
        (
            f"{10 * tenth}-{10 * tenth + 9 + tenth // 9}%".rjust(7),
            str(tenths[tenth]).rjust(len(str(most))),
            "#" * -(-BAR * tenths[tenth] // most),
        )
        for tenth in reversed(range(10))
    ]


def _waiting(graded: Sequence[Marks]) -> list[tuple[str, Rows]]:
    cells = Counter((mark.notebook, mark.grade_id) for one in graded for mark in one.waiting)
    if not cells:
        return []
    several = len({notebook for notebook, _ in cells}) > 1
    rows: Rows = [
        (f"{notebook}: {name}" if several else name, str(amount))
        for (notebook, name), amount in sorted(cells.items())
    ]
    students = count(sum(bool(one.waiting) for one in graded), "student")
    return [(f"Waiting for a TA: {count(cells.total(), 'answer')} from {students}", rows)]


def _remarks(title: str, remarks: Remarks, most: int = LISTED_REMARKS) -> list[tuple[str, Rows]]:
    if not remarks:
        return []
    commonest = sorted(remarks.items(), key=lambda item: (-len(item[1]), item[1]))
    rows: Rows = [
        (f"{_names(students, most)}: {shorten(' '.join(remark.split()), 300)}",)
        for remark, students in commonest[:most]
    ]
    if len(commonest) > most:
        rows.append((f"and {len(commonest) - most} more, which `heldout review` lists",))
    students = {student for students in remarks.values() for student in students}
    return [(f"{title}: {count(len(students), 'submission')}", rows)]


def _names(students: list[str], most: int) -> str:
    names = list(dict.fromkeys(students))
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _set_aside(retired: Sequence[tuple[str, str, int]]) -> list[tuple[str, Rows]]:
    rows: Rows = [(f"{nb}: {cell}", count(amount, "student")) for nb, cell, amount in retired]
    heading = (
        "Manual marks and comments set aside, until a cell with that id is in the source again"
    )
    return [(heading, rows)] if rows else []
