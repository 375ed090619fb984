"""What grading a submission yields. Students may read all of it."""

from enum import StrEnum

from msgspec import Struct

from heldout.model.assignment import Assignment, Json

FORMAT_VERSION = 1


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


class Result(Struct, frozen=True):
    student: str
    assignment: str
    notebooks: tuple[NotebookResult, ...]
    format: int = FORMAT_VERSION


def not_graded(assignment: Assignment, student: str, reason: str, can_retry: bool = True) -> Result:
    notebooks = (
        NotebookResult(nb.name, reason, can_retry=can_retry) for nb in assignment.notebooks
    )
    return Result(student, assignment.name, tuple(notebooks))
