"""A download sorted into the course's students and their attempts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from heldout.lms.archive import MAX_ATTEMPT_BYTES, Listing, PackedFile, list_inner_zip, path_problem
from heldout.lms.directory import Directory, Match, bare, lasting, match_people, names_agree
from heldout.lms.layouts import LAYOUTS, Expected, Upload, Uploads, plain, settle_canvas
from heldout.lms.sheets import Sheet, SheetRow, read_sheet
from heldout.lms.times import CourseClock
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import Key, Person, describe
from heldout.model.teams import Origin

PLAIN = "a folder of notebooks"
# Where Moodle puts those who are in no group, or in several. Its folder has the number 0.
_UNGROUPED = "defaultgroup"


class HandIn(Struct, frozen=True):
    files: dict[str, PackedFile]
    time: datetime | None = None
    number: int = 0
    late: bool | None = None

    def read(self) -> Files:
        """A notebook that was handed in as a zip is unpacked."""
        files = _read(self.files)
        zips = [name for name in files if name.lower().endswith(".zip")]
        if len(zips) == 1 and not has_notebook(files):
            try:
                inner = list_inner_zip(zips[0], files[zips[0]])
                unpacked = _read({entry.path: entry for entry in inner.entries})
            except HeldoutError:
                # Grading says that it holds no notebook.
                return files
            if has_notebook(unpacked):
                del files[zips[0]]
                files |= unpacked
        return files


class Sender(Struct, frozen=True):
    person: Person
    # The latest comes last.
    attempts: list[HandIn]


class Destination(Struct, frozen=True):
    """What the course knows before a download is read."""

    assignment: str
    # The names of the source files of each of the course's assignments.
    file_names: Mapping[str, Collection[str]]
    known: Mapping[str, Person]
    clock: CourseClock
    # The names of the groups that Moodle has had.
    moodle_teams: Collection[str]
    # Given a group's members, those in whose folders its work is to lie.
    holders: Callable[[Sequence[str]], list[str]]

    @property
    def expected(self) -> Expected:
        return Expected(self.assignment, self.file_names[self.assignment])


class Download(Struct):
    source: str
    # The course's students, with whoever and whatever is new.
    directory: Directory
    # These three are by student id.
    senders: dict[str, Sender] = {}
    # The row of each student on the roster.
    rows: dict[str, int] = {}
    # The due date that the LMS gives each student, if any.
    dues: dict[str, datetime | None] = {}
    # All the groups of each origin that this speaks for: the members, by the group's name.
    teams: dict[Origin, dict[str, list[str]]] = {}
    # None where the LMS does not say.
    excused: list[str] | None = None
    # Each file or person that could not be placed, and why.
    unplaced: list[str] = []
    notices: list[str] = []


def read_download(listing: Listing, roster: Path | None, groups: str, to: Destination) -> Download:
    """`groups` is the title of the roster's column of groups, or ""."""
    expected, known, clock = to.expected, to.known, to.clock
    source, uploads = _recognise(listing.entries, expected)
    id_kind = next((upload.person.keys[0][0] for upload in uploads if upload), "lms")
    sheet = read_sheet(roster, to.assignment, id_kind, groups) if roster else None
    if groups and (sheet is None or (sheet.worksheet and sheet.worksheet.groups)):
        raise UsageError(
            "--groups names a column of the --roster. A Moodle group assignment needs none."
        )
    if source == "Canvas":
        listed = [row.person for row in sheet.rows] if sheet else []
        uploads = settle_canvas(uploads, expected, [*known.values(), *listed])
    download = Download(source, Directory(known))
    senders = _sort(download, listing, uploads)
    if not senders:
        problem = (
            f"{listing.name} holds no submissions. heldout reads downloads from Canvas, Moodle, "
            "Blackboard and Brightspace, and folders with an ID.ipynb or an ID/ for each student."
        )
        raise HeldoutError("\n  ".join([problem, *download.unplaced]))
    check_assignment(listing.name, senders, to)
    shared: dict[str, Sender | None] = {}
    if sheet and sheet.worksheet:
        sheet, senders, shared = _against_worksheet(download, sheet, senders)
    place(download, senders, sheet)
    if sheet and groups:
        download.teams[Origin.ROSTER] = _teams_on(sheet, download)
    elif sheet and sheet.worksheet and sheet.worksheet.groups:
        _share_out(download, sheet, shared, to)
    if sheet and sheet.worksheet:
        download.dues = sheet.worksheet.dues(download.rows, clock)
        for student, row in download.rows.items():
            if sender := download.senders.get(student):
                latest = sender.attempts[-1]
                time = latest.time or sheet.worksheet.time_handed_in(row, clock)
                sender.attempts[-1] = structs.replace(latest, time=time)
                download.notices += sheet.worksheet.draft_notices(student, row)
    clock.check_zone(sender.attempts[-1].time for sender in download.senders.values())
    return download


def read_roster(roster: Path, groups: str, to: Destination) -> Download:
    """A download of no work."""
    sheet = read_sheet(roster, to.assignment, groups=groups)
    download = Download("a roster alone", Directory(to.known))
    place(download, [], sheet)
    download.teams[Origin.ROSTER] = _teams_on(sheet, download)
    return download


def place(download: Download, senders: Sequence[Sender], roster: Sheet | None) -> None:
    """Decides which student each row of the roster and each sender is."""
    directory = download.directory
    if roster:
        download.notices += roster.notices
        students = enrol(download, [row.person for row in roster.rows])
        download.rows = {who: row.index for who, row in zip(students, roster.rows, strict=True)}
    matches = match_people([sender.person for sender in senders], directory.students)
    for sender, match in zip(senders, matches, strict=True):
        person = sender.person
        if match.student:
            directory.learn(match.student, person)
            download.senders[match.student] = sender
        elif any(lasting(directory.students[student]).keys for student in match.candidates):
            way = "Collect with --roster: the LMS's own sheet, or a list with an `LMS id` column."
            download.unplaced.append(f"{person}: could be {_either(match)}. {way}")
        elif roster:
            way = "Add one with that name and that id (or `LMS id`), and collect again."
            download.unplaced.append(f"{person}: matches no row of {roster.table.path}. {way}")
        else:
            download.senders[_add(download, person, match)] = sender


def enrol(download: Download, people: Sequence[Person]) -> list[str]:
    """The student that each person on a roster is, who may be a new one."""
    directory, students = download.directory, []
    for person, match in zip(people, match_people(people, directory.students), strict=True):
        students.append(match.student or _add(download, person, match))
        directory.learn(students[-1], person, rename=True)
    return students


def has_notebook(names: Iterable[str]) -> bool:
    return any(name.lower().endswith(".ipynb") for name in names)


def _recognise(entries: list[PackedFile], expected: Expected) -> tuple[str, Uploads]:
    readings = {name: layout(entries, expected) for name, layout in LAYOUTS.items()}
    counts = {name: sum(map(bool, uploads)) for name, uploads in readings.items()}
    best = max(counts, key=counts.__getitem__)
    if counts[best] * 2 >= max(1, sum(has_notebook([entry.path]) for entry in entries)):
        return best, readings[best]
    return PLAIN, plain(entries, expected)


def _sort(download: Download, listing: Listing, uploads: Uploads) -> list[Sender]:
    unplaced = dict(listing.refused)
    by_id: dict[Key, list[tuple[Upload, PackedFile]]] = defaultdict(list)
    for upload, entry in zip(uploads, listing.entries, strict=True):
        if upload is None:
            if download.source != "Brightspace" or entry.path.rpartition("/")[2] != "index.html":
                unplaced[entry.path] = "its name does not say whose it is"
        elif other := upload.or_else:
            unplaced[entry.path] = (
                f"it could be from {upload.person} or from the group {other.person}. Collect with "
                "Canvas's gradebook as --roster, or rename it to name_USER_UPLOAD_work.ipynb."
            )
        elif upload.file and (problem := path_problem(upload.file)):
            unplaced[entry.path] = problem
        else:
            kind, value = upload.person.keys[0]
            by_id[kind, value.casefold()].append((upload, entry))
    senders = []
    for (_, value), own in by_id.items():
        if len({upload.person.name for upload, _ in own}) > 1:
            unplaced |= {entry.path: f"two names have the id {value}" for _, entry in own}
        elif attempts := attempts_of(own):
            senders.append(Sender(own[0][0].person, attempts))
        else:
            unplaced[own[-1][1].path] = "no file came with this receipt"
    download.unplaced += [f"{path}: {why}" for path, why in unplaced.items()]
    return senders


def attempts_of(own: list[tuple[Upload, PackedFile]]) -> list[HandIn]:
    """A new attempt starts at a new time, or where a file is uploaded again."""
    attempts: list[HandIn] = []
    for upload, entry in sorted(own, key=lambda pair: (pair[0].time or 0, pair[0].number)):
        if not upload.file:
            continue
        if not attempts or attempts[-1].time != upload.time:
            files = {}
        elif upload.file in attempts[-1].files:
            files = dict(attempts[-1].files)
        else:
            files = attempts.pop().files
        files[upload.file] = entry
        attempts.append(HandIn(files, upload.time, upload.number, upload.late))
    return attempts


def check_assignment(name: str, senders: Iterable[Sender], to: Destination) -> None:
    assignment, file_names = to.assignment, to.file_names
    sent = [{Path(file).name for file in sender.attempts[-1].files} for sender in senders]

    def senders_of(candidate: str) -> int:
        return sum(has_notebook(files.intersection(file_names[candidate])) for files in sent)

    likely = max(file_names, key=senders_of)
    if senders_of(likely) > max(senders_of(assignment), len(sent) / 2, 1):
        raise HeldoutError(
            f"Most of the notebooks in {name} are named as in {likely}, not {assignment}, so "
            "nothing was collected. Check the download and the assignment's name."
        )


def _against_worksheet(
    download: Download, sheet: Sheet, senders: list[Sender]
) -> tuple[Sheet, list[Sender], dict[str, Sender | None]]:
    """Parts people from groups, and cuts another assignment's sheet to a class list.

    A group has no sender where each of its members has a folder.
    """
    listed = {key: row.person for row in sheet.rows for key in row.person.keys}
    people, agree = [], []
    shared: dict[str, Sender | None] = {}
    for sender in senders:
        members = sheet.members(sender.person)
        if len(members) <= 1:
            people.append(Sender(members[0].person, sender.attempts) if members else sender)
            shared |= {group: shared.get(group) for group in _groups_in_front(sender, members)}
        elif problem := _group_problem(sender, members):
            number = members[0].person.keys[-1][1]
            folder = f"{sender.person.name}-Participant_{number}_assignsubmission_file"
            download.unplaced.append(
                f"{sender.person}: {problem}, so it is not clear whose this is. Put its authors "
                "in a group of their own in Moodle, or copy the folder for each of them, with the "
                f'participant number from the worksheet, as in "{folder}". Then collect again.'
            )
        else:
            shared[members[0].group_named(sender.person.name)] = sender
        if members:
            agree.append(True)
        elif holder := listed.get(sender.person.keys[0]):
            agree.append(names_agree(sender.person, holder))
    if 2 * sum(agree) > len(agree):
        return sheet, people, shared
    download.notices.append(
        f"{sheet.table.path} is not this download's worksheet, so it serves as a class list only "
        "and its times are not used."
    )
    rows = [structs.replace(row, person=lasting(row.person)) for row in sheet.rows]
    download.unplaced += [
        f"{sender.person}: it is a group, which needs its own worksheet."
        for sender in filter(None, shared.values())
    ]
    return Sheet("list", sheet.table, [r for r in rows if r.person.keys], sheet.notices), people, {}


def _groups_in_front(sender: Sender, members: list[SheetRow]) -> list[str]:
    """Old versions of Moodle name each member's folder `Group-Member`."""
    groups = (group for row in members for group in row.groups if bare(group) != _UNGROUPED)
    return [one for one in groups if bare(one) and bare(sender.person.name).startswith(bare(one))]


def _group_problem(sender: Sender, members: list[SheetRow]) -> str:
    if sender.person.keys[0][1] == "0" or bare(sender.person.name) == _UNGROUPED:
        return f"Moodle gives this folder to all {len(members)} students who have no one group"
    names = sorted({row.group_named(sender.person.name) for row in members})
    return f"the groups {' and '.join(names)} are named alike" if names[1:] else ""


def _teams_on(sheet: Sheet, download: Download) -> dict[str, list[str]]:
    students = {index: student for student, index in download.rows.items()}
    teams = defaultdict(list)
    for row in sheet.rows:
        for group in row.groups:
            teams[group].append(students[row.index])
    return teams


def _share_out(
    download: Download, sheet: Sheet, shared: Mapping[str, Sender | None], to: Destination
) -> None:
    """Only a download shows a text of the worksheet to be a group's name, and no marker's."""
    names = {*shared, *to.moodle_teams}
    teams = {name: who for name, who in _teams_on(sheet, download).items() if name in names}
    download.teams[Origin.MOODLE] = teams
    for name, sender in shared.items():
        if sender is None:
            continue
        # A member who has a folder of their own as well keeps it, for a TA to compare.
        holders = to.holders([who for who in teams[name] if who not in download.senders])
        download.senders |= {who: Sender(sender.person, list(sender.attempts)) for who in holders}
        if not holders:
            download.unplaced.append(f"{sender.person}: each member has a folder of their own too.")


def _add(download: Download, person: Person, match: Match) -> str:
    student = download.directory.add(person)
    if match.candidates:
        download.notices.append(
            f"{describe(student, download.directory.students)} is a new student, though the name "
            f"is also that of {_either(match)}. Nothing shows whether they are the same person."
        )
    return student


def _either(match: Match) -> str:
    more = ["others"] if len(match.candidates) > 5 else []
    return " or ".join([*match.candidates[:5], *more])


def _read(entries: dict[str, PackedFile]) -> Files:
    if sum(entry.size for entry in entries.values()) > MAX_ATTEMPT_BYTES:
        raise HeldoutError(f"the files are over {MAX_ATTEMPT_BYTES // 10**6} MB in all")
    return {name: entry.read() for name, entry in entries.items()}
