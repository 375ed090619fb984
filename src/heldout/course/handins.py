"""Handing in to the server, and one student's receipts."""

from datetime import datetime
from functools import partial
from pathlib import Path

from msgspec import Struct

from heldout.course.attempts import RECEIPTS, TIMESTAMP, Attempt, read_attempt
from heldout.course.collect import (
    content_digest,
    earlier_attempts,
    folder_digest,
    receive,
    timestamp_in,
)
from heldout.course.publish import Offer, released_assignment
from heldout.course.settings import Course
from heldout.course.uploads import SentWork, read_upload
from heldout.gradebook.roster import Receipt
from heldout.grading.pool import Pool
from heldout.lms.archive import PackedFile
from heldout.lms.downloads import HandIn
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.marks import Lateness
from heldout.model.text import count, number
from heldout.model.trees import read_plain_files, restore, signature

DIGEST_SHOWN = 12


class KeptAttempt(Struct, frozen=True):
    folder: Path
    digest: str
    # None for work that was collected without one.
    time: datetime | None
    lateness: Lateness

    def read(self) -> Files:
        files = read_plain_files(self.folder)
        return {path: data for path, data in files.items() if path not in RECEIPTS}


class Received(Struct, frozen=True):
    attempt: KeptAttempt
    upload: SentWork
    # None where the very same files were there already, and keep their time.
    receipt: Receipt | None


class Unconfirmed(Exception):
    """It would replace work that is less late. The message states the cost."""

    def __init__(self, cost: str, days: int) -> None:
        super().__init__(cost)
        self.days = days


def hand_in(pool: Pool, offer: Offer, sent: Files, late_days: int) -> Received:
    """`late_days` is what the student has agreed to. It returns once it is on disk."""
    course, name, student = offer.course, offer.name, offer.student
    if offer.shows_marks:
        raise NotGraded(f"The marks for {name} are out, so it is closed. Ask your instructor.")
    if student in course.excluded_students:
        raise NotGraded("Your work is not graded in this course. Ask your instructor.")
    if (most := course.max_file_bytes) and any(len(data) > most for data in sent.values()):
        raise NotGraded(f"A file is over the limit of {most / 1e6:g} MB. Clear its outputs.")
    upload = pool.read(read_upload, released_assignment(course, name), sent, latest_files(offer))
    before = current_attempt(offer)
    if before and content_digest(upload.files).startswith(before.digest):
        return Received(before, upload, None)
    if before and (days := _days_at_stake(offer, before)) > late_days:
        raise Unconfirmed(_cost_of_replacing(offer, before), days)
    files = {p: PackedFile(p, len(data), partial(bytes, data)) for p, data in upload.files.items()}
    receipt = receive(course, name, offer.deadlines.policy, offer.holder, HandIn(files, offer.now))
    if not ((attempt := current_attempt(offer)) and receipt.digest.startswith(attempt.digest)):
        raise HeldoutError(f"Another program changed the work of {student} as it was written.")
    return Received(attempt, upload, receipt)


def cost_of(late: Lateness) -> str:
    """As in `2 days late, which costs 20% of the mark`."""
    cost = f"costs {number(100 * late.share)}% of the mark" if late.share else "costs no marks"
    return f"{count(late.days, 'day')} late, which {cost}"


def _days_at_stake(offer: Offer, before: KeptAttempt) -> int:
    """The most days that it would be late, for any member for whom it would be later."""
    attempt = Attempt("", {TIMESTAMP: timestamp_in(before.folder)})
    days = {who: offer.lateness_of(who).days for who in (offer.student, *offer.partners)}
    later = (who for who in days if days[who] > offer.deadlines.lateness(who, attempt).days)
    return max(map(days.__getitem__, later), default=0)


def _cost_of_replacing(offer: Offer, before: KeptAttempt) -> str:
    if offer.lateness.days <= before.lateness.days:
        return "This would replace your group's work, and be late for a partner who is due earlier."
    state = cost_of(before.lateness) if before.lateness.days else "on time"
    when = f" on {offer.clock(before.time)}" if before.time else ""
    return (
        f"What you handed in{when} is {state}. "
        f"This would take its place{' for your whole group' if offer.partners else ''}, and is "
        f"{cost_of(offer.lateness)}."
    )


def latest_files(offer: Offer) -> Files:
    if not offer.course.has_work(offer.name, offer.holder):
        return {}
    return read_attempt(offer.course, offer.name, offer.holder)[1].files


def current_attempt(offer: Offer) -> KeptAttempt | None:
    course = offer.course
    if not course.has_work(offer.name, offer.holder):
        return None
    folder = course.folder(course.submitted, offer.name, offer.holder)
    read = partial(folder_digest, folder)
    return _kept(offer, folder, course.memory.recall((folder, "digest"), signature(folder), read))


def attempts_of(offer: Offer) -> list[KeptAttempt]:
    """The one that counts, and then the earlier ones, the latest first."""
    if not (current := current_attempt(offer)):
        return []
    folders = (earlier_attempts(offer.course, offer.name) / offer.holder).glob("[!.]*")
    earlier = [_kept(offer, folder, folder.name) for folder in folders]
    earlier = [one for one in earlier if (one.digest, one.time) != (current.digest, current.time)]
    return [current, *sorted(earlier, key=lambda one: -one.time.timestamp() if one.time else 0)]


def _kept(offer: Offer, folder: Path, content: str) -> KeptAttempt:
    attempt, deadlines = Attempt("", {TIMESTAMP: timestamp_in(folder)}), offer.deadlines
    try:
        time = deadlines.handed_in(attempt)
    except ValueError:
        time = None
    lateness = deadlines.lateness(offer.student, attempt)
    return KeptAttempt(folder, content[:DIGEST_SHOWN], time, lateness)


def restore_hand_ins(course: Course) -> None:
    """After a kill. Only a student with an earlier attempt can have been between two."""
    for name in course.assignment_names():
        for folder in earlier_attempts(course, name).glob("[!.]*"):
            restore(course.folder(course.submitted, name, folder.name))
