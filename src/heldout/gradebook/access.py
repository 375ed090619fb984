"""Who may sign in to the server, and what students find there."""

from collections.abc import Mapping

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import LINK, PUBLISHED
from heldout.model.people import Visitor
from heldout.model.trees import digest


def visitor_with(book: Gradebook, token: str) -> Visitor | None:
    rows = book.rows(LINK, digest=digest(token))
    return next((Visitor(row.name, row.is_staff) for row in rows), None)


def read_invited(book: Gradebook) -> set[Visitor]:
    return {Visitor(row.name, row.is_staff) for row in book.rows(LINK)}


def write_tokens(book: Gradebook, tokens: Mapping[Visitor, str]) -> None:
    """In place of those that they had. A token is long and random, so a plain digest hides it."""
    book.delete(LINK, [visitor._asdict() for visitor in tokens])
    book.insert(LINK, [{"digest": digest(tokens[one]), **one._asdict()} for one in tokens])


def read_published(book: Gradebook) -> dict[str, bool]:
    """For each published assignment, whether its marks are too."""
    return {row.assignment: row.has_marks for row in book.rows(PUBLISHED)}


def write_published(book: Gradebook, name: str, *, has_marks: bool) -> None:
    book.ensure(PUBLISHED, {"assignment": name}, has_marks=has_marks)


def withdraw(book: Gradebook, name: str) -> None:
    book.delete(PUBLISHED, [{"assignment": name}])
