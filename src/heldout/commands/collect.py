"""`heldout collect`: an LMS download into `submitted/`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from heldout.commands.listing import due_notices, say_list, say_students, untimed_notices
from heldout.commands.reporting import refresh_reports
from heldout.commands.terminal import say
from heldout.course.attempts import (
    Change,
    Receipt,
    Shelf,
    content_digest,
    earlier_attempts,
    without_receipts,
)
from heldout.course.deadlines import read_policy
from heldout.course.gradebook import Gradebook, open_gradebook, transaction
from heldout.course.lateness import (
    move_extension,
    policy_in_force,
    read_extensions,
    read_lateness,
    save_dues,
)
from heldout.course.locking import exclusive
from heldout.course.roster import read_students, save_students
from heldout.course.settings import Course, load_course
from heldout.lms.archive import open_download
from heldout.lms.directory import Directory, find_students
from heldout.lms.downloads import Download, HandIn, Sender, has_notebook, read_download
from heldout.lms.times import sequence_of
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError
from heldout.model.text import count


def run(name: str, download: Path, roster: Path | None) -> int:
    course = load_course()
    course.require_assignment(name)
    file_names = {
        assignment: {file.name for file in course.folder(course.source, assignment).rglob("*")}
        for assignment in course.assignment_names()
    }
    with (
        open_download(download) as listing,
        exclusive(course, name, say),
        open_gradebook(course) as gradebook,
    ):
        policy = policy_in_force(gradebook, course, name)
        with transaction(gradebook):
            known = read_students(gradebook, course)
            found = read_download(listing, name, file_names, known, roster, policy.clock)
            save_students(gradebook, known, found.directory.students)
            moved = save_dues(gradebook, name, policy, found.dues)
            for assignment in file_names:
                _hand_over_extensions(gradebook, assignment, found.directory)
        found.notices += due_notices(moved)
        changes = _store(gradebook, course, name, found)
        refresh_reports(
            course, gradebook, name, [s for s in moved if changes.get(s) != Change.REPLACED]
        )
        tally = Counter(changes.values())
        parts = [f"{count(len(changes), 'submission')} from {found.source}"]
        parts += [f"{tally[change]} {change}" for change in Change if tally[change]]
        say(f"{name}: {', '.join(parts)}.")
        _say_details(gradebook, course, name, found, changes)
    say_list("Not placed", found.unplaced)
    if changes:
        say(f"Next: heldout grade {name}")
    return 1 if found.unplaced or tally[Change.OLDER] else 0


def _hand_over_extensions(gradebook: Gradebook, name: str, directory: Directory) -> None:
    for typed in read_extensions(gradebook, name).keys() - directory.students.keys():
        if len(students := find_students(typed, directory.students)) == 1:
            move_extension(gradebook, name, typed, students[0])


def _store(gradebook: Gradebook, course: Course, name: str, found: Download) -> dict[str, Change]:
    shelf, policy = Shelf(gradebook, course, name), read_policy(course.config, name)

    def unpack(attempt: HandIn) -> tuple[Files, Receipt]:
        files = without_receipts(attempt.read())
        sequence = sequence_of(attempt.time, attempt.number)
        timestamp = policy.timestamp(attempt.time) if attempt.time else ""
        return files, Receipt(content_digest(files), sequence, timestamp, attempt.late)

    def store(student: str, sender: Sender) -> None:
        *earlier, latest = sender.attempts
        files, receipt = unpack(latest)
        changes[student] = shelf.put_latest(student, files, receipt)
        for attempt in earlier:
            try:
                shelf.keep_earlier(student, *unpack(attempt))
            except HeldoutError as error:
                found.notices.append(f"An earlier attempt by {student} was not kept: {error}")
        if not has_notebook(files) and any(has_notebook(attempt.files) for attempt in earlier):
            found.notices.append(
                f"The latest attempt by {student} has no notebook, but an earlier one has: "
                f"see {earlier_attempts(course, name) / student}."
            )

    changes: dict[str, Change] = {}
    try:
        for student, sender in found.senders.items():
            try:
                store(student, sender)
            except (HeldoutError, OSError) as error:
                found.unplaced.append(f"{sender.person}: {error}")
    finally:
        with transaction(gradebook):
            shelf.save(gradebook)
    return changes


def _say_details(
    gradebook: Gradebook,
    course: Course,
    name: str,
    found: Download,
    changes: Mapping[str, Change],
) -> None:
    directory = found.directory
    again = [s for s, c in changes.items() if c == Change.REPLACED or found.senders[s].attempts[1:]]
    kept = earlier_attempts(course, name).relative_to(course.root)
    say_students(f"With earlier attempts, kept in {kept}", again, directory)
    say_students(
        "With the same files but a new time (check that the download is as new as the sheet)",
        [student for student, change in changes.items() if change == Change.RETIMED],
        directory,
    )
    say_students(
        "Left as they were, since a later attempt is there (to go back, delete its folder first)",
        [student for student, change in changes.items() if change == Change.OLDER],
        directory,
    )
    lateness = read_lateness(gradebook, course, name, changes)
    late = {student: late.days for student, late in lateness.items() if late.days}
    say_list("Late", [f"{directory.describe(s)}: {count(days, 'day')}" for s, days in late.items()])
    handed_in = {*course.students(name), *found.senders}
    absent = [student for student in found.rows or directory.students if student not in handed_in]
    say_students(
        "Nothing collected from" if found.unplaced else "Handed in nothing", absent, directory
    )
    untimed = untimed_notices(gradebook, course, name, changes, directory)
    say_list("Notes", found.notices + untimed)
