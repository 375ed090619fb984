"""The students' app: its addresses, and the requests that send something."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import PurePosixPath

from markupsafe import Markup
from msgspec import Struct
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from heldout.client import MAX_UPLOAD_BYTES, TOO_LARGE
from heldout.course import enquiries, handins
from heldout.course.publish import Offer, released_assignment
from heldout.course.uploads import read_upload
from heldout.gradebook.database import Gradebook
from heldout.gradebook.history import TEAMWORK, write_notice
from heldout.gradebook.roster import Receipt, write_receipts
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError, NotGraded, UsageError
from heldout.model.marks import Question
from heldout.web import my_pages, my_partners
from heldout.web.app import asset, read_form
from heldout.web.my_pages import StudentVisit
from heldout.web.portal import Portal
from heldout.web.replies import Worded, word_check, word_receipt

# One that has stalled must not keep a student from trying again.
UPLOADS_AT_ONCE = 4
_OUR_FAULT = "The server could not do that, through no fault of yours. Try again, or tell staff."


class UploadForm(Struct):
    files: Files
    # Empty to have it told by the notebook.
    assignment: str = ""
    exercise: str = ""
    late_days: int = 0


class EnquiryForm(Struct):
    exercise: str
    text: str


def students_app(portal: Portal) -> Starlette:
    def route(
        path: str, endpoint: Callable[[Portal, Request], Awaitable[Response]], method: str = "POST"
    ) -> Route:
        async def answer(request: Request) -> Response:
            try:
                return await endpoint(portal, request)
            except NotGraded as refusal:
                return portal.refusal(request, str(refusal), 422)
            except (HeldoutError, OSError) as error:
                # Its words are for staff, and may quote a grader.
                portal.tell(f"{request.scope['path']}, for {request.state.visitor.name}: {error}")
                return portal.refusal(request, _OUR_FAULT, 503)

        return Route(path, answer, methods=[method])

    def page(path: str, handler: Callable[[StudentVisit], Response]) -> Route:
        async def show(_: Portal, request: Request) -> Response:
            now = datetime.now(UTC)
            return await portal.quickly(
                lambda book: handler(StudentVisit(portal, request, book, now))
            )

        return route(path, show, "GET")

    async def refuse(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = "There is no such page." if error.detail == "Not Found" else error.detail
        return portal.refusal(request, message, error.status_code)

    about = "/my/{name}/"
    routes = [
        page("/", my_pages.assignments),
        page("/me", my_pages.me),
        page(about, my_pages.assignment),
        page(about + "download", my_pages.download),
        page(about + "attempts/{digest}", my_pages.attempt),
        page(about + "report", my_pages.report),
        route(about + "ask", _ask),
        route(about + "partners", my_partners.change),
        route("/check", _check),
        route("/hand-in", _hand_in),
        asset(portal.site, "/student.css", "text/css"),
        asset(
            portal.site,
            "/student.js",
            "text/javascript",
            most=MAX_UPLOAD_BYTES,
            too_large=TOO_LARGE,
        ),
    ]
    mounted = [Mount(portal.site.prefix, routes=routes)]
    return Starlette(routes=mounted, exception_handlers={HTTPException: refuse})


async def _check(portal: Portal, request: Request) -> Response:
    student = request.state.visitor.name
    if not portal.check_rate.allows(student):
        raise HTTPException(429, "That is too many checks at once. Wait a minute.")
    form = await _read_upload(portal, request)

    def check(book: Gradebook) -> Response:
        offer = _offer_for(StudentVisit(portal, request, book, datetime.now(UTC)), form)
        work = portal.checker.check(book, offer, form.files, form.exercise)
        return _reply(portal, word_check(work, offer, handins.current_attempt(offer)))

    # One at a time keeps the budget, and leaves each student one place in the line.
    if student in portal.checking:
        raise HTTPException(429, "Your last check is still running. Wait for it to end.")
    portal.checking.add(student)
    try:
        return await portal.in_turn(check)
    finally:
        portal.checking.remove(student)


async def _hand_in(portal: Portal, request: Request) -> Response:
    student, form = request.state.visitor.name, await _read_upload(portal, request)
    # The time is that of its last byte, however long it then waits.
    now = datetime.now(UTC)

    def hand_in(book: Gradebook) -> Response:
        offer = _offer_for(StudentVisit(portal, request, book, now), form)
        if not portal.hand_in_rate.allows((student, offer.name)):
            most = portal.hand_in_rate.most
            raise HTTPException(429, f"You have sent it {most} times today. Ask your instructor.")
        try:
            with portal.folders[offer.holder]:
                received = handins.hand_in(portal.pool, offer, form.files, form.late_days)
        except handins.Unconfirmed as cost:
            return JSONResponse({"text": str(cost), "late_days": cost.days})
        response = _reply(portal, word_receipt(received, offer))
        if receipt := received.receipt:
            portal.background.wake(offer.name)
            response.background = BackgroundTask(portal.run, portal.notes, _note, offer, receipt)
        return response

    portal.uploads[student] += 1
    try:
        async with portal.handing_in[student]:
            return await portal.run(portal.hand_ins, hand_in)
    finally:
        portal.uploads[student] -= 1


def _note(book: Gradebook, offer: Offer, receipt: Receipt) -> None:
    """So that `collect` takes an older download for older. The student does not wait for this."""
    with book.transaction():
        write_receipts(book, offer.name, {offer.holder: receipt})
        if offer.partners:
            text = f"Handed in for the group, at {receipt.timestamp}."
            write_notice(book, offer.name, offer.student, TEAMWORK, text, offer.student)


async def _ask(portal: Portal, request: Request) -> Response:
    form = await read_form(request, EnquiryForm)

    def ask(book: Gradebook) -> Response:
        visit = StudentVisit(portal, request, book, datetime.now(UTC))
        if not (own := visit.published_status(visit.offer)):
            raise HTTPException(404, "There is no mark to ask about yet.")
        notebook, _, grade_id = form.exercise.partition("/")
        try:
            enquiries.ask(book, own.marks, Question(notebook, grade_id), form.text)
        except UsageError as refusal:
            raise HTTPException(422, str(refusal)) from None
        return JSONResponse({})

    return await portal.run(portal.notes, ask)


async def _read_upload(portal: Portal, request: Request) -> UploadForm:
    student = request.state.visitor.name
    if portal.uploads[student] >= UPLOADS_AT_ONCE:
        raise HTTPException(429, "Your earlier uploads are still under way. Wait for them to end.")
    portal.uploads[student] += 1
    try:
        # Base64 takes four bytes for three.
        form = await read_form(request, UploadForm, MAX_UPLOAD_BYTES * 4 // 3 + 10**5, TOO_LARGE)
    finally:
        portal.uploads[student] -= 1
    if sum(map(len, form.files.values())) > MAX_UPLOAD_BYTES:
        raise HTTPException(413, TOO_LARGE)
    return form


def _offer_for(visit: StudentVisit, form: UploadForm) -> Offer:
    offers = visit.offers(form.assignment or None)
    if len(offers) == 1:
        return offers[0]
    fitting, named = [], []
    stems = {PurePosixPath(path).stem for path in form.files}
    for offer in offers:
        try:
            released = released_assignment(offer.course, offer.name)
            visit.portal.pool.read(read_upload, released, form.files, {})
        except HeldoutError:
            continue
        fitting.append(offer)
        named += [offer] if any(nb.name in stems for nb in released.notebooks) else []
    if len(found := named or fitting) != 1:
        raise NotGraded(
            "It is not clear which open assignment this is, if any. Keep the notebook in the "
            "folder that it came in, or drop it on the assignment's page."
        )
    return found[0]


def _reply(portal: Portal, worded: Worded) -> Response:
    templates = portal.site.templates
    html = templates.get_template("reply.html").render(worded=worded)
    style = Markup(templates.get_template("reply.css").render())
    styled = f"<style>{style}</style>{html}"
    return JSONResponse(
        {"text": worded.text, "html": styled, "fragment": html, "is_well": worded.is_well}
    )
