"""Folders of files: walking them, telling whether they changed, and writing them safely."""

import errno
import hashlib
import io
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import translate
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from heldout.model.assignment import Files
from heldout.model.errors import HeldoutError

MAX_DEPTH = 32
# What systems and tools leave in a folder. It is never anyone's work.
LITTER = (
    *("__MACOSX", ".DS_Store", "._*", "Thumbs.db"),
    *(".git", ".ipynb_checkpoints", "__pycache__"),
)


T = TypeVar("T")


class Memory:
    """What was read before, to be read again only once its signature has changed."""

    def __init__(self) -> None:
        self._known: dict[object, tuple[object, Any]] = {}

    def recall(self, subject: object, signature: object, read: Callable[[], T]) -> T:
        known = self._known.get(subject)
        if known is None or known[0] != signature:
            known = self._known[subject] = signature, read()
        value: T = known[1]
        return value

    def revise(self, subject: object, old: object, new: object, change: Callable[[T], T]) -> None:
        """Brings along what was known under the old signature, to save reading it all again."""
        if (known := self._known.get(subject)) and known[0] == old:
            self._known[subject] = new, change(known[1])


class TreeTooLarge(HeldoutError):
    """The message goes on from the folder's name."""


class Unwritable(HeldoutError):
    """One place cannot be written, though others may."""


def digest(*values: object) -> str:
    """The same for equal plain values. Large bytes are not copied."""
    whole = hashlib.sha256()
    for value in values:
        data = value if isinstance(value, bytes) else msgspec.msgpack.encode(value)
        whole.update(len(data).to_bytes(8))
        whole.update(data)
    return whole.hexdigest()


@cache
def any_of(*patterns: str) -> re.Pattern[str]:
    """Matches a name that fits any of these shell patterns."""
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def is_litter(path: str) -> bool:
    return any(map(any_of(*LITTER).match, path.split("/")))


def walk(
    folder: Path, ignore: Iterable[str] = (), *, follow_links: bool = False, most: int = 200_000
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but folders, litter and virtual environments, by relative path and in a fixed order."""
    ignored = any_of(*LITTER, *ignore)
    waiting, seen = [""], 0
    while waiting:
        prefix = waiting.pop()
        if prefix.count("/") > MAX_DEPTH:
            raise TreeTooLarge(f"has folders nested more than {MAX_DEPTH} deep")
        with os.scandir(f"{folder}/{prefix}") as listing:
            entries = {entry.name: entry for entry in islice(listing, most - seen + 1)}
        if prefix and "pyvenv.cfg" in entries:
            continue
        for name, entry in sorted(entries.items()):
            if (seen := seen + 1) > most:
                raise TreeTooLarge(f"holds more than {most:,} files")
            if ignored.match(name):
                continue
            if entry.is_dir(follow_symlinks=follow_links):
                waiting.append(f"{prefix}{name}/")
            else:
                yield prefix + name, entry


def read_tree(folder: Path, ignore: Iterable[str] = ()) -> Files:
    """For the course's own folders, whose links can be trusted. A missing one is empty."""
    if not folder.is_dir():
        return {}
    try:
        found = dict(walk(folder, ignore, follow_links=True))
    except TreeTooLarge as error:
        raise HeldoutError(f"{folder} {error}. Move what is not needed out of it.") from None
    return {name: Path(found[name]).read_bytes() for name in sorted(found)}


def read_plain_files(folder: Path) -> Files:
    """For a student's folder, whose links cannot be trusted."""
    plain = (pair for pair in walk(folder) if pair[1].is_file(follow_symlinks=False))
    return {path: Path(entry).read_bytes() for path, entry in plain}


def zipped(files: Files) -> bytes:
    """The same bytes for the same files. A script can be run once it is unpacked."""
    import zipfile

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.compress_type = 3, zipfile.ZIP_DEFLATED
            mode = 0o755 if data.startswith(b"#!") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, data)
    return buffer.getvalue()


def signature(path: Path, *, follow_links: bool = False) -> object:
    """Changes whenever the file or the folder's contents may have. It reads no file."""
    try:
        places = [entry for _, entry in walk(path, follow_links=follow_links)]
    except NotADirectoryError:
        return _changed(path.stat())
    except (OSError, TreeTooLarge) as error:
        return str(error)
    try:
        return [
            (place.path, _changed(place.stat(follow_symlinks=follow_links))) for place in places
        ]
    except OSError:
        return object()


def _changed(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def write_files(folder: Path, files: Files) -> None:
    """Plainly, for a folder that nobody is reading yet. A name that ends in a slash is a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        parent, _, file = name.rpartition("/")
        if parent:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        if file:
            (folder / name).write_bytes(data)


def replace_file(path: Path, data: bytes) -> None:
    partial = path.parent / f".{path.name}.heldout-new"
    with _explaining(path):
        try:
            write_files(path.parent, {partial.name: data})
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def replacing(
    folder: Path, files: Files, *, for_group: bool = False, durable: bool = False
) -> Iterator[None]:
    """Writes the files aside on entry. If the block succeeds, they take the folder's place."""
    folder = folder.resolve() if folder.is_symlink() else folder
    new, old = _aside(folder, "new"), _aside(folder, "old")
    try:
        with _explaining(folder):
            if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise PermissionError(errno.EACCES, "it is read-only, or not a folder")
            for left_by_a_kill in (new, old):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            write_files(new, files)
            if for_group:
                _share_with_group(new)
            if durable:
                flush([*new.rglob("*"), new])
        yield
        with _explaining(folder):
            _swap(folder, new, old)
            if durable:
                flush(folder.parents[:2])
    finally:
        shutil.rmtree(new, ignore_errors=True)


def restore(folder: Path) -> None:
    """Puts back a folder whose writer was killed between the two renames."""
    if (old := _aside(folder, "old")).exists() and not folder.exists():
        old.rename(folder)


def flush(paths: Iterable[Path]) -> None:
    """Returns once these files and folders would outlast a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _aside(folder: Path, age: str) -> Path:
    return folder.with_name(f".{folder.name}.heldout-{age}")


def _swap(folder: Path, new: Path, old: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            folder.rename(old)
        new.rename(folder)
    finally:
        restore(folder)
        shutil.rmtree(old, ignore_errors=True)


def _share_with_group(folder: Path) -> None:
    for path in (folder.parent, folder, *folder.rglob("*")):
        with suppress(PermissionError):
            path.chmod(path.stat().st_mode | (0o2070 if path.is_dir() else 0o060))


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = HeldoutError if error.errno in (errno.ENOSPC, errno.EDQUOT) else Unwritable
        raise kind(
            f"{path} cannot be written: {error.strerror}. It is as it was. "
            "Fix that and run the command again."
        ) from error
