"""The students of a course, every id that each has gone by, and which of them a person is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache

from msgspec import Struct

from heldout.model.people import EMAIL, ID, LABEL, Key, Person, is_passing

_PERSONAL = (ID, EMAIL, LABEL)


class Match(Struct, frozen=True):
    student: str | None = None
    by_name: bool = False
    # With no student: those that it could be.
    candidates: tuple[str, ...] = ()


class _Evidence(Struct, frozen=True):
    clues: Callable[[Person], Iterable[object]]
    allows: Callable[[Person, Person], bool] = lambda one, other: True


class Directory:
    def __init__(self, known: Mapping[str, Person]) -> None:
        self.students = dict(known)
        self._ids = {student.casefold() for student in known}
        self._keys = {_folded_key(key) for person in known.values() for key in person.keys}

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
        new = {_folded_key(key): key for key in person.keys if _folded_key(key) not in self._keys}
        self._keys.update(new)
        name = (person.name or old.name) if rename else (old.name or person.name)
        self.students[student] = Person(name, (*old.keys, *new.values()))


def match_people(people: Sequence[Person], known: Mapping[str, Person]) -> list[Match]:
    """A pair is made only where each has no other choice, so no student is matched twice."""
    matches = [Match()] * len(people)
    taken: set[str] = set()
    for evidence in _SUREST_FIRST:
        options = _options(people, known, evidence)
        by_name = evidence is _SUREST_FIRST[-1]
        # A name counts only if it is unique, even when the namesake has been matched already.
        if not by_name:
            options = [
                set() if match.student else found - taken
                for match, found in zip(matches, options, strict=True)
            ]
        claims = Counter(student for found in options for student in found)
        for index, found in enumerate(options):
            if matches[index].student or not (free := sorted(found - taken)):
                continue
            if len(found) == 1 and claims[free[0]] == 1:
                matches[index] = Match(free[0], by_name)
                taken.add(free[0])
            elif not matches[index].candidates:
                matches[index] = Match(candidates=tuple(free))
    return matches


def find_students(text: str, known: Mapping[str, Person]) -> list[str]:
    """The students that someone could mean by an id of any kind, an address or a name."""
    if text in known:
        return [text]
    wanted = text.casefold()
    return [
        student
        for student, person in known.items()
        if wanted == student.casefold()
        or any(wanted == value.casefold() for _, value in lasting(person).keys)
    ] or [student for student, person in known.items() if spellings(text) & spellings(person.name)]


def lasting(person: Person) -> Person:
    """Without the ids that hold for one assignment only."""
    return Person(person.name, tuple(key for key in person.keys if not is_passing(key[0])))


def names_agree(one: Person, other: Person) -> bool:
    """Allows for a missing name, garbled accents, and a username or a group put in front."""
    plain = [re.sub(r"[^A-Za-z0-9]", "", person.name) for person in (one, other)]
    if plain[0] and plain[0] == plain[1]:
        return True
    fewer, more = sorted((set(words(one.name)), set(words(other.name))), key=len)
    return fewer <= more or bool(spellings(one.name) & spellings(other.name))


def words(text: str) -> list[str]:
    """In lower case, without accents and punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@lru_cache(maxsize=4096)
def bare(text: str) -> str:
    """Its words, run together."""
    return "".join(words(text))


def _options(
    people: Sequence[Person], known: Mapping[str, Person], evidence: _Evidence
) -> list[set[str]]:
    holders = defaultdict(set)
    for student, person in known.items():
        for clue in evidence.clues(person):
            holders[clue].add(student)
    return [
        {
            student
            for student in set().union(*(holders[clue] for clue in evidence.clues(person)))
            if not _differ(person, known[student], (kind for kind, _ in _lms_ids(person)))
            and evidence.allows(person, known[student])
        }
        for person in people
    ]


@cache
def spellings(name: str) -> frozenset[str]:
    """`Jane Q Doe`, `Doe, Jane Q` and Canvas's `doejaneq` share one."""
    parts = words(name)[:12]
    return frozenset("".join(parts[start:] + parts[:start]) for start in range(len(parts)))


def _folded_key(key: Key) -> Key:
    return key[0], key[1].casefold()


def _folded(person: Person, *kinds: str) -> set[str]:
    return {value.casefold() for kind, value in person.keys if kind in kinds}


def _differ(one: Person, other: Person, kinds: Iterable[str]) -> bool:
    pairs = ((_folded(one, kind), _folded(other, kind)) for kind in kinds)
    return any(ours and theirs and not ours & theirs for ours, theirs in pairs)


def _lms_ids(person: Person) -> list[Key]:
    return [_folded_key(key) for key in person.keys if key[0] not in _PERSONAL]


def _same_holder(one: Person, other: Person) -> bool:
    """A number that holds for one assignment could come from the wrong one, so it needs backing."""
    for_good = any(not is_passing(kind) for kind, _ in set(_lms_ids(one)) & set(_lms_ids(other)))
    return for_good or bool(_folded(one, EMAIL) & _folded(other, EMAIL)) or names_agree(one, other)


def _loose_ids(person: Person) -> set[str]:
    """Without a mail domain, or the leading zeros that a spreadsheet drops."""
    return {value.casefold().partition("@")[0].lstrip("0") for _, value in lasting(person).keys}


def _names(person: Person) -> frozenset[str]:
    return frozenset().union(
        *map(spellings, [person.name] if person.name else person.values(LABEL))
    )


_SUREST_FIRST = (
    _Evidence(_lms_ids, _same_holder),
    _Evidence(lambda person: _folded(person, ID, LABEL)),
    _Evidence(lambda person: [id for id in _folded(person, *_PERSONAL) if "@" in id]),
    _Evidence(_loose_ids, lambda a, b: names_agree(a, b) and not _differ(a, b, [EMAIL])),
    _Evidence(_names, lambda a, b: not _differ(a, b, [ID, EMAIL])),
)
