"""The one rule for whose work gives each student their mark.

A group's work lies in the folder of one member, its holder, and is graded and marked under their
name. The others' status is the holder's, but for what is personal: the deadline, an adjustment,
and being excused.
"""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from heldout.course.attempts import SECRET
from heldout.course.lateness import Deadlines
from heldout.model.marks import NEVER_GRADED, Marks, Sharing
from heldout.model.teams import Team, Teams

if TYPE_CHECKING:
    from heldout.course.status import StudentStatus


class SharingRule:
    def __init__(self, alone: dict[str, "StudentStatus"], teams: Teams, deadlines: Deadlines):
        """`alone` has each student as if nobody had partners."""
        self.teams, self.deadlines = teams, deadlines
        self.rows = {student: own.stored for student, own in alone.items()}
        self.students = {student: self._without_copy(own) for student, own in alone.items()}

    def applied(self) -> dict[str, "StudentStatus"]:
        return {student: self._status(student) for student in self.students}

    def _without_copy(self, own: "StudentStatus") -> "StudentStatus":
        """A copy of a group's marks says nothing of what the student has done themselves."""
        if not (own.stored and own.stored.is_copy):
            return own
        if self._has_folder(own.marks.student):
            return replace(own, marks=replace(own.marks, outdated=NEVER_GRADED))
        marks = Marks(own.marks.student, own.marks.assignment, name=own.marks.name, is_missing=True)
        return replace(own, marks=marks, stored=None, attempt=None)

    def _status(self, student: str) -> "StudentStatus":
        own, teams = self.students[student], self.teams.of(student)
        partners = [one for one in self.teams.partners(student) if one in self.students]
        adjustment = self.teams.adjustments.get(student)
        is_excused = student in self.deadlines.excused
        if not (teams or adjustment or is_excused):
            return own
        doubt = self._doubt(student)
        if teams and not doubt and (workers := self._workers(teams[0])):
            own = self._with_work_of(own, workers)
        if adjustment and own.attempt and not adjustment.is_for(partners):
            doubt = doubt or "Their adjustment dates from another group: confirm or remove it."
        names = tuple(self.students[one].person.name or one for one in partners)
        sharing = Sharing(own.marks.holder, names, adjustment, doubt)
        is_missing = own.marks.is_missing and not doubt
        marks = replace(own.marks, sharing=sharing, is_excused=is_excused, is_missing=is_missing)
        return replace(own, marks=marks)

    def _doubt(self, student: str) -> str:
        """Why it takes a person to say which work is theirs, or ""."""
        if not (teams := self.teams.of(student)):
            return ""
        workers = self._workers(teams[0])
        for member in (student, *(own.marks.student for own in workers)):
            if len(several := self.teams.of(member)) > 1:
                names = " and ".join(team.name for team in several)
                return f"{member} is in more than one group: {names}."
        who = " and ".join(sorted(own.marks.student for own in workers))
        if len({own.attempt.work for own in workers if own.attempt}) > 1:
            return f"{who} are in {teams[0].name}, and handed in different work."
        if any(_by_hand(own) - _by_hand(workers[0]) for own in workers[1:]):
            return f"{who} are in {teams[0].name}, and their work was marked differently."
        return ""

    def _workers(self, team: Team) -> list["StudentStatus"]:
        """The members whose work could be the team's. The holder comes first."""

        def is_set_aside(own: "StudentStatus") -> bool:
            work = own.attempt and own.attempt.work
            return work == self.teams.set_aside.get(own.marks.student)

        def most_to_keep(own: "StudentStatus") -> tuple[bool, bool, int]:
            return own.stored is None, bool(own.stored and own.stored.is_copy), -len(_by_hand(own))

        members = (self.students[one] for one in team.members if one in self.students)
        found = [own for own in members if own.attempt]
        found = [own for own in found if self._has_folder(own.marks.student)] or found
        found = [own for own in found if not is_set_aside(own)] or found
        return sorted(found, key=most_to_keep)

    def _with_work_of(
        self, own: "StudentStatus", workers: list["StudentStatus"]
    ) -> "StudentStatus":
        student, holder = own.marks.student, workers[0]
        # Where several handed in the same files, the first to do so met the deadline for all.
        timed = [one for one in workers if one.attempt and one.attempt.timestamp] or workers
        times = [
            self.deadlines.lateness(student, one.attempt, one.marks.student)
            for one in timed
            if one.attempt
        ]
        lateness = min(times, key=lambda late: (late.unknown, late.days))
        if own is holder:
            return replace(own, marks=replace(own.marks, lateness=lateness))
        if student in self.deadlines.excused:
            marks = Marks(student, own.marks.assignment, name=own.marks.name)
            return own if own.attempt else replace(own, marks=marks)
        assert holder.attempt
        # The exchange delivers a report by this secret, so the holder's would send it to them.
        receipts = {file: data for file, data in holder.attempt.receipts.items() if file != SECRET}
        if own.attempt and SECRET in own.attempt.receipts:
            receipts[SECRET] = own.attempt.receipts[SECRET]
        marks = replace(holder.marks, student=student, name=own.marks.name, lateness=lateness)
        return replace(
            own,
            marks=replace(marks, sharing=Sharing(holder.marks.student)),
            stored=self.rows[student],
            attempt=replace(holder.attempt, receipts=receipts),
            result=holder.result,
            shared=holder.stored,
        )

    def _has_folder(self, student: str) -> bool:
        return self.deadlines.course.has_work(self.deadlines.name, student)


def _by_hand(own: "StudentStatus") -> set[object]:
    given = own.stored.given_by_hand if own.stored else []
    return {(mark.question, mark.manual, mark.extra_credit, mark.comment) for mark in given}
