"""One of the two notebooks that a grader talks to."""

from dataclasses import dataclass

from heldout.worker.protocol import Access, Reply
from heldout.worker.runtime import Runtime, Session


@dataclass
class Side:
    """An executed notebook, for the length of one exercise."""

    runtime: Runtime
    session: Session
    # Only the reference has one: its replies, kept for all students.
    memory: dict[Access, Reply] | None = None
