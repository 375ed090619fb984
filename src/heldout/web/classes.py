"""A class's results for one assignment, kept in memory until they are graded again."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from heldout.course.digests import digest
from heldout.course.entries import Handed, Question, read_handed
from heldout.course.gradebook import Gradebook
from heldout.course.results import RESULTS_FILE, read_result
from heldout.course.settings import Course
from heldout.model.results import Exercise, Hint, Outcome, Result
from heldout.reports.report import failed_checks
from heldout.web.watching import file_stamp

_VALUES = re.compile(r"'[^']*'|\[[^\]]*\]|-?\d[\d.,e+-]*")


class Group(Struct):
    """The students who failed an exercise in the same way."""

    key: str
    sample: Exercise
    students: list[str]


class Mistake(Struct):
    question: Question
    hint: Hint
    largest_group: Group
    amount: int = 0


class _File(Struct):
    path: Path
    stamp: object = None
    result: Result | None = None


class Class:
    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self.handed: dict[str, Handed] = {}
        self.students_by_handle: dict[str, str] = {}
        # In the order of the notebooks, each with every student's attempt.
        self.exercises: dict[Question, dict[str, Exercise]] = {}
        self.repairs: dict[str, list[str]] = {}
        self._files: dict[str, _File] = {}
        self._groups: dict[Question, list[Group]] = {}

    def update(self, gradebook: Gradebook) -> None:
        self.handed = read_handed(gradebook, self.name)
        self.students_by_handle = {one.handle: one.student for one in self.handed.values()}
        has_changed = self._files.keys() != self.handed.keys()
        self._files = {who: self._files.get(who) or self._file(who) for who in self.handed}
        for student, file in self._files.items():
            if file.stamp != (stamp := file_stamp(file.path)):
                file.result = read_result(self.course, self.name, student, notebooks=False)
                file.stamp, has_changed = stamp, True
        if has_changed:
            self._index(file.result for file in self._files.values() if file.result)

    def _file(self, student: str) -> _File:
        return _File(self.course.folder(self.course.autograded, self.name, student) / RESULTS_FILE)

    def _index(self, results: Iterable[Result]) -> None:
        exercises: dict[Question, dict[str, Exercise]] = defaultdict(dict)
        repairs = defaultdict(list)
        for result in results:
            for notebook in result.notebooks:
                for repair in notebook.repairs:
                    repairs[result.student].append(repair)
                for exercise in notebook.exercises:
                    question = Question(self.name, notebook.name, exercise.grade_id)
                    exercises[question][result.student] = exercise
        self.exercises = dict(sorted(exercises.items(), key=lambda pair: pair[0].notebook))
        self.repairs, self._groups = dict(repairs), {}

    def sample(self, question: Question) -> Exercise:
        """For what all attempts share: the title, the points and who marks it."""
        return next(iter(self.exercises[question].values()))

    def title(self, question: Question) -> str:
        if question not in self.exercises:
            return question.grade_id
        is_alone = len({other.notebook for other in self.exercises}) == 1
        title = self.sample(question).title
        return title if is_alone else f"{question.notebook}: {title}"

    def questions(self, *, manual: bool) -> list[Question]:
        return [question for question in self.exercises if self.sample(question).manual == manual]

    def groups(self, question: Question) -> list[Group]:
        """The largest first."""
        if question not in self._groups:
            groups: dict[object, Group] = {}
            for student, exercise in self.exercises[question].items():
                if exercise.outcome is not Outcome.PASSED:
                    way = _way_of_failing(exercise)
                    if way not in groups:
                        groups[way] = Group(digest(way)[:12], exercise, [])
                    groups[way].students.append(student)
            self._groups[question] = sorted(groups.values(), key=lambda g: -len(g.students))
        return self._groups[question]

    def mistakes(self) -> list[Mistake]:
        """The commonest first."""
        found: dict[tuple[Question, Hint], Mistake] = {}
        for question in self.questions(manual=False):
            for group in self.groups(question):
                for hint in group.sample.hints:
                    mistake = found.setdefault((question, hint), Mistake(question, hint, group))
                    mistake.amount += len(group.students)
        return sorted(found.values(), key=lambda mistake: -mistake.amount)


def _way_of_failing(exercise: Exercise) -> object:
    """The same named mistakes, and the same checks failed in the same words but for the values."""
    checks = tuple(
        (check.title, check.outcome, _VALUES.sub("", check.message))
        for check in failed_checks(exercise)
    )
    return exercise.score, exercise.hints, checks
