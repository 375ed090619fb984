"""In the worker: collecting what a cell prints and shows, up to a limit."""

import base64
import io
import json
import os
from typing import Any, Literal

import msgspec

from heldout.sandbox.protocol import CellResult, Display, Error, Metadata, Output, Stream

MAX_TEXT = 50_000
MAX_RICH = 4_000_000
MAX_OUTPUTS = 500
CUT = "\n[The rest of this cell's output was cut.]\n"


def sendable(text: str) -> str:
    return text.encode(errors="replace").decode()


class Outputs:
    def __init__(self) -> None:
        # The file that descriptors 1 and 2 write to, for programs and C code.
        self.raw: int | None = None
        self._reset()

    def _reset(self) -> None:
        self._items: list[Output] = []
        self._named: dict[str, Display] = {}
        self._text_left, self._rich_left = MAX_TEXT, MAX_RICH
        self._is_cut = self.clear_on_next = False

    def capture_in(self, path: str) -> None:
        if self.raw is not None:
            os.close(self.raw)
        self.raw = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        for descriptor in (1, 2):
            os.dup2(self.raw, descriptor)

    def take(self) -> list[Output]:
        self.read_raw()
        items = [*self._items, Stream("stdout", CUT)] if self._is_cut else self._items
        self._reset()
        return items

    def clear(self) -> None:
        errors = [item for item in self._items if isinstance(item, Error)]
        self._reset()
        self._items += errors

    def read_raw(self) -> None:
        if self.raw is not None and os.lseek(self.raw, 0, os.SEEK_CUR):
            os.lseek(self.raw, 0, os.SEEK_SET)
            self.write("stdout", os.read(self.raw, MAX_TEXT + 1).decode(errors="replace"))
            os.lseek(self.raw, 0, os.SEEK_SET)
            os.ftruncate(self.raw, 0)

    def write(self, name: Literal["stdout", "stderr"], text: str) -> None:
        if self.clear_on_next:
            self.clear()
        kept = sendable(text[: self._text_left])
        self._text_left -= len(kept)
        self._is_cut |= len(kept) < len(text)
        last = self._items[-1] if self._items else None
        if isinstance(last, Stream) and last.name == name:
            last.text += kept
        elif kept:
            self.add(Stream(name, kept))

    def show(
        self, kind: type[Display], data: dict[str, Any], metadata: object, name: str = ""
    ) -> None:
        if self.clear_on_next:
            self.clear()
        output = kind(self._fit(data), _plain(metadata))
        if output.data:
            self.add(output)
            self._named[name] = output

    def update(self, name: str, data: dict[str, Any]) -> None:
        if output := self._named.get(name):
            self._rich_left += sum(map(len, output.data.values()))
            output.data = self._fit(data)

    def add(self, output: Output) -> None:
        # Marks depend on errors and results, so a flood of prints must not crowd them out.
        is_needed = isinstance(output, Error | CellResult)
        if len(self._items) < MAX_OUTPUTS * (2 if is_needed else 1):
            self._items.append(output)
        else:
            self._is_cut = True

    def _fit(self, data: dict[str, Any]) -> dict[str, str]:
        kept = {}
        for mime, value in data.items():
            if isinstance(value, bytes):
                text = base64.b64encode(value).decode()
            elif isinstance(value, str) and not mime.endswith("json"):
                text = value
            else:
                text = json.dumps(value, default=str)
            if mime == "text/plain":
                room = min(MAX_TEXT, max(self._rich_left, 200))
                kept[mime] = sendable(text[:room])
            elif len(text) <= self._rich_left:
                kept[mime] = sendable(text)
            self._rich_left -= len(kept.get(mime, ""))
            self._is_cut |= len(kept.get(mime, "")) < len(text)
        return kept


class OutputStream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, outputs: Outputs, name: Literal["stdout", "stderr"]) -> None:
        self._outputs = outputs
        self.name: Literal["stdout", "stderr"] = name

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._outputs.write(self.name, text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def close(self) -> None:
        """Later cells still need it."""


def _plain(metadata: object) -> Metadata:
    try:
        return msgspec.convert(metadata or {}, Metadata)
    except msgspec.ValidationError:
        return {}
