"""A class's status, turned round: each exercise with everyone's answer to it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from statistics import fmean

from msgspec import Struct

from heldout.course.settings import Course
from heldout.course.status import WORK_CHANGED, ClassStatus
from heldout.model.assignment import SourceCell
from heldout.model.errors import HeldoutError
from heldout.model.marks import Mark, Marks, Question
from heldout.model.results import Exercise, Outcome
from heldout.model.trees import digest, signature
from heldout.notebooks.source import read_source

_VALUES = re.compile(r"'[^']*'|\[[^\]]*\]|-?\d[\d.,e+-]*")


class Answer(Struct, frozen=True):
    # The submission's id in the gradebook, which names nobody.
    handle: str
    marks: Marks
    mark: Mark
    exercise: Exercise


class FailureGroup(Struct, frozen=True):
    """The answers that failed an exercise in the same way."""

    key: str
    answers: list[Answer]

    @property
    def dealt_with(self) -> int:
        marks = (answer.mark for answer in self.answers if not answer.mark.needs_person)
        return sum(mark.manual is not None or bool(mark.comment) for mark in marks)

    def usual(self, given: Mapping[str, tuple[float | None, str]]) -> tuple[float | None, str]:
        """The commonest override and comment. One that was not `given` to a group is private."""
        untouched = None, ""
        states = Counter[tuple[float | None, str]]({untouched: 0})
        for answer in self.answers:
            state = answer.mark.manual, answer.mark.comment
            states[state] += state in (untouched, given.get(answer.marks.student))
        return max(states, key=states.__getitem__)


@dataclass
class ExerciseStatus:
    question: Question
    title: str
    points: float
    is_manual: bool
    # By handle, an order that is fixed and has nothing to do with names.
    answers: list[Answer] = field(default_factory=list)

    @cached_property
    def waiting(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.mark.needs_person]

    @cached_property
    def scored(self) -> list[Answer]:
        """None while any is open, since the blank answers would then stand for the class."""
        return [] if self.waiting else [one for one in self.answers if not one.marks.outdated]

    @cached_property
    def with_full_marks(self) -> list[Answer]:
        return [answer for answer in self.scored if (answer.mark.score or 0) >= self.points]

    @cached_property
    def mean(self) -> float | None:
        return fmean(answer.mark.score or 0 for answer in self.scored) if self.scored else None

    @property
    def share(self) -> float | None:
        """Of its points, that the class earned."""
        return None if self.mean is None else self.mean / (self.points or 1)

    @cached_property
    def groups(self) -> list[FailureGroup]:
        """The largest first."""
        ways: dict[object, list[Answer]] = {}
        for answer in self.answers:
            if answer.exercise.outcome is not Outcome.PASSED:
                ways.setdefault(_way_of_failing(answer.exercise), []).append(answer)
        groups = (FailureGroup(digest(way)[:12], answers) for way, answers in ways.items())
        return sorted(groups, key=lambda group: -len(group.answers))

    @cached_property
    def mistakes(self) -> dict[str, list[Answer]]:
        """By the words of their hint."""
        found: dict[str, list[Answer]] = {}
        for answer in self.answers:
            for text in dict.fromkeys(hint.text for hint in answer.exercise.hints):
                found.setdefault(text, []).append(answer)
        return found


def by_exercise(status: ClassStatus) -> dict[Question, ExerciseStatus]:
    """In the order of the notebooks. Work that is not graded, or was replaced, has no answers."""
    found: dict[tuple[str, str], ExerciseStatus] = {}
    students = (own for own in status.works if own.marks.outdated != WORK_CHANGED)
    graded = {own.stored.handle: (own.marks, own.result) for own in students if own.stored}
    for handle, (marks, result) in sorted(graded.items()):
        own = {(mark.notebook, mark.grade_id): mark for mark in marks.marks}
        for notebook in result.notebooks if result else ():
            for exercise in notebook.exercises:
                if not (mark := own.get(place := (notebook.name, exercise.grade_id))):
                    continue
                if place not in found:
                    where = f"{notebook.name}: " if result and result.notebooks[1:] else ""
                    title = where + exercise.title
                    found[place] = ExerciseStatus(
                        mark.question, title, mark.points, exercise.manual
                    )
                found[place].answers.append(Answer(handle, marks, mark, exercise))
    in_order = sorted(found.values(), key=lambda one: one.question.notebook)
    return {one.question: one for one in in_order}


def _way_of_failing(exercise: Exercise) -> object:
    """The same named mistakes, and the same checks failed in the same words but for the values."""
    failed = exercise.failed_checks
    checks = tuple((check.title, check.outcome, _without_values(check.message)) for check in failed)
    return exercise.score, exercise.hints, exercise.builds_on, checks


@lru_cache(maxsize=4096)
def _without_values(message: str) -> str:
    return _VALUES.sub("", message)


def question_cells(
    course: Course, name: str, question: Question
) -> tuple[list[SourceCell], SourceCell]:
    """The Markdown cells that ask it, and the cell with the model answer."""
    gone = course.folder(course.source, name) / f"{question.notebook}.ipynb"
    path = next((one for one in course.source_notebooks(name) if one.stem == gone.stem), gone)
    asking: list[SourceCell] = []
    for cell in course.memory.recall(path, signature(path), lambda: read_source(path, None).cells):
        if cell.grade_id == question.grade_id:
            return asking, cell
        if cell.cell_type != "markdown" or cell.is_solution or cell.source.startswith("#"):
            asking = []
        if cell.cell_type == "markdown" and not cell.is_solution:
            asking.append(cell)
    raise HeldoutError(f"{path} no longer has {question.grade_id}. Run `heldout grade` again.")
