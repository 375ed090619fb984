"""`heldout review`: serves the marking pages on this machine until it is interrupted."""

import gc
import re
import socket
from contextlib import suppress

import uvicorn

from heldout.commands.terminal import say, say_error
from heldout.course.feedback import settle
from heldout.course.settings import load_course
from heldout.course.sweeper import Sweeper
from heldout.model.errors import HeldoutError, UsageError
from heldout.web.app import build_app
from heldout.web.guard import Keys
from heldout.web.site import Site

HOST = "127.0.0.1"


def run(port: int | None, prefix: str) -> int:
    prefix = f"/{prefix.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w@~-][\w@~.-]*)*", prefix, re.ASCII):
        raise UsageError(f"--prefix takes a plain URL path such as /review, not {prefix!r}.")
    course = load_course()
    with _listen(port or 0) as listener, course.open_gradebook() as book:
        port = listener.getsockname()[1]
        keys, sweeper = Keys(port), Sweeper(course, book, say_error)
        app = build_app(Site(sweeper, keys, prefix), keys)
        gc.freeze()
        say(f"Open http://{HOST}:{port}{prefix}/?token={keys.token}")
        say("Whoever has that address can change marks. Press Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])
        say("Bringing the reports up to date.")
        failures: list[str] = []
        for name in (course := sweeper.course).assignment_names():
            with course.locked(name, say):
                failures += settle(course, book, name).failures.values()
    for failure in failures:
        say_error(failure)
    return 1 if failures else 0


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
