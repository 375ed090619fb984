"""What `push` has sent to Canvas, which tells its own marks there from a person's."""

from msgspec import Struct

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import POSTED


class Posted(Struct, frozen=True):
    # The mark that Canvas has from heldout. While one is on its way, it may have either of two.
    scores: tuple[float, ...] = ()
    # The attempt on which heldout has told Canvas to take no late penalty of its own.
    waived: int | None = None


def read_posted(book: Gradebook, address: str) -> dict[str, Posted]:
    rows = book.rows(POSTED, address=address)
    return {row.student: Posted(tuple(row.scores), row.waived) for row in rows}


def write_posted(book: Gradebook, address: str, posted: dict[str, Posted]) -> None:
    rows = [
        {"address": address, "student": who, "scores": one.scores, "waived": one.waived}
        for who, one in posted.items()
    ]
    book.put(POSTED, rows)
