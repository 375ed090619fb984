"""Making a course or an assignment, and adding to an nbgrader course what it lacks."""

import os
import re
from importlib.resources import files
from pathlib import Path

from heldout.course.settings import CONFIG_FILE, HOOKS, RELEASE_HOOK, Course, load_course
from heldout.model.errors import HeldoutError, UsageError

STARTER = "starter"
_QUOTED_DATABASE = """\
# nbgrader's tools would take the ? or % in this folder's path for part of an address.
from pathlib import Path
from urllib.parse import quote

gradebook = Path(__file__).resolve().with_name("gradebook.db")
c.CourseDirectory.db_url = "sqlite:///" + quote(str(gradebook))
"""


def make_course(directory: Path) -> bool:
    """Gives the folder a config file, unless it is a course already. True if it was not."""
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"{directory} is a file. Name a folder for the course.")
    config = directory / CONFIG_FILE
    if any(path.exists() for path in (config, config.with_suffix(".json"), directory / "source")):
        return False
    directory.mkdir(parents=True, exist_ok=True)
    course_id = re.sub(r"[^\w-]+", "-", directory.resolve().name).strip("-") or "course"
    _append(config, new_config(course_id))
    return True


def complete_course(directory: Path) -> list[str]:
    """Gives a sentence for each change."""
    course, config = load_course(directory), directory / CONFIG_FILE
    changes = (
        _add_hooks(course, config),
        _add_release_hook(course, config),
        _quote_database(course, config),
        _ignore_student_data(course),
    )
    return list(filter(None, changes))


def add_starter(course: Course, name: str) -> None:
    source, graders = course.folder(course.source, name), course.graders / name
    for folder in (source, graders):
        if os.path.lexists(folder):
            raise HeldoutError(f"{folder} already exists, and is as it was. Choose another name.")
    starter = files("heldout") / STARTER
    texts = (path for path in (starter / "graders").iterdir() if path.is_file())
    course.write(graders, {path.name: path.read_bytes() for path in texts})
    course.write(source, {f"{name}.ipynb": (starter / "notebook.ipynb").read_bytes()})


def new_config(course_id: str) -> str:
    # With the root set, a course that is named in Jupyter's own config folders is left alone.
    return (
        "from pathlib import Path\n\nc = get_config()\n\n"
        f'c.CourseDirectory.course_id = "{course_id}"\n'
        "c.CourseDirectory.root = str(Path(__file__).resolve().parent)\n"
    )


def _quote_database(course: Course, config: Path) -> str:
    if "db_url" in course.config.get("CourseDirectory", {}) or not re.search(
        "[?%]", str(course.root)
    ):
        return ""
    _append(config, _QUOTED_DATABASE)
    return f"Added lines to {config} that let nbgrader's own tools find the gradebook."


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


def _add_release_hook(course: Course, config: Path) -> str:
    if "exporter_class" in course.config.get("GenerateAssignment", {}):
        return ""
    _append(config, RELEASE_HOOK)
    return f"Added a line to {config} that keeps nbgrader from handing out solutions in text files."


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
