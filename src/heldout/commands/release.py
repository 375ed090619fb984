"""`heldout release`: verifies an assignment, then writes its student version."""

import os

from heldout.commands.summary import set_aside
from heldout.commands.terminal import say, say_error
from heldout.commands.verify import verify
from heldout.course.assignment import load_assignment
from heldout.course.files import replacing
from heldout.course.gradebook import open_gradebook
from heldout.course.layout import align_gradebook
from heldout.course.locking import exclusive
from heldout.course.releasing import release_files
from heldout.course.retiring import count_retired
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError
from heldout.model.text import count, number
from heldout.notebooks.local import handout_files


def run(name: str | None = None) -> int:
    course = load_course()
    if name is not None:
        course.require_assignment(name)
    names = [name] if name is not None else course.assignment_names()
    if not names:
        raise HeldoutError(f"{course.source} has no assignments. Add one with `heldout new NAME`.")
    status = 0
    for one in names:
        try:
            release(course, one)
        except HeldoutError as error:
            say_error(f"{error}\n{one} was not released, and any earlier release is as it was.")
            status = 1
    return status


def release(course: Course, name: str) -> None:
    assignment = load_assignment(course, name)
    files = release_files(course, assignment) | handout_files(assignment)
    if not verify(course, name):
        raise HeldoutError(f"{name} did not pass `heldout verify`.")
    folder = course.folder(course.release, name)
    with exclusive(course, name, say), open_gradebook(course) as gradebook:
        with replacing(course, folder, files):
            align_gradebook(gradebook, assignment)
        retired = count_retired(gradebook, name)

    points = sum(cell.points for notebook in assignment.notebooks for cell in notebook.cells)
    say(
        f"Released {name} to {os.path.relpath(folder)}: {count(len(files), 'file')}, "
        f"{number(points)} points."
    )
    if assignment.files:
        say("These files go to students too:")
        for path in assignment.files:
            say(f"  {path}")
    if students := course.students(name):
        amount = count(len(students), "submission")
        say(f"It has {amount}. Run `heldout grade {name}` to bring their marks in line.")
    set_aside(retired).show()
