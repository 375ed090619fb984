"""`heldout init`: makes a course, or adds to an nbgrader course what it lacks."""

import re
import shlex
from pathlib import Path

from heldout.commands.new import STARTER, add_starter, show_starter
from heldout.commands.terminal import say
from heldout.course.settings import CONFIG_FILE, HOOKS, Course, load_course
from heldout.model.errors import UsageError


def run(directory: Path) -> int:
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"{directory} is a file. Name a folder for the course.")
    config = directory / CONFIG_FILE
    is_new = not any(
        path.exists() for path in (config, config.with_suffix(".json"), directory / "source")
    )
    if is_new:
        _start(directory)
    course = load_course(directory)
    changes = [_add_hooks(course, config), _ignore_student_data(course)]
    if is_new:
        say(f"Made a course in {directory}.")
    else:
        say("\n".join(filter(None, changes)) or f"{directory} already has all that heldout needs.")

    enter = "" if directory.resolve() == Path.cwd() else f"cd {shlex.quote(str(directory))} && "
    if is_new:
        add_starter(course, STARTER)
        show_starter(course, STARTER)
        say(f"To see it graded: {enter}heldout demo")
        say(f"To compile the student version: {enter}heldout release")
    else:
        say(f"To grade an assignment as it is: {enter}heldout grade NAME")
        say(f"To add an example with pytest graders: {enter}heldout new NAME")
    return 0


def new_config(course_id: str) -> str:
    # With the root set, a course that is named in Jupyter's own config folders is left alone.
    return (
        "from pathlib import Path\n\nc = get_config()\n\n"
        f'c.CourseDirectory.course_id = "{course_id}"\n'
        "c.CourseDirectory.root = str(Path(__file__).resolve().parent)\n"
    )


def _start(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    course_id = re.sub(r"[^\w-]+", "-", directory.resolve().name).strip("-") or "course"
    _append(directory / CONFIG_FILE, new_config(course_id))


def _add_hooks(course: Course, config: Path) -> str:
    tools = ("Autograde", "GenerateFeedback")
    exporters = [course.config.get(tool, {}).get("exporter_class") for tool in tools]
    if all(str(exporter).startswith("heldout.") for exporter in exporters):
        return ""
    if any(exporters):
        return (
            f"{config} sets an exporter_class of its own, so it was left alone. Before you use "
            f"nbgrader's tools on an assignment with pytest graders, put these in its place:\n\n"
            f"{HOOKS}"
        )
    _append(config, HOOKS)
    return f"Added lines to {config} that send nbgrader's own grading through heldout."


def _ignore_student_data(course: Course) -> str:
    private = [course.submitted, course.autograded, course.feedback, course.root / ".heldout"]
    patterns = [(folder, "/") for folder in private]
    if database := course.database_file:
        patterns.append((database, "*"))
    wanted = [
        f"/{path.relative_to(course.root).as_posix()}{end}"
        for path, end in patterns
        if path.is_relative_to(course.root)
    ]
    path = course.root / ".gitignore"
    present = path.read_bytes().splitlines() if path.exists() else []
    missing = [line for line in wanted if line.encode() not in present]
    if not missing:
        return ""
    litter = [] if present else ["", "__pycache__/", ".ipynb_checkpoints/", ".pytest_cache/"]
    _append(path, "\n".join(["# Student data", *missing, *litter, ""]))
    return f"Added lines to {path} that keep student data out of git."


def _append(path: Path, text: str) -> None:
    """Starts a paragraph of its own, whether or not the file ends its last line."""
    before = path.read_bytes() if path.exists() else b""
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8") as file:
        file.write(gap + text)
