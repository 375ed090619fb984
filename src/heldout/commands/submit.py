"""`heldout submit`, and the part of `heldout check` that asks a server."""

from pathlib import Path

from heldout import client
from heldout.model.errors import HeldoutError


def run(notebook: Path, link: str | None = None, late: bool = False) -> int:
    return send("submit", notebook, link, late=late)


def send(
    command: str, notebook: Path, link: str | None, exercise: str | None = None, late: bool = False
) -> int:
    try:
        return client.run(command, notebook, link, exercise, late)
    except client.Refusal as refusal:
        raise HeldoutError(str(refusal)) from None
