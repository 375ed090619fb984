"""Telling which known student a person is, by the surest thing that they share."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from msgspec import Struct

from heldout.model.people import EMAIL, ID, LABEL, Key, Person, is_passing

_PERSONAL = (ID, EMAIL, LABEL)


class Match(Struct, frozen=True):
    student: str | None = None
    by_name: bool = False
    # With no student: those that it could be.
    candidates: tuple[str, ...] = ()


class _Rule(Struct, frozen=True):
    clues: Callable[[Person], Iterable[object]]
    allows: Callable[[Person, Person], bool] = lambda one, other: True


def match_people(people: Sequence[Person], known: Mapping[str, Person]) -> list[Match]:
    """A pair is made only where each has no other choice, so no student is matched twice."""
    matches = [Match()] * len(people)
    taken: set[str] = set()
    for rule in _RULES:
        options = _options(people, known, rule)
        by_name = rule is _RULES[-1]
        # A name counts only if it is unique, even when the namesake has been matched already.
        if not by_name:
            options = [
                set() if match.student else found - taken
                for match, found in zip(matches, options, strict=True)
            ]
        claims: dict[str, int] = defaultdict(int)
        for found in options:
            for student in found:
                claims[student] += 1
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
        or any(wanted == value.casefold() for kind, value in person.keys if not is_passing(kind))
    ] or [
        student for student, person in known.items() if _spellings(text) & _spellings(person.name)
    ]


def names_agree(one: Person, other: Person) -> bool:
    """Allows for a missing name, garbled accents, and a username or a group put in front."""
    plain = [re.sub(r"[^A-Za-z0-9]", "", person.name) for person in (one, other)]
    if plain[0] and plain[0] == plain[1]:
        return True
    fewer, more = sorted((set(words(one.name)), set(words(other.name))), key=len)
    return fewer <= more or bool(_spellings(one.name) & _spellings(other.name))


def words(text: str) -> list[str]:
    """In lower case, without accents and punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _options(people: Sequence[Person], known: Mapping[str, Person], rule: _Rule) -> list[set[str]]:
    holders = defaultdict(set)
    for student, person in known.items():
        for clue in rule.clues(person):
            holders[clue].add(student)
    return [
        {
            student
            for student in set().union(*(holders[clue] for clue in rule.clues(person)))
            if not _differ(person, known[student], (kind for kind, _ in _lms_ids(person)))
            and rule.allows(person, known[student])
        }
        for person in people
    ]


@cache
def _spellings(name: str) -> frozenset[str]:
    """`Jane Q Doe`, `Doe, Jane Q` and Canvas's `doejaneq` share one."""
    parts = words(name)[:12]
    return frozenset("".join(parts[start:] + parts[:start]) for start in range(len(parts)))


def _folded(person: Person, *kinds: str) -> set[str]:
    return {value.casefold() for kind, value in person.keys if kind in kinds}


def _differ(one: Person, other: Person, kinds: Iterable[str]) -> bool:
    pairs = ((_folded(one, kind), _folded(other, kind)) for kind in kinds)
    return any(ours and theirs and not ours & theirs for ours, theirs in pairs)


def _lms_ids(person: Person) -> list[Key]:
    return [(kind, value.casefold()) for kind, value in person.keys if kind not in _PERSONAL]


def _same_holder(one: Person, other: Person) -> bool:
    """A number that holds for one assignment could come from the wrong one, so it needs backing."""
    lasting = any(not is_passing(kind) for kind, _ in set(_lms_ids(one)) & set(_lms_ids(other)))
    return lasting or bool(_folded(one, EMAIL) & _folded(other, EMAIL)) or names_agree(one, other)


def _loose_ids(person: Person) -> set[str]:
    """Without a mail domain, or the leading zeros that a spreadsheet drops."""
    lasting = (value for kind, value in person.keys if not is_passing(kind))
    return {value.casefold().partition("@")[0].lstrip("0") for value in lasting}


def _names(person: Person) -> frozenset[str]:
    return frozenset().union(
        *map(_spellings, [person.name] if person.name else person.values(LABEL))
    )


_RULES = (
    _Rule(_lms_ids, _same_holder),
    _Rule(lambda person: _folded(person, ID, LABEL)),
    _Rule(lambda person: [id for id in _folded(person, *_PERSONAL) if "@" in id]),
    _Rule(_loose_ids, lambda a, b: names_agree(a, b) and not _differ(a, b, [EMAIL])),
    _Rule(_names, lambda a, b: not _differ(a, b, [ID, EMAIL])),
)
