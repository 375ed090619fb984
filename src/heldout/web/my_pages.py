"""A student's pages. Each starts from that student's offers, so it can reach nothing else."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from heldout import client
from heldout.course.checking import allowances
from heldout.course.handins import attempts_of, cost_of, current_attempt
from heldout.course.partners import Partnering
from heldout.course.publish import Offer, read_offers, released_assignment
from heldout.course.status import StudentStatus, read_status
from heldout.gradebook.checks import read_checks
from heldout.gradebook.database import Gradebook
from heldout.gradebook.enquiries import read_enquiries
from heldout.gradebook.roster import read_people
from heldout.model.marks import Question
from heldout.model.trees import read_tree, signature, zipped
from heldout.notebooks.scoring import score_cells
from heldout.notebooks.submission import blank_cells
from heldout.web.pages import report_of
from heldout.web.portal import Portal
from heldout.web.replies import SIGNS


@dataclass
class StudentVisit:
    portal: Portal
    request: Request
    book: Gradebook
    now: datetime

    @property
    def student(self) -> str:
        return str(self.request.state.visitor.name)

    def offers(self, only: str | None = None) -> list[Offer]:
        found = read_offers(self.portal.course, self.book, self.student, self.now, only)
        if only and not found:
            raise HTTPException(404, "There is no such assignment, or it is not open.")
        return found

    @cached_property
    def offer(self) -> Offer:
        return self.offers(self.request.path_params["name"])[0]

    def published_status(self, offer: Offer) -> StudentStatus | None:
        """The only way from these pages to a mark."""
        if not offer.shows_marks:
            return None
        return read_status(offer.course, self.book, offer.name, self.student).students[self.student]

    def render(self, page: str, **values: Any) -> Response:
        person = read_people(self.book, [self.student], self.student)[self.student]
        return self.portal.render(self.request, page, person=person, cost_of=cost_of, **values)


def me(visit: StudentVisit) -> Response:
    return JSONResponse({"course": visit.portal.course_key, "student": visit.student})


def assignments(visit: StudentVisit) -> Response:
    def urgency(offer: Offer) -> tuple[bool, datetime]:
        return offer.shows_marks, offer.lateness.due or datetime.max.replace(tzinfo=UTC)

    offers = sorted(visit.offers(), key=urgency)
    rows = [(offer, current_attempt(offer), visit.published_status(offer)) for offer in offers]
    return visit.render("my_assignments", rows=rows)


def assignment(visit: StudentVisit) -> Response:
    offer, book = visit.offer, visit.book
    own, past = visit.published_status(offer), read_checks(book, offer.name, visit.student)
    notebooks = own.result.notebooks if own and own.result else ()
    titles = {
        Question(nb.name, one.grade_id): one.title for nb in notebooks for one in nb.exercises
    }
    return visit.render(
        "my_assignment",
        offer=offer,
        attempts=attempts_of(offer),
        own=own,
        titles=titles,
        enquiries=read_enquiries(book, offer.name, student=visit.student) if own else [],
        exercises={} if own else _checkable(offer),
        latest={check.question: check.shown.finding for check in past},
        left=allowances(past, offer),
        signs=SIGNS,
        partnering=Partnering(book, offer),
    )


def _checkable(offer: Offer) -> dict[Question, str]:
    released = released_assignment(offer.course, offer.name)

    def titles() -> dict[Question, str]:
        return {
            Question(notebook.name, exercise.grade_id): exercise.title
            for notebook in released.notebooks
            for exercise in score_cells(notebook, blank_cells(notebook))
            if exercise.can_pass
        }

    return offer.course.memory.recall(("checkable", offer.name), released, titles)


def download(visit: StudentVisit) -> Response:
    course, name = visit.offer.course, visit.offer.name
    folder, released = course.folder(course.release, name), released_assignment(course, name)

    def pack() -> bytes:
        about = {
            "course": visit.portal.course_key,
            "assignment": name,
            "editable": released.students_files,
            "given": [path for path in released.files if path not in released.students_files],
        }
        files = read_tree(folder) | {
            "heldout_client.py": Path(client.__file__).read_bytes(),
            client.COURSE_FILE: json.dumps(about).encode(),
        }
        return zipped({f"{name}/{path}": data for path, data in files.items()})

    return _file(f"{name}.zip", course.memory.recall(("download", name), signature(folder), pack))


def attempt(visit: StudentVisit) -> Response:
    wanted = visit.request.path_params["digest"]
    for kept in attempts_of(visit.offer):
        if kept.digest == wanted:
            if len(files := kept.read()) != 1:
                return _file(f"{visit.offer.name}-{wanted}.zip", zipped(files))
            path, data = files.popitem()
            return _file(Path(path).name, data)
    raise HTTPException(404, "You have handed in no such version.")


def report(visit: StudentVisit) -> Response:
    own = visit.published_status(visit.offer)
    notebook = visit.request.query_params.get("notebook", "")
    if not (own and own.result and own.result.notebook(notebook)):
        raise HTTPException(404, "There is no report for you yet.")
    return report_of(visit.offer.course, own, notebook)


def _file(name: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {"Content-Disposition": disposition}, "application/octet-stream")
