"""Posting marks and reports to Canvas. Canvas itself says what is done, so a push can resume."""

import re
from collections.abc import Callable
from functools import partial

from heldout.course.feedback import settle
from heldout.course.posting import Posting, PostingRule
from heldout.course.pull import Track, read_groups
from heldout.course.settings import Course
from heldout.gradebook.database import Gradebook
from heldout.gradebook.posted import Posted, read_posted, write_posted
from heldout.lms.canvas import CanvasAssignment, CanvasDetails
from heldout.lms.connection import CanvasRefusal
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError
from heldout.model.marks import State
from heldout.model.text import count, number, rounded
from heldout.model.trees import digest

_COMMENTS = "submission_comments"
_KEY = re.compile(rb'<meta name="heldout-marks".*?>')


class Push:
    def __init__(
        self,
        course: Course,
        book: Gradebook,
        name: str,
        canvas: CanvasAssignment,
        tell: Callable[[str], None],
        track: Track,
    ) -> None:
        """Reads both sides, and changes nothing in Canvas."""
        self._course, self._book, self._name, self._canvas = course, book, name, canvas
        _require_gradable(canvas.details)
        active, groups = {user.id for user in canvas.students()}, read_groups(canvas, track)
        found = {user: own for user, own in canvas.submissions(_COMMENTS).items() if user in active}
        with course.locked(name, tell):
            settled = settle(course, book, name)
            self.status = status = settled.status
            final = (who for who, own in status.students.items() if own.marks.total is not None)
            reports = {
                who: _version(self._reports(who)) for who in final if who not in settled.failures
            }
        people = status.people.items()
        students = {user: who for who, person in people for user in person.values("canvas")}
        if new := sum(str(user) not in students for user in found):
            raise HeldoutError(
                f"Canvas has {count(new, 'student')} not known here. Run `heldout pull {name}`."
            )
        self._students = {user: students[str(user)] for user in found}
        members = ([self._students[u] for u in one if u in found] for one in groups.values())
        self._rule = PostingRule(
            status,
            canvas.details,
            {student: found[user] for user, student in self._students.items()},
            read_posted(book, canvas.address),
            {student: group for group in members for student in group},
            reports,
        )

    def plan(self) -> list[Posting]:
        """For everyone who has handed in, here or in Canvas."""
        theirs = self._rule.submissions
        return [
            self._rule.posting(student)
            for student, own in self.status.students.items()
            if own.marks.state not in (State.MISSING, State.EXCUSED)
            or (student in theirs and (theirs[student].attempt or theirs[student].excused))
        ]

    def is_seen_at_once(self, student: str) -> bool:
        """Even under a manual policy, a mark that has been posted stays in view."""
        is_posted = self._rule.submissions[student].posted_at is not None
        return is_posted or not self._canvas.details.post_manually

    def is_late_in_canvas(self, student: str) -> bool:
        return self._rule.submissions[student].late

    def send(self, planned: Posting) -> Posting:
        """Gives what was sent, or why it was not."""
        student = planned.student
        try:
            reports = self._reports(student)
            if _version(reports) != self._rule.reports[student]:
                return Posting(student, "The mark changed here meanwhile. Push again")
            user = self._rule.submissions[student].user_id
            uploads = reports.items() if planned.report else ()
            files = [self._canvas.upload(user, *upload) for upload in uploads]
            return self._canvas.connection.persist(partial(self._edit, planned, files))
        except CanvasRefusal as error:
            return Posting(student, str(error))

    def _edit(self, planned: Posting, files: list[int]) -> Posting:
        """Looks again first: time has passed, and a try that got no answer may have worked."""
        rule, student = self._rule, planned.student
        users = [rule.submissions[one].user_id for one in rule.related(student)]
        for user, submission in self._canvas.submissions(_COMMENTS, users).items():
            rule.submissions[self._students[user]] = submission
        now, theirs = self._rule.posting(student), rule.submissions[student]
        if now.obstacle:
            return now
        changes: dict[str, dict[str, object]] = {"submission": {}, "comment": {}}
        if now.grades:
            changes["submission"]["posted_grade"] = number(now.score)
        if now.waives:
            changes["submission"]["late_policy_status"] = "none"
        if now.report and files:
            changes["comment"] = {"text_comment": now.comment, "file_ids": files}
            changes["comment"] |= {"attempt": theirs.attempt} if theirs.attempt else {}
        if any(changes.values()):
            self._remember(now, is_sure=False)
            theirs = self._canvas.edit(theirs.user_id, **changes)
        if theirs.entered_score is None or rounded(theirs.entered_score) != now.score:
            raise CanvasRefusal("Canvas did not keep the mark as it was sent. Check it there")
        self._remember(now, is_sure=True)
        if theirs.points_deducted and self.status.students[student].marks.lateness.share:
            raise CanvasRefusal("Canvas took a late penalty as well. Set the status to None there")
        return planned

    def _remember(self, posting: Posting, *, is_sure: bool) -> None:
        """Before it is sent, so that whatever stops the push, the mark is known for heldout's."""
        known, posted = self._rule.posted, {}
        is_shared = posting.grades or posting.waives
        for student in self._rule.reached(posting.student) if is_shared else [posting.student]:
            old = known.get(student, Posted())
            scores = {posting.score} if is_sure else {posting.score, *old.scores}
            waived = (
                (self._rule.submissions[student].attempt or 0) if posting.waives else old.waived
            )
            posted[student] = Posted(tuple(sorted(scores)), waived)
        with self._book.transaction():
            write_posted(self._book, self._canvas.address, posted)
        known |= posted

    def _reports(self, student: str) -> Files:
        """None for work that only nbgrader has graded, unless it has made some."""
        folder = self._course.folder(self._course.feedback, self._name, student)
        rows = self.status.students[student].original
        paths = (folder / f"{notebook}.html" for notebook in (rows.notebook_rows if rows else ()))
        return {f"{path.stem}-report.html": path.read_bytes() for path in paths if path.exists()}


def _version(reports: Files) -> str:
    """Of what the student sees, so that a regrade that changes nothing sends them nothing."""
    seen = {name: _KEY.sub(b"", html, 1) for name, html in reports.items()}
    return digest(seen)[:10] if reports else ""


def _require_gradable(details: CanvasDetails) -> None:
    if not details.published:
        problem = "is not published. Publish it"
    elif details.moderated_grading and not details.grades_published:
        problem = "is moderated, so takes marks only from its moderator. Turn that off"
    elif details.grading_type in ("pass_fail", "not_graded") or not details.points_possible:
        problem = "takes no points. Give it points, and display its grade as points or a percentage"
    else:
        return
    raise HeldoutError(f'"{details.name}" {problem} in Canvas, and push again.')
