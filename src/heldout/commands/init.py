"""`heldout init`."""

from pathlib import Path

from heldout.commands.new import say_starter
from heldout.commands.terminal import as_typed, say
from heldout.course.scaffold import STARTER, add_starter, complete_course, make_course
from heldout.course.settings import load_course


def run(directory: Path) -> int:
    is_new, changes = make_course(directory), complete_course(directory)
    enter = "" if directory.resolve() == Path.cwd() else f"cd {as_typed(directory)} && "
    if is_new:
        say(f"Made a course in {directory}.")
        add_starter(course := load_course(directory), STARTER)
        say_starter(course, STARTER)
        say(f"To see it graded: {enter}heldout demo")
        say(f"To compile the student version: {enter}heldout release")
    else:
        say("\n".join(changes) or f"{directory} already has all that heldout needs.")
        say(f"To grade an assignment as it is: {enter}heldout grade NAME")
        say(f"To add an example with pytest graders: {enter}heldout new NAME")
    return 0
