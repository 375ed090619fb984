"""A student as one source knows them: a file name, a row of a sheet, or the gradebook."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

# A kind and a value. Any kind but these three is an LMS's own id, of which a student has one.
Key = tuple[str, str]
# A login or a student number.
ID = "id"
EMAIL = "email"
# Text that may be any of an id, an address or a name, such as the name of a file.
LABEL = "label"


class Person(Struct, frozen=True):
    name: str = ""
    # The one that makes the best student id comes first.
    keys: tuple[Key, ...] = ()

    def values(self, kind: str) -> list[str]:
        return [value for own_kind, value in self.keys if own_kind == kind]

    def __str__(self) -> str:
        known_as = self.keys[0][1] if self.keys else ""
        return f"{self.name} ({known_as})" if self.name and known_as else self.name or known_as


class Visitor(NamedTuple):
    """Someone who has signed in to a server."""

    # A student's id, or the name of a member of staff.
    name: str
    is_staff: bool


def describe(student: str, people: Mapping[str, Person]) -> str:
    name = people.get(student, Person()).name
    return f"{student} ({name})" if name and name != student else student


def within(lms: str, assignment: str) -> str:
    """The kind of an id that holds for one assignment only."""
    return f"{lms}:{assignment}"


def is_passing(kind: str) -> bool:
    return ":" in kind
