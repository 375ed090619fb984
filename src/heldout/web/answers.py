"""The pages on which marks are given: by question, by group and by student."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from heldout.course.entries import Entry, Question, read_entries
from heldout.course.history import read_history
from heldout.course.marks import read_marks
from heldout.course.results import read_result
from heldout.course.rubrics import read_rubric, start_rubric
from heldout.model.assignment import Json, SourceCell
from heldout.model.errors import HeldoutError
from heldout.model.marks import Marks
from heldout.model.results import NotebookResult
from heldout.notebooks.source import read_source
from heldout.reports.notebook import answer_places
from heldout.reports.report import render_report
from heldout.web.classes import Class
from heldout.web.desk import Desk, chosen_question, who

CODE_SAMPLES = 5


def mark(desk: Desk, request: Request) -> Response:
    klass = desk.open_class(request.path_params["name"])
    questions = klass.questions(manual=True)
    question = chosen_question(request, questions)
    if question is None:
        unfinished = (q for q in questions if any(e.needs_person for e in _answers(desk, klass, q)))
        if question := next(unfinished, questions[0] if questions else None):
            return RedirectResponse(desk.link(question, "mark"), 303)
        return desk.render(request, "mark", klass=klass, question=None)

    entries = _answers(desk, klass, question)
    places = {entry.handle: index for index, entry in enumerate(entries)}
    if handle := request.query_params.get("answer"):
        if handle not in places:
            raise HTTPException(404, "There is no such answer to this question.")
        entry: Entry | None = entries[places[handle]]
    else:
        start = places.get(request.query_params.get("after", ""), -1) + 1
        waiting = [one for one in entries[start:] + entries[:start] if one.needs_person]
        entry = desk.unclaimed(who(request), waiting)
    if entry:
        desk.claim(who(request), entry)

    problems, asked = [], None
    try:
        points = {other.grade_id: klass.sample(other).points for other in [*questions, question]}
        start_rubric(desk.gradebook, desk.course, question, points)
    except HeldoutError as error:
        problems.append(str(error))
    try:
        asked = _question_cells(desk, question)
    except (HeldoutError, OSError) as error:
        problems.append(f"The question cannot be shown: {error}")
    return desk.render(
        request,
        "mark",
        klass=klass,
        questions=questions,
        question=question,
        asked=asked,
        problems=problems,
        entries=entries,
        entry=entry,
        index=entry and places[entry.handle],
        cell=entry and _answer_cell(desk, question, entry.student),
        left=sum(one.needs_person for one in entries),
        rubric=read_rubric(desk.gradebook, question),
        uses=Counter(item for one in entries for item in one.items),
    )


def groups(desk: Desk, request: Request) -> Response:
    klass = desk.open_class(request.path_params["name"])
    questions = klass.questions(manual=False)
    question = chosen_question(request, questions) or next(filter(klass.groups, questions), None)
    found = klass.groups(question) if question else []
    # A regrade can dissolve a group.
    key = request.query_params.get("group")
    group = next((one for one in found if one.key == key), found[0] if found else None)
    values = {"klass": klass, "questions": questions, "question": question, "group": group}
    if not (question and group):
        return desk.render(request, "groups", **values)
    students, attempts = set(group.students), klass.exercises[question]
    members = [entry for entry in _answers(desk, klass, question) if entry.student in students]
    states = Counter(entry.state for entry in members)
    return desk.render(
        request,
        "groups",
        **values,
        members=members,
        usual=max(states, key=states.__getitem__, default=(None, "")),
        samples=Counter(attempts[e.student].answer for e in members).most_common(CODE_SAMPLES),
    )


def student(desk: Desk, request: Request) -> Response:
    klass, marks = _student_marks(desk, request)
    by_question = {Question(klass.name, one.notebook, one.grade_id): one for one in marks.marks}
    rows = [
        (question, by_question[question], entry, read_rubric(desk.gradebook, question))
        for question in {**klass.exercises, **by_question}
        if question in by_question
        for entry in read_entries(desk.gradebook, question, marks.student).values()
    ]
    return desk.render(
        request,
        "student",
        klass=klass,
        marks=marks,
        handle=request.path_params["handle"],
        rows=rows,
        titles={question[1:]: klass.title(question) for question in by_question},
        automatic={question[1:] for question, one in by_question.items() if one.auto is not None},
        notebooks=sorted({*marks.not_graded, *(one.notebook for one in marks.marks)}),
        history=read_history(desk.gradebook, marks),
    )


def report(desk: Desk, request: Request) -> Response:
    _, marks = _student_marks(desk, request)
    notebook = _notebook(
        desk, marks.assignment, marks.student, request.query_params.get("notebook")
    )
    policy = "sandbox allow-same-origin; frame-ancestors 'self'"
    html = render_report(notebook, marks) if notebook else "No report yet: run heldout grade."
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _student_marks(desk: Desk, request: Request) -> tuple[Class, Marks]:
    klass = desk.open_class(request.path_params["name"])
    student = klass.students_by_handle.get(request.path_params["handle"])
    if student is None:
        raise HTTPException(404, "This assignment has no such submission.")
    return klass, read_marks(desk.gradebook, desk.course, klass.name, student)[student]


def _answers(desk: Desk, klass: Class, question: Question) -> list[Entry]:
    """Leaves out submissions that were not graded: they have no answer to show."""
    attempts = klass.exercises[question]
    return [e for e in read_entries(desk.gradebook, question).values() if e.student in attempts]


def _notebook(desk: Desk, assignment: str, student: str, name: str | None) -> NotebookResult | None:
    result = read_result(desk.course, assignment, student)
    return next((one for one in result.notebooks if one.name == name), None) if result else None


def _answer_cell(desk: Desk, question: Question, student: str) -> Json | None:
    result = _notebook(desk, question.assignment, student, question.notebook)
    places = answer_places(result.notebook) if result and result.notebook else {}
    return places[question.grade_id].cell if question.grade_id in places else None


def _question_cells(desk: Desk, question: Question) -> tuple[list[SourceCell], SourceCell]:
    """The Markdown cells that ask it, and the cell with the model answer."""
    path = (
        desk.course.folder(desk.course.source, question.assignment) / f"{question.notebook}.ipynb"
    )
    asking: list[SourceCell] = []
    for cell in _source_cells(path, path.stat().st_mtime_ns):
        if cell.grade_id == question.grade_id:
            return asking, cell
        if cell.cell_type != "markdown" or cell.is_solution or cell.source.startswith("#"):
            asking = []
        if cell.cell_type == "markdown" and not cell.is_solution:
            asking.append(cell)
    raise HeldoutError(f"{path} no longer has {question.grade_id}. Run `heldout grade` again.")


@lru_cache(maxsize=16)
def _source_cells(path: Path, _changed: int) -> tuple[SourceCell, ...]:
    return read_source(path, None).cells
