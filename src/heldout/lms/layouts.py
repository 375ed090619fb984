"""How each LMS names the files in its download."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from os.path import commonprefix
from pathlib import PurePosixPath

from msgspec import Struct, structs

from heldout.lms.archive import PackedFile
from heldout.lms.directory import bare, spellings
from heldout.lms.times import read_lms_time
from heldout.model.people import LABEL, Person, within


class Expected(Struct, frozen=True):
    assignment: str
    # The names of the assignment's own files.
    files: Collection[str]


class Upload(Struct, frozen=True):
    person: Person
    # Its path in the submission, or "" for an LMS's own receipt.
    file: str
    time: datetime | None = None
    # Canvas numbers its uploads in order.
    number: int = 0
    # None where the LMS does not say.
    late: bool | None = None
    # A second reading of a Canvas name: `team_2_101_9001_a.ipynb` is from user 2 or user 101.
    or_else: "Upload | None" = None


# One for each entry, or None where the name says nothing of a student.
Uploads = list[Upload | None]

_MOODLE = re.compile(
    r"(?:(?P<name>.*?)_)?(?P<id>\d+)_assignsubmission_[a-z0-9]+(?:_?/|_)(?P<file>.+)"
)
_BLACKBOARD = re.compile(
    r"(?P<who>[^/]+_[^/]+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))"
)
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>[^/]+?) ?- "
    r"(?P<time>[^/-]*\d{4},?\s+\d{3,4}(?:\s*[AaPp]\.?[Mm]\.?)?)(?:/| - )(?P<file>.+)"
)
_CANVAS_FILE = r"_(?:(?P<number>\d+)_(?P<file>[^/]+)|(?P<page>(?:text|link)\.html))"
_CANVAS = re.compile(r"(?P<name>[^/]*?)_(?P<late>LATE_|late_)?(?P<id>\d+)" + _CANVAS_FILE)
_CANVAS_GROUP = re.compile(r"(?P<name>[^/]*?_\d+)_(?P<late>)(?P<id>\d+)" + _CANVAS_FILE)
_CANVAS_ANONYMOUS = re.compile(r"(?P<name>)(?P<late>LATE_)?anon_(?P<id>[^\W_]+)" + _CANVAS_FILE)
_CANVAS_COPY = re.compile(r"(?:-\d+|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")


def _match(pattern: re.Pattern[str], path: str) -> re.Match[str] | None:
    """Looks past the folders that unpacking and packing again put around a download."""
    parts = path.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next(filter(None, map(pattern.fullmatch, tails)), None)


def moodle(entries: Sequence[PackedFile], expected: Expected) -> Uploads:
    def upload(match: re.Match[str]) -> Upload:
        name = (match["name"] or "").rpartition("/")[2]
        key = within("moodle", expected.assignment), match["id"]
        return Upload(Person("" if name == "Participant" else name, (key,)), match["file"])

    matches = (_match(_MOODLE, entry.path) for entry in entries)
    return [upload(match) if match else None for match in matches]


def canvas(entries: Sequence[PackedFile], expected: Expected) -> Uploads:
    def read(match: re.Match[str]) -> Upload:
        is_anonymous = match.re is _CANVAS_ANONYMOUS
        kind = within("anonymous", expected.assignment) if is_anonymous else "canvas"
        person = Person(match["name"], ((kind, match["id"]),))
        file = match["file"] or match["page"]
        return Upload(person, file, number=int(match["number"] or 0), late=bool(match["late"]))

    def upload(path: str) -> Upload | None:
        if not (match := _match(_CANVAS_ANONYMOUS, path) or _match(_CANVAS, path)):
            return None
        group = _CANVAS_GROUP.fullmatch(match[0])
        if group and group["name"] == f"{match['name']}_{match['id']}":
            return structs.replace(read(match), or_else=read(group))
        return read(match)

    return [upload(entry.path) for entry in entries]


def settle_canvas(uploads: Uploads, expected: Expected, people: Collection[Person]) -> Uploads:
    """Picks between two readings where the class shows which is right, and drops copy numbers."""
    # A name in one word with no other id may be a group's, kept from an earlier download.
    real = (person.name for person in people if " " in person.name or len(person.keys) > 1)
    names = {spelling for name in real for spelling in spellings(name)}
    ids = {user for person in people for user in person.values("canvas")}
    certain = {upload.person for upload in uploads if upload and not upload.or_else}

    def settle(upload: Upload) -> Upload:
        other = upload.or_else
        if not other or upload.person in certain or bare(upload.person.name) in names:
            return structs.replace(upload, or_else=None)
        return other if other.person in certain or other.person.keys[0][1] in ids else upload

    uploads = [settle(upload) if upload else None for upload in uploads]
    present = {(upload.person, upload.file) for upload in uploads if upload}

    def without_copy_number(upload: Upload) -> Upload:
        """`knn-1.ipynb` is a second upload of `knn.ipynb`, but `part-1.ipynb` is just a name."""
        if upload.file in expected.files or not (copy := _CANVAS_COPY.search(upload.file)):
            return upload
        for end in [dash.start() for dash in re.finditer("-", copy[0])][::-1]:
            first = upload.file[: copy.start() + end] + upload.file[copy.end() :]
            if first in expected.files or (upload.person, first) in present:
                return without_copy_number(structs.replace(upload, file=first))
        return upload

    return [without_copy_number(upload) if upload else None for upload in uploads]


def blackboard(entries: Sequence[PackedFile], expected: Expected) -> Uploads:
    matches = [_match(_BLACKBOARD, entry.path) for entry in entries]
    # Both the title and a username can hold underscores. A receipt says where one ends.
    names, titles = {}, Counter[str]()
    for entry, match in zip(entries, matches, strict=True):
        if match and not match["file"] and entry.size < 1_000_000:
            line = entry.read().partition(b"\n")[0].decode(errors="replace").strip()
            said = re.fullmatch(r"[^:]+: *(.*) \(([^()]+)\)", line[:500])
            if said and match["who"].endswith(f"_{said[2]}"):
                names[match["who"]] = said[1]
                titles[match["who"].removesuffix(said[2])] += 1
    shared = commonprefix([match["who"] for match in matches if match])  # noqa: RUF071
    if titles:
        title = titles.most_common(1)[0][0]
    elif shared.casefold().startswith(f"{expected.assignment.casefold()}_"):
        title = shared[: len(expected.assignment) + 1]
    else:
        title = shared[: shared.rfind("_") + 1]

    def upload(match: re.Match[str]) -> Upload | None:
        if title and match["who"].startswith(title):
            username = match["who"].removeprefix(title)
            keys = ("blackboard", username), (LABEL, username)
            with suppress(ValueError):
                time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
                return Upload(Person(names.get(match["who"], ""), keys), match["file"] or "", time)
        return None

    return [upload(match) if match else None for match in matches]


def brightspace(entries: Sequence[PackedFile], expected: Expected) -> Uploads:
    matches = [_match(_BRIGHTSPACE, entry.path) for entry in entries]
    # A site that puts usernames before names does so for everyone.
    split = {match["name"]: _split_username(match["name"]) for match in matches if match}
    has_usernames = all(username for username, _ in split.values())

    def upload(match: re.Match[str]) -> Upload | None:
        key = "brightspace", match["id"]
        username, name = split[match["name"]]
        person = (
            Person(name, (key, (LABEL, username)))
            if has_usernames
            else Person(match["name"], (key,))
        )
        with suppress(ValueError):
            return Upload(person, match["file"], read_lms_time(match["time"]))
        return None

    return [upload(match) if match else None for match in matches]


def _split_username(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\S+) - (.+)", text) or re.fullmatch(
        r"([a-z][\w.@-]*|\w*\d\w*) (\S+ .+)", text
    )
    return (match[1], match[2]) if match and not match[2].islower() else ("", text)


def plain(entries: Sequence[PackedFile], expected: Expected) -> Uploads:
    """`ID.ipynb`, `ID_NAME.ipynb`, or a folder `ID/` for each student."""
    notebooks = [name.removesuffix(".ipynb") for name in expected.files if name.endswith(".ipynb")]
    own = "|".join(map(re.escape, sorted({expected.assignment, *notebooks}, key=len)[::-1]))
    extras = re.compile(rf"^(?:copy of )?(?:{own})(?:[ _.-]+|$)|[ _.-]+(?:{own})$", re.I)

    def label(file: str) -> str:
        return extras.sub("", re.sub(r" ?\(\d+\)$", "", PurePosixPath(file).stem)).strip()

    paths = [entry.path.split("/") for entry in entries]
    while len({parts[0] for parts in paths}) == 1 and all(len(parts) > 1 for parts in paths):
        # A folder around the whole class is dropped, but not one around a single student's work.
        inside = [parts for parts in paths if parts[-1].lower().endswith(".ipynb")]
        if any(len(parts) == 2 and (len(inside) == 1 or not label(parts[1])) for parts in inside):
            break
        if all(parts[1] == expected.assignment for parts in paths):
            break
        paths = [parts[1:] for parts in paths]
    # In a copy of nbgrader's submitted/, a student's folder holds other assignments too.
    nested = any(parts[1:-1][:1] == [expected.assignment] for parts in paths)

    def upload(parts: list[str]) -> Upload | None:
        if len(parts) == 1:
            who = label(parts[0]) if parts[0].lower().endswith((".ipynb", ".zip")) else ""
        elif nested and len(parts) > 2:
            who, parts = parts[0] if parts[1] == expected.assignment else "", parts[2:]
        else:
            who, parts = parts[0], parts[1:]
        return Upload(Person("", ((LABEL, who),)), "/".join(parts)) if who else None

    return list(map(upload, paths))


LAYOUTS = {
    "Moodle": moodle,
    "Blackboard": blackboard,
    "Brightspace": brightspace,
    "Canvas": canvas,
}
