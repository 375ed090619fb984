"""The pages about a whole class: how it went, and who is in it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean, median

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from heldout.course.entries import Question, read_handed
from heldout.model.marks import Marks
from heldout.web.classes import Class
from heldout.web.desk import Desk

BINS = 10
MISTAKES_SHOWN = 6

# What needs a person, each with the reasons that a submission gives.
QUEUES: dict[str, Callable[[Class, Marks], Iterable[str]]] = {
    "Not graded": lambda _, marks: marks.not_graded.values(),
    "Flagged": lambda _, marks: [f"{m.grade_id}: {m.flag}" for m in marks.marks if m.flag],
    "Late, time unknown": lambda _, marks: ["No penalty is taken."] * marks.lateness.unknown,
    "Repaired": lambda klass, marks: klass.repairs.get(marks.student, ()),
}


class Standing(Struct):
    """How one exercise went."""

    question: Question
    points: float
    scores: list[float]
    waiting: int

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def full(self) -> int:
        return sum(score >= self.points for score in self.scores)


def assignments(desk: Desk, request: Request) -> Response:
    names = desk.course.assignment_names()
    if len(names) == 1:
        return RedirectResponse(desk.link(names[0]), 303)
    sizes = {name: len(read_handed(desk.gradebook, name)) for name in names}
    return desk.render(request, "assignments", sizes=sizes)


def overview(desk: Desk, request: Request) -> Response:
    klass = desk.open_class(request.path_params["name"])
    everyone = desk.ledger.marks(klass.name).values()
    graded = [marks for marks in everyone if not marks.not_graded]
    totals = [marks.earned * (1 - marks.lateness.share) for marks in graded]
    points = graded[0].points if graded else 0
    bins = [0] * BINS
    for total in totals:
        bins[min(max(int(round(BINS * total / (points or 1), 6)), 0), BINS - 1)] += 1
    standings = _standings(klass, everyone)
    return desk.render(
        request,
        "overview",
        klass=klass,
        graded=len(graded),
        points=points,
        median=median(totals) if totals else None,
        bins=bins,
        standings=standings,
        written=[one for one in standings if klass.sample(one.question).manual],
        mistakes=klass.mistakes()[:MISTAKES_SHOWN],
        queues={label: _queue(klass, everyone, label) for label in QUEUES},
    )


def students(desk: Desk, request: Request) -> Response:
    klass = desk.open_class(request.path_params["name"])
    everyone = desk.ledger.marks(klass.name).values()
    queues = {label: _queue(klass, everyone, label) for label in QUEUES}
    shown = request.query_params.get("show", "")
    return desk.render(
        request,
        "students",
        klass=klass,
        queues=queues,
        shown=shown if shown in queues else "",
        rows=[marks for marks in everyone if shown not in queues or marks.student in queues[shown]],
    )


def _queue(klass: Class, everyone: Iterable[Marks], label: str) -> dict[str, str]:
    reasons = QUEUES[label]
    return {marks.student: " ".join(why) for marks in everyone if (why := reasons(klass, marks))}


def _standings(klass: Class, everyone: Iterable[Marks]) -> list[Standing]:
    scores: dict[tuple[str, str], list[float | None]] = defaultdict(list)
    for marks in everyone:
        for mark in marks.marks:
            if mark.notebook not in marks.not_graded:
                scores[mark.notebook, mark.grade_id].append(mark.score)
    standings = []
    for question in klass.exercises:
        if all_scores := scores[question[1:]]:
            given = [score for score in all_scores if score is not None]
            points = klass.sample(question).points
            standings.append(Standing(question, points, given, all_scores.count(None)))
    return standings
