"""`heldout verify`."""

from heldout.commands.terminal import say
from heldout.course.assignment import load_assignment
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError
from heldout.model.text import count
from heldout.sandbox.confine import confinement_problem
from heldout.sandbox.launcher import Launcher


def run(name: str | None) -> int:
    course = load_course()
    names = [name] if name else course.assignment_names()
    if not names:
        raise HeldoutError(f"{course.source} holds no assignment. `heldout new NAME` adds one.")
    verified = [verify(course, name) for name in names]
    return 0 if all(verified) else 1


def verify(course: Course, name: str) -> bool:
    """Prints what holds as it is proved, then what does not."""
    with Launcher() as launcher:
        from heldout.course.rubrics import starting_rubrics
        from heldout.grading.grader import Grader
        from heldout.grading.proof import prove

        assignment = load_assignment(course, name, confined=confinement_problem() is None)
        cells = (cell for notebook in assignment.notebooks for cell in notebook.cells)
        starting_rubrics(course, name, {c.grade_id: c.points for c in cells if c.is_manual})
        say(f"Verifying {name}")
        problems, notes = [], []
        with Grader(assignment, launcher) as grader:
            for finding in prove(grader):
                if finding.is_note:
                    notes.append(finding.text)
                elif finding.holds:
                    say(f"  ok    {finding.text}")
                else:
                    problems.append(finding.text)
    if assignment.graders and "exporter_class" not in course.config.get("Autograde", {}):
        notes.append(
            "`nbgrader autograde` would pass over the graders. `heldout init .` fixes that."
        )
    for note in notes:
        say(f"  note  {note}")
    for problem in problems:
        say("  FAIL  " + problem.strip().replace("\n", "\n        "))
    say(f"{name} has {count(len(problems), 'problem')}." if problems else f"{name} is verified.")
    return not problems
