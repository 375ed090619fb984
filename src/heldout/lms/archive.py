"""The files of a zip or a folder, less whatever is unsafe to unpack."""

import io
import lzma
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from heldout.model.errors import HeldoutError
from heldout.model.trees import MAX_DEPTH, TreeTooLarge, is_litter, walk

MAX_FILES = 200_000
MAX_ATTEMPT_BYTES = 250_000_000
# A zip may unpack to this much, or to MAX_RATIO times its own size if that is more.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_RATIO = 50

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class PackedFile(Struct, frozen=True):
    # Relative, with forward slashes.
    path: str
    size: int
    read: Callable[[], bytes]


class Listing(Struct, frozen=True):
    name: str
    entries: list[PackedFile]
    # The reason for each path that was refused.
    refused: dict[str, str]


@contextmanager
def open_download(path: Path) -> Iterator[Listing]:
    if path.is_dir():
        yield _sift(str(path), _walk(path))
    elif path.is_file():
        with path.open("rb") as file:
            yield _list_zip(str(path), file, path.stat().st_size)
    else:
        raise HeldoutError(f"There is no zip or folder {path}.")


def list_inner_zip(name: str, data: bytes) -> Listing:
    return _list_zip(name, io.BytesIO(data), len(data))


def path_problem(path: str) -> str:
    parts = path.split("/")
    if {"", ".", ".."} & set(parts) or re.match(r"[A-Za-z]:/", path):
        return "its path leads out of the folder"
    if len(parts) > MAX_DEPTH or any(len(os.fsencode(part)) > 255 for part in parts):
        return "its path is too long"
    return ""


def _list_zip(name: str, file: io.BufferedIOBase, size: int) -> Listing:
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE:
        raise HeldoutError(f"{name} is not a zip, or is cut short. Download it again.") from None
    members = archive.infolist()
    most = max(MAX_UNPACKED_BYTES, MAX_RATIO * size)
    if sum(member.file_size for member in members) > most:
        raise HeldoutError(
            f"{name} would unpack to over {most // 10**6} MB. "
            "Take the oversized files out of it, and collect the rest."
        )

    def read(member: zipfile.ZipInfo) -> bytes:
        try:
            with archive.open(member) as packed:
                # With a size, no more is unpacked than the zip owned up to.
                return packed.read(member.file_size + 1)
        except _DAMAGE:
            raise HeldoutError(f"{member.filename} is damaged or needs a password") from None

    def entry(member: zipfile.ZipInfo) -> PackedFile:
        path = member.filename
        # macOS writes UTF-8 names without saying so.
        with suppress(UnicodeError):
            path = path if member.flag_bits & 0x800 else path.encode("cp437").decode()
        path = path.replace("\\", "/").removeprefix("./")
        return PackedFile(path, member.file_size, partial(read, member))

    files = (member for member in members if not member.filename.endswith(("/", "\\")))
    return _sift(name, ((entry(member), member.external_attr >> 16) for member in files))


def _walk(root: Path) -> Iterator[tuple[PackedFile, int]]:
    try:
        for path, entry in walk(root, most=MAX_FILES):
            status = entry.stat(follow_symlinks=False)
            yield PackedFile(path, status.st_size, Path(entry).read_bytes), status.st_mode
    except TreeTooLarge as error:
        raise HeldoutError(f"{root} {error}, too much for a download.") from None


def _sift(name: str, found: Iterable[tuple[PackedFile, int]]) -> Listing:
    listing = Listing(name, [], {})
    for amount, (entry, mode) in enumerate(found, 1):
        if amount > MAX_FILES:
            raise HeldoutError(f"{name} holds over {MAX_FILES} files, too many for a download.")
        path = unicodedata.normalize("NFC", entry.path.encode(errors="replace").decode())
        if is_litter(path):
            continue
        if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
            listing.refused[path] = "it is a link or another special file"
        elif problem := path_problem(path):
            listing.refused[path] = problem
        else:
            listing.entries.append(PackedFile(path, entry.size, entry.read))
    listing.entries.sort(key=lambda entry: entry.path)
    return listing
