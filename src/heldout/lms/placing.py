"""Deciding which student each row of a roster and each sender in a download is."""

from collections.abc import Sequence

from msgspec import Struct

from heldout.lms.directory import Directory
from heldout.lms.downloads import Sender
from heldout.lms.matching import Match, names_agree
from heldout.lms.sheets import Row, Sheet
from heldout.model.people import Person, is_passing


class Placing(Struct):
    # By student id.
    senders: dict[str, Sender] = {}
    rows: dict[str, Row] = {}
    # Who could not be placed, and why.
    unplaced: list[tuple[str, str]] = []
    notices: list[str] = []


def place(directory: Directory, senders: Sequence[Sender], roster: Sheet | None) -> Placing:
    """Adds to the directory whatever is new."""
    placing = Placing()
    if roster:
        _enrol(directory, roster, senders, placing)
    matches = directory.match([sender.person for sender in senders])
    for sender, match in zip(senders, matches, strict=True):
        person = sender.person
        if match.student:
            directory.learn(match.student, person)
            placing.senders[match.student] = sender
        elif any(map(directory.has_lasting_id, match.candidates)):
            way = "Collect with --roster: the LMS's own sheet, or a list with an `LMS id` column."
            placing.unplaced.append((str(person), f"could be {_either(match)}. {way}"))
        elif roster:
            way = "Add one with that name and that id (or `LMS id`), and collect again."
            placing.unplaced.append((str(person), f"matches no row of {roster.table.path}. {way}"))
        else:
            placing.senders[_add(directory, person, match, placing)] = sender
    return placing


def _enrol(
    directory: Directory, roster: Sheet, senders: Sequence[Sender], placing: Placing
) -> None:
    rows = roster.rows
    if roster.kind == "moodle" and not _is_own_worksheet(rows, senders):
        placing.notices.append(
            f"{roster.table.path} is not this download's worksheet, so it serves as a class list "
            "only and its times are not used."
        )
        rows = [Row(row.index, person) for row in rows if (person := _lasting(row.person)).keys]
    for row, match in zip(rows, directory.match([row.person for row in rows]), strict=True):
        student = match.student or _add(directory, row.person, match, placing)
        directory.learn(student, row.person, rename=True)
        placing.rows[student] = row
    placing.notices += [
        f"{roster.table.where(index)} has no id or address, and was passed over."
        for index in roster.passed_over
    ]


def _add(directory: Directory, person: Person, match: Match, placing: Placing) -> str:
    student = directory.add(person)
    if match.candidates:
        placing.notices.append(
            f"{directory.describe(student)} is a new student, though the name is also that of "
            f"{_either(match)}. Nothing shows whether they are the same person."
        )
    return student


def _is_own_worksheet(rows: Sequence[Row], senders: Sequence[Sender]) -> bool:
    listed = {key: row.person for row in rows for key in row.person.keys}
    sent = (sender.person for sender in senders)
    agree = [names_agree(one, listed[one.keys[0]]) for one in sent if one.keys[0] in listed]
    return 2 * sum(agree) > len(agree)


def _lasting(person: Person) -> Person:
    return Person(person.name, tuple(key for key in person.keys if not is_passing(key[0])))


def _either(match: Match) -> str:
    more = ["others"] if len(match.candidates) > 5 else []
    return " or ".join([*match.candidates[:5], *more])
