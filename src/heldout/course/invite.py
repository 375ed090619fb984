"""Personal sign-in links. The gradebook keeps their digests, and only the output file the links."""

import os
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from heldout.client import is_safe_address
from heldout.course.settings import Course, check_name
from heldout.course.status import known_people
from heldout.gradebook.access import read_invited, visitor_with, write_tokens
from heldout.gradebook.database import Gradebook
from heldout.gradebook.roster import write_people
from heldout.lms.directory import Directory, find_students
from heldout.lms.downloads import Download, place
from heldout.lms.sheets import read_sheet
from heldout.lms.table import identity_cells, write_rows
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import EMAIL, ID, Person, Visitor, describe
from heldout.model.text import printable
from heldout.model.trees import replace_file

COLUMNS = ["student", "name", "email", "link"]
EVERYONE = "all"
MAX_NAME = 80
_TOKEN = re.compile(r"[?]token=([\w-]+)")


class Invited(Struct):
    # All that are in the file.
    links: dict[Visitor, str]
    new: list[Visitor]
    replaced: list[Visitor]
    # How many have a link from before that is not.
    unlisted: int
    notices: list[str]


def invite(
    course: Course, url: str, output: Path, roster: Path | None, staff: list[str], renew: list[str]
) -> Invited:
    """Those who have a link keep it, unless they are named in `renew`."""
    address = _address(url)
    with course.open_gradebook() as book, book.transaction():
        tokens, invited = _tokens_in(output, book), read_invited(book)
        people, notices = _enrol(course, book, roster)
        wanted = [Visitor(who, False) for who in people if who not in course.excluded_students]
        wanted += sorted({*map(_member_of_staff, staff), *(one for one in invited if one.is_staff)})
        if not wanted:
            raise HeldoutError("The course has no students yet. Name a class list with --roster.")
        renewed = {one for typed in renew for one in _meant_by(typed, wanted, people)}
        made = {
            one: secrets.token_urlsafe(24) for one in wanted if one not in invited or one in renewed
        }
        write_tokens(book, made)
        tokens |= made
        links = {one: f"{address}?token={tokens[one]}" for one in wanted if one in tokens}
        rows = [_row(one, people, link) for one, link in links.items()]
        # Inside the transaction, so that no link is in force that the file lacks.
        _write_privately(output, write_rows([COLUMNS, *rows]).encode("utf-8-sig"))
    new = [one for one in made if one not in invited]
    replaced = [one for one in made if one in invited]
    return Invited(links, new, replaced, len(wanted) - len(rows), notices)


def student_with_login(book: Gradebook, course: Course, login: str) -> str:
    """The student who has that id or address, or else a new one. Names alone prove nothing."""
    check_name(login, "a student id")
    known, wanted = known_people(course, book), login.casefold()
    found = [
        student
        for student, person in known.items()
        if wanted in map(str.casefold, [student, *person.values(ID), *person.values(EMAIL)])
    ]
    if login not in known and len(found) == 1:
        return found[0]
    if login not in known:
        with book.transaction():
            write_people(book, {}, {login: Person("", ((ID, login),))})
    return login


def _address(url: str) -> str:
    if not is_safe_address(url) or urlsplit(url).query or urlsplit(url).fragment:
        raise UsageError(
            f"--url takes the address that students open, such as https://example.edu/course/, "
            f"not {url!r}. Plain http is for this machine only."
        )
    return url.rstrip("/") + "/"


def _tokens_in(output: Path, book: Gradebook) -> dict[Visitor, str]:
    """Those that are still in force, so that running it again loses none."""
    if not output.exists():
        return {}
    text = output.read_bytes().decode("utf-8-sig", errors="replace")
    tokens, lines = _TOKEN.findall(text), text.strip().lower().splitlines()
    if lines and set(re.findall(r"\w+", lines[0])) != set(COLUMNS):
        raise UsageError(
            f"{output} does not start with the columns {', '.join(COLUMNS)}, so it holds something "
            "that would be lost. It is as it was. Name another file."
        )
    return {visitor: token for token in tokens if (visitor := visitor_with(book, token))}


def _enrol(
    course: Course, book: Gradebook, roster: Path | None
) -> tuple[dict[str, Person], list[str]]:
    known = known_people(course, book)
    if roster is None:
        return known, []
    download = Download("", Directory(known))
    place(download, [], read_sheet(roster, ""))
    write_people(book, known, people := download.directory.students)
    return people, download.notices


def _member_of_staff(typed: str) -> Visitor:
    name = " ".join(printable(typed).split())
    if not 0 < len(name) <= MAX_NAME:
        raise UsageError(f"--staff takes a name of 1 to {MAX_NAME} characters.")
    return Visitor(name, True)


def _meant_by(typed: str, everyone: list[Visitor], people: dict[str, Person]) -> list[Visitor]:
    students = [Visitor(student, False) for student in find_students(typed, people)]
    found = [one for one in everyone if one in students or one == Visitor(typed, True)]
    if not found and typed == EVERYONE:
        return everyone
    if len(found) != 1:
        choices = " or ".join(describe(one.name, people) for one in found)
        problem = f"could be {choices}" if found else "is nobody in this course"
        raise UsageError(f"{typed!r} {problem}. Give a student's id, or a name from --staff.")
    return found


def _row(visitor: Visitor, people: dict[str, Person], link: str) -> list[str]:
    if visitor.is_staff:
        return [*identity_cells("", Person(visitor.name)), link]
    return [*identity_cells(visitor.name, people[visitor.name]), link]


def _write_privately(path: Path, data: bytes) -> None:
    mask = os.umask(0o077)
    try:
        replace_file(path, data)
    finally:
        os.umask(mask)
