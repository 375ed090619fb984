"""`heldout release`."""

from heldout.commands.terminal import from_here, say, say_error, say_list, say_retired
from heldout.commands.verify import say_proof
from heldout.course.assignment import load_own
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError
from heldout.model.text import count, number
from heldout.sandbox.launcher import Launcher


def run(name: str | None = None) -> int:
    course, status = load_course(), 0
    for one in course.choose(name):
        try:
            _release(course, one)
        except HeldoutError as error:
            say_error(f"{error}\n{one} was not released, and any earlier release is as it was.")
            status = 1
    return status


def _release(course: Course, name: str) -> None:
    with Launcher() as launcher:
        from heldout.course.release import release_files, write_release

        assignment = load_own(course, name)
        files = release_files(course, assignment)
        if not say_proof(course, assignment, launcher):
            raise HeldoutError(f"{name} did not pass `heldout verify`.")
    with course.locked(name, say):
        retired = write_release(course, assignment, files)
    folder = from_here(course.folder(course.release, name))
    points = sum(cell.points for cell in assignment.cells)
    say(f"Released {name} to {folder}: {count(len(files), 'file')}, {number(points)} points.")
    say_list("These files go to students too", list(assignment.files))
    if students := course.students(name):
        amount = count(len(students), "submission")
        say(f"It has {amount}. Run `heldout grade {name}` to bring their marks in line.")
    say_retired(retired)
