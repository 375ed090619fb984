"""What is to be sent to Canvas for each student, or why nothing may be. It sends nothing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from heldout.course.status import ClassStatus
from heldout.gradebook.posted import Posted
from heldout.lms.canvas import CanvasDetails, CanvasSubmission
from heldout.lms.gradesheet import scaled
from heldout.lms.times import sequence_of
from heldout.model.text import number, rounded

EXCUSED = "Excused in Canvas"
_COMMENT = "Your report is attached. Download it, and open it in a browser. (heldout report {})"
_VERSION = re.compile(r"\(heldout report (\w+)\)")


class Posting(Struct, frozen=True):
    student: str
    # Why nothing is sent, and what of that is about this student alone.
    obstacle: str = ""
    detail: str = ""
    # On Canvas's scale: what it has, and what it should have.
    before: float | None = None
    score: float = 0
    # Whether Canvas lacks that mark for the latest attempt.
    grades: bool = False
    # The version of the reports, if Canvas lacks it.
    report: str = ""
    # Whether Canvas has to be told to take no late penalty of its own.
    waives: bool = False

    @property
    def has_news(self) -> bool:
        return self.grades or bool(self.report) or self.waives

    @property
    def comment(self) -> str:
        return _COMMENT.format(self.report)


@dataclass
class PostingRule:
    status: ClassStatus
    details: CanvasDetails
    # These four are by student.
    submissions: dict[str, CanvasSubmission]
    posted: dict[str, Posted]
    # All of their group in Canvas.
    groups: Mapping[str, list[str]]
    # The version of their reports.
    reports: Mapping[str, str]

    def related(self, student: str) -> list[str]:
        """Those whose submissions have a bearing on this student's mark."""
        found = {student, *self.status.teams.partners(student), *self.groups.get(student, ())}
        return sorted(one for one in found if one in self.submissions)

    def reached(self, student: str) -> list[str]:
        """Unless it is told otherwise, Canvas gives a member's mark to the whole group."""
        is_shared = student in self.groups and not self.details.grade_group_students_individually
        return self.groups[student] if is_shared else [student]

    def posting(self, student: str) -> Posting:
        own = self._alone(student)
        others = [one for one in self.reached(student) if one != student]
        if not (own.grades or own.waives):
            return own
        for other in others:
            if self.submissions[other].excused:
                # Canvas spares them the group's mark, but not its status as to lateness.
                is_harmed = own.waives
            else:
                theirs = self._alone(other)
                is_harmed = bool(theirs.obstacle) or theirs.score != own.score
            if is_harmed:
                return Posting(
                    student,
                    "Canvas would also change a partner who must not get this mark. Tick "
                    '"Assign grades to each student individually" in the assignment\'s settings',
                    other,
                )
        return own

    def _alone(self, student: str) -> Posting:
        marks, theirs = self.status.students[student].marks, self.submissions.get(student)
        if theirs is None:
            return Posting(student, "They are not an active student with this assignment in Canvas")
        if theirs.excused:
            return Posting(student, EXCUSED)
        if not all(map(self._is_pulled, [student, *self.status.teams.partners(student)])):
            return Posting(student, "Canvas has a newer attempt. Pull and grade again")
        if marks.is_excused or not self._has_same_due_date(student):
            return Posting(student, "Canvas has changed their due date or excusal. Pull again")
        if marks.total is None:
            return Posting(student, marks.state.capitalize(), marks.remark)
        if student not in self.reports:
            return Posting(student, "The report could not be written")
        score = scaled(marks.total, marks.points, self.details.points_possible or 0)
        before = None if theirs.entered_score is None else rounded(theirs.entered_score)
        posted, by_hand = self.posted.get(student, Posted()), theirs.late_policy_status
        if theirs.grader_id is not None and before not in (None, score, *posted.scores):
            return Posting(
                student,
                "Someone gave another mark in Canvas. To replace it, delete it there",
                f"{number(before or 0)} there, {number(score)} here",
            )
        is_waived = posted.waived == (theirs.attempt or 0)
        is_forgiven = by_hand == "extended" or (by_hand == "none" and not is_waived)
        if marks.lateness.share and is_forgiven:
            return Posting(
                student,
                "Someone set it to not late in Canvas. Give an extension with `heldout extend`, "
                "or set it back to late there",
            )
        # With a penalty of its own, heldout also has the say on grace and on extensions.
        is_ours = self.status.deadlines.policy.penalises and by_hand is None
        waives = by_hand != "none" if marks.lateness.share else theirs.late and is_ours
        is_attached = _last_report(theirs) == self.reports[student]
        report = "" if is_attached else self.reports[student]
        grades = before != score or theirs.grade_matches_current_submission is False
        return Posting(
            student, before=before, score=score, grades=grades, report=report, waives=waives
        )

    def _is_pulled(self, student: str) -> bool:
        """Whether their latest attempt in Canvas, if any, has been collected."""
        if not ((own := self.submissions.get(student)) and own.submitted_at):
            return True
        related = self.related(student)
        same = [one for one in related if self.submissions[one].file_ids == own.file_ids]
        # Canvas stamps each member's copy of an attempt in turn.
        times = (self.submissions[one].submitted_at for one in same)
        latest, receipts = sequence_of(min(filter(None, times))), self.status.deadlines.receipts
        held = (receipts[one].sequence for one in same if one in receipts)
        return any(sequence.startswith("time") and sequence >= latest for sequence in held)

    def _has_same_due_date(self, student: str) -> bool:
        deadlines, due = self.status.deadlines, self.submissions[student].cached_due_date
        known = deadlines.dues.get(student, "")
        return not deadlines.policy.penalises or known == (
            deadlines.policy.timestamp(due) if due else ""
        )


def _last_report(submission: CanvasSubmission) -> str:
    comments = sorted(submission.submission_comments, key=lambda comment: comment.id)
    texts = (one.comment or "" for one in comments if one.author_id != submission.user_id)
    return ["", *_VERSION.findall(" ".join(texts))][-1]
