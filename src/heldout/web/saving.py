"""The requests that change something. Each is answered only once its change is committed."""

from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct
from starlette.responses import JSONResponse, Response

from heldout.course import enquiries
from heldout.course.marking import Conflict, Decision, MarkChange, Wording, save_marks
from heldout.gradebook.history import REGRADE, read_history
from heldout.model.errors import HeldoutError
from heldout.model.marks import Mark
from heldout.model.text import count, number, printable, shorten
from heldout.web.site import NAMES_COOKIE, WHO_COOKIE, Visit

YEAR_SECONDS = 365 * 24 * 3600


class MarksForm(Struct):
    decisions: list[Decision]


class RubricForm(Struct):
    # Of the item to change. Empty for a new one.
    version: str = ""
    points: float = 0
    comment: str = ""
    remove: bool = False


class ReplyForm(Struct):
    reply: str


class PreferencesForm(Struct):
    who: Annotated[str, Meta(max_length=80)] | None = None
    names: str | None = None


def marks(visit: Visit, form: MarksForm) -> Response:
    sweeper = visit.site.sweeper
    try:
        decided = save_marks(sweeper.course, visit.book, visit.name, form.decisions, signed(visit))
    except Conflict as conflict:
        refused = conflict.refused
        now = [("/".join(one.old.question), one.stored.handle, one.old.version) for one in refused]
        message = _explain(visit, refused[0])
        if len(refused) > 1:
            message = f"{len(refused)} of these marks have changed. The first: {message}"
        return JSONResponse({"message": message, "conflicts": now}, 409)
    changed = [one for one in decided if one.new != one.old]
    sweeper.add(visit.name, [one.marks.student for one in changed])
    scored = [one.new for one in changed if one.new.score is not None]
    if len(scored) == 1:
        message = f"Saved {_score(scored[0])}."
    elif scored:
        message = f"Saved {len(scored)} marks."
    else:
        message = "Saved." if changed else "Nothing changed."
    if left := sum(one.new.score is None for one in decided):
        message += f" Still no score for {count(left, 'answer')}."
    return JSONResponse({"message": message, "stay": bool(left)})


def rubric(visit: Visit, form: RubricForm) -> Response:
    marking, wording = visit.marking(visit.question), Wording(form.points, form.comment)
    if not form.version:
        marking.add_item(wording)
        return JSONResponse({"message": "Rubric item added"})
    changed = marking.edit_item(form.version, None if form.remove else wording, signed(visit))
    visit.site.sweeper.add(visit.name, changed)
    return JSONResponse({"message": f"Rubric saved, {count(len(changed), 'mark')} changed"})


def reply(visit: Visit, form: ReplyForm) -> Response:
    enquiry = visit.request.path_params["number"]
    enquiries.reply(visit.book, visit.name, enquiry, form.reply, signed(visit))
    return JSONResponse({"message": "Reply sent"})


def preferences(visit: Visit, form: PreferencesForm) -> Response:
    response, path = JSONResponse({"message": ""}), visit.site.prefix or "/"
    if form.who is not None:
        name = quote(" ".join(printable(form.who).split()), safe="")
        response.set_cookie(WHO_COOKIE, name, YEAR_SECONDS, path=path, httponly=True)
    if form.names is not None:
        response.set_cookie(NAMES_COOKIE, quote(form.names[:10]), path=path, httponly=True)
    return response


def signed(visit: Visit) -> str:
    if not visit.who:
        raise HeldoutError("The history needs your name. Reload the page to give it.")
    return visit.who


def _score(mark: Mark) -> str:
    return "not marked" if mark.score is None else f"{number(mark.score)} / {number(mark.points)}"


def _explain(visit: Visit, refused: MarkChange) -> str:
    mark, history = refused.old, read_history(visit.book, refused.marks)
    events = (one for one in history if one.question == mark.question or one.how == REGRADE)
    last = next(events, None)
    is_regrade = mark.flag or last is None or last.how == REGRADE
    author = "A regrade" if is_regrade else (last and last.who) or "Formgrader or another tool"
    comment = f"\n\n{shorten(mark.comment, 500)}" if mark.comment else ""
    change = f"changed the mark for {mark.grade_id} after you opened it"
    return f"{author} {change}. It is now {_score(mark)}.{comment}"
