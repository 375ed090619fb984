"""`heldout review`: serves the marking pages on this machine until it is interrupted."""

import gc
from contextlib import suppress

import uvicorn

from heldout.commands.terminal import say, say_error
from heldout.course.feedback import settle
from heldout.course.settings import load_course
from heldout.course.sweeper import Sweeper
from heldout.web.app import staff_app
from heldout.web.guard import Door, Guard
from heldout.web.listening import LOOPBACK, listen, plain_prefix
from heldout.web.site import Site


def run(port: int | None, prefix: str) -> int:
    prefix, course = plain_prefix(prefix), load_course()
    with listen(LOOPBACK, port or 0) as listener, course.open_gradebook() as book:
        port = listener.getsockname()[1]
        door, sweeper = Door(prefix, f"heldout-token-{port}"), Sweeper(course, book, say_error)
        site = Site(sweeper, prefix)
        app = Guard(door, staff_app(site))
        gc.freeze()
        say(f"Open http://{LOOPBACK}:{port}{prefix}/?token={door.token}")
        say("Whoever has that address can change marks. Press Ctrl+C to stop.")
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off")
        with site.running(), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        say("Bringing the reports up to date.")
        failures: list[str] = []
        for name in (course := sweeper.course).assignment_names():
            with course.locked(name, say):
                failures += settle(course, book, name).failures.values()
    for failure in failures:
        say_error(failure)
    return 1 if failures else 0
