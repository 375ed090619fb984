"""The request by which a student names partners, confirms them, or ends the group."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from heldout.course.partners import Partnering
from heldout.gradebook.database import Gradebook
from heldout.model.errors import UsageError
from heldout.web.app import read_form
from heldout.web.my_pages import StudentVisit
from heldout.web.portal import Portal


class PartnersForm(Struct):
    action: Literal["propose", "confirm", "end"]
    # As typed, one in each field.
    names: list[str] = []
    version: str = ""


async def change(portal: Portal, request: Request) -> Response:
    form = await read_form(request, PartnersForm)

    def act(book: Gradebook) -> Response:
        offer = StudentVisit(portal, request, book, datetime.now(UTC)).offer
        try:
            with book.transaction():
                partnering = Partnering(book, offer)
                if form.action == "propose":
                    partnering.propose([name.strip() for name in form.names if name.strip()])
                elif form.action == "confirm":
                    partnering.confirm(form.version)
                else:
                    partnering.end(form.version)
        except UsageError as refusal:
            raise HTTPException(422, str(refusal)) from None
        return JSONResponse({})

    return await portal.run(portal.notes, act)
