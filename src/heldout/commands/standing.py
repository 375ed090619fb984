"""Whether each student's mark is fit to send to an LMS, and the plain table of them all."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from heldout.course.freshness import outdated
from heldout.course.gradebook import Gradebook
from heldout.course.lateness import policy_in_force, read_handed_in
from heldout.course.settings import Course
from heldout.lms.directory import Directory
from heldout.lms.table import as_text, write_rows
from heldout.model.errors import HeldoutError
from heldout.model.marks import Marks, rounded
from heldout.model.people import EMAIL
from heldout.model.text import number, printable


class Status(StrEnum):
    GRADED = "graded"
    NOT_MARKED = "not fully marked"
    NOT_GRADED = "not graded"
    TIME_UNCLEAR = "time unclear"
    MISSING = "missing"


class Standing(Struct, frozen=True):
    status: Status
    note: str = ""
    # None unless they are for the files that are in `submitted/` now.
    marks: Marks | None = None

    @property
    def total(self) -> float | None:
        return self.marks.total if self.marks and self.status == Status.GRADED else None


def read_standings(
    gradebook: Gradebook,
    course: Course,
    name: str,
    directory: Directory,
    marks: Mapping[str, Marks],
) -> dict[str, Standing]:
    policy = policy_in_force(gradebook, course, name)
    handed_in, changed = set(course.students(name)), set(outdated(gradebook, course, name))

    def standing(student: str) -> Standing:
        own = marks.get(student)
        if own is None and student not in handed_in:
            return Standing(Status.MISSING)
        if own is None or student in changed:
            return Standing(Status.NOT_GRADED, f"Run `heldout grade {name}` on the latest files.")
        if own.not_graded:
            return Standing(Status.NOT_GRADED, " ".join(own.not_graded.values()), own)
        if waiting := [mark.grade_id for mark in own.marks if mark.score is None or mark.flag]:
            return Standing(Status.NOT_MARKED, f"To mark or check: {', '.join(waiting)}.", own)
        if not own.lateness.unknown:
            return Standing(Status.GRADED, "", own)
        try:
            read_handed_in(course, policy, name, student)
        except HeldoutError as error:
            if policy.penalises:
                return Standing(Status.TIME_UNCLEAR, f"{error}.", own)
        return Standing(Status.GRADED, "The time it was handed in is unknown: no penalty.", own)

    return {student: standing(student) for student in directory.students}


def plain_table(standings: Mapping[str, Standing], directory: Directory) -> bytes:
    every = [standing.marks for standing in standings.values() if standing.marks]
    cells = sorted({(mark.notebook, mark.grade_id) for marks in every for mark in marks.marks})
    several = len({notebook for notebook, _ in cells}) > 1
    header = ["student", "name", "email", "status", "total", "out_of", "late_days", "late_penalty"]
    header += [f"{notebook}/{cell}" if several else cell for notebook, cell in cells]
    out_of = max((marks.points for marks in every), default=None)
    rows = [[*map(as_text, header), "note"]]
    for student, standing in standings.items():
        person, marks = directory.students[student], standing.marks
        scores = {(m.notebook, m.grade_id): m.score for m in marks.marks} if marks else {}
        days = marks.lateness.days if marks and not marks.lateness.unknown else None
        penalty = marks.penalty if marks and standing.total is not None else None
        texts = [student, person.name, next(iter(person.values(EMAIL)), ""), standing.status]
        figures = [standing.total, out_of, days, penalty, *map(scores.get, cells)]
        rows.append([*map(_text, texts), *map(_figure, figures), _text(standing.note)])
    # Without the byte order mark, Excel garbles accented names.
    return write_rows(rows).encode("utf-8-sig")


def _text(text: str) -> str:
    return as_text(printable(text))


def _figure(value: float | None) -> str:
    return "" if value is None else number(rounded(value))
