"""A class as Canvas's API lists it, sorted into a download like any other."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from msgspec import Struct

from heldout.lms.archive import PackedFile, path_problem
from heldout.lms.canvas import CanvasFile, CanvasGroup, CanvasSubmission, CanvasUser
from heldout.lms.directory import Directory
from heldout.lms.downloads import (
    Destination,
    Download,
    Sender,
    attempts_of,
    check_assignment,
    enrol,
)
from heldout.lms.layouts import Upload, settle_canvas
from heldout.model.people import Person
from heldout.model.teams import Origin
from heldout.model.text import printable


class CanvasClass(Struct, frozen=True):
    title: str
    users: list[CanvasUser]
    # By user.
    submissions: dict[int, CanvasSubmission]
    groups: dict[CanvasGroup, list[int]]

    def works(self) -> list[list[CanvasSubmission]]:
        """For each latest attempt, the submissions that share it, the first to have it first."""
        group_of = {user: group for group, users in self.groups.items() for user in users}
        found = defaultdict(list)
        for user in self.users:
            if (own := self.submissions.get(user.id)) and own.submitted_at:
                found[group_of.get(user.id, user.id), own.file_ids].append(own)
        return [sorted(same, key=_time) for same in found.values()]

    def files(self) -> list[CanvasFile]:
        attempts = (one for work in self.works() for one in _history(work[0]))
        return list({file.id: file for one in attempts for file in one.attachments}.values())

    def download(self, read: Callable[[CanvasFile], bytes], to: Destination) -> Download:
        download = Download("Canvas", Directory(to.known))
        enrolled = enrol(download, [user.person for user in self.users])
        students = {user.id: who for user, who in zip(self.users, enrolled, strict=True)}
        given = {students[user]: own for user, own in self.submissions.items() if user in students}
        download.rows = {student: row for row, student in enumerate(given)}
        download.dues = {student: own.cached_due_date for student, own in given.items()}
        download.excused = [student for student, own in given.items() if own.excused]
        download.teams[Origin.CANVAS] = teams = {}
        for group, users in self.groups.items():
            name = f"{group.name[:200]} ({group.id})" if group.name in teams else group.name
            teams[name] = [students[user] for user in users if students.get(user) in given]
        for work in self.works():
            members = [students[own.user_id] for own in work]
            person = download.directory.students[members[0]]
            if problem := _problem(work[0]):
                download.unplaced.append(f"{person}: {problem}.")
            else:
                sender = _sender(person, work[0], read, to)
                download.senders |= dict.fromkeys(to.holders(members), sender)
        check_assignment(f'"{self.title}"', download.senders.values(), to)
        if gone := [u for u, own in self.submissions.items() if own.attempt and u not in students]:
            download.notices.append(
                "Passed over, as they are not active students of the course: the work of Canvas's "
                f"users {', '.join(map(str, gone))}."
            )
        return download


def _time(attempt: CanvasSubmission) -> datetime:
    assert attempt.submitted_at
    return attempt.submitted_at


def _history(latest: CanvasSubmission) -> list[CanvasSubmission]:
    """Canvas lists an attempt again each time that it is graded."""
    attempts = {one.submitted_at: one for one in (*latest.submission_history, latest)}
    return [one for time, one in attempts.items() if time and time <= _time(latest)]


def _problem(latest: CanvasSubmission) -> str:
    if not latest.attachments:
        return "the latest attempt has no file"
    return next(filter(None, (path_problem(_name(file)) for file in latest.attachments)), "")


def _name(file: CanvasFile) -> str:
    return printable(file.display_name).replace("/", "_").replace("\\", "_")


def _sender(
    person: Person, latest: CanvasSubmission, read: Callable[[CanvasFile], bytes], to: Destination
) -> Sender:
    def listed(attempt: CanvasSubmission) -> Iterable[tuple[Upload, PackedFile]]:
        files = [file for file in attempt.attachments if not path_problem(_name(file))]
        uploads = [Upload(person, _name(f), _time(attempt), f.id) for f in files]
        for upload, file in zip(settle_canvas([*uploads], to.expected, ()), files, strict=True):
            assert upload
            yield upload, PackedFile(upload.file, file.size or 0, partial(read, file))

    return Sender(person, attempts_of([pair for one in _history(latest) for pair in listed(one)]))
