"""A download sorted into students and their attempts."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from heldout.lms.archive import MAX_ATTEMPT_BYTES, Entry, Listing, list_inner_zip, path_problem
from heldout.lms.layouts import LAYOUTS, Expected, Upload, Uploads, plain
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError
from heldout.model.people import Key, Person

PLAIN = "a folder of notebooks"


class Attempt(Struct, frozen=True):
    files: dict[str, Entry]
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
    attempts: list[Attempt]


class Download(Struct, frozen=True):
    source: str
    senders: list[Sender]
    # The reason for each path that belongs to nobody.
    unplaced: dict[str, str]


def has_notebook(names: Iterable[str]) -> bool:
    return any(name.lower().endswith(".ipynb") for name in names)


def sort_download(listing: Listing, expected: Expected) -> Download:
    source, uploads = _recognise(listing.entries, expected)
    unplaced = dict(listing.refused)
    by_id: dict[Key, list[tuple[Upload, Entry]]] = defaultdict(list)
    for upload, entry in zip(uploads, listing.entries, strict=True):
        if upload is None:
            if source != "Brightspace" or entry.path.rpartition("/")[2] != "index.html":
                unplaced[entry.path] = "its name does not say whose it is"
        elif upload.file and (problem := path_problem(upload.file)):
            unplaced[entry.path] = problem
        else:
            kind, value = upload.person.keys[0]
            by_id[kind, value.casefold()].append((upload, entry))
    senders = []
    for (_, value), own in by_id.items():
        if len({upload.person.name for upload, _ in own}) > 1:
            unplaced |= {entry.path: f"two names have the id {value}" for _, entry in own}
        elif attempts := _attempts(own):
            senders.append(Sender(own[0][0].person, attempts))
        else:
            unplaced[own[-1][1].path] = "no file came with this receipt"
    return Download(source, senders, unplaced)


def _recognise(entries: list[Entry], expected: Expected) -> tuple[str, Uploads]:
    readings = {name: layout(entries, expected) for name, layout in LAYOUTS.items()}
    counts = {name: sum(map(bool, uploads)) for name, uploads in readings.items()}
    best = max(counts, key=counts.__getitem__)
    if counts[best] * 2 >= max(1, sum(has_notebook([entry.path]) for entry in entries)):
        return best, readings[best]
    return PLAIN, plain(entries, expected)


def _attempts(own: list[tuple[Upload, Entry]]) -> list[Attempt]:
    """A new attempt starts at a new time, or where a file is uploaded again."""
    attempts: list[Attempt] = []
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
        attempts.append(Attempt(files, upload.time, upload.number, upload.late))
    return attempts


def _read(entries: dict[str, Entry]) -> Files:
    if sum(entry.size for entry in entries.values()) > MAX_ATTEMPT_BYTES:
        raise HeldoutError(f"the files are over {MAX_ATTEMPT_BYTES // 10**6} MB in all")
    return {name: entry.read() for name, entry in entries.items()}
