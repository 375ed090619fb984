"""Group work on the staff's pages: the list of groups, and what a person decides there."""

from msgspec import Struct
from starlette.responses import JSONResponse, Response

from heldout.course.teamwork import Teamwork, by_team
from heldout.model.teams import Membership
from heldout.web.saving import signed
from heldout.web.site import Visit


class TeamForm(Struct):
    version: str
    # Each names a student, and one is given.
    choose: str = ""
    take_out: str = ""
    put_back: str = ""


class AdjustmentForm(Struct):
    version: str
    student: str
    points: float | None = None
    reason: str = ""


def page(visit: Visit) -> Response:
    return visit.render_class("teams", teams=by_team(visit.site.sweeper.course, visit.status))


def decide(visit: Visit, form: TeamForm) -> Response:
    if form.choose:
        _teamwork(visit).choose_work(form.version, form.choose)
    elif form.take_out:
        _teamwork(visit).set_membership(form.version, form.take_out, Membership.OUT)
    else:
        _teamwork(visit).set_membership(form.version, form.put_back, Membership.IN)
    return _saved(visit)


def adjust(visit: Visit, form: AdjustmentForm) -> Response:
    _teamwork(visit).adjust(form.version, form.student, form.points or 0, form.reason)
    return _saved(visit)


def _teamwork(visit: Visit) -> Teamwork:
    return Teamwork(visit.site.sweeper.course, visit.book, visit.name, signed(visit))


def _saved(visit: Visit) -> Response:
    visit.site.sweeper.follow(visit.name)
    return JSONResponse({"message": "Saved."})
