"""Rubric items: points and a comment that many answers share."""

import tomllib
from collections.abc import Collection, Iterable

import msgspec
from msgspec import Struct
from sqlalchemy import Column, Connection, Float, Integer, String, Table, Text, select

from heldout.course.digests import digest
from heldout.course.entries import Question
from heldout.course.gradebook import TABLES, Gradebook, transaction
from heldout.course.settings import Course
from heldout.model.errors import HeldoutError
from heldout.model.text import number, printable

KEYS = "123456789qwertyuiop"
MAX_ITEM_COMMENT = 1_000
RUBRICS_FILE = "rubrics.toml"

ITEMS = Table(
    "heldout_rubric_item",
    TABLES,
    Column("id", Integer, primary_key=True),
    *(Column(name, String(128), nullable=False) for name in Question._fields),
    # Null once removed. The row stays, so that its id is not reused nor the starting rubric reread.
    Column("hotkey", String(1)),
    Column("points", Float, nullable=False),
    Column("comment", Text, nullable=False),
)


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    points: float
    comment: str

    def checked(self, most: float) -> "Wording":
        """On one line, so that it can be found again among a student's comments."""
        comment = " ".join(printable(self.comment).split())
        if not -most <= self.points <= most:
            raise HeldoutError(
                f"A rubric item here takes -{number(most)} to {number(most)} points, "
                f"not {self.points:g}."
            )
        if not 0 < len(comment) <= MAX_ITEM_COMMENT:
            raise HeldoutError(
                f"A rubric item needs a comment of 1 to {MAX_ITEM_COMMENT:,} characters."
            )
        return Wording(self.points, comment)


class Item(Struct, frozen=True):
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


def rubric_score(items: Collection[Item], most: float) -> float | None:
    """The sum, kept within the question's points."""
    return min(max(0, round(sum(item.points for item in items), 6)), most) if items else None


def own_note(comment: str, items: Iterable[Item]) -> str:
    """What a student's comment says besides these items."""
    lines = comment.split("\n")
    for item in items:
        if item.line in lines:
            lines.remove(item.line)
    return "\n".join(lines)


def read_rubric(gradebook: Gradebook, question: Question) -> dict[int, Item]:
    query = select(*(ITEMS.c[field] for field in Item.__struct_fields__))
    rows = gradebook.db.execute(query.filter_by(**question._asdict()))
    items = [Item(*row) for row in rows if row.hotkey]
    return {item.id: item for item in sorted(items, key=lambda item: KEYS.index(item.hotkey))}


def add_item(gradebook: Gradebook, question: Question, wording: Wording) -> None:
    """The caller commits."""
    taken = {item.hotkey for item in read_rubric(gradebook, question).values()}
    free = next((key for key in KEYS if key not in taken), None)
    if free is None:
        raise HeldoutError(f"A rubric holds at most {len(KEYS)} items, one for each key.")
    values = {**question._asdict(), **msgspec.structs.asdict(wording), "hotkey": free}
    gradebook.db.execute(ITEMS.insert(), values)


def set_item(connection: Connection, item: Item, wording: Wording | None) -> None:
    """None removes it."""
    values = msgspec.structs.asdict(wording) if wording else {"hotkey": None}
    connection.execute(ITEMS.update().filter_by(id=item.id), values)


def start_rubric(
    gradebook: Gradebook, course: Course, question: Question, points: dict[str, float]
) -> None:
    """Copies in the instructor's starting rubric, unless the question has had items before.

    `points` has the assignment's manually marked questions, by grade_id.
    """
    any_item = select(ITEMS.c.id).filter_by(**question._asdict())
    if gradebook.db.scalar(any_item) is not None:
        return
    if items := starting_rubrics(course, question.assignment, points).get(question.grade_id):
        with transaction(gradebook):
            if gradebook.db.scalar(any_item) is None:
                for item in items:
                    add_item(gradebook, question, item)


def starting_rubrics(
    course: Course, name: str, points: dict[str, float]
) -> dict[str, list[Wording]]:
    path = course.graders / name / RUBRICS_FILE
    if not path.is_file():
        return {}
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        rubrics = msgspec.convert(content, dict[str, list[Wording]])
        if unknown := sorted(rubrics.keys() - points.keys()):
            known = ", ".join(points) or "none"
            raise HeldoutError(f"{unknown[0]} is not one of the manually graded cells ({known})")
        return {key: [item.checked(points[key]) for item in own] for key, own in rubrics.items()}
    except (ValueError, msgspec.ValidationError, HeldoutError) as error:
        raise HeldoutError(
            f"{path} cannot be used: {str(error).rstrip('.')}. Each item is a [[GRADE_ID]] table "
            "with `points` and `comment`."
        ) from error
