"""`heldout check`: on the course's server where a link is known, and otherwise here."""

from pathlib import Path

from heldout.client import known_account
from heldout.commands.submit import send
from heldout.model.errors import UsageError


def run(
    notebook: Path, link: str | None = None, exercise: str | None = None, local: bool = False
) -> int:
    if not local and (link or exercise or known_account(notebook)):
        return send("check", notebook, link, exercise)
    if link or exercise:
        raise UsageError("--local runs all visible checks here, so it takes no link or exercise.")
    # It takes longer to import than a server takes to answer.
    from heldout.commands.check_here import check_here

    return check_here(notebook)
