"""`heldout pull`."""

from heldout.commands.collect import say_collected
from heldout.commands.terminal import progress, say
from heldout.course.pull import find_in_canvas, pull
from heldout.course.settings import load_course


def run(name: str) -> int:
    course = load_course()
    course.choose(name)
    with course.locked(f"{name} in Canvas", say):
        canvas = find_in_canvas(course, name, say)
        say(f'Reading "{canvas.details.name}" at {canvas.address}')
        done = pull(course, name, canvas, say, progress)
    return say_collected(course, name, done)
