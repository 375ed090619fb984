"""A course's settings, read from nbgrader's config files without importing nbgrader."""

import contextlib
import difflib
import glob
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import (
    Config,
    JSONFileConfigLoader,
    LazyConfigValue,
    PyFileConfigLoader,
)

from heldout.course import deadlines
from heldout.model.assignment import Limits
from heldout.model.errors import HeldoutError, UsageError

T = TypeVar("T")

CONFIG_FILE = "nbgrader_config.py"
# What `heldout init` adds to a course's config file.
HOOKS = """\
# `nbgrader autograde`, `nbgrader generate_feedback` and Formgrader's buttons go through heldout.
# Without these lines they would mark the visible checks only.
c.Autograde.exporter_class = "heldout.hooks.autograde.GradeWithHeldout"
c.GenerateFeedback.exporter_class = "heldout.hooks.feedback.HeldoutReport"
"""
_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Course:
    root: Path
    source: Path
    release: Path
    submitted: Path
    autograded: Path
    feedback: Path
    graders: Path
    db_url: str
    course_id: str
    limits: Limits
    config: Config
    config_files: list[Path]
    structure: str
    # Patterns of file names.
    ignore: list[str]
    include: list[str]

    @property
    def database_file(self) -> Path | None:
        """The gradebook, unless it is on a database server."""
        if not self.db_url.startswith(_SQLITE):
            return None
        return Path(self.db_url.removeprefix(_SQLITE).partition("?")[0])

    def setting(self, name: str, kind: type[T], default: T) -> T:
        """The value of a setting such as `"Heldout.cell_seconds"`, checked to be of that kind."""
        value: T = _setting(self.config, name, kind, default)
        return value

    def folder(self, step: Path, name: str, student: str | None = None) -> Path:
        """An assignment's folder under `source` or `release`, or a student's under the others."""
        check_name(name, "an assignment's name")
        if student is not None:
            check_name(student, "a student id")
        return Path(self._format(step, name, student or "."))

    def assignment_names(self) -> list[str]:
        names = self._matching(self._format(self.source, "\0", "."))
        return [name for name in names if any(self.folder(self.source, name).glob("*.ipynb"))]

    def students(self, name: str) -> list[str]:
        """Those with a folder for this assignment in `submitted`."""
        excluded = self.setting("CourseDirectory.student_id_exclude", str, "").split(",")
        found = self._matching(self._format(self.submitted, name, "\0"))
        return [student for student in found if student not in excluded]

    def require_assignment(self, name: str) -> None:
        names = self.assignment_names()
        if name not in names:
            known = f"It has: {', '.join(names)}." if names else "Add one with `heldout new NAME`."
            raise UsageError(f"{self.source} has no assignment called {name!r}. {known}")

    def _format(self, step: Path, name: str, student: str) -> str:
        # As text, because pathlib's cost shows in a class of a thousand.
        root = f"{self.root}{os.sep}"
        inside = str(step).removeprefix(root)
        path = self.structure.format(nbgrader_step=inside, assignment_id=name, student_id=student)
        return path if os.path.isabs(path) else root + path  # noqa: PTH117

    def _matching(self, pattern: str) -> list[str]:
        """The names that make a folder of the pattern when put in place of its NUL."""
        before, _, after = os.path.normpath(pattern).partition("\0")
        paths = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}/")  # noqa: PTH207
        names = (path.removeprefix(before).removesuffix(f"{after}/") for path in paths)
        return sorted(name for name in names if _NAME.fullmatch(name))


_NAME = re.compile(r"[^./\\\x00-\x1f\ud800-\udfff][^/\\\x00-\x1f\ud800-\udfff]{0,127}")


def check_name(name: str, what: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be {what}: it names a folder, so it takes 1 to 128 characters, "
            "with no slash and no leading dot."
        )


def load_course(root: Path | None = None) -> Course:
    start = (root or Path.cwd()).resolve()
    config = Config()
    files = _merge_configs(config, [*map(Path, reversed(jupyter_config_path())), start], start)
    root = start / _directory_setting(config, "root", str, "")
    if root != start:
        files += _merge_configs(config, [root], start)

    def step(name: str) -> Path:
        return Path(root, _directory_setting(config, f"{name}_directory", str, name))

    if not step("source").is_dir() and not (root / CONFIG_FILE).exists():
        raise UsageError(
            f"{root} is not a course: it has no {CONFIG_FILE} and no source folder. "
            "Run this in the course's folder, or make one with `heldout init DIR`."
        )
    db_url = _directory_setting(config, "db_url", str, "") or f"{_SQLITE}gradebook.db"
    if db_url.startswith(_SQLITE):
        db_url = f"{_SQLITE}{root / db_url.removeprefix(_SQLITE)}"
    course_id = _setting(config, "Exchange.course_id", str, "")
    structure = "{nbgrader_step}/{student_id}/{assignment_id}"
    ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
    return Course(
        root=root,
        source=step("source"),
        release=step("release"),
        submitted=step("submitted"),
        autograded=step("autograded"),
        feedback=step("feedback"),
        graders=root / "graders",
        db_url=db_url,
        course_id=(course_id or _directory_setting(config, "course_id", str, "")).strip(),
        limits=_read_limits(config),
        config=config,
        config_files=files,
        structure=_directory_setting(config, "directory_structure", str, structure),
        ignore=_directory_setting(config, "ignore", list[str], ignore),
        include=_directory_setting(config, "include", list[str], ["*"]),
    )


def _merge_configs(config: Config, folders: list[Path], start: Path) -> list[Path]:
    loaders = {".py": PyFileConfigLoader, ".json": JSONFileConfigLoader}
    paths = [(folder / CONFIG_FILE).with_suffix(end) for folder in folders for end in loaders]
    paths = [path for path in paths if os.access(path, os.F_OK)]
    for path in paths:
        # As under nbgrader, a config file may import its neighbours and ask for the current folder.
        sys.path.insert(0, str(start))
        try:
            with contextlib.chdir(start):
                config.merge(loaders[path.suffix](str(path)).load_config())
        except Exception as error:
            raise HeldoutError(f"{path} cannot be read: {type(error).__name__}: {error}") from error
        finally:
            sys.path.remove(str(start))
    return paths


def _setting(config: Config, name: str, kind: Any, default: Any) -> Any:
    section, key = name.split(".")
    value = config.get(section, {}).get(key, default)
    if isinstance(value, LazyConfigValue):
        value = value.get_value(default)
    try:
        return msgspec.convert(os.fspath(value) if isinstance(value, Path) else value, kind)
    except msgspec.ValidationError as error:
        raise HeldoutError(f"{CONFIG_FILE}: c.{name} cannot be {value!r}. {error}.") from error


def _directory_setting(config: Config, key: str, kind: Any, default: Any) -> Any:
    """nbgrader still takes these from their older place, which wins."""
    value = _setting(config, f"CourseDirectory.{key}", kind, default)
    return _setting(config, f"NbGrader.{key}", kind, value)


def _read_limits(config: Config) -> Limits:
    fields = msgspec.structs.fields(Limits)
    known = [*(field.name for field in fields), "readable", *deadlines.SETTINGS]
    for key in config.get("Heldout", {}):
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            way = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.{key} is not a setting. {way}")

    limits = msgspec.structs.asdict(Limits())
    timeout = limits["cell_seconds"]
    for section in ("NotebookClient", "ExecutePreprocessor", "Execute"):
        timeout = _setting(config, f"{section}.timeout", float | None, timeout)
    for field in fields:
        value = _setting(config, f"Heldout.{field.name}", field.type, limits[field.name])
        if not 0 < value < float("inf"):
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.{field.name} must be above 0.")
        limits[field.name] = value

    own = config.get("Heldout", {})
    if "cell_seconds" not in own:
        # To nbgrader, None and -1 mean no limit for a cell.
        limits["cell_seconds"] = timeout if (timeout or 0) > 0 else limits["submission_seconds"]
    if "submission_seconds" not in own:
        # A course with slow cells must not run into a limit that it never set.
        limits["submission_seconds"] = max(
            limits["submission_seconds"], 10 * limits["cell_seconds"]
        )
    return Limits(**limits)
