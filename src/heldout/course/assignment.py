"""Reading an assignment from `source/` and `graders/`."""

import os
from fnmatch import fnmatch
from pathlib import Path

from heldout.course.settings import CONFIG_FILE, Course
from heldout.model.assignment import Assignment, Files, Sandbox, SourceNotebook
from heldout.model.errors import HeldoutError

# Editors and tools leave these beside a notebook, with its solutions in them.
_LEFTOVERS = [
    *("*.ipynb*", ".virtual_documents", ".git", ".DS_Store", "__pycache__", ".*_cache"),
    *(".hypothesis", "*~", "#*#", ".#*", ".*.sw?", "*.bak", "*.orig"),
]


def load_assignment(
    course: Course, name: str, *, confined: bool = True, compile: bool = True
) -> Assignment:
    """Without `compile`, the students' text comes from `release/` and nbgrader is not imported."""
    course.require_assignment(name)
    editable = course.setting("Autograde.exclude_overwriting", dict[str, list[str]], {})
    return Assignment(
        name=name,
        notebooks=tuple(
            _load_notebook(course, name, path, compile) for path in source_notebooks(course, name)
        ),
        files=source_files(course, name),
        editable_files=tuple(Path(path).as_posix() for path in editable.get(name, [])),
        graders=grader_files(course, name),
        limits=course.limits,
        sandbox=Sandbox(confined, _private_paths(course), _readable_paths(course)),
    )


def source_notebooks(course: Course, name: str) -> list[Path]:
    paths = course.folder(course.source, name).glob("[!.]*.ipynb")
    return sorted(path for path in paths if not _matches(path.name, course.ignore))


def source_files(course: Course, name: str) -> Files:
    return _read_tree(course.folder(course.source, name), [*course.ignore, *_LEFTOVERS])


def grader_files(course: Course, name: str) -> Files:
    own = _read_tree(course.graders / name, _LEFTOVERS)
    files = {f"{name}/{path}": data for path, data in own.items()}
    if files and (shared := course.graders / "conftest.py").is_file():
        files[shared.name] = shared.read_bytes()
    return files


def _load_notebook(course: Course, name: str, path: Path, compile: bool) -> SourceNotebook:
    from heldout.notebooks.reading import parse_notebook
    from heldout.notebooks.source import build_source, read_source

    if compile:
        from heldout.course.compiling import compile_notebook

        # Its messages name the cell at fault, which nbgrader's do not.
        read_source(path, None)
        return build_source(path, *compile_notebook(course, name, path))
    released = course.folder(course.release, name) / path.name
    if not released.is_file():
        return read_source(path, None)
    return read_source(path, parse_notebook(released.read_bytes(), str(released)))


def _read_tree(folder: Path, ignore: list[str]) -> Files:
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not _matches(name, ignore)]
        for path in (Path(parent, name) for name in names if not _matches(name, ignore)):
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _readable_paths(course: Course) -> tuple[str, ...]:
    paths = [course.root / path for path in course.setting("Heldout.readable", list[str], [])]
    for path in paths:
        if not path.exists():
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.readable names {path}, which is missing.")
    return tuple(str(path.resolve()) for path in paths)


def _private_paths(course: Course) -> tuple[str, ...]:
    exchange = course.setting("Exchange.root", str, "/usr/local/share/nbgrader/exchange")
    steps = (course.source, course.graders, course.submitted, course.autograded, course.feedback)
    paths = [course.root, *steps, course.release, course.root / exchange]
    if database := course.database_file:
        paths += [Path(f"{database}{suffix}") for suffix in ("", "-journal", "-wal")]
    # These can hold a database password.
    paths += course.config_files
    return tuple(dict.fromkeys(str(path.resolve()) for path in paths))
