"""`heldout demo`."""

import contextlib
import shutil
import sys
import sysconfig
from pathlib import Path

from heldout.commands import grade
from heldout.commands.terminal import as_typed, say, say_table
from heldout.course.assignment import course_sandbox
from heldout.course.demo import make_demo
from heldout.course.demo_class import PROFILES
from heldout.course.invite import invite
from heldout.course.publish import publish
from heldout.course.settings import Course
from heldout.course.status import GRADER_ERRORS, NOT_GRADED, read_status
from heldout.model.people import Visitor
from heldout.sandbox.confine import confinement_problem
from heldout.web.listening import LOOPBACK, PORT

TA = "Demo TA"
STUDENT = "student-04"


def run(name: str | None = None, output: Path | None = None) -> int:
    folder, course, assignment = make_demo(name, output)
    name, notebook = assignment.name, assignment.notebooks[0].name
    say(f"Made up {len(PROFILES)} students for {name} in {folder}.")
    if problem := confinement_problem(course_sandbox(course)):
        say(f"Grading your own code unconfined. Students' code cannot be confined here: {problem}.")
    with contextlib.chdir(folder):
        grade.run(name, unconfined=bool(problem))

    unreadable = [student for student, profile in PROFILES.items() if not profile.is_readable]
    say(f"\n{' and '.join(unreadable)} handed in unreadable files on purpose. Files to open:")
    rows = [
        (course.folder(course.feedback, name, student) / f"{notebook}.html", profile.shows)
        for student, profile in PROFILES.items()
        if profile.shows
    ]
    rows.append((course.folder(course.release, name) / f"{notebook}.ipynb", "what students get"))
    say_table([(str(folder / path.relative_to(course.root)), shows) for path, shows in rows])
    say("\nTo mark the written answers as a TA would:")
    say(f"  cd {as_typed(folder)} && {_command()} review")
    if not problem:
        _say_how_to_serve(folder, course, name)
    with course.open_gradebook() as book:
        concerns = read_status(course, book, name).concerns
    return 1 if GRADER_ERRORS in concerns or concerns.get(NOT_GRADED, {}).keys() - unreadable else 0


def _say_how_to_serve(folder: Path, course: Course, name: str) -> None:
    publish(course, name)
    links = invite(course, f"http://{LOOPBACK}:{PORT}", folder / "links.csv", None, [TA], []).links
    say("\nTo try it as a student and as a TA, start the server:")
    say(f"  cd {as_typed(folder)} && {_command()} serve")
    say("Then open one of these, and the other in a private window. links.csv has everyone's.")
    people = {"as a student": Visitor(STUDENT, False), "as a TA": Visitor(TA, True)}
    say_table([(role, links[visitor]) for role, visitor in people.items()])


def _command() -> str:
    """How to call this heldout from another folder, even if its environment is not activated."""
    script = shutil.which("heldout", path=sysconfig.get_path("scripts"))
    if script is None:
        return as_typed(sys.executable, "-m", "heldout")
    return "heldout" if shutil.which("heldout") == script else as_typed(script)
