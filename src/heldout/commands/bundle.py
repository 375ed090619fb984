"""`heldout bundle`."""

from pathlib import Path

from heldout.commands.terminal import say, say_section
from heldout.commands.verify import say_proof
from heldout.course.assignment import load_own
from heldout.course.bundle import check_output, fitted, pack
from heldout.course.settings import load_course
from heldout.model.errors import HeldoutError
from heldout.model.text import count, number
from heldout.model.trees import replace_file
from heldout.sandbox.launcher import Launcher


def run(name: str, output: Path, memory: int, minutes: int) -> int:
    course = load_course()
    check_output(course, output)
    assignment = fitted(load_own(course, name), memory)
    archive = pack(course, assignment, minutes)
    room = f"A submission gets {assignment.limits.memory_mb} MB of the container's {memory} MB"
    with Launcher() as launcher:
        if not say_proof(course, assignment, launcher):
            raise HeldoutError(f"{output} was not written. {room}; --memory changes that.")
    replace_file(output, archive)
    cells = assignment.cells
    points = sum(cell.points for cell in cells if cell.is_test)
    say(f"Wrote {output}. It holds the solutions, so keep it from students.")
    say(f"{room}, and {count(minutes, 'minute')}.")
    say(f"Upload it to a Programming Assignment with {number(points)} autograder points.")
    say_section(
        "Enable manual grading there, with a question for each written answer:",
        [(cell.grade_id, count(cell.points, "point")) for cell in cells if cell.is_manual],
    )
    return 0
