"""One command at a time for an assignment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from heldout.course.settings import Course


def state_file(course: Course, name: str) -> Path:
    """A path in the course's `.heldout/`, which git ignores."""
    folder = course.root / ".heldout"
    if not (ignore := folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        ignore.write_text("*\n")
    return folder / name


@contextmanager
def exclusive(course: Course, name: str, tell: Callable[[str], None]) -> Iterator[None]:
    """The system frees the lock when its holder dies."""
    lock = FileLock(state_file(course, f"{name}.lock"), mode=0o664)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell(f"Waiting for another heldout to finish with {name}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
