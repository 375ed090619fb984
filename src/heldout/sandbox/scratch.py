"""A worker's scratch folder: filling it, measuring it and removing it."""

import os
import shutil
import subprocess
from pathlib import Path

from heldout.model.assignment import Files

_MAX_ENTRIES = 50_000


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        path = folder / name
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def size_of(folder: Path) -> float:
    """In bytes. A folder that cannot be measured counts as endless."""
    size = entries = 0
    waiting = [str(folder)]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as listing:
                for entry in listing:
                    if (entries := entries + 1) > _MAX_ENTRIES:
                        return float("inf")
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    else:
                        size += _size_of_entry(entry)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return float("inf")
    return size


def _size_of_entry(entry: os.DirEntry[str]) -> int:
    try:
        info = entry.stat(follow_symlinks=False)
        # A file with holes takes up less than its length.
        return info.st_blocks * 512 if os.name == "posix" else info.st_size
    except FileNotFoundError:
        return 0


def remove_tree(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A student's folders may be closed to their owner, or deeper than Python can follow.
        if os.name == "posix":
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, str(folder)], capture_output=True, check=False)
