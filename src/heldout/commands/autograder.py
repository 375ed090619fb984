"""What a bundle's `run_autograder` runs. Only staff see what it prints."""

import os
import sys
import threading
from pathlib import Path

from heldout.commands.terminal import say, say_error
from heldout.course.autograder import Autograder
from heldout.model.errors import HeldoutError
from heldout.model.text import count

# Gradescope's own clock starts earlier, and at its end gives 0 without a word.
_SPARE_SECONDS = 30


def prepare(autograder: Autograder) -> int:
    """Fails the image's build unless the graders hold there too. What it works out is kept."""
    from heldout.grading.proof import prove

    with autograder.grader() as grader:
        problems = [finding.text for finding in prove(grader) if not finding.holds]
    for problem in problems:
        say_error(problem)
    if not problems:
        say(f"{autograder.assignment.name} is verified on this system.")
    return 1 if problems else 0


def grade(autograder: Autograder) -> int:
    def give_up() -> None:
        autograder.refuse(
            f"It did not finish within {count(autograder.minutes, 'minute')}. "
            "Look for code that loops for ever, or is very slow."
        )
        # The template ends the workers once this process is gone.
        os._exit(0)

    timer = threading.Timer(autograder.minutes * 60 - _SPARE_SECONDS, give_up)
    timer.start()
    try:
        autograder.grade()
    finally:
        timer.cancel()
    return 0


if __name__ == "__main__":
    try:
        step = prepare if sys.argv[2:] == ["--prepare"] else grade
        sys.exit(step(Autograder(Path(sys.argv[1]).resolve())))
    except (HeldoutError, OSError) as error:
        say_error(str(error))
        sys.exit(1)
