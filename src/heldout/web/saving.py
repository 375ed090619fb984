"""The requests that change something. Each is answered only once its change is committed."""

from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct
from starlette.responses import JSONResponse, Response

from heldout.course.marking import Conflict, Decision, Wording
from heldout.gradebook.history import read_history
from heldout.model.errors import HeldoutError
from heldout.model.marks import Mark, Marks
from heldout.model.text import count, number, printable, shorten
from heldout.web.site import NAMES_COOKIE, WHO_COOKIE, Visit

YEAR_SECONDS = 365 * 24 * 3600


class MarksForm(Decision, frozen=True, kw_only=True):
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


def marks(visit: Visit, form: MarksForm) -> Response:
    if not form.seen:
        raise HeldoutError("Choose at least one student.")
    try:
        changed = visit.marking(visit.question).save(form.seen, form, _signed(visit))
    except Conflict as conflict:
        versions = {handle: mark.version for handle, (_, mark) in conflict.now.items()}
        message = _explain(visit, *next(iter(conflict.now.values())))
        if len(form.seen) > 1:
            message = f"{count(len(versions), 'mark')} of this group changed. The first: {message}"
        return JSONResponse({"message": message, "seen": versions}, 409)
    visit.site.sweeper.add(visit.name, changed)
    message = f"Saved {count(len(changed), 'mark')}" if changed else "Nothing changed"
    return JSONResponse({"message": message})


def rubric(visit: Visit, form: RubricForm) -> Response:
    marking, wording = visit.marking(visit.question), Wording(form.points, form.comment)
    if not form.version:
        marking.add_item(wording)
        return JSONResponse({"message": "Rubric item added"})
    changed = marking.edit_item(form.version, None if form.remove else wording, _signed(visit))
    visit.site.sweeper.add(visit.name, changed)
    return JSONResponse({"message": f"Rubric saved, {count(len(changed), 'mark')} changed"})


def preferences(visit: Visit, form: PreferencesForm) -> Response:
    response, path = JSONResponse({"message": ""}), visit.site.prefix or "/"
    if form.who is not None:
        name = quote(" ".join(printable(form.who).split()), safe="")
        response.set_cookie(WHO_COOKIE, name, YEAR_SECONDS, path=path, httponly=True)
    if form.names is not None:
        response.set_cookie(NAMES_COOKIE, quote(form.names[:10]), path=path, httponly=True)
    return response


def _signed(visit: Visit) -> str:
    if not visit.who:
        raise HeldoutError("The history needs your name. Reload the page to give it.")
    return visit.who


def _explain(visit: Visit, marks: Marks, mark: Mark) -> str:
    events = (one for one in read_history(visit.book, marks) if one.question == mark.question)
    last = None if mark.flag else next(events, None)
    author = (last.who or "Formgrader or another tool") if last else "A regrade"
    state = "not marked" if mark.score is None else f"{number(mark.score)} / {number(mark.points)}"
    comment = f"\n\n{shorten(mark.comment, 500)}" if mark.comment else ""
    return f"{author} changed this mark after you opened it. It is now {state}.{comment}"
