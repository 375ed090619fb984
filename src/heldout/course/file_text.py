"""The text that a file holds, however it was packed, encoded or escaped."""

import bz2
import gzip
import html
import json
import logging
import lzma
import re
import tarfile
import time
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from pypdf import PdfReader

# It remarks on every oddity of a file that it reads all the same.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# Of any one file that is unpacked.
MAX_BYTES = 500_000_000
MAX_DEPTH = 8
MAX_SECONDS = 120

_COMPRESSED: dict[bytes, Callable[[BytesIO], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"BZh\d1AY&SY": bz2.open,
}
_UNOPENED = {b"7z\xbc\xaf\x27\x1c": "7z", b"Rar!\x1a\x07": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_TAG = re.compile(r"<[^<>]*>")
_CODE_POINTS = re.compile(rb"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*")
_ESCAPE = re.compile(rb"\\\\*[nrt]?")
# What exporting or pasting changes: spacing, quotes and Markdown's emphasis. NULs pad UTF-16.
_IGNORED = b" \t\r\n\0\"'`*"
_IGNORED_WIDE = [letter.encode() for letter in "\ufeff\xa0\u2018\u2019\u201c\u201d"]


class Unsearchable(Exception):
    """The message is the reason."""


def unpack(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of the file itself, or of each that it holds. Office files are zips."""
    deadline = time.thread_time() + MAX_SECONDS

    def check_time() -> None:
        if time.thread_time() > deadline:
            raise Unsearchable(f"that takes more than {MAX_SECONDS} seconds")

    def descend(name: str, data: bytes, depth: int) -> Iterator[tuple[str, bytes]]:
        if depth > MAX_DEPTH:
            raise Unsearchable(f"it is packed more than {MAX_DEPTH} levels deep")
        if len(data) > MAX_BYTES and depth:
            raise Unsearchable(f"{name} unpacks to more than {MAX_BYTES // 1_000_000} MB")
        check_time()
        is_archive = False
        for inner, stream in _members(name, data):
            is_archive = True
            yield from descend(inner, stream.read(MAX_BYTES + 1), depth + 1)
        if not is_archive:
            yield name, data
        if data.startswith(b"%PDF-"):
            text = ""
            for page in PdfReader(BytesIO(data)).pages:
                check_time()
                text += page.extract_text()
            # A font joins letters such as fi into one.
            yield name, unicodedata.normalize("NFKC", text).encode(errors="ignore")

    try:
        yield from descend(name, data, 0)
    except Unsearchable:
        raise
    except Exception as error:  # Each format has errors of its own.
        raise Unsearchable("it is damaged, has a password or is oddly packed") from error


def _members(name: str, data: bytes) -> Iterator[tuple[str, IO[bytes]]]:
    """Goes by the first bytes, since a name can be anything."""
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(BytesIO(data)) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, zipped.open(entry)
    elif data[257:263] in (b"ustar\0", b"ustar "):
        with tarfile.open(fileobj=BytesIO(data)) as tarred:
            for member in tarred:
                if member.isfile() and (stream := tarred.extractfile(member)):
                    yield member.name, stream
    for start, open_compressed in _COMPRESSED.items():
        if re.match(start, data):
            yield name.rpartition(".")[0] or name, open_compressed(BytesIO(data))
    for signature, kind in _UNOPENED.items():
        if data.startswith(signature):
            raise Unsearchable(f"{name} is in the {kind} format, which heldout does not open")


def readings(data: bytes) -> list[bytes]:
    """The file's bare text and, if it has HTML or XML tags, the bare text between them."""
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-8"):
        # Binary data can start as these encodings do.
        with suppress(UnicodeError):
            data = data.decode(encoding).encode()
    found = [bare(data)]
    if b"</" in data and b"\0" not in data:
        untagged = _TAG.sub("", data.decode(errors="ignore"))
        found.append(bare(html.unescape(untagged).encode()))
    return found


def bare(text: bytes) -> bytes:
    """UTF-8 text in a form that is the same whether or not it was escaped as JSON or respaced."""
    text = _CODE_POINTS.sub(_unescape, text)
    text = _ESCAPE.sub(b"", text)
    if not text.isascii():
        for letter in _IGNORED_WIDE:
            text = text.replace(letter, b"")
    return text.translate(None, _IGNORED)


def _unescape(code_points: re.Match[bytes]) -> bytes:
    letters: str = json.loads(b'"' + code_points[0] + b'"')
    return letters.encode(errors="ignore")
