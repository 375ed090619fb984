"""`heldout demo`: grades a made-up class in a copy of one assignment."""

import contextlib
import itertools
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from heldout.commands import grade
from heldout.commands.init import new_config
from heldout.commands.new import STARTER, add_starter
from heldout.commands.terminal import say, say_table
from heldout.course.assignment import grader_files, load_assignment, source_files, source_notebooks
from heldout.course.demo_class import PROFILES, hand_in
from heldout.course.files import replace
from heldout.course.results import read_result
from heldout.course.settings import CONFIG_FILE, HOOKS, Course, load_course
from heldout.grading.variants import read_variants
from heldout.model.assignment import Assignment, Limits
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.results import Outcome
from heldout.notebooks.local import handout_files
from heldout.notebooks.source import read_source
from heldout.sandbox.confine import confinement_problem

# The settings that shape a notebook. The rest could point at the real course's data.
_KEPT_SECTIONS = ("ClearSolutions", "ClearHiddenTests", "ClearMarkScheme", "InstantiateTests")
_FOLDERS = ("source", "release", "submitted", "autograded", "feedback")


def run(name: str | None = None, output: Path | None = None) -> int:
    original = _current_course(name)
    name = name or (_fullest_assignment(original) if original else STARTER)
    folder = _new_folder(output)
    course = _make_course(folder, original, name)
    assignment = _hand_out_and_in(course, name)
    say(f"Made up {len(PROFILES)} students for {name} in {folder}.")

    if problem := confinement_problem():
        say(f"Grading your own code unconfined, since {problem.rstrip('.')}.")
    with contextlib.chdir(folder):
        status = grade.run(name, unconfined=bool(problem))
    _say_what_to_open(course, assignment, folder)
    return 0 if _went_as_planned(course, name) else status


def _current_course(name: str | None) -> Course | None:
    try:
        course = load_course()
    except UsageError:
        if name in (None, STARTER):
            return None
        raise
    if name is not None:
        course.require_assignment(name)
    return course if course.assignment_names() else None


def _fullest_assignment(course: Course) -> str:
    def exercises(name: str) -> int:
        notebooks = (read_source(path, None) for path in source_notebooks(course, name))
        return sum(cell.is_graded for notebook in notebooks for cell in notebook.cells)

    return max(course.assignment_names(), key=exercises)


def _new_folder(output: Path | None) -> Path:
    """Never an earlier demo's, which may hold marks that someone has tried out."""
    if output is None:
        numbered = (Path(f"heldout-demo-{number}") for number in itertools.count(2))
        names = itertools.chain([Path("heldout-demo")], numbered)
        output = next(path for path in names if not os.path.lexists(path))
    elif output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is in use, and is as it was. Name a new or empty folder.")
    output.mkdir(parents=True, exist_ok=True)
    (output / ".gitignore").write_text("*\n")
    return output


def _make_course(folder: Path, original: Course | None, name: str) -> Course:
    settings: dict[str, object] = {f"CourseDirectory.{step}_directory": step for step in _FOLDERS}
    settings["CourseDirectory.db_url"] = "sqlite:///gradebook.db"
    if original:
        settings |= _kept_settings(original)
    lines = "".join(f"c.{key} = {value!r}\n" for key, value in settings.items())
    (folder / CONFIG_FILE).write_text(f"{new_config('demo')}{lines}\n{HOOKS}", encoding="utf-8")
    course = load_course(folder)
    places = [course.database_file, *(course.folder(getattr(course, s), name) for s in _FOLDERS)]
    if not all(place and place.is_relative_to(folder.resolve()) for place in places):
        raise HeldoutError(
            f"{course.config_files[0]} sends every course's data to one place, where made-up "
            "students must not go. Move those settings to your course's own config file."
        )
    if original is None:
        add_starter(course, name)
        return course
    notebooks = {path.name: path.read_bytes() for path in source_notebooks(original, name)}
    replace(course, course.folder(course.source, name), source_files(original, name) | notebooks)
    replace(course, course.graders, grader_files(original, name))
    if (templates := original.root / "autotests.yml").is_file():
        (folder / templates.name).write_bytes(templates.read_bytes())
    return course


def _kept_settings(course: Course) -> dict[str, object]:
    kept = {f"Heldout.{key}": getattr(course.limits, key) for key in Limits.__struct_fields__}
    if readable := course.setting("Heldout.readable", list[str], []):
        kept["Heldout.readable"] = [str(course.root / path) for path in readable]
    for key in ("IncludeHeaderFooter.header", "IncludeHeaderFooter.footer"):
        if path := course.setting(key, str, ""):
            kept[key] = str(course.root / path)
    for section in _KEPT_SECTIONS:
        for key, value in course.config.get(section, {}).items():
            if isinstance(value, str | int | dict | list):
                kept[f"{section}.{key}"] = value
    return kept


def _hand_out_and_in(course: Course, name: str) -> Assignment:
    from heldout.course.releasing import release_files

    assignment = load_assignment(course, name)
    released = release_files(course, assignment) | handout_files(assignment)
    replace(course, course.folder(course.release, name), released)
    variants = read_variants(assignment)
    for student in PROFILES:
        folder = course.folder(course.submitted, name, student)
        replace(course, folder, hand_in(student, assignment, variants))
    return assignment


def _went_as_planned(course: Course, name: str) -> bool:
    """Whether all that needs attention is the files that were made unreadable on purpose."""
    results = (
        read_result(course, name, student, notebooks=False)
        for student, profile in PROFILES.items()
        if profile.is_readable
    )
    return all(
        result
        and not any(notebook.not_graded for notebook in result.notebooks)
        and all(e.outcome != Outcome.GRADER_ERROR for n in result.notebooks for e in n.exercises)
        for result in results
    )


def _say_what_to_open(course: Course, assignment: Assignment, folder: Path) -> None:
    name, notebook = assignment.name, assignment.notebooks[0].name
    rows = [
        (course.folder(course.feedback, name, student) / f"{notebook}.html", profile.shows)
        for student, profile in PROFILES.items()
        if profile.shows
    ]
    rows.append((course.folder(course.release, name) / f"{notebook}.ipynb", "what students get"))
    unreadable = [student for student, profile in PROFILES.items() if not profile.is_readable]
    say(f"\n{' and '.join(unreadable)} handed in unreadable files on purpose. Files to open:")
    say_table([(str(folder / path.relative_to(course.root)), shows) for path, shows in rows])
    say("\nTo mark the written answers as a TA would:")
    say(f"  cd {shlex.quote(str(folder))} && {_command()} review")


def _command() -> str:
    """How to call this heldout from another folder, even if its environment is not activated."""
    script = Path(sysconfig.get_path("scripts"), "heldout")
    if shutil.which("heldout") == str(script):
        return "heldout"
    return shlex.join([str(script)] if script.exists() else [sys.executable, "-m", "heldout"])
