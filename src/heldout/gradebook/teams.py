"""Who works with whom in the gradebook, and what staff have decided about single members."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from heldout.gradebook.database import Gradebook
from heldout.gradebook.tables import ADJUSTMENT, MEMBER, SET_ASIDE
from heldout.model.teams import Adjustment, Membership, Origin, Team, Teams


def read_teams(book: Gradebook, name: str) -> Teams:
    # The same people can be listed twice, as by Canvas and by a roster.
    distinct: dict[object, Team] = {}
    for team in _listed(book, name):
        distinct.setdefault((team.is_proposed, *team.listed), team)
    set_aside = {row.student: row.work for row in book.rows(SET_ASIDE, assignment=name)}
    adjustments = {
        row.student: Adjustment(row.points, row.reason, tuple(row.partners))
        for row in book.rows(ADJUSTMENT, assignment=name)
    }
    return Teams(list(distinct.values()), set_aside, adjustments)


def _listed(book: Gradebook, name: str) -> list[Team]:
    found: dict[tuple[str, str], dict[str, Membership]] = defaultdict(dict)
    for _, student, origin, team, membership in sorted(book.rows(MEMBER, assignment=name)):
        found[origin, team][student] = Membership(membership)
    return [Team(Origin(origin), team, found[origin, team]) for origin, team in sorted(found)]


def write_team(book: Gradebook, name: str, team: Team) -> None:
    """One that lists fewer than two is no team, and is removed."""
    key = {"assignment": name, "origin": team.origin.value, "team": team.name}
    book.delete(MEMBER, [key])
    rows = [key | {"student": who, "membership": one.value} for who, one in team.listed.items()]
    book.insert(MEMBER, rows if len(rows) > 1 else [])


def replace_teams(
    book: Gradebook,
    name: str,
    origin: Origin,
    members: Mapping[str, Iterable[str]],
    unlisted: Collection[str],
) -> None:
    """The unlisted stay where they are. Whoever staff took out of a team stays out of it."""
    before = {team.name: team.listed for team in _listed(book, name) if team.origin is origin}
    for team in before.keys() | members.keys():
        old = before.get(team, {})
        new = {student: old.get(student, Membership.IN) for student in members.get(team, ())}
        new |= {student: old[student] for student in old if student in unlisted}
        if new != old and (old or len(new) > 1):
            write_team(book, name, Team(origin, team, new))


def write_set_aside(book: Gradebook, name: str, student: str, work: str) -> None:
    book.put(SET_ASIDE, [{"assignment": name, "student": student, "work": work}])


def write_adjustment(book: Gradebook, name: str, student: str, new: Adjustment | None) -> None:
    key = {"assignment": name, "student": student}
    book.delete(ADJUSTMENT, [key])
    if new:
        values = {"points": new.points, "reason": new.reason, "partners": new.partners}
        book.insert(ADJUSTMENT, [key | values])
