"""The pages: what each is given to show."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from heldout.course.checking import class_practice
from heldout.course.exercises import Answer, ExerciseStatus, question_cells
from heldout.course.feedback import feedback_files
from heldout.course.listings import TENTHS, class_listings, exercise_listings
from heldout.course.results import read_result
from heldout.course.settings import Course
from heldout.course.status import StudentStatus, read_status
from heldout.course.teamwork import by_team
from heldout.gradebook.checks import read_latest_checks
from heldout.gradebook.enquiries import read_enquiries
from heldout.gradebook.history import RUBRIC_EDIT, read_group_marks, read_history, read_marked_by
from heldout.gradebook.marks import student_with
from heldout.model.errors import HeldoutError
from heldout.web.site import Visit

Sortable = TypeVar("Sortable")

CODE_SAMPLES = 5


def assignments(visit: Visit) -> Response:
    course = visit.site.sweeper.course
    names = course.assignment_names()
    if len(names) == 1:
        return RedirectResponse(visit.site.link(names[0]), 303)
    sizes = {name: len(course.students(name)) for name in names}
    asked = {name: len(read_enquiries(visit.book, name, reply="")) for name in names}
    return visit.render("assignments", sizes=sizes, asked=asked)


def overview(visit: Visit) -> Response:
    exercises = list(visit.exercises.values())
    mistakes = [(len(who), hint, one) for one in exercises for hint, who in one.mistakes.items()]
    listings = class_listings(visit.status, exercises)
    return visit.render_class(
        "overview",
        exercises=_sorted(visit, exercises, "share"),
        mistakes=sorted(mistakes, key=lambda mistake: -mistake[0]),
        listings=listings,
        bars={label: len(listings[label]) for label in TENTHS},
    )


def now(visit: Visit) -> Response:
    status, latest = visit.status, read_latest_checks(visit.book, visit.name)
    handed_in: dict[str, datetime | None] = {}
    for student, own in status.students.items():
        if own.attempt:
            handed_in[student] = None
            with suppress(ValueError):
                handed_in[student] = status.deadlines.handed_in(own.attempt)
    exercises = class_practice(latest)
    mistakes = [(n, text, one) for one in exercises.values() for text, n in one.mistakes.items()]
    return visit.render_class(
        "now",
        policy=status.deadlines.policy,
        handed_in=handed_in,
        practised=Counter(check.student for check in latest),
        exercises=exercises.values(),
        mistakes=sorted(mistakes, key=lambda mistake: -mistake[0]),
    )


def students(visit: Visit) -> Response:
    shown = visit.query.get("show", "All")
    _, exercise = visit.choose(manual=None)
    if exercise:
        listings = exercise_listings(exercise)
    else:
        listings = class_listings(visit.status, visit.exercises.values())
    rows = _sorted(visit, listings.get(shown, []), "score")
    return visit.render_class("students", shown=shown, exercise=exercise, rows=rows)


def _sorted(visit: Visit, rows: Iterable[Sortable], by: str) -> list[Sortable]:
    """As the address asks. What has no score comes last either way."""
    sign = {"lowest": 1, "highest": -1}.get(visit.query.get("sort", ""))
    if sign is None:
        return list(rows)
    score = attrgetter(by)
    return sorted(rows, key=lambda row: (score(row) is None, sign * (score(row) or 0)))


def mark(visit: Visit) -> Response:
    """An answer is only ever shown at its own address, so Back and reload cannot swap it."""
    site, course = visit.site, visit.site.sweeper.course
    written, exercise = visit.choose(manual=True)
    exercise = exercise or min(written, key=lambda one: not one.waiting, default=None)
    if exercise is None:
        return visit.render_class("mark", exercises=visit.exercises, exercise=None)

    answers, handle = exercise.answers, visit.query.get("answer")
    answer = next((one for one in answers if one.handle == handle), None)
    if handle and not (answer and visit.question):
        raise HTTPException(404, "There is no such answer to this question.")
    if answer:
        site.claim(visit.who, answer)
    elif following := _next_to_mark(visit, exercise):
        site.claim(visit.who, following)
        address = site.link(visit.name, "mark", exercise.question, answer=following.handle)
        return RedirectResponse(address, 303)

    cells, events = [], []
    if answer:
        result = read_result(course, visit.name, answer.marks.student)
        notebook = result and result.notebook(exercise.question.notebook)
        cells = notebook.answer(answer.exercise) if notebook else []
        history = read_history(visit.book, answer.marks)
        events = [e for e in history if e.question == exercise.question and e.how != RUBRIC_EDIT]

    marking, problems, asked = visit.marking(exercise.question), [], None
    try:
        marking.start_rubric({one.question.grade_id: one.points for one in written})
    except HeldoutError as error:
        problems.append(str(error))
    try:
        asked = question_cells(course, visit.name, exercise.question)
    except (HeldoutError, OSError) as error:
        problems.append(f"The question cannot be shown: {error}")
    return visit.render_class(
        "mark",
        exercises=written,
        exercise=exercise,
        asked=asked,
        problems=problems,
        answer=answer,
        index=answer and answers.index(answer),
        events=events,
        others=answer and site.others_at(visit.who, answer),
        own_last=_own_last(visit, exercise, answer),
        cells=cells,
        rubric=marking.rubric(),
        uses=Counter(item.id for one in answers for item in one.mark.items),
    )


def _next_to_mark(visit: Visit, exercise: ExerciseStatus) -> Answer | None:
    """One that nobody else has open comes first, so that two people do not mark the same."""
    after = visit.query.get("after", "")
    return min(
        exercise.waiting,
        key=lambda one: (bool(visit.site.others_at(visit.who, one)), one.handle <= after),
        default=None,
    )


def _own_last(visit: Visit, exercise: ExerciseStatus, shown: Answer | None) -> Answer | None:
    """The answer that this person marked last, or from one of theirs the one before it."""
    answers = {answer.marks.student: answer for answer in exercise.answers}
    students = read_marked_by(visit.book, visit.name, exercise.question, visit.who)
    if shown and shown.marks.student in students:
        at = students.index(shown.marks.student)
        students = students[at + 1 :] + students[:at]
    return next((answers[student] for student in students if student in answers), None)


def groups(visit: Visit) -> Response:
    tested, exercise = visit.choose(manual=False)
    exercise = exercise or next((one for one in tested if one.groups), None)
    found, key = exercise.groups if exercise else [], visit.query.get("group")
    if exercise and found and not key:
        address = visit.site.link(visit.name, "groups", exercise.question, group=found[0].key)
        return RedirectResponse(address, 303)
    group = next((one for one in found if one.key == key), None)
    if key and not (group and visit.question):
        raise HTTPException(404, "There is no such group. A regrade may have dissolved it.")
    answers = group.answers if group else []
    given = read_group_marks(visit.book, visit.name, exercise.question) if exercise else {}
    return visit.render_class(
        "groups",
        exercises=tested,
        exercise=exercise,
        group=group,
        usual=group and group.usual(given),
        samples=Counter(one.exercise.answer for one in answers).most_common(CODE_SAMPLES),
    )


def student(visit: Visit) -> Response:
    own = _student(visit, visit.status.students.values())
    titles = {question: one.title for question, one in visit.exercises.items()}
    marks = {**dict.fromkeys(titles), **{mark.question: mark for mark in own.marks.marks}}
    return visit.render_class(
        "student",
        own=own,
        rows=[(mark, visit.marking(mark.question).rubric()) for mark in marks.values() if mark],
        titles=titles,
        history=read_history(visit.book, own.marks),
        teams=by_team(visit.site.sweeper.course, visit.status, own.marks.student),
    )


def report(visit: Visit) -> Response:
    course = visit.site.sweeper.course
    only = student_with(visit.book, visit.request.path_params["handle"])
    found = read_status(course, visit.book, visit.name, only).students if only else {}
    return report_of(course, _student(visit, found.values()), visit.query.get("notebook", ""))


def report_of(course: Course, own: StudentStatus, notebook: str) -> Response:
    reports = feedback_files(course, own) if own.result else {}
    html = reports.get(f"{notebook}.html", "No report yet: run heldout grade.")
    policy = "sandbox allow-same-origin; frame-ancestors 'self'"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _student(visit: Visit, among: Iterable[StudentStatus]) -> StudentStatus:
    for own in among:
        if own.stored and own.stored.handle == visit.request.path_params["handle"]:
            return own
    raise HTTPException(404, "This assignment has no such submission.")
