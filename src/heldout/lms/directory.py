"""The students of a course, with every id that each has gone by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from heldout.lms.matching import Match, match_people
from heldout.model.people import EMAIL, Key, Person, is_passing


class Directory:
    def __init__(self, known: Mapping[str, Person]) -> None:
        self.students = dict(known)
        self._ids = {student.casefold() for student in known}
        self._keys = {_folded(key) for person in known.values() for key in person.keys}

    def match(self, people: Sequence[Person]) -> list[Match]:
        return match_people(people, self.students)

    def add(self, person: Person) -> str:
        """Gives a new student an id that is safe as the name of a folder."""
        kind, value = person.keys[0]
        text = value.partition("@")[0] if kind == EMAIL else value
        safe = re.sub(r"[^\w.@-]+", "_", unicodedata.normalize("NFC", text))
        student = base = safe[:60].strip("._-") or "student"
        copies = 1
        while student.casefold() in self._ids:
            copies += 1
            student = f"{base}-{copies}"
        self._ids.add(student.casefold())
        self.students[student] = Person()
        self.learn(student, person)
        return student

    def learn(self, student: str, person: Person, *, rename: bool = False) -> None:
        """Notes more ids for a student. An id stays with the first student who had it."""
        old = self.students[student]
        new = {_folded(key): key for key in person.keys if _folded(key) not in self._keys}
        self._keys.update(new)
        name = (person.name or old.name) if rename else (old.name or person.name)
        self.students[student] = Person(name, (*old.keys, *new.values()))

    def has_lasting_id(self, student: str) -> bool:
        return not all(is_passing(kind) for kind, _ in self.students[student].keys)

    def describe(self, student: str) -> str:
        name = self.students.get(student, Person()).name
        return f"{student} ({name})" if name and name != student else student


def _folded(key: Key) -> Key:
    return key[0], key[1].casefold()
