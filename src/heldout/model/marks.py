"""A submission's marks as the gradebook holds them now."""

from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct


def rounded(value: float) -> float:
    """To two places, half up. The error of binary fractions is taken off first."""
    return float(Decimal(f"{value:.8f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


class Mark(Struct, frozen=True):
    notebook: str
    grade_id: str
    points: float
    auto: float | None = None
    manual: float | None = None
    extra_credit: float = 0
    comment: str = ""
    # Why a person should look at the manual mark again. For staff only.
    flag: str = ""

    @property
    def score(self) -> float | None:
        """None while it waits for a person."""
        base = self.auto if self.manual is None else self.manual
        return None if base is None else base + self.extra_credit


class Lateness(Struct, frozen=True):
    # Started days past the due date, after any extension and grace period.
    days: int = 0
    # The share of the total that is taken off, from 0 to 1.
    share: float = 0
    # The LMS called it late but gave no time. For staff only.
    unknown: bool = False


class Marks(Struct, frozen=True):
    student: str
    assignment: str
    marks: tuple[Mark, ...]
    # The name to show, or "" where only the id is known.
    name: str = ""
    # The reason for each notebook that has no mark.
    not_graded: dict[str, str] = {}
    lateness: Lateness = Lateness()
    # Formgrader's comments on answer cells that carry no points, by notebook and then grade_id.
    cell_comments: dict[str, dict[str, str]] = {}

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def waiting(self) -> tuple[Mark, ...]:
        return tuple(mark for mark in self.marks if mark.score is None)

    @property
    def earned(self) -> float:
        """The sum so far, before any penalty."""
        return sum(mark.score or 0 for mark in self.marks)

    @property
    def penalty(self) -> float:
        return self.earned * self.lateness.share

    @property
    def total(self) -> float | None:
        """The final mark, or None until all of it is graded and marked."""
        return None if self.not_graded or self.waiting else self.earned - self.penalty
