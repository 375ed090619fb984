"""Bringing a class from Canvas. Files are fetched once, and then collected like any download."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from heldout.course.collect import Collected, take_in
from heldout.course.lateness import MINUTE
from heldout.course.settings import Course, setting
from heldout.lms.archive import MAX_ATTEMPT_BYTES
from heldout.lms.canvas import CanvasAssignment, CanvasFile, CanvasGroup, open_assignment
from heldout.lms.canvas_class import CanvasClass
from heldout.lms.connection import TOKEN_VARIABLE, CanvasRefusal
from heldout.model.trees import digest, replace_file

# Wraps the steps of a long job, given how many there are and what the job is.
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]


def find_in_canvas(course: Course, name: str, tell: Callable[[str], None]) -> CanvasAssignment:
    address = setting(course.config, "Heldout.canvas_course", str, "")
    numbers = setting(course.config, "Heldout.canvas_assignments", dict[str, int], {})
    token = os.environ.get(TOKEN_VARIABLE, "")
    return open_assignment(address, token, name, numbers.get(name), tell)


def read_groups(canvas: CanvasAssignment, track: Track) -> dict[CanvasGroup, list[int]]:
    groups = canvas.groups()
    return {group: canvas.members(group) for group in track(groups, len(groups), "Groups")}


def pull(
    course: Course, name: str, canvas: CanvasAssignment, tell: Callable[[str], None], track: Track
) -> Collected:
    """The assignment stays unlocked while Canvas is asked, so that marking can go on."""
    listed = CanvasClass(
        canvas.details.name,
        canvas.students(),
        canvas.submissions("submission_history"),
        read_groups(canvas, track),
    )
    # A file in Canvas never changes, so its id is all that it takes to know it again.
    store, refusals = course.state_file("canvas") / digest(canvas.address)[:12], {}
    small = (file for file in listed.files() if (file.size or 0) <= MAX_ATTEMPT_BYTES)
    new = [file for file in small if not (store / str(file.id)).exists()]
    for file in track(new, len(new), "Downloading"):
        try:
            replace_file(store / str(file.id), canvas.download(file))
        except CanvasRefusal as error:
            refusals[file.id] = f"{file.display_name} was not downloaded: {error}"

    def read(file: CanvasFile) -> bytes:
        if file.id in refusals:
            raise CanvasRefusal(refusals[file.id])
        return (store / str(file.id)).read_bytes()

    with course.locked(name, tell):
        done = take_in(course, name, partial(listed.download, read))
    ours, theirs = done.settled.status.deadlines.policy.due, canvas.details.due_at
    if ours and theirs and abs(ours - theirs) >= MINUTE:
        done.download.notices.append(
            f"Canvas has this due at {theirs.astimezone(ours.tzinfo):%Y-%m-%d %H:%M %Z}, and "
            f"c.Heldout.due_dates at {ours:%Y-%m-%d %H:%M %Z}. The later one counts."
        )
    return done
