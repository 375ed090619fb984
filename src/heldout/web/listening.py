"""Where a server listens."""

import re
import socket

from heldout.model.errors import HeldoutError, UsageError

LOOPBACK = "127.0.0.1"
# Links hold it, so `heldout serve` has the same one at each start.
PORT = 8750


def plain_prefix(typed: str) -> str:
    prefix = f"/{typed.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w@~-][\w@~.-]*)*", prefix, re.ASCII):
        raise UsageError(f"--prefix takes a plain URL path such as /review, not {prefix!r}.")
    return prefix


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        way = "Choose another with --port."
        raise HeldoutError(f"Port {port} cannot be used on {host}: {error}. {way}") from error
    # Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
