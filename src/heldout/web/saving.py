"""The requests that change something. Each is answered only once its change is committed."""

from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from heldout.course.entries import Entry, Question
from heldout.course.history import read_history
from heldout.course.marking import Conflict, Marking, add_to_rubric, edit_rubric, save_marks
from heldout.course.marks import read_marks
from heldout.course.rubrics import Wording
from heldout.model.errors import HeldoutError
from heldout.model.text import count, number, printable, shorten
from heldout.web.desk import NAMES_COOKIE, WHO_COOKIE, Desk, asked_question, who

YEAR_SECONDS = 365 * 24 * 3600


class MarksForm(Marking, frozen=True, kw_only=True):
    # The version that the page showed, for each handle.
    seen: dict[str, str]


class RubricForm(Struct):
    # Of the item to change. Empty for a new one.
    version: str = ""
    points: float = 0
    comment: str = ""
    remove: bool = False


class PreferencesForm(Struct):
    who: Annotated[str, Meta(max_length=80)] | None = None
    names: str | None = None


def marks(desk: Desk, request: Request, form: MarksForm) -> Response:
    question = _question(request)
    if not form.seen:
        raise HeldoutError("Choose at least one student.")
    try:
        changed = save_marks(desk.gradebook, question, form.seen, form, _signed(request))
    except Conflict as conflict:
        versions = {entry.handle: entry.version for entry in conflict.entries}
        message = _explain(desk, question, conflict.entries[0])
        if len(form.seen) > 1:
            message = f"{count(len(versions), 'mark')} of this group changed. The first: {message}"
        return JSONResponse({"message": message, "seen": versions}, 409)
    desk.note_saved(question, changed)
    return _saved(changed)


def rubric(desk: Desk, request: Request, form: RubricForm) -> Response:
    question, wording = _question(request), Wording(form.points, form.comment)
    if not form.version:
        add_to_rubric(desk.gradebook, question, wording)
        return JSONResponse({"message": "Rubric item added"})
    changed = edit_rubric(
        desk.gradebook, question, form.version, None if form.remove else wording, _signed(request)
    )
    desk.note_saved(question, changed)
    return JSONResponse({"message": f"Rubric saved, {count(len(changed), 'mark')} changed"})


def preferences(desk: Desk, request: Request, form: PreferencesForm) -> Response:
    response, path = JSONResponse({"message": ""}), desk.prefix or "/"
    if form.who is not None:
        name = quote(" ".join(printable(form.who).split()), safe="")
        response.set_cookie(WHO_COOKIE, name, YEAR_SECONDS, path=path, httponly=True)
    if form.names is not None:
        response.set_cookie(NAMES_COOKIE, quote(form.names[:10]), path=path, httponly=True)
    return response


def _saved(changed: list[Entry]) -> Response:
    message = f"Saved {count(len(changed), 'mark')}" if changed else "Nothing changed"
    return JSONResponse({"message": message})


def _question(request: Request) -> Question:
    if question := asked_question(request):
        return question
    raise HTTPException(404, "This assignment has no such exercise.")


def _signed(request: Request) -> str:
    if not who(request):
        raise HeldoutError("The history needs your name. Reload the page to give it.")
    return who(request)


def _explain(desk: Desk, question: Question, entry: Entry) -> str:
    marks = read_marks(desk.gradebook, desk.course, question.assignment, entry.student)
    history = read_history(desk.gradebook, marks[entry.student])
    last = next((one for one in history if (one.notebook, one.grade_id) == question[1:]), None)
    is_regrade = last is None or entry.flag
    author = "A regrade" if is_regrade or not last else last.who or "Formgrader or another tool"
    score = entry.auto if entry.manual is None else entry.manual
    state = "not marked" if score is None else f"{number(score)} / {number(entry.points)}"
    comment = f"\n\n{shorten(entry.comment, 500)}" if entry.comment else ""
    return f"{author} changed this mark after you opened it. It is now {state}.{comment}"
