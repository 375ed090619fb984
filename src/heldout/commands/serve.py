"""`heldout serve`: the course's server, until it is interrupted."""

import asyncio
import gc
import signal
import socket
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from filelock import FileLock, Timeout

from heldout.client import is_local
from heldout.commands.terminal import say, say_error
from heldout.course.assignment import course_sandbox
from heldout.course.background import BackgroundGrader
from heldout.course.checking import Checker
from heldout.course.handins import restore_hand_ins
from heldout.course.settings import Course, load_course
from heldout.course.sweeper import Sweeper
from heldout.gradebook.access import read_invited, read_published
from heldout.grading.pool import Pool
from heldout.model.errors import HeldoutError, UsageError
from heldout.sandbox.confine import proven_way
from heldout.sandbox.launcher import can_fork
from heldout.web.app import staff_app
from heldout.web.doors import HubDoor, LinkDoor, hub_setting
from heldout.web.guard import Guard
from heldout.web.listening import LOOPBACK, PORT, listen, plain_prefix
from heldout.web.my_app import students_app
from heldout.web.portal import Portal
from heldout.web.site import Site


def run(
    host: str | None = None,
    port: int | None = None,
    prefix: str = "",
    certificate: Path | None = None,
    key: Path | None = None,
    proxy: str | None = None,
    hub: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> int:
    if hub:
        given = urlsplit(hub_setting("SERVICE_URL"))
        host, port = host or given.hostname, port or given.port
        prefix = prefix or hub_setting("SERVICE_PREFIX")
    host, prefix, course = host or LOOPBACK, plain_prefix(prefix), load_course()
    if not (certificate or proxy or is_local(host)):
        raise UsageError(
            f"On {host}, links and work would cross the network in the clear. Give --certificate "
            "and --key, or with --proxy the address of a proxy that has TLS."
        )
    if not can_fork():
        raise HeldoutError("`heldout serve` needs Linux. Elsewhere, mark with `heldout review`.")
    if not scheduler:
        proven_way(course_sandbox(course))
    with ExitStack() as stack:
        # First, so that its processes inherit no lock, socket or thread.
        pool = stack.enter_context(Pool(jobs, scheduler))
        _be_the_only_one(course, stack)
        restore_hand_ins(course)
        book = stack.enter_context(course.open_gradebook())
        has_links, published = bool(hub or read_invited(book)), list(read_published(book))
        listener = stack.enter_context(listen(host, PORT if port is None else port))
        site = Site(Sweeper(course, book, say_error), prefix, is_served=True)
        background = stack.enter_context(closing(BackgroundGrader(pool.jobs, scheduler)))
        checker = Checker(pool, say_error, is_remote=bool(scheduler))
        portal = Portal(site, pool, checker, background, say_error)
        door = HubDoor(portal, hub) if hub else LinkDoor(portal)
        app = Guard(door, staff_app(site), students_app(portal), needs_tls=bool(proxy))
        config = _config(app, certificate, key, proxy)

        name = f"[{host}]" if ":" in host else host
        address = f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}"
        say(f"Serving {address}{prefix}/")
        if not has_links:
            say("Nobody has a link yet. Make them with `heldout invite`.")
        say(f"Open to students: {', '.join(published) or 'nothing until `heldout publish NAME`'}.")
        gc.freeze()
        # A command collects seldom, which over weeks would let garbage pile up.
        gc.set_threshold(700)
        # A staff page keeps its thread busy, and a hand-in needs many short turns.
        sys.setswitchinterval(0.0005)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with site.running(), suppress(KeyboardInterrupt):
            asyncio.new_event_loop().run_until_complete(_serve(config, listener, portal))
    return 0


async def _serve(config: uvicorn.Config, listener: socket.socket, portal: Portal) -> None:
    server, tending = uvicorn.Server(config), asyncio.create_task(portal.tend())
    # If it fails, the server stops with its error, for the system to start it again.
    tending.add_done_callback(lambda _: setattr(server, "should_exit", True))
    await server.serve([listener])
    await tending


def _config(
    app: Guard, certificate: Path | None, key: Path | None, proxy: str | None
) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        lifespan="off",
        ssl_certfile=certificate,
        ssl_keyfile=key,
        forwarded_allow_ips=proxy or LOOPBACK,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise UsageError(
            f"--certificate and --key take a matching pair of PEM files: {error}"
        ) from None
    return config


def _be_the_only_one(course: Course, stack: ExitStack) -> None:
    try:
        stack.enter_context(FileLock(course.state_file("server"), timeout=1, mode=0o664))
    except Timeout:
        raise HeldoutError(f"Another `heldout serve` is running in {course.root}.") from None
