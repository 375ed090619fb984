"""`heldout verify`."""

from heldout.commands.terminal import say
from heldout.course.assignment import course_sandbox, load_assignment
from heldout.course.settings import Course, load_course
from heldout.model.assignment import Assignment
from heldout.model.text import count
from heldout.sandbox.confine import confinement_problem
from heldout.sandbox.launcher import Launcher


def run(name: str | None) -> int:
    course, results = load_course(), []
    for one in course.choose(name):
        with Launcher() as launcher:
            results.append(say_proof(course, load(course, one), launcher))
    return 0 if all(results) else 1


def load(course: Course, name: str) -> Assignment:
    """The instructor's own code may run unconfined where it has to."""
    problem = confinement_problem(course_sandbox(course))
    return load_assignment(course, name, confined=problem is None)


def say_proof(course: Course, assignment: Assignment, launcher: Launcher) -> bool:
    """Prints what holds as it is proved, then what does not."""
    # nbgrader loads while the launcher warms up.
    from heldout.course.release import verify

    name, problems, notes = assignment.name, [], []
    say(f"Verifying {name}")
    for finding in verify(course, assignment, launcher):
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
