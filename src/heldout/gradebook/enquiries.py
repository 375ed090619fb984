"""Students' questions about their marks, and the replies."""

from datetime import UTC, datetime

from msgspec import Struct

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import ENQUIRY
from heldout.model.marks import Question


class Enquiry(Struct, frozen=True):
    id: int
    student: str
    question: Question
    text: str
    time: datetime
    # Both are empty while it waits.
    reply: str
    replied_by: str


def read_enquiries(book: Gradebook, name: str, **equal: object) -> list[Enquiry]:
    """Oldest first."""
    return [
        Enquiry(
            *(row.id, row.student, Question(row.notebook, row.grade_id), row.text),
            *(datetime.fromtimestamp(row.time, UTC), row.reply, row.replied_by),
        )
        for row in sorted(book.rows(ENQUIRY, assignment=name, **equal), key=lambda row: row.id)
    ]


def add_enquiry(book: Gradebook, name: str, student: str, question: Question, text: str) -> None:
    place = {"assignment": name, "student": student, **question._asdict()}
    time = datetime.now(UTC).timestamp()
    book.insert(ENQUIRY, [{**place, "text": text, "time": time, "reply": "", "replied_by": ""}])


def write_reply(book: Gradebook, enquiry: Enquiry, reply: str, who: str) -> None:
    book.update(ENQUIRY, [{"id": enquiry.id, "reply": reply, "replied_by": who}])
