"""Marks, and the rules that say what they come to. Every page, report and export asks here."""

from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from heldout.model.errors import HeldoutError
from heldout.model.results import Exercise, Result
from heldout.model.teams import Adjustment
from heldout.model.text import number, printable, rounded
from heldout.model.trees import digest

MAX_NOTE = 10_000
SOURCE_CHANGED = "The assignment, its graders or their software changed after it was graded."
NEVER_GRADED = "It has not been graded yet."
_UNREAD = "It was given before a new submission, which is not graded."


class Question(NamedTuple):
    """A graded cell of an assignment."""

    notebook: str
    grade_id: str


class RubricItem(Struct, frozen=True):
    id: int
    hotkey: str
    points: float
    comment: str

    @property
    def line(self) -> str:
        """As the student reads it. Without its points, credit could pass for a correction."""
        sign = "+" if self.points > 0 else "−"
        return f"({sign}{number(abs(self.points))}) {self.comment}" if self.points else self.comment

    @property
    def version(self) -> str:
        return digest(self)[:16]


class Mark(Struct, frozen=True):
    """One student's mark for one question."""

    notebook: str
    grade_id: str
    points: float
    auto: float | None = None
    manual: float | None = None
    extra_credit: float = 0
    # All that the student reads: the lines of the rubric items, then a person's own note.
    comment: str = ""
    # Why a person should look at the manual mark again. For staff only.
    flag: str = ""
    items: tuple[RubricItem, ...] = ()
    # Whether `manual` was typed, in place of the items' sum.
    is_typed: bool = False
    is_task: bool = False
    # What it was last graded on: a digest of the answer, and the automatic score.
    answer: str = ""
    last_auto: float | None = None

    @property
    def question(self) -> Question:
        return Question(self.notebook, self.grade_id)

    @property
    def score(self) -> float | None:
        base = self.auto if self.manual is None else self.manual
        return None if base is None else base + self.extra_credit

    @property
    def is_by_hand(self) -> bool:
        return self.manual is not None or bool(self.extra_credit)

    @property
    def needs_person(self) -> bool:
        return bool(self.flag) or (self.auto is None and self.manual is None)

    @property
    def rubric_score(self) -> float | None:
        """The items' sum, kept within the question's points."""
        total = round(sum(item.points for item in self.items), 6)
        return min(max(0, total), self.points) if self.items else None

    @property
    def typed_score(self) -> float | None:
        """Formgrader does not say that it typed a score, but then it differs from the sum."""
        return self.manual if self.is_typed or self.manual != self.rubric_score else None

    @property
    def note(self) -> str:
        lines = self.comment.split("\n")
        for item in self.items:
            if item.line in lines:
                lines.remove(item.line)
        return "\n".join(lines)

    @property
    def version(self) -> str:
        """Changes with anything that a person saw, but for the items, which have their own."""
        ticks = [item.id for item in self.items]
        seen = self.points, self.auto, self.typed_score, self.note, ticks, self.flag
        return f"{self.answer[:16]}.{digest(seen)[:16]}"

    def marked(self, items: Iterable[RubricItem], typed: float | None, note: str) -> "Mark":
        """With no typed score and no items, it goes back to the automatic score."""
        note = printable(note).strip()
        if len(note) > MAX_NOTE:
            raise HeldoutError(f"A comment holds at most {MAX_NOTE:,} characters.")
        if typed is not None and not 0 <= typed <= self.points:
            limits = f"from 0 to {number(self.points)}"
            raise HeldoutError(f"The score for {self.grade_id} must be {limits}, not {typed:g}.")
        mark = self._scored(tuple(items), typed)
        is_taken_back = self.auto is not None and self.manual is not None and mark.manual is None
        if is_taken_back and note == self.note.strip():
            # It explained the credit that is now gone.
            note = ""
        lines = [*(item.line for item in mark.items), note]
        return replace(mark, comment="\n".join(filter(None, lines)), flag="")

    def with_item_changed(self, old: RubricItem, new: RubricItem | None) -> "Mark":
        """A score or words that a person put in the rubric's place stay."""
        if old not in self.items:
            return self
        items = (new if item == old else item for item in self.items)
        mark = self._scored(tuple(filter(None, items)), self.typed_score)
        lines = self.comment.split("\n")
        if old.line in lines:
            at = lines.index(old.line)
            lines[at : at + 1] = [new.line] if new else []
        flag = "" if mark.manual is None else self.flag
        return replace(mark, comment="\n".join(lines), flag=flag)

    def graded(self, exercise: Exercise, answer: str, *, is_new_work: bool) -> "Mark":
        """`answer` is the digest of the student's answer now. What people put in is kept."""
        # Now that the new work can be read, it may turn out to be the same.
        was_unread = self.flag == _UNREAD
        # A task is done anywhere in the submission.
        is_same_answer = answer == self.answer and not self.is_task
        # As the gradebook will give it back, since 0 and 0.0 have different digests.
        auto = None if exercise.score is None else float(exercise.score)
        mark = replace(self, auto=auto, answer=answer, last_auto=auto)
        mark = replace(mark, flag="") if was_unread else mark
        if (is_new_work or was_unread) and not is_same_answer:
            return mark.doubted("The answer has changed since this mark was given.")
        is_override = self.manual is not None and not exercise.manual
        if is_override and exercise.score not in (None, self.last_auto, self.manual):
            before = "none" if self.last_auto is None else number(self.last_auto)
            change = f"from {before} to {number(exercise.score or 0)}"
            return mark.doubted(f"The automatic score went {change} after this mark was given.")
        return mark

    def ungraded(self, *, is_new_work: bool) -> "Mark":
        mark = replace(self, auto=None)
        return mark.doubted(_UNREAD) if is_new_work else mark

    def doubted(self, reason: str) -> "Mark":
        """Only what a person gave can be in doubt, and the first reason stands."""
        return replace(self, flag=(self.flag or reason) if self.is_by_hand else "")

    def _scored(self, items: tuple[RubricItem, ...], typed: float | None) -> "Mark":
        mark = replace(self, items=items, is_typed=bool(items) and typed is not None)
        return replace(mark, manual=mark.rubric_score if typed is None else typed)


class Lateness(Struct, frozen=True):
    # Started days past the student's own deadline and the grace period.
    days: int = 0
    # The share of the total that is taken off, from 0 to 1.
    share: float = 0
    # It may be late, but there is no usable time. For staff only.
    unknown: bool = False
    # Why the penalty cannot be worked out. For staff only.
    problem: str = ""
    # The student's own deadline, and the course's where that is earlier.
    due: datetime | None = None
    extended_from: datetime | None = None
    handed_in: datetime | None = None


class Sharing(Struct, frozen=True):
    """One student's part in group work."""

    # The member under whose name the work is graded and marked.
    holder: str = ""
    # Names to show.
    partners: tuple[str, ...] = ()
    adjustment: Adjustment | None = None
    # What a person has to settle before there is a mark. For staff only.
    doubt: str = ""

    @property
    def version(self) -> str:
        return digest(self.partners, self.adjustment)[:16]


class State(StrEnum):
    GRADED = "graded"
    NOT_MARKED = "not fully marked"
    NOT_GRADED = "not graded"
    TIME_UNCLEAR = "time unclear"
    GROUP_UNCLEAR = "group unclear"
    MISSING = "missing"
    EXCUSED = "excused"


class Marks(Struct, frozen=True):
    """One student's marks for one assignment."""

    student: str
    assignment: str
    marks: tuple[Mark, ...] = ()
    # The name to show, or "" where only the id is known.
    name: str = ""
    # The reason for each notebook that could not be graded automatically.
    refusals: dict[str, str] = {}
    lateness: Lateness = Lateness()
    # Formgrader's comments on answer cells that carry no points, by notebook and then grade_id.
    cell_comments: dict[str, dict[str, str]] = {}
    # Why these are not the marks of today's work under today's graders, fit for the student.
    outdated: str = ""
    is_missing: bool = False
    # What each regrade changed, oldest first, fit for the student.
    regrades: tuple[str, ...] = ()
    sharing: Sharing = Sharing()
    is_excused: bool = False

    @property
    def holder(self) -> str:
        return self.sharing.holder or self.student

    def mark(self, question: Question) -> Mark | None:
        return next((mark for mark in self.marks if mark.question == question), None)

    def with_mark(self, new: Mark) -> "Marks":
        marks = (new if mark.question == new.question else mark for mark in self.marks)
        return replace(self, marks=tuple(marks))

    def without(self, questions: Collection[Question]) -> "Marks":
        return replace(self, marks=tuple(m for m in self.marks if m.question not in questions))

    def change_from(self, result: Result, *, is_new_work: bool) -> str:
        """What a regrade with that result changes, fit for the student, or ""."""
        before = {mark.question: mark.last_auto for mark in self.marks}
        changes = ["The work was handed in again."] if is_new_work else []
        for notebook in result.notebooks:
            for exercise in notebook.exercises:
                old, new = before.get(Question(notebook.name, exercise.grade_id)), exercise.score
                if old is not None and new is not None and old != new:
                    change = f"went from {number(old)} to {number(new)}"
                    changes.append(f"The automatic score for “{exercise.title}” {change}.")
        return " ".join(changes)

    def regraded(self, result: Result, *, is_new_work: bool) -> "Marks":
        exercises = {
            Question(notebook.name, exercise.grade_id): (exercise, notebook.answer_digest(exercise))
            for notebook in result.notebooks
            for exercise in notebook.exercises
        }

        def regrade(mark: Mark) -> Mark:
            if mark.question not in exercises:
                return mark.ungraded(is_new_work=is_new_work)
            if mark.notebook in self.refusals and mark.flag != _UNREAD:
                # It was given to a file that could not be read, and not to the last known answer.
                mark = replace(mark, answer="")
            return mark.graded(*exercises[mark.question], is_new_work=is_new_work)

        refusals = {nb.name: nb.not_graded for nb in result.notebooks if nb.not_graded}
        return replace(self, marks=tuple(map(regrade, self.marks)), refusals=refusals, outdated="")

    @property
    def not_graded(self) -> dict[str, str]:
        """Staff can settle a notebook that cannot be graded by giving each of its marks."""
        return {
            notebook: reason
            for notebook, reason in self.refusals.items()
            if any(mark.notebook == notebook for mark in self.waiting)
        }

    @property
    def waiting(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.needs_person]

    @property
    def state(self) -> State:
        if self.is_excused:
            return State.EXCUSED
        if self.sharing.doubt:
            return State.GROUP_UNCLEAR
        if self.is_missing:
            return State.MISSING
        if self.outdated or self.not_graded:
            return State.NOT_GRADED
        if self.waiting:
            return State.NOT_MARKED
        return State.TIME_UNCLEAR if self.lateness.problem else State.GRADED

    @property
    def is_scored(self) -> bool:
        """Whether grading is done, so that `so_far` means something."""
        return self.state in (State.GRADED, State.NOT_MARKED, State.TIME_UNCLEAR)

    @property
    def is_owed(self) -> bool:
        """Whether the student should have a mark, and has none yet."""
        return self.state not in (State.GRADED, State.MISSING, State.EXCUSED)

    @property
    def remark(self) -> str:
        """What staff should know about the state."""
        if self.is_excused:
            return ""
        if self.sharing.doubt:
            return f"{self.sharing.doubt} Settle it in `heldout review`."
        if self.outdated:
            return f"{self.outdated} Run `heldout grade {self.assignment}`."
        if self.not_graded:
            return " ".join(self.not_graded.values())
        if self.waiting:
            return f"To mark or check: {', '.join(mark.grade_id for mark in self.waiting)}."
        if self.lateness.unknown:
            return self.lateness.problem or "The time it was handed in is unknown: no penalty."
        return ""

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def earned(self) -> float:
        """The sum so far, before any penalty."""
        return rounded(sum(mark.score or 0 for mark in self.marks))

    @property
    def unadjusted(self) -> float:
        return rounded(self.earned * (1 - self.lateness.share))

    @property
    def so_far(self) -> float:
        """An adjustment comes last, and stops at 0 and at full marks."""
        before = self.unadjusted
        if self.sharing.adjustment is None:
            return before
        after = before + self.sharing.adjustment.points
        return rounded(min(max(after, min(0, before)), max(self.points, before)))

    @property
    def adjusted_by(self) -> float:
        return rounded(self.so_far - self.unadjusted)

    @property
    def tenth(self) -> int:
        """The tenth of the points that it lies in, from 0 to 9."""
        return min(9, max(0, int(round(10 * self.so_far / (self.points or 1), 6))))

    @property
    def penalty(self) -> float:
        """What rounding leaves of it, so that the three figures add up."""
        return rounded(self.earned - self.unadjusted)

    @property
    def total(self) -> float | None:
        """The final mark, or None while anything about it is open."""
        return self.so_far if self.state is State.GRADED else None
