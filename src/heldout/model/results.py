"""What grading a submission yields. Students may read all of it."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from heldout.model.assignment import Assignment, Json
from heldout.model.text import rounded
from heldout.model.trees import digest

FORMAT_VERSION = 2


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_ATTEMPTED = "not attempted"
    ERROR = "error"
    TIMED_OUT = "timed out"
    GRADER_ERROR = "grader error"


class Check(Struct, frozen=True):
    """One pytest grader, or one test cell."""

    title: str
    outcome: Outcome
    weight: float = 1
    # Why it did not pass.
    message: str = ""
    # The last call of the student's code, and what that gave, as short text.
    call: str = ""
    result: str = ""
    # Frames of the student's own code only.
    traceback: str = ""
    # The share of its weight that it earns without passing, where it gives credit by degree.
    credit: float | None = None

    @property
    def earned(self) -> float:
        return self.weight * (1 if self.outcome is Outcome.PASSED else self.credit or 0)


class Hint(Struct, frozen=True):
    """A known mistake whose results equal the student's."""

    mistake: str
    text: str


class Exercise(Struct, frozen=True):
    """One graded cell."""

    grade_id: str
    title: str
    points: float
    # None when it waits for a person: a written answer, or a grader error.
    score: float | None
    # None for an answer that a person has yet to read.
    outcome: Outcome | None
    manual: bool = False
    checks: tuple[Check, ...] = ()
    hints: tuple[Hint, ...] = ()
    # The student's text that this is marked on: the cell itself, or the answer cells before it.
    answer: str = ""
    # Where that text stands among the executed notebook's cells.
    answer_cells: tuple[int, ...] = ()
    # The titles of the earlier, failed exercises whose answers the solution stood in for.
    builds_on: tuple[str, ...] = ()
    # Whether its answer could be found by guessing, so that a check must not say if it is right.
    is_choice: bool = False

    @property
    def has_failed(self) -> bool:
        """Whether its checks took points from it."""
        return not self.manual and self.outcome not in (Outcome.PASSED, Outcome.GRADER_ERROR)

    @property
    def can_pass(self) -> bool:
        """Whether a student's check may say so, as it may not of a choice or a written answer."""
        return not (self.manual or self.is_choice)

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.outcome is not Outcome.PASSED]

    def judged_by(self, checks: tuple[Check, ...]) -> "Exercise":
        """Pytest graders share its points by weight."""
        outcome = _overall({check.outcome for check in checks})
        earned = sum(check.earned for check in checks)
        share = earned / sum(check.weight for check in checks)
        # Rounded as it is shown, so that the marks in a report add up.
        score = self.points if share == 1 else min(rounded(self.points * share), self.points)
        judged = replace(self, checks=checks, outcome=outcome, score=score)
        return replace(judged, score=None) if outcome is Outcome.GRADER_ERROR else judged


def _overall(outcomes: set[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes.pop()
    worst_first = (Outcome.GRADER_ERROR, Outcome.TIMED_OUT, Outcome.ERROR)
    return next((outcome for outcome in worst_first if outcome in outcomes), Outcome.FAILED)


class NotebookResult(Struct, frozen=True):
    name: str
    # The reason, when there is no mark. Then there are no exercises and no notebook.
    not_graded: str | None = None
    exercises: tuple[Exercise, ...] = ()
    repairs: tuple[str, ...] = ()
    # The executed notebook (nbformat 4.5, text as single strings) without hidden tests.
    notebook: Json | None = None
    # Whether the same files might fare better on another try, as after a lost worker.
    can_retry: bool = False
    # The submitted file that it came from.
    path: str = ""

    def places(self, exercise: Exercise) -> list[int]:
        """Where its answer's cells are. Format 1 stored none: there it is the graded cell."""
        return list(exercise.answer_cells) or self.place_of(exercise.grade_id)

    def place_of(self, grade_id: str) -> list[int]:
        cells = self.notebook["cells"] if self.notebook else []
        ids = (cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in cells)
        return [position for position, own in enumerate(ids) if own == grade_id]

    def answer(self, exercise: Exercise) -> list[Json]:
        """The cells that are marked, shown, and compared for a flag."""
        return [self.notebook["cells"][at] for at in self.places(exercise)] if self.notebook else []

    def answer_digest(self, exercise: Exercise) -> str:
        pictures = (cell["attachments"] for cell in self.answer(exercise) if "attachments" in cell)
        return digest(exercise.answer, *pictures)


class Result(Struct, frozen=True):
    student: str
    assignment: str
    notebooks: tuple[NotebookResult, ...]
    format: int = FORMAT_VERSION
    # For each module that the submission imports, a digest of the versions that it was run with.
    libraries: dict[str, str] = {}

    def notebook(self, name: str | None) -> NotebookResult | None:
        return next((notebook for notebook in self.notebooks if notebook.name == name), None)


def not_graded(assignment: Assignment, student: str, reason: str, can_retry: bool = True) -> Result:
    notebooks = (
        NotebookResult(nb.name, reason, can_retry=can_retry) for nb in assignment.notebooks
    )
    return Result(student, assignment.name, tuple(notebooks))
