"""One assignment in Canvas: what its API says of it, and the calls that change it."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from msgspec import Struct

from heldout.client import is_safe_address
from heldout.lms.connection import TOKEN_VARIABLE, CanvasRefusal, Connection
from heldout.lms.directory import bare
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.people import EMAIL, ID, Person
from heldout.model.text import printable

_COURSE = re.compile(r"(https?)://([\w.-]+(?::\d+)?)/courses/(\d+)(?:[/?#].*)?", re.I | re.A)


class CanvasUser(Struct, frozen=True):
    id: int
    name: str = ""
    # Each of these three takes a permission to see.
    login_id: str | None = None
    sis_user_id: str | None = None
    email: str | None = None

    @property
    def person(self) -> Person:
        keys = [(ID, self.login_id), (ID, self.sis_user_id), (EMAIL, self.email)]
        known = [*((kind, value) for kind, value in keys if value), ("canvas", str(self.id))]
        return Person(" ".join(printable(self.name).split()), tuple(dict.fromkeys(known)))


class CanvasFile(Struct, frozen=True):
    id: int
    display_name: str = ""
    size: int | None = None
    url: str | None = None


class CanvasComment(Struct, frozen=True):
    id: int
    author_id: int | None = None
    comment: str | None = None


class CanvasSubmission(Struct, frozen=True):
    """Every student who was given the assignment has one, whether or not they handed in."""

    user_id: int
    attempt: int | None = None
    submitted_at: datetime | None = None
    attachments: tuple[CanvasFile, ...] = ()
    cached_due_date: datetime | None = None
    late: bool = False
    # What a person has put in place of Canvas's own view of lateness.
    late_policy_status: str | None = None
    excused: bool | None = None
    # The mark before Canvas's own late penalty.
    entered_score: float | None = None
    grade_matches_current_submission: bool | None = None
    points_deducted: float | None = None
    # None for the 0 that Canvas itself gives to missing work.
    grader_id: int | None = None
    posted_at: datetime | None = None
    submission_history: tuple["CanvasSubmission", ...] = ()
    submission_comments: tuple[CanvasComment, ...] = ()

    @property
    def file_ids(self) -> frozenset[int]:
        """Those who share a group's attempt have the same."""
        return frozenset(file.id for file in self.attachments)


class CanvasDetails(Struct, frozen=True):
    """Of an assignment."""

    id: int
    name: str
    points_possible: float | None = None
    grading_type: str | None = None
    due_at: datetime | None = None
    published: bool = True
    post_manually: bool = False
    moderated_grading: bool = False
    grades_published: bool = True
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None


class CanvasGroup(Struct, frozen=True):
    id: int
    name: str


class _Ticket(Struct):
    upload_url: str
    upload_params: dict[str, str | int | None] = {}


class _Uploaded(Struct):
    id: int


class CanvasAssignment:
    def __init__(self, connection: Connection, course: str, details: CanvasDetails) -> None:
        self.connection, self._course, self.details = connection, course, details
        self._path = f"{course}/assignments/{details.id}"
        self.address = f"{connection.original_url}/{self._path}"

    def students(self) -> list[CanvasUser]:
        chosen = {"enrollment_type": ["student"], "enrollment_state": ["active", "invited"]}
        path = f"{self._course}/users"
        found = self.connection.all(CanvasUser, path, include=["email"], **chosen)
        return list({user.id: user for user in found}.values())

    def submissions(self, include: str, users: Collection[int] = ()) -> dict[int, CanvasSubmission]:
        """By user, for these or for everyone."""
        path = f"{self._course}/students/submissions" if users else f"{self._path}/submissions"
        chosen = {"student_ids": sorted(users), "assignment_ids": [self.details.id]}
        found = self.connection.all(
            CanvasSubmission, path, include=[include], **(chosen if users else {})
        )
        return {submission.user_id: submission for submission in found}

    def groups(self) -> list[CanvasGroup]:
        if (category := self.details.group_category_id) is None:
            return []
        return list(self.connection.all(CanvasGroup, f"group_categories/{category}/groups"))

    def members(self, group: CanvasGroup) -> list[int]:
        return [user.id for user in self.connection.all(CanvasUser, f"groups/{group.id}/users")]

    def download(self, file: CanvasFile) -> bytes:
        if not file.url:
            raise CanvasRefusal("Canvas has it locked")
        data = self.connection.request("GET", _url=file.url).content
        if file.size not in (None, len(data)):
            raise CanvasRefusal(f"Canvas sent {len(data):,} bytes in place of {file.size:,}")
        return data

    def upload(self, user: int, name: str, data: bytes) -> int:
        """Gives the id of a file that nobody sees until a comment holds it."""
        connection, path = self.connection, f"{self._path}/submissions/{user}/comments/files"
        about = {"name": name, "size": len(data), "content_type": "text/html"}
        ticket = connection.one(_Ticket, "POST", path, **about)
        form = [*ticket.upload_params.items(), ("file", (name, data))]
        # A redirect is followed, which completes the upload. `201 Created` only names the file.
        response = connection.request("POST", _url=ticket.upload_url, _kwargs=form)
        if place := response.headers.get("Location"):
            response = connection.request("GET", _url=place)
        return connection.decode(_Uploaded, response.content).id

    def edit(self, user: int, **changes: object) -> CanvasSubmission:
        """Raises NoAnswer where it is not known whether Canvas has made them."""
        path = f"{self._path}/submissions/{user}"
        return self.connection.one(
            CanvasSubmission, "PUT", path, prefer_points_over_scheme=True, **changes
        )


def open_assignment(
    address: str, token: str, name: str, number: int | None, tell: Callable[[str], None]
) -> CanvasAssignment:
    """The one with that number in the course at that address, or else the one titled `name`."""
    site, course = _read_address(address)
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise UsageError(
            f"Set the environment variable {TOKEN_VARIABLE} to your own access token, and nothing "
            f"else. You make one at {site}/profile/settings."
        )
    connection = Connection(site, token, tell)
    try:
        found = list(connection.all(CanvasDetails, f"{course}/assignments"))
    except CanvasRefusal as error:
        raise HeldoutError(
            f"{site}/{course} cannot be read: {error}. Check c.Heldout.canvas_course, and that "
            "the token is that of one of the course's teachers."
        ) from None
    chosen = [one for one in found if one.id == number] if number else _titled(found, name)
    if len(chosen) != 1:
        choices = (f"{one.id}  {one.name}" for one in found)
        problem = (
            f"{site}/{course} has no single assignment for {number or name!r}. Give its number in "
            f'nbgrader_config.py, as c.Heldout.canvas_assignments = {{"{name}": NUMBER}}. It has:'
        )
        raise UsageError("\n  ".join([problem, *choices]))
    return CanvasAssignment(connection, course, chosen[0])


def _read_address(address: str) -> tuple[str, str]:
    if not (match := _COURSE.fullmatch(address.strip())):
        raise UsageError(
            "Set c.Heldout.canvas_course in nbgrader_config.py to the course's address, such as "
            '"https://canvas.example.edu/courses/1234".'
        )
    site = f"{match[1]}://{match[2]}".lower().removesuffix(":443")
    if not is_safe_address(site):
        raise UsageError(
            "nbgrader_config.py: c.Heldout.canvas_course must start with https://, or the token "
            "could be read on its way."
        )
    return site, f"courses/{match[3]}"


def _titled(found: Iterable[CanvasDetails], name: str) -> list[CanvasDetails]:
    """By the title, or by what follows a label such as `Homework 3:`."""
    return [one for one in found if bare(name) in map(bare, (one.name, one.name.split(":")[-1]))]
