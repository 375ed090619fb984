"""The course's students in the gradebook, with the other ids that they go by."""

from collections import defaultdict
from collections.abc import Mapping

from nbgrader.api import Student

from heldout.course.gradebook import Gradebook
from heldout.course.lms_tables import IDENTITIES, put_rows, read_rows
from heldout.course.settings import Course
from heldout.model.people import EMAIL, ID, Key, Person


def read_students(gradebook: Gradebook, course: Course) -> dict[str, Person]:
    keys: dict[str, list[Key]] = defaultdict(list)
    for row in read_rows(gradebook, IDENTITIES):
        keys[row.student].append((row.kind, row.value))
    details: dict[str, tuple[str, str | None]] = {
        student: ("", None)
        for name in course.assignment_names()
        for student in course.students(name)
    }
    columns = Student.id, Student.first_name, Student.last_name, Student.email
    for student, first, last, email in gradebook.db.query(*columns):
        details[student] = " ".join(filter(None, (first, last))), email

    def person(student: str, name: str, email: str | None) -> Person:
        # An id that `collect` did not make is a login or a student number.
        own = keys[student] or [(ID, student)]
        return Person(name, tuple(dict.fromkeys([*own, (EMAIL, email)] if email else own)))

    return {student: person(student, *details[student]) for student in sorted(details)}


def save_students(
    gradebook: Gradebook, before: Mapping[str, Person], after: Mapping[str, Person]
) -> None:
    """Writes what has changed. The caller commits."""
    changed = {student: p for student, p in after.items() if p != before.get(student)}
    records = {record.id: record for record in gradebook.db.query(Student)}
    for student, person in changed.items():
        record = records.get(student) or Student(id=student)
        if person.name != before.get(student, Person()).name:
            # A name with a comma is in an order of its own, so it is kept whole.
            first, _, last = (
                ("", "", person.name) if "," in person.name else person.name.rpartition(" ")
            )
            record.first_name, record.last_name = first[:128] or None, last[:128]
        record.email = record.email or next(iter(person.values(EMAIL)), None)
        gradebook.db.add(record)
    owners = {key: student for student, person in changed.items() for key in person.keys}
    rows = [{"kind": kind, "value": value, "student": s} for (kind, value), s in owners.items()]
    put_rows(gradebook, IDENTITIES, rows)
