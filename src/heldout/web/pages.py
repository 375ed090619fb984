"""The pages: what each is given to show."""

from collections import Counter

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from heldout.course.exercises import question_cells
from heldout.course.feedback import feedback_files
from heldout.course.results import read_result
from heldout.course.status import StudentStatus
from heldout.gradebook.history import read_history
from heldout.model.errors import HeldoutError
from heldout.web.site import Visit

CODE_SAMPLES = 5
MISTAKES_SHOWN = 6


def assignments(visit: Visit) -> Response:
    course = visit.site.sweeper.course
    names = course.assignment_names()
    if len(names) == 1:
        return RedirectResponse(visit.site.link(names[0]), 303)
    return visit.render("assignments", sizes={name: len(course.students(name)) for name in names})


def overview(visit: Visit) -> Response:
    exercises = list(visit.exercises.values())
    mistakes = [(n, hint, one) for one in exercises for hint, n in one.hints.items()]
    mistakes.sort(key=lambda mistake: -mistake[0])
    return visit.render_class("overview", exercises=exercises, mistakes=mistakes[:MISTAKES_SHOWN])


def students(visit: Visit) -> Response:
    shown = visit.query.get("show", "")
    return visit.render_class("students", shown=shown if shown in visit.status.concerns else "")


def mark(visit: Visit) -> Response:
    site, course = visit.site, visit.site.sweeper.course
    written, exercise = visit.choose(manual=True)
    if exercise is None:
        for one in sorted(written, key=lambda one: not one.waiting):
            return RedirectResponse(site.link(visit.name, "mark", one.question), 303)
        return visit.render_class("mark", exercises=visit.exercises, exercise=None)

    answers = exercise.answers
    places = {answer.handle: index for index, answer in enumerate(answers)}
    if handle := visit.query.get("answer"):
        if handle not in places:
            raise HTTPException(404, "There is no such answer to this question.")
        waiting = [answers[places[handle]]]
    else:
        start = places.get(visit.query.get("after", ""), -1) + 1
        waiting = [one for one in answers[start:] + answers[:start] if one.mark.needs_person]
    cells = []
    if answer := site.unclaimed(visit.who, waiting):
        site.claim(visit.who, answer)
        result = read_result(course, visit.name, answer.marks.student)
        notebook = result and result.notebook(exercise.question.notebook)
        cells = notebook.answer(answer.exercise) if notebook else []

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
        index=answer and places[answer.handle],
        cells=cells,
        rubric=marking.rubric(),
        uses=Counter(item.id for one in answers for item in one.mark.items),
    )


def groups(visit: Visit) -> Response:
    tested, exercise = visit.choose(manual=False)
    exercise = exercise or next((one for one in tested if one.groups), None)
    found = exercise.groups if exercise else []
    # A regrade can dissolve a group.
    group = min(found, key=lambda one: one.key != visit.query.get("group"), default=None)
    answers = group.answers if group else []
    states = Counter((one.mark.manual, one.mark.comment) for one in answers)
    return visit.render_class(
        "groups",
        exercises=tested,
        exercise=exercise,
        group=group,
        usual=max(states, key=states.__getitem__, default=(None, "")),
        samples=Counter(one.exercise.answer for one in answers).most_common(CODE_SAMPLES),
    )


def student(visit: Visit) -> Response:
    own = _student(visit)
    titles = {question: one.title for question, one in visit.exercises.items()}
    marks = {**dict.fromkeys(titles), **{mark.question: mark for mark in own.marks.marks}}
    return visit.render_class(
        "student",
        own=own,
        rows=[(mark, visit.marking(mark.question).rubric()) for mark in marks.values() if mark],
        titles=titles,
        history=read_history(visit.book, own.marks),
    )


def report(visit: Visit) -> Response:
    own = _student(visit)
    reports = feedback_files(visit.site.sweeper.course, own) if own.result else {}
    html = reports.get(f"{visit.query.get('notebook')}.html", "No report yet: run heldout grade.")
    policy = "sandbox allow-same-origin; frame-ancestors 'self'"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _student(visit: Visit) -> StudentStatus:
    for own in visit.status.students.values():
        if own.stored and own.stored.handle == visit.request.path_params["handle"]:
            return own
    raise HTTPException(404, "This assignment has no such submission.")
