"""`heldout collect`: an LMS download into `submitted/`."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from heldout.commands.listing import say_list, say_students, untimed_notices
from heldout.commands.terminal import say
from heldout.course.attempts import (
    Change,
    Receipt,
    Shelf,
    content_digest,
    earlier_attempts,
    without_receipts,
)
from heldout.course.deadlines import Policy, read_policy
from heldout.course.gradebook import Gradebook, open_gradebook, transaction
from heldout.course.lateness import move_extension, read_extensions, read_lateness
from heldout.course.locking import exclusive
from heldout.course.roster import read_students, save_students
from heldout.course.settings import Course, load_course
from heldout.lms.archive import open_download
from heldout.lms.directory import Directory
from heldout.lms.downloads import Attempt, Download, Sender, has_notebook, sort_download
from heldout.lms.layouts import Expected
from heldout.lms.matching import find_students
from heldout.lms.placing import Placing, place
from heldout.lms.sheets import Sheet, read_sheet
from heldout.lms.times import read_lms_time, sequence_of
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError
from heldout.model.text import count


def run(name: str, download: Path, roster: Path | None) -> int:
    course = load_course()
    course.require_assignment(name)
    policy = read_policy(course.config, name)
    with open_download(download) as listing:
        found = sort_download(listing, Expected(name, _file_names(course, name)))
        _check_download(course, name, download, found)
        sheet = read_sheet(roster, name, found.senders[0].person.keys[0][0]) if roster else None
        with exclusive(course, name, say), open_gradebook(course) as gradebook:
            with transaction(gradebook):
                known = read_students(gradebook, course)
                directory = Directory(known)
                placing = place(directory, found.senders, sheet)
                times = _read_times(placing, sheet, policy)
                save_students(gradebook, known, directory.students)
                for assignment in course.assignment_names():
                    _hand_over_extensions(gradebook, assignment, directory)
            changes = _store(gradebook, course, name, placing, times)
            tally = Counter(changes.values())
            parts = [f"{count(len(changes), 'submission')} from {found.source}"]
            parts += [f"{tally[change]} {change}" for change in Change if tally[change]]
            say(f"{name}: {', '.join(parts)}.")
            _say_details(gradebook, course, name, directory, placing, changes)
    unplaced = [f"{who}: {why}" for who, why in [*placing.unplaced, *found.unplaced.items()]]
    say_list("Not placed", unplaced)
    if changes:
        say(f"Next: heldout grade {name}")
    return 1 if unplaced or tally[Change.OLDER] else 0


def _file_names(course: Course, name: str) -> set[str]:
    return {path.name for path in course.folder(course.source, name).rglob("*")}


def _check_download(course: Course, name: str, path: Path, found: Download) -> None:
    if not found.senders:
        say_list("Not placed", [f"{file}: {why}" for file, why in found.unplaced.items()])
        raise HeldoutError(
            f"{path} holds no submissions. heldout reads downloads from Canvas, Moodle, Blackboard "
            "and Brightspace, and folders with an ID.ipynb or an ID/ for each student."
        )
    sent = [{Path(file).name for file in sender.attempts[-1].files} for sender in found.senders]

    def senders_of(assignment: str) -> int:
        notebooks = {file for file in _file_names(course, assignment) if has_notebook([file])}
        return sum(not notebooks.isdisjoint(files) for files in sent)

    likely = max(course.assignment_names(), key=senders_of)
    if senders_of(likely) > max(senders_of(name), len(sent) / 2, 1):
        raise HeldoutError(
            f"Most of the notebooks in {path} are named as in {likely}, not {name}, so nothing was "
            "collected. Check the download and the assignment's name."
        )


def _read_times(placing: Placing, sheet: Sheet | None, policy: Policy) -> dict[str, datetime]:
    """Moodle gives the times in its worksheet, not in the download."""
    times = {}
    for student, row in placing.rows.items():
        if sheet and student in placing.senders and row.handed_in.strip("-"):
            try:
                times[student] = read_lms_time(row.handed_in)
            except ValueError as error:
                if policy.due:
                    raise HeldoutError(
                        f"{sheet.table.where(row.index)}: {error}. Use the worksheet as Moodle "
                        "wrote it, or write the time as 2027-03-05 23:59."
                    ) from None
    given = [*times.values(), *(sender.attempts[-1].time for sender in placing.senders.values())]
    if policy.due and not policy.zone and any(time and not time.tzinfo for time in given):
        raise HeldoutError(
            "The LMS gives its times without a zone. Set c.Heldout.timezone in nbgrader_config.py "
            'to the one that it shows you, such as "America/Los_Angeles", and collect again.'
        )
    return times


def _hand_over_extensions(gradebook: Gradebook, name: str, directory: Directory) -> None:
    for typed in read_extensions(gradebook, name).keys() - directory.students.keys():
        if len(students := find_students(typed, directory.students)) == 1:
            move_extension(gradebook, name, typed, students[0])


def _store(
    gradebook: Gradebook, course: Course, name: str, placing: Placing, times: Mapping[str, datetime]
) -> dict[str, Change]:
    shelf, policy = Shelf(gradebook, course, name), read_policy(course.config, name)

    def unpack(attempt: Attempt, time: datetime | None) -> tuple[Files, Receipt]:
        files = without_receipts(attempt.read())
        sequence = sequence_of(time, attempt.number)
        timestamp = policy.timestamp(time) if time else ""
        return files, Receipt(content_digest(files), sequence, timestamp, attempt.late)

    def store(student: str, sender: Sender) -> None:
        *earlier, latest = sender.attempts
        files, receipt = unpack(latest, latest.time or times.get(student))
        changes[student] = shelf.put_latest(student, files, receipt)
        for attempt in earlier:
            try:
                shelf.keep_earlier(student, *unpack(attempt, attempt.time))
            except HeldoutError as error:
                placing.notices.append(f"An earlier attempt by {student} was not kept: {error}")
        if not has_notebook(files) and any(has_notebook(attempt.files) for attempt in earlier):
            placing.notices.append(
                f"The latest attempt by {student} has no notebook, but an earlier one has: "
                f"see {earlier_attempts(course, name) / student}."
            )

    changes: dict[str, Change] = {}
    try:
        for student, sender in placing.senders.items():
            try:
                store(student, sender)
            except (HeldoutError, OSError) as error:
                placing.unplaced.append((str(sender.person), str(error)))
    finally:
        with transaction(gradebook):
            shelf.save(gradebook)
    return changes


def _say_details(
    gradebook: Gradebook,
    course: Course,
    name: str,
    directory: Directory,
    placing: Placing,
    changes: Mapping[str, Change],
) -> None:
    again = [
        s for s, c in changes.items() if c == Change.REPLACED or placing.senders[s].attempts[1:]
    ]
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
    handed_in = {*course.students(name), *placing.senders}
    absent = [student for student in placing.rows or directory.students if student not in handed_in]
    say_students(
        "Nothing collected from" if placing.unplaced else "Handed in nothing", absent, directory
    )
    extensions = read_extensions(gradebook, name)
    placing.notices += [
        f"Moodle shows an extension for {student}. To count it, use `heldout extend`."
        for student, row in placing.rows.items()
        if student in late and student not in extensions and "extension" in row.status.lower()
    ]
    untimed = untimed_notices(gradebook, course, name, changes, directory)
    say_list("Notes", placing.notices + untimed)
