"""Changing marks by hand. Each change names the version that it saw, and is whole or refused."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.entries import Entry, Question, read_entries, write_entries
from heldout.course.gradebook import Gradebook, transaction
from heldout.course.rubrics import Item, Wording, add_item, read_rubric, rubric_score, set_item
from heldout.model.errors import HeldoutError
from heldout.model.text import number, printable

MAX_NOTE = 10_000


class Marking(Struct, frozen=True):
    """What a person decided."""

    items: frozenset[int] = frozenset()
    # None leaves the score to the items, or with no items to the autograder.
    score: float | None = None
    note: str = ""


class Conflict(HeldoutError):
    """Marks changed after the page was loaded. `entries` has them as they are now."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__("Someone else changed this mark after you opened it.")
        self.entries = entries


def save_marks(
    gradebook: Gradebook, question: Question, seen: dict[str, str], marking: Marking, who: str
) -> list[Entry]:
    """Marks the submissions of `seen`, a version for each handle. Returns what changed."""
    note = printable(marking.note).strip()
    if len(note) > MAX_NOTE:
        raise HeldoutError(f"A comment holds at most {MAX_NOTE:,} characters.")
    with transaction(gradebook) as connection:
        entries, rubric = read_entries(gradebook, question), read_rubric(gradebook, question)
        if not marking.items <= rubric.keys():
            raise HeldoutError("Someone has removed one of these rubric items. Reload the page.")
        items = [item for item in rubric.values() if item.id in marking.items]
        changes, conflicts = [], []
        for handle, version in seen.items():
            old = entries.get(handle)
            if old is None or not version.startswith(f"{old.answer[:16]}."):
                raise HeldoutError("The answer has changed since you opened it. Reload the page.")
            if (new := _marked(old, items, marking.score, note)) != old:
                changes.append((old, new))
                if version != old.version:
                    conflicts.append(old)
        if conflicts:
            raise Conflict(conflicts)
        write_entries(connection, question, changes, who, "group" if len(seen) > 1 else "")
    return [new for _, new in changes]


def _marked(entry: Entry, items: list[Item], score: float | None, note: str) -> Entry:
    if score is None:
        score = rubric_score(items, entry.points)
    elif not 0 <= score <= entry.points:
        raise HeldoutError(f"The score must be from 0 to {number(entry.points)}, not {score:g}.")
    comment = "\n".join(filter(None, [*(item.line for item in items), note]))
    ticked = frozenset(item.id for item in items)
    return replace(entry, manual=score, comment=comment, items=ticked, flag="")


def add_to_rubric(gradebook: Gradebook, question: Question, wording: Wording) -> None:
    with transaction(gradebook):
        add_item(gradebook, question, wording.checked(_points(read_entries(gradebook, question))))


def edit_rubric(
    gradebook: Gradebook, question: Question, version: str, wording: Wording | None, who: str
) -> list[Entry]:
    """Rewords or removes the item of that version, for all who have it. Returns what changed."""
    with transaction(gradebook) as connection:
        entries, before = read_entries(gradebook, question), read_rubric(gradebook, question)
        item = next((item for item in before.values() if item.version == version), None)
        if item is None:
            raise HeldoutError("Someone else has changed this rubric item. Reload the page.")
        set_item(connection, item, wording and wording.checked(_points(entries)))
        after = read_rubric(gradebook, question)
        changes = [
            (old, new)
            for old in entries.values()
            if item.id in old.items and (new := _following(old, item, before, after)) != old
        ]
        write_entries(connection, question, changes, who, "rubric edit")
    return [new for _, new in changes]


def _following(entry: Entry, item: Item, before: dict[int, Item], after: dict[int, Item]) -> Entry:
    """A score or words that a person put in the rubric's place, here or in Formgrader, stay."""
    items, score = frozenset(entry.items & after.keys()), entry.manual
    if score == rubric_score([before[key] for key in entry.items], entry.points):
        score = rubric_score([after[key] for key in items], entry.points)
    lines = entry.comment.split("\n")
    if item.line in lines:
        at = lines.index(item.line)
        lines[at : at + 1] = [after[item.id].line] if item.id in after else []
    flag = "" if score is None else entry.flag
    return replace(entry, manual=score, comment="\n".join(lines), items=items, flag=flag)


def _points(entries: dict[str, Entry]) -> float:
    if not entries:
        raise HeldoutError("This question is no longer in the gradebook. Reload the page.")
    return next(iter(entries.values())).points
