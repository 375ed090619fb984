"""Where a class stands. The terminal, the pages, the reports and the export all show this value.

It holds the one rule for whether a submission's marks are current.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.assignment import source_key
from heldout.course.attempts import Attempt, latest_attempt, read_submission
from heldout.course.lateness import Deadlines, read_deadlines
from heldout.course.results import read_results_folder
from heldout.course.settings import Course
from heldout.course.sharing import SharingRule
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import read_regrades
from heldout.gradebook.marks import (
    Record,
    StoredMarks,
    read_marks,
    read_software,
    write_record,
    write_software,
)
from heldout.gradebook.roster import read_people
from heldout.gradebook.teams import read_teams
from heldout.model.errors import NotGraded
from heldout.model.marks import NEVER_GRADED, SOURCE_CHANGED, Marks, State
from heldout.model.people import Person, describe
from heldout.model.results import Outcome, Result
from heldout.model.teams import Teams
from heldout.model.text import count, shorten
from heldout.model.trees import digest

GRADER_ERRORS, NOT_GRADED, GROUP_UNCLEAR = "Grader errors", "Not graded", "Group unclear"
WORK_CHANGED = "The work was handed in again after it was graded."
OVERWRITTEN = "Its results are incomplete, or another program has replaced them."


class StudentStatus(Struct, frozen=True):
    marks: Marks
    person: Person
    # None with no submission in the gradebook.
    stored: StoredMarks | None = None
    # What is in `submitted/`. Where that is gone, what was graded.
    attempt: Attempt | None = None
    # The result that the stored marks came from, without its executed notebooks.
    result: Result | None = None
    # The holder's, where the work is in a partner's folder. `stored` is then a copy of it.
    shared: StoredMarks | None = None

    @property
    def original(self) -> StoredMarks | None:
        """The rows that the marks are read from."""
        return self.stored if self.marks.holder == self.marks.student else self.shared

    @property
    def concerns(self) -> dict[str, list[str]]:
        """What staff should hear of, by kind."""
        marks, notebooks = self.marks, self.result.notebooks if self.result else ()
        late = marks.lateness
        return {
            "Repaired": [repair for notebook in notebooks for repair in notebook.repairs],
            "Late, time unknown": [late.problem or "No penalty is taken."] if late.unknown else [],
            "Flagged": [f"{mark.grade_id}: {mark.flag}" for mark in marks.marks if mark.flag],
            GRADER_ERRORS: [
                f"{exercise.grade_id}: {check.title} {check.message}"
                for notebook in notebooks
                for exercise in notebook.exercises
                if exercise.outcome is Outcome.GRADER_ERROR
                for check in exercise.checks
                if check.outcome is Outcome.GRADER_ERROR
            ],
            NOT_GRADED: [marks.remark] if marks.state is State.NOT_GRADED else [],
            GROUP_UNCLEAR: [marks.sharing.doubt] if marks.state is State.GROUP_UNCLEAR else [],
        }


@dataclass(frozen=True)
class ClassStatus:
    name: str
    # Everyone in the course, by id.
    students: dict[str, StudentStatus]
    deadlines: Deadlines
    # A digest of the source, the graders and the software.
    basis: str
    teams: Teams = field(default_factory=Teams)

    @cached_property
    def people(self) -> dict[str, Person]:
        return {student: own.person for student, own in self.students.items()}

    @cached_property
    def tally(self) -> Counter[State]:
        return Counter(own.marks.state for own in self.students.values())

    @cached_property
    def scored(self) -> list[Marks]:
        return [own.marks for own in self.students.values() if own.marks.is_scored]

    @property
    def outdated(self) -> list[str]:
        return self.holders(who for who, own in self.students.items() if own.marks.outdated)

    def holders(self, students: Iterable[str]) -> list[str]:
        """Those in whose folders these students' work lies."""
        return sorted({self.students[student].marks.holder for student in students})

    @cached_property
    def works(self) -> list[StudentStatus]:
        """The holder of each piece of work that someone's mark depends on."""
        idle = (State.MISSING, State.EXCUSED, State.GROUP_UNCLEAR)
        marked = (who for who, own in self.students.items() if own.marks.state not in idle)
        return [self.students[holder] for holder in self.holders(marked)]

    @cached_property
    def comparable(self) -> list[Marks]:
        """On the questions that have a score for everyone, so that no open answer counts as 0."""
        scored = self.scored
        unmarked = {mark.question for marks in scored for mark in marks.marks if mark.score is None}
        return [marks.without(unmarked) for marks in scored] if unmarked else scored

    @property
    def median(self) -> float:
        return median(marks.so_far for marks in self.comparable)

    @cached_property
    def tenths(self) -> list[int]:
        """How many have each tenth of the points, lowest first."""
        counts = Counter(marks.tenth for marks in self.comparable)
        return [counts[tenth] for tenth in range(10)]

    @cached_property
    def concerns(self) -> dict[str, dict[str, list[str]]]:
        """By kind and then student, the gravest kind last."""
        found: dict[str, dict[str, list[str]]] = {}
        holders = {own.marks.student for own in self.works}
        for student, own in self.students.items():
            for kind, remarks in own.concerns.items():
                # What concerns the work is told once for a group.
                is_told = remarks and (student in holders or kind in (NOT_GRADED, GROUP_UNCLEAR))
                found.setdefault(kind, {}).update({student: remarks} if is_told else {})
        return {kind: students for kind, students in found.items() if students}

    def untimed(self, students: Iterable[str]) -> list[str]:
        """Everything that keeps these students' late penalties from being right."""
        deadlines, notices, silent = self.deadlines, [], []
        penalises = deadlines.policy.penalises
        for student in self.holders(students):
            own, receipt = self.students[student], deadlines.receipts.get(student)
            if own.marks.lateness.problem:
                notices.append(own.marks.lateness.problem)
            elif own.attempt and own.attempt.timestamp:
                continue
            elif receipt and receipt.late:
                way = f" To apply one, put the time in {deadlines.timestamp_file(student)}."
                notices.append(
                    f"{describe(student, self.people)} is late by the LMS, which gives no time, "
                    f"so has no penalty.{way if penalises else ''}"
                )
            elif penalises and not (receipt and receipt.late is False):
                silent.append(student)
        if silent:
            notices.append(
                f"No time is known for {count(len(silent), 'submission')}, so no late penalty "
                f"applies: {shorten(', '.join(silent), 80)}. For Moodle, collect with --roster "
                "WORKSHEET."
            )
        return notices + [
            f"The extension for {typed!r} belongs to no one student. Grant it again by student id, "
            "and take this one back with --days 0."
            for typed, days in deadlines.extensions.items()
            if days and typed not in self.students
        ]


def result_key(basis: str, attempt: Attempt) -> str:
    return digest(basis, attempt.work)


def read_status(
    course: Course,
    book: Gradebook,
    name: str,
    only: str | None = None,
    software: str | None = None,
) -> ClassStatus:
    """The software is by default that of the last `grade`, so any machine sees the same.

    With `only`, it holds that student and their partners.
    """
    source = source_key(course, name)
    if read_software(book, name) is None:
        _migrate_from_format_1(course, book, name, source)
    basis = digest(source, software or read_software(book, name) or "")
    teams = read_teams(book, name)
    deadlines = read_deadlines(course, book, name, None if only and teams.of(only) else only)
    stored: dict[str, StoredMarks] = {}
    people: dict[str, Person] = {}
    regrades: dict[str, list[str]] = defaultdict(list)
    for chosen in [None] if only is None else sorted([only, *teams.partners(only)]):
        stored |= read_marks(book, name, chosen)
        people |= known_people(course, book, chosen)
        regrades |= read_regrades(book, name, chosen)
    has_graders = any((course.graders / name).rglob("*.py"))

    def status(student: str) -> StudentStatus:
        own, person = stored.get(student), people[student]
        marks = own.marks if own else Marks(student, name, name=person.name)
        attempt = latest_attempt(course, name, student) if course.has_work(name, student) else None
        if own is None and attempt is None:
            return StudentStatus(replace(marks, is_missing=True), person)
        folder = read_results_folder(course, name, student)
        record = own and own.record
        attempt = attempt or Attempt(record.work if record else "", folder.receipts)
        result = folder.result if record and record.stamp == folder.stamp else None
        marks = replace(
            marks,
            outdated=_outdated(own, attempt, result, basis, has_graders),
            lateness=deadlines.lateness(student, attempt),
            regrades=tuple(regrades[student]),
        )
        return StudentStatus(marks, person, own, attempt, result)

    students = SharingRule({who: status(who) for who in people}, teams, deadlines).applied()
    return ClassStatus(name, students, deadlines, basis, teams)


def known_people(course: Course, book: Gradebook, only: str | None = None) -> dict[str, Person]:
    """Those in the gradebook, and those who so far have only a folder in `submitted/`."""
    if only is not None:
        return read_people(book, [only], only)
    names = course.assignment_names()
    return read_people(book, [student for name in names for student in course.students(name)])


def _outdated(
    stored: StoredMarks | None,
    attempt: Attempt,
    result: Result | None,
    basis: str,
    has_graders: bool,
) -> str:
    """Why the stored marks are not those of today's work under today's graders, or ""."""
    if stored is None or (stored.record is None and has_graders):
        return NEVER_GRADED
    if attempt.work and is_new_work(stored, attempt):
        return WORK_CHANGED
    if stored.record is None:
        return ""
    if stored.record.key != result_key(basis, attempt):
        return SOURCE_CHANGED
    if result is None:
        return OVERWRITTEN
    held = {(mark.notebook, mark.grade_id): mark.auto for mark in stored.marks.marks}
    given = {(nb.name, one.grade_id): one.score for nb in result.notebooks for one in nb.exercises}
    ungraded = {place: None for place in held if place[0] in stored.marks.refusals}
    return "" if held == given | ungraded else OVERWRITTEN


def is_new_work(stored: StoredMarks, attempt: Attempt) -> bool:
    """Of work that only nbgrader has graded, nothing but the time is known."""
    if stored.record:
        return stored.record.work != attempt.work
    return stored.timestamp != attempt.nbgrader_time()


def _migrate_from_format_1(course: Course, book: Gradebook, name: str, source: str) -> None:
    """Its keys cannot be worked out again, so what it held current counts as graded just now."""
    if not any(stored.record for stored in read_marks(book, name).values()):
        return
    with book.transaction():
        if read_software(book, name) is not None:
            return
        write_software(book, name, "")
        for student, stored in read_marks(book, name).items():
            if (record := stored.record) is None:
                continue
            attempt = Attempt(record.work)
            with suppress(NotGraded):
                # There the digest of the work took in the receipts too.
                sent = read_submission(course, name, student)
                if record.work == digest(list(sent.files), sent.notes, *sent.files.values()):
                    attempt = latest_attempt(course, name, student)
            key = record.key and result_key(digest(source, ""), attempt)
            write_record(
                book, stored, Record(attempt.work, key, record.stamp), stored.marks.refusals
            )
