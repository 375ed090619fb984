"""`heldout verify`."""

from heldout.commands.terminal import say
from heldout.course.assignment import load_own
from heldout.course.settings import Course, load_course
from heldout.model.assignment import Assignment
from heldout.model.errors import UsageError
from heldout.model.text import count
from heldout.sandbox.launcher import Launcher


def run(name: str | None, exercise: str | None = None) -> int:
    course, results = load_course(), []
    if exercise and len(course.choose(name)) > 1:
        raise UsageError("With --exercise, name the assignment too.")
    for one in course.choose(name):
        with Launcher() as launcher:
            results.append(say_proof(course, load_own(course, one), launcher, exercise))
    return 0 if all(results) else 1


def say_proof(
    course: Course, assignment: Assignment, launcher: Launcher, only: str | None = None
) -> bool:
    """Prints what holds as it is proved, then what does not."""
    # nbgrader loads while the launcher warms up.
    from heldout.course.release import verify

    if only and only not in assignment.test_ids:
        tests = ", ".join(assignment.test_ids)
        raise UsageError(f"{assignment.name} has no test cell {only!r}. It has: {tests}.")
    name, problems, notes = f"{only} of {assignment.name}" if only else assignment.name, [], []
    say(f"Verifying {name}")
    for finding in verify(course, assignment, launcher, only):
        if finding.is_note:
            notes.append(finding.text)
        elif finding.holds:
            say(f"  ok    {finding.text}")
        else:
            problems.append(finding.text)
    for note in notes:
        say(f"  note  {note}")
    for problem in problems:
        say("  FAIL  " + problem.strip().replace("\n", "\n        "))
    say(f"{name} has {count(len(problems), 'problem')}." if problems else f"{name} is verified.")
    return not problems
