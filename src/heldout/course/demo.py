"""A copy of one assignment in a folder of its own, with a made-up class that has handed in."""

import itertools
import os
from pathlib import Path

from msgspec.structs import asdict

from heldout.course.assignment import (
    SHAPING,
    grader_files,
    load_own,
    source_files,
)
from heldout.course.demo_class import PROFILES, hand_in
from heldout.course.scaffold import STARTER, add_starter, new_config
from heldout.course.settings import CONFIG_FILE, HOOKS, RELEASE_HOOK, Course, load_course
from heldout.grading.variants import read_variants
from heldout.model.assignment import Assignment
from heldout.model.errors import HeldoutError, UsageError
from heldout.notebooks.source import read_source

_FOLDERS = ("source", "release", "submitted", "autograded", "feedback")


def make_demo(name: str | None, output: Path | None) -> tuple[Path, Course, Assignment]:
    from heldout.course.release import release_files

    original = _current_course(name)
    name = name or (_fullest_assignment(original) if original else STARTER)
    folder = _new_folder(output)
    course = _make_course(folder, original, name)
    assignment = load_own(course, name)
    course.write(course.folder(course.release, name), release_files(course, assignment))
    variants = read_variants(assignment)
    for student in PROFILES:
        work = hand_in(student, assignment, variants)
        course.write(course.folder(course.submitted, name, student), work)
    return folder, course, assignment


def _current_course(name: str | None) -> Course | None:
    try:
        course = load_course()
    except UsageError:
        if name in (None, STARTER):
            return None
        raise
    if name is not None:
        course.choose(name)
    return course if course.assignment_names() else None


def _fullest_assignment(course: Course) -> str:
    def exercises(name: str) -> int:
        notebooks = (read_source(path, None) for path in course.source_notebooks(name))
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
    (folder / CONFIG_FILE).write_text(
        f"{new_config('demo')}{lines}\n{HOOKS}{RELEASE_HOOK}", encoding="utf-8"
    )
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
    notebooks = {path.name: path.read_bytes() for path in original.source_notebooks(name)}
    course.write(course.folder(course.source, name), source_files(original, name) | notebooks)
    course.write(course.graders, grader_files(original, name))
    return course


def _kept_settings(course: Course) -> dict[str, object]:
    """Those that shape a notebook or its run. The rest could point at the real course's data."""
    kept = {f"Heldout.{key}": value for key, value in asdict(course.limits).items()}
    kept["Heldout.readable"] = [str(course.root / path) for path in course.readable]
    kept["Heldout.safe_to_release"] = course.safe_to_release
    for section in SHAPING:
        for key, value in course.config.get(section, {}).items():
            if isinstance(value, str | int | dict | list):
                kept[f"{section}.{key}"] = value
    return kept | {key: str(path) for key, path in course.included.items() if path.is_file()}
