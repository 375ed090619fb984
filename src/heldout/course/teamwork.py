"""What staff decide about group work. Each decision goes into the student's history."""

from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from heldout.course.attempts import SECRET, latest_attempt, read_attempt
from heldout.course.settings import Course
from heldout.course.status import ClassStatus, StudentStatus, read_status
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import TEAMWORK, write_notice
from heldout.gradebook.roster import read_receipts, write_receipts
from heldout.gradebook.teams import write_adjustment, write_set_aside, write_team
from heldout.model.errors import HeldoutError
from heldout.model.marks import MAX_NOTE, Marks
from heldout.model.teams import Adjustment, Membership, Team
from heldout.model.text import number, printable, rounded
from heldout.model.trees import digest

_CHANGED = "This has changed since you opened it. Reload the page."


class TeamStatus(Struct, frozen=True):
    team: Team
    # All who are listed, whether or not they count as members.
    listed: list[StudentStatus]
    # A digest of the work of each member who has some of their own.
    works: dict[str, str]

    @property
    def version(self) -> str:
        return digest(self.team, self.works, [own.marks.holder for own in self.listed])[:16]

    @property
    def members(self) -> list[Marks]:
        """Of those who are to get the group's mark."""
        everyone = (own.marks for own in self.listed if not own.marks.is_excused)
        return [marks for marks in everyone if marks.student in self.team.members]

    @property
    def holder(self) -> str:
        """Whose work counts for all, or "" where there is none or that is in doubt."""
        holders = (marks.holder for marks in self.members if not marks.sharing.doubt)
        return next((holder for holder in holders if holder in self.works), "")

    @property
    def doubts(self) -> list[str]:
        return sorted({marks.sharing.doubt for marks in self.members} - {""})


def by_team(course: Course, status: ClassStatus, only: str | None = None) -> list[TeamStatus]:
    """All, or those that list the one student. Those that need a person come first."""

    def team_status(team: Team) -> TeamStatus:
        listed = [status.students[who] for who in team.listed if who in status.students]
        works = {}
        for own in (own for own in listed if own.marks.student in team.members):
            if course.has_work(status.name, student := own.marks.student):
                works[student] = latest_attempt(course, status.name, student).work
            elif own.attempt and own.marks.holder == student:
                works[student] = own.attempt.work
        return TeamStatus(team, listed, works)

    chosen = (team for team in status.teams.all if only in (None, *team.listed))
    teams = (team_status(team) for team in chosen if not team.is_proposed)
    return sorted(teams, key=lambda one: not one.doubts)


@dataclass
class Teamwork:
    """Each change names the version that the person saw, and is refused if that is no more."""

    course: Course
    book: Gradebook
    name: str
    who: str

    def choose_work(self, version: str, student: str) -> None:
        """The others' own work stays where it is. If one hands in again, staff are asked again."""
        with self.book.transaction():
            seen = self._team(version)
            if student not in seen.works:
                raise HeldoutError(_CHANGED)
            for member, work in seen.works.items():
                write_set_aside(self.book, self.name, member, "none" if member == student else work)
            for member in seen.team.members:
                self._note(member, f"The work of {student} was chosen for {seen.team.name}.")

    def set_membership(self, version: str, student: str, membership: Membership) -> None:
        with self.book.transaction():
            seen = self._team(version)
            team = seen.team
            if student not in team.listed or membership is Membership.INVITED:
                raise HeldoutError(_CHANGED)
            if membership is Membership.OUT and student == seen.holder:
                self._pass_on(seen)
            changed = replace(team, listed=team.listed | {student: membership})
            write_team(self.book, self.name, changed)
            verb = "Put back into" if membership is Membership.IN else "Taken out of"
            self._note(student, f"{verb} {team.name}.")

    def adjust(self, version: str, student: str, points: float, reason: str) -> None:
        """0 points takes it back."""
        reason = printable(reason).strip()
        with self.book.transaction():
            status = read_status(self.course, self.book, self.name, student)
            marks = status.students[student].marks
            if version != marks.sharing.version or not marks.marks:
                raise HeldoutError(_CHANGED)
            if not abs(points) <= marks.points:
                limit = number(marks.points)
                raise HeldoutError(f"An adjustment is from -{limit} to {limit}, not {points:g}.")
            if (points := rounded(points)) and not 0 < len(reason) <= MAX_NOTE:
                raise HeldoutError(
                    f"Give the student the reason, in at most {MAX_NOTE:,} characters."
                )
            partners = tuple(status.teams.partners(student))
            new = Adjustment(points, reason, partners) if points else None
            if new != marks.sharing.adjustment:
                write_adjustment(self.book, self.name, student, new)
                given = f"Adjusted by {points:+g}: {reason}"
                self._note(student, given if new else "The adjustment was taken back.")

    def _pass_on(self, seen: TeamStatus) -> None:
        """Who holds a group's work is chance, so the rest do not lose it with them."""
        course, name = self.course, self.name
        heirs = [marks.student for marks in seen.members if marks.holder == seen.holder]
        if heirs := [one for one in heirs if one not in seen.works]:
            if not (files := read_attempt(course, name, seen.holder)[1].files):
                raise HeldoutError(f"The work of {seen.holder} cannot be read, to pass it on.")
            files.pop(SECRET, None)
            course.write(course.folder(course.submitted, name, heirs[0]), files)
            if receipt := read_receipts(self.book, name).get(seen.holder):
                write_receipts(self.book, name, {heirs[0]: receipt})

    def _team(self, version: str) -> TeamStatus:
        for one in by_team(self.course, read_status(self.course, self.book, self.name)):
            if one.version == version:
                return one
        raise HeldoutError(_CHANGED)

    def _note(self, student: str, text: str) -> None:
        write_notice(self.book, self.name, student, TEAMWORK, text, self.who)
