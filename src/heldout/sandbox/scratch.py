"""A worker's scratch folder: making room for it, measuring it, reading it and removing it."""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from heldout.model.assignment import Files

_MAX_ENTRIES = 50_000
_VANISHED = (FileNotFoundError, NotADirectoryError)


def new_shared_folder() -> Path:
    """For scratch folders. A worker with a user of its own can pass through it, and no more."""
    folder = Path(tempfile.mkdtemp(prefix="heldout-")).resolve()
    folder.chmod(0o711)
    return folder


def read_files(folder: Path, room: int) -> Files:
    """Its empty folders and regular files, up to `room` bytes. Nothing may be running in it."""
    files: Files = {}
    with contextlib.suppress(OSError):
        owner = folder.parent.stat().st_uid
        # A link, here or below, hard ones too, could lead to what the worker may not read.
        for path, info in () if folder.is_symlink() else entries_in(folder):
            name = Path(path).relative_to(folder).as_posix()
            if "__pycache__" in name:
                continue
            files.pop(f"{name.rpartition('/')[0]}/", None)
            if stat.S_ISDIR(info.st_mode):
                files[f"{name}/"] = b""
            elif stat.S_ISREG(info.st_mode) and info.st_uid == owner and info.st_size <= room:
                room -= info.st_size
                files[name] = Path(path).read_bytes()
    return files


def size_of(folder: Path) -> float:
    """In bytes. A folder that cannot be measured counts as endless."""
    try:
        files = [info for _, info in entries_in(folder) if not stat.S_ISDIR(info.st_mode)]
    except OSError:
        return float("inf")
    # A file with holes takes up less than its length.
    return sum(info.st_blocks * 512 if os.name == "posix" else info.st_size for info in files)


def entries_in(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """It follows no link, and passes over what vanishes meanwhile."""
    waiting, count = [str(folder)], 0
    while waiting:
        with contextlib.suppress(*_VANISHED), os.scandir(waiting.pop()) as listing:
            for entry in listing:
                if (count := count + 1) > _MAX_ENTRIES:
                    raise OSError(f"{folder} holds too many files")
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                with contextlib.suppress(*_VANISHED):
                    yield entry.path, entry.stat(follow_symlinks=False)


def remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A student's folders may be closed to their owner, or deeper than Python can follow.
        if os.name == "posix":
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, str(folder)], capture_output=True, check=False)
