"""A course's settings, read from nbgrader's config files without importing nbgrader."""

import contextlib
import difflib
import glob
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn
from urllib.parse import unquote

import msgspec
from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import (
    Config,
    JSONFileConfigLoader,
    LazyConfigValue,
    PyFileConfigLoader,
)

from heldout.course import deadlines
from heldout.model.assignment import Files, Limits
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.practice import CHECKS_PER_DAY
from heldout.model.trees import Memory, any_of, replacing
from heldout.notebooks.text_source import SUFFIXES, has_roles

if TYPE_CHECKING:
    from heldout.gradebook.database import Gradebook


CONFIG_FILE = "nbgrader_config.py"
# What `heldout init` adds to a course's config file.
HOOKS = """\
# `nbgrader autograde`, `nbgrader generate_feedback` and Formgrader's buttons go through heldout.
# Without these lines they would mark the visible checks only.
c.Autograde.exporter_class = "heldout.hooks.autograde.GradeWithHeldout"
c.GenerateFeedback.exporter_class = "heldout.hooks.feedback.HeldoutReport"
"""
RELEASE_HOOK = """\
# `nbgrader generate_assignment` would hand out the solutions in a module or a text notebook.
c.GenerateAssignment.exporter_class = "heldout.hooks.generate.ReleaseWithHeldout"
"""
_COUNT = Annotated[int, msgspec.Meta(ge=0)]
_SQLITE = "sqlite:///"
# Where a cell's time limit is set. The last wins.
_EXECUTORS = ("NotebookClient", "ExecutePreprocessor", "Execute")
_OTHER_SETTINGS = ("readable", "safe_to_release", "follow_through", "checks_per_day")
_CLASS_SETTINGS = ("canvas_course", "canvas_assignments", "group_sizes")
_SIZES = dict[str, Annotated[int, msgspec.Meta(ge=1, le=50)]]
_INCLUDED = {
    "IncludeHeaderFooter.header": "",
    "IncludeHeaderFooter.footer": "",
    "InstantiateTests.autotest_filename": "autotests.yml",
}
# Windows takes a backslash for a slash. Elsewhere it is part of logins such as CAMPUS\kim.
_NAME = re.compile(rf"(?!\.)[^/{re.escape(os.sep)}\x00-\x1f\ud800-\udfff]{{1,128}}")


@dataclass(frozen=True)
class Course:
    root: Path
    source: Path
    release: Path
    submitted: Path
    autograded: Path
    feedback: Path
    graders: Path
    exchange: Path
    structure: str
    db_url: str
    # The gradebook, unless it is on a database server.
    database_file: Path | None
    course_id: str
    excluded_students: list[str]
    is_group_shared: bool
    # Patterns of file names.
    ignore: list[str]
    include: list[str]
    max_file_bytes: int
    # By assignment, the files that a student's own copy replaces.
    editable: dict[str, list[str]]
    readable: list[str]
    safe_to_release: list[str]
    follow_through: bool
    checks_per_day: int
    # By assignment, the most that students may have in a group of their own choosing.
    group_sizes: dict[str, int]
    limits: Limits
    timeout_func: Callable[[Any], float | None] | None
    exchange_zone: str
    # By setting: the header, the footer and the templates of generated tests.
    included: dict[str, Path]
    # For nbgrader's own steps.
    config: Config
    config_files: list[Path]
    memory: Memory = field(default_factory=Memory, compare=False)

    def folder(self, step: Path, name: str, student: str | None = None) -> Path:
        """An assignment's folder under `source` or `release`, or a student's under the others."""
        check_name(name, "an assignment's name")
        if student is not None:
            check_name(student, "a student id")
        place = step, name, student or "."
        return self.memory.recall(place, None, lambda: Path(self._format(*place)))

    def assignment_names(self) -> list[str]:
        names = filter(_NAME.fullmatch, self._matching(self._format(self.source, "\0", ".")))
        return [name for name in names if self.source_notebooks(name)]

    def source_notebooks(self, name: str) -> list[Path]:
        """A text file that gives cells their roles is one too, unless it is paired with one."""
        ignored = any_of(*self.ignore).match
        paths = [p for p in self.folder(self.source, name).glob("[!.]*") if not ignored(p.name)]
        found = {path.stem: path for path in paths if path.suffix == ".ipynb"}
        for path in sorted(path for path in paths if path.suffix in SUFFIXES and path.is_file()):
            if path.stem not in found and has_roles(path.name, path.read_bytes()):
                found[path.stem] = path
        return sorted(found.values(), key=lambda path: path.with_suffix(".ipynb"))

    def choose(self, name: str | None) -> list[str]:
        """That assignment, or with no name all of them."""
        names = self.assignment_names()
        if name in names or (names and name is None):
            return [name] if name else names
        which = "no assignments" if name is None else f"no assignment called {name!r}"
        way = f"It has: {', '.join(names)}." if names else "Add one with `heldout new NAME`."
        raise UsageError(f"{self.source} has {which}. {way}")

    def students(self, name: str) -> list[str]:
        """Those with a folder for this assignment in `submitted`."""
        found = filter(_NAME.fullmatch, self._matching(self._format(self.submitted, name, "\0")))
        return [student for student in found if student not in self.excluded_students]

    def has_work(self, name: str, student: str) -> bool:
        is_usable = _NAME.fullmatch(student) and student not in self.excluded_students
        return bool(is_usable) and os.path.isdir(self._format(self.submitted, name, student))  # noqa: PTH112

    def misnamed(self, name: str) -> list[str]:
        """A sentence for each folder of `submitted` whose name cannot be a student's id."""
        found = self._matching(self._format(self.submitted, name, "\0"))
        wrong = (folder for folder in found if not _NAME.fullmatch(folder))
        rule = "an id is up to 128 characters of readable text. Rename it."
        return [f"{folder!r} in {self.submitted} is passed over: {rule}" for folder in wrong]

    def replacing(self, folder: Path, files: Files) -> AbstractContextManager[None]:
        return replacing(folder, files, for_group=self.is_group_shared)

    def write(self, folder: Path, files: Files, *, durable: bool = False) -> None:
        with replacing(folder, files, for_group=self.is_group_shared, durable=durable):
            pass

    def state_file(self, name: str) -> Path:
        """A path in `.heldout/`, which git ignores."""
        folder = self.root / ".heldout"
        if not (ignore := folder / ".gitignore").exists():
            folder.mkdir(exist_ok=True)
            ignore.write_text("*\n")
        return folder / name

    @contextlib.contextmanager
    def locked(self, name: str, tell: Callable[[str], None], patience: float = 1) -> Iterator[None]:
        """One command at a time for an assignment. The system frees it when its holder dies."""
        lock = FileLock(self.state_file(f"{name}.lock"), mode=0o664)
        try:
            lock.acquire(patience)
        except Timeout:
            tell(f"Waiting for another heldout to finish with {name}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def open_gradebook(self) -> AbstractContextManager["Gradebook"]:
        from heldout.gradebook.database import connect

        if (file := self.database_file) and not file.exists():
            # nbgrader's tools read the path as an address, in which ? and % mean other things.
            stray = Path(unquote(str(file).partition("?")[0]))
            if stray.is_file():
                raise HeldoutError(
                    f"This course's marks may be in {stray}, since its path holds a ? or a %. If "
                    f"they are, copy that file to {file}. If not, make an empty file there. Then "
                    "run `heldout init .`, so that nbgrader's tools use it too."
                )
        return connect(self.db_url, file, self.course_id or "default_course")

    def _format(self, step: Path, name: str, student: str) -> str:
        # As text, because pathlib's cost shows in a class of a thousand.
        root = f"{self.root}{os.sep}"
        inside = str(step).removeprefix(root)
        path = self.structure.format(nbgrader_step=inside, assignment_id=name, student_id=student)
        return path if os.path.isabs(path) else root + path  # noqa: PTH117

    def _matching(self, pattern: str) -> list[str]:
        """The names that make a folder of the pattern when put in place of its NUL."""
        before, _, after = os.path.normpath(pattern).partition("\0")
        paths = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        folders = filter(os.path.isdir, paths)
        return sorted(path[len(before) : len(path) - len(after)] for path in folders)


class Busy(Exception):
    """Another command holds the assignment."""


def give_way(_: str) -> NoReturn:
    """In place of telling that it waits for a lock."""
    raise Busy


def check_name(name: str, what: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be {what}: it names a folder, so it takes 1 to 128 characters, "
            "with no slash and no leading dot."
        )


def sqlite_file(db_url: str) -> Path | None:
    """The path in an address, as nbgrader's tools read it."""
    path = unquote(db_url.removeprefix(_SQLITE).partition("?")[0])
    return Path(path) if db_url.startswith(_SQLITE) else None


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
    # Whatever the course's own path holds is no part of the address.
    db_url = db_url.replace(f"{_SQLITE}{root}{os.sep}", _SQLITE)
    database = sqlite_file(db_url)
    course_id = setting(config, "Exchange.course_id", str, "")
    structure = "{nbgrader_step}/{student_id}/{assignment_id}"
    ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
    included = {key: setting(config, key, str, default) for key, default in _INCLUDED.items()}
    timeout_func = _executor_setting(config, "timeout_func", Any, None)
    return Course(
        root=root,
        source=step("source"),
        release=step("release"),
        submitted=step("submitted"),
        autograded=step("autograded"),
        feedback=step("feedback"),
        graders=root / "graders",
        exchange=root / setting(config, "Exchange.root", str, "/usr/local/share/nbgrader/exchange"),
        structure=_directory_setting(config, "directory_structure", str, structure),
        db_url=db_url,
        database_file=database and root / database,
        course_id=(course_id or _directory_setting(config, "course_id", str, "")).strip(),
        excluded_students=_directory_setting(config, "student_id_exclude", str, "").split(","),
        is_group_shared=_directory_setting(config, "groupshared", bool, False),
        ignore=_directory_setting(config, "ignore", list[str], ignore),
        include=_directory_setting(config, "include", list[str], ["*"]),
        max_file_bytes=1000 * _directory_setting(config, "max_file_size", int, 100_000),
        editable=setting(config, "Autograde.exclude_overwriting", dict[str, list[str]], {}),
        readable=setting(config, "Heldout.readable", list[str], []),
        safe_to_release=setting(config, "Heldout.safe_to_release", list[str], []),
        follow_through=setting(config, "Heldout.follow_through", bool, True),
        checks_per_day=setting(config, "Heldout.checks_per_day", _COUNT, CHECKS_PER_DAY),
        group_sizes=setting(config, "Heldout.group_sizes", _SIZES, {}),
        limits=read_limits(config, [_executor_setting(config, "timeout", float | None, 30)]),
        timeout_func=None if "cell_seconds" in config.get("Heldout", {}) else timeout_func,
        exchange_zone=setting(config, "Exchange.timezone", str, ""),
        included={key: root / path for key, path in included.items() if path},
        config=config,
        config_files=files,
    )


def _merge_configs(config: Config, folders: list[Path], start: Path) -> list[Path]:
    loaders = {".py": PyFileConfigLoader, ".json": JSONFileConfigLoader}
    paths = [(folder / CONFIG_FILE).with_suffix(end) for folder in folders for end in loaders]
    paths = [path for path in paths if os.access(path, os.F_OK)]
    for path in paths:
        try:
            with inside(start):
                config.merge(loaders[path.suffix](str(path)).load_config())
        except Exception as error:
            raise HeldoutError(f"{path} cannot be read: {type(error).__name__}: {error}") from error
    return paths


@contextlib.contextmanager
def inside(folder: Path) -> Iterator[None]:
    """As under nbgrader, a course's code may import its neighbours and use the current folder."""
    sys.path.insert(0, str(folder))
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        sys.path.remove(str(folder))


def setting(config: Config, name: str, kind: Any, default: Any) -> Any:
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
    value = setting(config, f"CourseDirectory.{key}", kind, default)
    return setting(config, f"NbGrader.{key}", kind, value)


def _executor_setting(config: Config, key: str, kind: Any, value: Any) -> Any:
    for section in _EXECUTORS:
        value = setting(config, f"{section}.{key}", kind, value)
    return value


def read_limits(config: Config, timeouts: list[float | None]) -> Limits:
    """`timeouts` are nbgrader's: the first for any cell, and the others for particular ones."""
    own, fields = config.get("Heldout", {}), msgspec.structs.fields(Limits)
    known = [*(field.name for field in fields), *_OTHER_SETTINGS, *deadlines.SETTINGS]
    known += _CLASS_SETTINGS
    for key in own:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            way = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.{key} is not a setting. {way}")
    limits = {f.name: setting(config, f"Heldout.{f.name}", f.type, f.default) for f in fields}
    for key, value in limits.items():
        if not 0 < value < float("inf"):
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.{key} must be above 0.")
    seconds = [seconds_for(timeout, limits["submission_seconds"]) for timeout in timeouts]
    if "cell_seconds" in own:
        seconds = [limits["cell_seconds"]]
    if "submission_seconds" not in own:
        # A course with slow cells must not run into a limit that it never set.
        limits["submission_seconds"] = max(limits["submission_seconds"], 10 * max(seconds))
    limits["cell_seconds"] = seconds[0]
    return Limits(**limits)


def seconds_for(timeout: float | None, most: float) -> float:
    """To nbgrader, None and -1 mean no limit for a cell."""
    return timeout if timeout and timeout > 0 else most
