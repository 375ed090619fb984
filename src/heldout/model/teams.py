"""Students who hand in one piece of work together.

Users read "group". In the code that word is taken, by the answers that fail in the same way.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from msgspec import Struct


class Origin(StrEnum):
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    ROSTER = "roster"
    STUDENTS = "students"


class Membership(StrEnum):
    IN = "in"
    # Named by a partner, and yet to confirm.
    INVITED = "invited"
    # Taken out by staff.
    OUT = "out"


class Team(Struct, frozen=True):
    origin: Origin
    name: str
    # By student id, in that order.
    listed: dict[str, Membership]

    @property
    def is_proposed(self) -> bool:
        return Membership.INVITED in self.listed.values()

    @property
    def members(self) -> list[str]:
        """Nobody, until all who were named have confirmed."""
        present = [student for student, one in self.listed.items() if one is Membership.IN]
        return [] if self.is_proposed else present


class Adjustment(Struct, frozen=True):
    """Points that one member gains or loses, whatever the work earns."""

    points: float
    # The member reads this, and their partners do not.
    reason: str
    # Who their partners were then.
    partners: tuple[str, ...]

    def is_for(self, partners: Iterable[str]) -> bool:
        """One partner in common makes it the same group."""
        now = set(partners)
        return not now.isdisjoint(self.partners) if self.partners else not now


@dataclass(frozen=True)
class Teams:
    """Those of one assignment, and what staff have decided about their members."""

    all: list[Team] = field(default_factory=list)
    # By student, the digest of work of their own that gives way to their group's.
    set_aside: dict[str, str] = field(default_factory=dict)
    adjustments: dict[str, Adjustment] = field(default_factory=dict)

    @cached_property
    def _by_member(self) -> dict[str, list[Team]]:
        found = defaultdict(list)
        for team in self.all:
            for student in team.members:
                found[student].append(team)
        return found

    @cached_property
    def taken_out(self) -> set[str]:
        """Of a team, and in no other."""
        listed = (pair for team in self.all for pair in team.listed.items())
        return {who for who, one in listed if one is Membership.OUT and not self.of(who)}

    def of(self, student: str) -> list[Team]:
        """More than one is for staff to settle."""
        return self._by_member.get(student, [])

    def partners(self, student: str) -> list[str]:
        return sorted({one for team in self.of(student) for one in team.members} - {student})
