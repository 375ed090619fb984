"""Students choosing their own partners. A group counts once all who were named have confirmed."""

from collections.abc import Sequence

from msgspec.structs import replace

from heldout.course.publish import Offer
from heldout.course.status import known_people
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import TEAMWORK, write_notice
from heldout.gradebook.roster import read_people
from heldout.gradebook.teams import read_teams, write_team
from heldout.lms.directory import find_students
from heldout.model.errors import UsageError
from heldout.model.people import describe
from heldout.model.teams import Membership, Origin, Team
from heldout.model.text import count, shorten
from heldout.model.trees import digest

_CHANGED = "That has changed since you opened this page. Reload it."


class Partnering:
    """As it stands for one student. To change it, read it within a transaction."""

    def __init__(self, book: Gradebook, offer: Offer) -> None:
        self._book, self._offer, self.student = book, offer, offer.student
        self.most = offer.course.group_sizes.get(offer.name, 1)
        self._teams = read_teams(book, offer.name)
        listing = [team for team in self._teams.all if self.student in team.listed]
        self.teams = self._teams.of(self.student)
        self.proposals = [team for team in listing if team.is_proposed]
        self._is_taken_out = self.student in self._teams.taken_out

    @property
    def is_open(self) -> bool:
        """After the deadline, joining a group would be a way to hand in late for nothing."""
        offer = self._offer
        return self.most > 1 and not (offer.has_marks or offer.lateness.days or self._is_taken_out)

    @property
    def is_free(self) -> bool:
        """Whether they can name partners, or confirm being named."""
        has_agreed = any(team.listed[self.student] is Membership.IN for team in self.proposals)
        return self.is_open and not (self.teams or has_agreed)

    def can_end(self, team: Team) -> bool:
        """Once work is handed in, nobody can take their partners' claim to it away."""
        if team.is_proposed:
            return True
        has_work = any(self._offer.course.has_work(self._offer.name, one) for one in team.listed)
        return self.is_open and team.origin is Origin.STUDENTS and not has_work

    def shown(self, student: str) -> str:
        return describe(student, read_people(self._book, [student], student))

    def version(self, team: Team) -> str:
        """So that nobody confirms other partners than those they saw."""
        return digest(team.name, list(team.listed))[:16]

    def propose(self, typed: Sequence[str]) -> None:
        if not 0 < len(typed) < max(self.most, 2):
            raise UsageError(f"Name at least one partner, and at most {max(self.most - 1, 1)}.")
        students = sorted({self.student, *map(self._find, typed)})
        if len(students) == 1:
            raise UsageError("That is you. Name your partner.")
        for team in (*self.teams, *self.proposals):
            if list(team.listed) == students:
                # Two who name each other have both agreed.
                return self.confirm(self.version(team))
        self._require_free()
        for student in filter(self._teams.of, students):
            raise UsageError(f"{student} is in a group already.")
        listed = dict.fromkeys(students, Membership.INVITED) | {self.student: Membership.IN}
        team = Team(Origin.STUDENTS, f"{self.student}'s group", listed)
        write_team(self._book, self._offer.name, team)

    def confirm(self, version: str) -> None:
        team = self._seen(version)
        if team.listed[self.student] is Membership.IN:
            return
        self._require_free()
        team = replace(team, listed=team.listed | {self.student: Membership.IN})
        write_team(self._book, self._offer.name, team)
        for member in team.members:
            self._note(member, f"{', '.join(team.members)} have each confirmed {team.name}.")

    def end(self, version: str) -> None:
        """Declines, withdraws or leaves. The rest agreed to that group, so it ends for all."""
        if not self.can_end(team := self._seen(version)):
            raise UsageError("Only your instructor can change this group now.")
        write_team(self._book, self._offer.name, replace(team, listed={}))
        for member in team.members:
            self._note(member, f"{self.student} ended {team.name}.")

    def _find(self, typed: str) -> str:
        course = self._offer.course
        found = find_students(typed, known_people(course, self._book))
        if len(found) != 1 or found[0] in course.excluded_students:
            amount = count(len(found), "student") if found[1:] else "no student"
            raise UsageError(
                f"The course has {amount} called {shorten(typed, 80)!r}. Give your partner's id or "
                "email address."
            )
        return found[0]

    def _seen(self, version: str) -> Team:
        for team in (*self.teams, *self.proposals):
            if self.version(team) == version:
                return team
        raise UsageError(_CHANGED)

    def _require_free(self) -> None:
        if not self.is_open:
            raise UsageError("You cannot choose partners for this now. Ask your instructor.")
        if not self.is_free:
            raise UsageError("You have agreed to another group. Leave that one first.")

    def _note(self, student: str, text: str) -> None:
        write_notice(self._book, self._offer.name, student, TEAMWORK, text, self.student)
