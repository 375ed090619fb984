"""Replacing a folder's files so that a failure leaves the old ones."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from heldout.course.settings import Course
from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError

_STAGING = ".heldout-staging-"
_ABANDONED_SECONDS = 600


@contextmanager
def replacing(course: Course, folder: Path, files: Files, remove: str = "*") -> Iterator[None]:
    """Writes the files aside on entry, and moves them in, in order, if the block succeeds.

    Other files of the folder go if they match `remove`. Leaving the block needs no disk space.
    """
    staging = folder.parent / f"{_STAGING}{uuid.uuid4().hex}"
    try:
        try:
            _clear_abandoned(folder.parent)
            _write(staging, files)
            if course.setting("CourseDirectory.groupshared", bool, False):
                _share_with_group(staging)
        except OSError as error:
            raise HeldoutError(
                f"{folder} cannot be written: {error.strerror}. It is as it was. "
                "Fix that and run the command again."
            ) from error
        yield
        _move_in(staging, folder, files, remove)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def replace(course: Course, folder: Path, files: Files, remove: str = "*") -> None:
    with replacing(course, folder, files, remove):
        pass


def _write(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True)
    for name, data in files.items():
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _share_with_group(staging: Path) -> None:
    for path in (staging.parent, staging, *staging.rglob("*")):
        with suppress(PermissionError):
            path.chmod(path.stat().st_mode | (0o2070 if path.is_dir() else 0o060))


def _move_in(staging: Path, folder: Path, files: Files, remove: str) -> None:
    if not folder.exists():
        staging.rename(folder)
        return
    for parent, folders, names in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in (*names, *folders)):
            name = path.relative_to(folder).as_posix()
            if path.is_dir() and not path.is_symlink():
                if remove == "*" and not any(path.iterdir()):
                    path.rmdir()
            elif name not in files and fnmatch(name, remove):
                path.unlink(missing_ok=True)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)


def _clear_abandoned(parent: Path) -> None:
    """Removes what a killed run left. A recent one may belong to a live run."""
    with suppress(FileNotFoundError):
        for path in parent.iterdir():
            old = time.time() - _ABANDONED_SECONDS
            if path.name.startswith(_STAGING) and path.stat().st_mtime < old:
                shutil.rmtree(path, ignore_errors=True)
