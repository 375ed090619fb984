"""Rubric items in the gradebook, and who has been given which."""

from collections import defaultdict

from sqlalchemy import text

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import RUBRIC_ITEM
from heldout.model.errors import HeldoutError
from heldout.model.marks import Question, RubricItem

HOTKEYS = "123456789qwertyuiop"

_TICKS = """
    SELECT t.student, i.notebook, i.grade_id, i.id, i.hotkey, i.points, i.comment
    FROM heldout_rubric_item i JOIN heldout_rubric_tick t ON t.item = i.id
    WHERE i.assignment = :name AND i.hotkey IS NOT NULL
"""
_OF_ALL, _OF_ONE = text(_TICKS), text(f"{_TICKS} AND t.student = :student")


def read_rubric(book: Gradebook, name: str, question: Question) -> list[RubricItem]:
    rows = book.rows(RUBRIC_ITEM, assignment=name, **question._asdict())
    items = (RubricItem(row.id, row.hotkey, row.points, row.comment) for row in rows if row.hotkey)
    return sorted(items, key=_position)


def has_had_items(book: Gradebook, name: str, question: Question) -> bool:
    return bool(book.rows(RUBRIC_ITEM, assignment=name, **question._asdict()))


def read_ticks(
    book: Gradebook, name: str, student: str | None
) -> dict[tuple[str, str, str], tuple[RubricItem, ...]]:
    """By student, notebook and grade_id."""
    ticks = defaultdict(list)
    for row in book.query(_OF_ALL if student is None else _OF_ONE, name=name, student=student):
        ticks[row[:3]].append(RubricItem(*row[3:]))
    return {place: tuple(sorted(items, key=_position)) for place, items in ticks.items()}


def add_item(book: Gradebook, name: str, question: Question, points: float, comment: str) -> None:
    taken = {item.hotkey for item in read_rubric(book, name, question)}
    hotkey = next((key for key in HOTKEYS if key not in taken), None)
    if hotkey is None:
        raise HeldoutError(f"A rubric holds at most {len(HOTKEYS)} items, one for each key.")
    wording = {"hotkey": hotkey, "points": points, "comment": comment}
    book.insert(RUBRIC_ITEM, [{"assignment": name, **question._asdict(), **wording}])


def change_item(book: Gradebook, old: RubricItem, new: RubricItem | None) -> None:
    """None removes it."""
    values = {"points": new.points, "comment": new.comment} if new else {"hotkey": None}
    book.update(RUBRIC_ITEM, [{"id": old.id, **values}])


def _position(item: RubricItem) -> int:
    return HOTKEYS.index(item.hotkey)
