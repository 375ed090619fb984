"""Asking about a published mark, and replying. Sending the same twice changes nothing."""

from heldout.gradebook.database import Gradebook
from heldout.gradebook.enquiries import add_enquiry, read_enquiries, write_reply
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.marks import Marks, Question
from heldout.model.text import printable

MAX_TEXT = 4_000
MAX_ABOUT_ONE_EXERCISE = 3


def ask(book: Gradebook, marks: Marks, question: Question, text: str) -> None:
    if not marks.mark(question):
        raise UsageError("Choose the exercise that your question is about.")
    text, name = _checked(text, "question"), marks.assignment
    with book.transaction():
        earlier = read_enquiries(book, name, student=marks.student, **question._asdict())
        if earlier and earlier[-1].text == text:
            return
        if earlier and not earlier[-1].reply:
            raise UsageError("Your last question about this exercise still waits for a reply.")
        if len(earlier) >= MAX_ABOUT_ONE_EXERCISE:
            most = MAX_ABOUT_ONE_EXERCISE
            raise UsageError(f"You have asked about it {most} times. Speak to your instructor.")
        add_enquiry(book, name, marks.student, question, text)


def reply(book: Gradebook, name: str, number: int, text: str, who: str) -> None:
    text = _checked(text, "reply")
    with book.transaction():
        enquiry = next((one for one in read_enquiries(book, name) if one.id == number), None)
        if enquiry is None:
            raise HeldoutError("There is no such question. Reload the page.")
        if enquiry.reply not in ("", text):
            raise HeldoutError(f"{enquiry.replied_by} has replied meanwhile. Reload the page.")
        write_reply(book, enquiry, text, who)


def _checked(text: str, what: str) -> str:
    text = printable(text).strip()
    if not 0 < len(text) <= MAX_TEXT:
        raise UsageError(f"A {what} takes 1 to {MAX_TEXT:,} characters.")
    return text
