"""`heldout review`: serves the marking pages on this machine until it is interrupted."""

import asyncio
import gc
import re
import socket
from contextlib import suppress

import uvicorn

from heldout.commands.terminal import say
from heldout.course.gradebook import open_gradebook
from heldout.course.results import read_result
from heldout.model.errors import HeldoutError, UsageError
from heldout.reports.report import render_report
from heldout.web.app import build_app
from heldout.web.desk import Desk
from heldout.web.guard import Keys
from heldout.web.keeper import ReportKeeper
from heldout.web.watching import Ledger, Settings

HOST = "127.0.0.1"


def run(port: int | None, prefix: str) -> int:
    prefix = f"/{prefix.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w@~-][\w@~.-]*)*", prefix, re.ASCII):
        raise UsageError(f"--prefix takes a plain URL path such as /review, not {prefix!r}.")
    settings = Settings()
    with _listen(port or 0) as listener, open_gradebook(settings.course) as gradebook:
        port = listener.getsockname()[1]
        keys = Keys(port)
        desk = Desk(Ledger(settings, gradebook), keys, prefix)
        _warm_up(desk)
        config = uvicorn.Config(build_app(desk, keys), log_level="warning", ws="none")
        say(f"Open http://{HOST}:{port}{prefix}/?token={keys.token}")
        say("Whoever has that address can change marks. Press Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        say("Bringing the reports up to date.")
        # A new one sweeps everything, so also what an interruption left half done.
        keeper = ReportKeeper(Ledger(settings, gradebook))
        asyncio.run(keeper.catch_up())
    return 1 if keeper.problem else 0


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise HeldoutError(
            f"Port {port} cannot be used: {error}. Choose another, or leave out --port."
        ) from error
    # Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(desk: Desk) -> None:
    """So that the first page is as quick as the rest."""
    for name in desk.course.assignment_names():
        # Its own pages will say what is wrong with it.
        with suppress(HeldoutError):
            desk.open_class(name).mistakes()
            for marks in list(desk.ledger.marks(name).values())[:1]:
                result = read_result(desk.course, name, marks.student)
                for notebook in result.notebooks if result else ():
                    render_report(notebook, marks)
    for template in desk.templates.list_templates(extensions=["html"]):
        desk.templates.get_template(template)
    gc.freeze()
