"""One of the two notebooks that a grader talks to."""

from dataclasses import dataclass

from heldout.sandbox.protocol import Access, Reply
from heldout.sandbox.runtime import Runtime, Session


@dataclass
class Side:
    """An executed notebook, for the length of one exercise."""

    runtime: Runtime
    session: Session
    # Only the reference has one: its replies, kept for all students.
    memory: dict[Access, Reply] | None = None
