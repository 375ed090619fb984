"""Students in the gradebook: the ids that they go by, their deadlines, and what was collected."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import asdict

from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import EXTENDED, write_notice
from heldout.gradebook.tables import (
    ASSIGNMENT,
    COLLECTED,
    DUE,
    EXCUSED,
    EXTENSION,
    IDENTITY,
    STUDENT,
    SUBMISSION,
)
from heldout.model.people import EMAIL, ID, Key, Person
from heldout.model.text import count


class Receipt(Struct, frozen=True):
    """What the LMS said of an attempt."""

    digest: str
    # Sorts one student's attempts, oldest first. Empty where the LMS gives no order.
    sequence: str = ""
    # What was written to timestamp.txt.
    timestamp: str = ""
    # None where the LMS does not say.
    late: bool | None = None

    def follows(self, other: "Receipt") -> bool:
        """Times and upload numbers start with different letters, and do not compare."""
        return self.sequence[:1] == other.sequence[:1] and self.sequence > other.sequence


def read_people(
    book: Gradebook, others: Iterable[str], only: str | None = None
) -> dict[str, Person]:
    """By id and in that order. `others` are added where the gradebook lacks them."""
    keys: dict[str, list[Key]] = defaultdict(list)
    for row in book.rows(IDENTITY, student=only) if only else book.rows(IDENTITY):
        keys[row.student].append((row.kind, row.value))
    # An id that `collect` did not make is a login or a student number.
    people = {student: Person("", tuple(keys[student] or [(ID, student)])) for student in others}
    for student, first, last, email in book.rows(STUDENT, id=only) if only else book.rows(STUDENT):
        own = [*(keys[student] or [(ID, student)]), *([(EMAIL, email)] if email else [])]
        people[student] = Person(" ".join(filter(None, (first, last))), tuple(dict.fromkeys(own)))
    return dict(sorted(people.items()))


def write_people(
    book: Gradebook, before: Mapping[str, Person], after: Mapping[str, Person]
) -> None:
    """Writes what has changed."""
    changed = {student: one for student, one in after.items() if one != before.get(student)}
    emails = {row.id: row.email for row in book.rows(STUDENT)}
    book.insert(STUDENT, [{"id": student} for student in changed if student not in emails])
    names, addresses = [], []
    for student, person in changed.items():
        if person.name != before.get(student, Person()).name:
            first, _, last = person.name.rpartition(" ")
            if "," in person.name:
                # It is in an order of its own, so it is kept whole.
                first, last = "", person.name
            names.append(
                {"id": student, "first_name": first[:128] or None, "last_name": last[:128]}
            )
        if not emails.get(student) and person.values(EMAIL):
            addresses.append({"id": student, "email": person.values(EMAIL)[0]})
    book.update(STUDENT, names)
    book.update(STUDENT, addresses)
    owners = {key: student for student, person in changed.items() for key in person.keys}
    book.put(IDENTITY, [{"kind": k, "value": v, "student": who} for (k, v), who in owners.items()])


def read_receipts(book: Gradebook, name: str, **whose: str) -> dict[str, Receipt]:
    rows = book.rows(COLLECTED, assignment=name, **whose)
    return {student: Receipt(*receipt) for _, student, *receipt in rows}


def write_receipts(book: Gradebook, name: str, receipts: Mapping[str, Receipt]) -> None:
    rows = [{"assignment": name, "student": who, **asdict(receipts[who])} for who in receipts]
    book.put(COLLECTED, rows)


def read_extensions(book: Gradebook, name: str, **whose: str) -> dict[str, float]:
    """Days by student, from `heldout extend`."""
    return {row.student: row.days for row in book.rows(EXTENSION, assignment=name, **whose)}


def write_extension(book: Gradebook, name: str, student: str, days: float) -> None:
    if days != read_extensions(book, name).get(student, 0):
        given = f"An extension of {count(days, 'day')} was granted."
        write_notice(
            book, name, student, EXTENDED, given if days else "The extension was taken back."
        )
    book.put(EXTENSION, [{"assignment": name, "student": student, "days": days}])
    write_granted(book, name, student, None)


def move_extension(book: Gradebook, name: str, typed: str, student: str) -> None:
    """Hands over one that was given before the student's id was known."""
    write_extension(book, name, student, read_extensions(book, name)[typed])
    book.delete(EXTENSION, [{"assignment": name, "student": typed}])


def read_dues(book: Gradebook, name: str, **whose: str) -> dict[str, str]:
    """Each student's own due date in the LMS, written as in timestamp.txt."""
    rows = book.rows(DUE, assignment=name, **whose)
    return {row.student: row.due for row in rows if row.due}


def write_dues(book: Gradebook, name: str, dues: Mapping[str, str]) -> None:
    book.put(DUE, [{"assignment": name, "student": who, "due": due} for who, due in dues.items()])


def read_excused(book: Gradebook, name: str, **whose: str) -> frozenset[str]:
    return frozenset(row.student for row in book.rows(EXCUSED, assignment=name, **whose))


def write_excused(book: Gradebook, name: str, students: Collection[str]) -> None:
    if read_excused(book, name) != set(students):
        book.delete(EXCUSED, [{"assignment": name}])
        book.insert(EXCUSED, [{"assignment": name, "student": who} for who in students])


def read_granted(book: Gradebook, name: str, student: str = "") -> dict[str, timedelta]:
    """The extensions in nbgrader's own field."""
    whose = {"student_id": student} if student else {}
    return {
        row.student_id: row.extension
        for assignment in book.rows(ASSIGNMENT, name=name)
        for row in book.rows(SUBMISSION, assignment_id=assignment.id, **whose)
        if row.extension
    }


def write_granted(book: Gradebook, name: str, student: str, extension: timedelta | None) -> None:
    ids = (assignment.id for assignment in book.rows(ASSIGNMENT, name=name))
    rows = [{"assignment_id": one, "student_id": student, "extension": extension} for one in ids]
    book.update(SUBMISSION, rows, key=("assignment_id", "student_id"))


def read_due_date(book: Gradebook, name: str) -> datetime | None:
    """nbgrader's own, in UTC."""
    return next((row.duedate for row in book.rows(ASSIGNMENT, name=name)), None)


def write_due_date(book: Gradebook, name: str, due: datetime) -> None:
    book.update(ASSIGNMENT, [{"name": name, "duedate": due}], key=("name",))
