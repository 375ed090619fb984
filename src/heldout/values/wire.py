"""Values on their way from a worker to the grader: plain data, never pickle.

A reply is one flat msgpack list in prefix order. A scalar stands for itself, and `(kind, n)` says
that the next n values are the parts of one. Being flat, its length is checked before it is read.
"""

import time
from collections.abc import Callable, Iterator
from math import prod
from typing import Annotated, Any

from msgspec import Meta, msgpack

from heldout.model.text import shorten
from heldout.values.joining import join
from heldout.values.kinds import Handle
from heldout.values.splitting import Parts, split

MAX_REPLY_BYTES = 64 * 2**20
MAX_DEPTH = 64
MAX_ITEMS = 1_000_000
MAX_KEYS = 100_000
# Of CPU, for one reply.
MAX_READING_SECONDS = 10

# How many items each kind counts as: roughly the time and memory that it takes to rebuild.
_COSTS = {
    "array": 10,
    "objects": 10,
    "handle": 10,
    "period": 20,
    "nullable": 100,
    "categorical": 200,
    "index": 200,
    "series": 100,
    "frame": 300,
    "drawing": 100,
}

_Token = bool | int | float | str | msgpack.Ext | tuple[str, int] | None
_DECODER = msgpack.Decoder(Annotated[list[_Token], Meta(max_length=MAX_ITEMS)])


class Unsendable(Exception):
    """The value is past a limit. The message is for the student."""


class Malformed(Exception):
    """The bytes are not a reply that `encode` would write."""


class _Budget:
    """The limits, which both sides count alike."""

    def __init__(self) -> None:
        self.items = 0
        self.size = 0

    def enter(self, kind: str, length: int, depth: int) -> None:
        self.items += _COSTS.get(kind, 1) + length
        if depth >= MAX_DEPTH:
            raise Unsendable(f"The result contains itself, or is nested over {MAX_DEPTH} deep.")
        if self.items > MAX_ITEMS:
            raise Unsendable(f"The result is too large: it counts as over {MAX_ITEMS:,} items.")
        keys = length / 2 if kind == "dict" else length
        if kind in ("dict", "set", "frozenset") and keys > MAX_KEYS:
            raise Unsendable(f"The result is too large: a {kind} has over {MAX_KEYS:,} entries.")

    def grow(self, size: int) -> None:
        self.size += size
        if self.size > MAX_REPLY_BYTES:
            raise Unsendable(f"The result is too large: over {MAX_REPLY_BYTES // 2**20} MB.")

    def hold(self, shape: tuple[int, ...]) -> None:
        """An empty array has no bytes, yet may claim any number of rows."""
        if 0 in shape:
            self.enter("", prod(max(side, 1) for side in shape), 0)


def encode(value: object, keep: Callable[[object], int]) -> bytes:
    """`keep` stores an object that is not plain data, and gives the id for its handle."""
    tokens: list[_Token] = []
    budget = _Budget()

    def write(item: object, depth: int) -> None:
        plain = split(item, keep, MAX_ITEMS, MAX_REPLY_BYTES)
        if isinstance(plain, Parts):
            budget.enter(plain.kind, len(plain.parts), depth)
            if plain.kind in ("array", "objects"):
                budget.hold(plain.parts[0])
            tokens.append((plain.kind, len(plain.parts)))
            for part in plain.parts:
                write(part, depth + 1)
        else:
            if isinstance(plain, str | bytes):
                budget.grow(len(plain))
            tokens.append(msgpack.Ext(0, plain) if isinstance(plain, bytes) else plain)

    try:
        write(value, 0)
    except Unsendable:
        raise
    except Exception as error:
        raise Unsendable(f"The result could not be read: {_reason(error)}") from error
    data = msgpack.encode(tokens)
    budget.grow(len(data) - budget.size)
    return data


def decode(data: bytes, handle: Callable[[Handle], object] = lambda handle: handle) -> object:
    """Rebuilds a value from untrusted bytes. `handle` may replace each handle with its own."""
    budget, deadline = _Budget(), time.thread_time() + MAX_READING_SECONDS

    def read(tokens: Iterator[_Token], depth: int) -> Any:
        token = next(tokens)
        if type(token) is not tuple:
            return bytes(token.data) if isinstance(token, msgpack.Ext) else token
        kind, length = token
        if length < 0:
            raise ValueError("a negative length")
        budget.enter(kind, length, depth)
        value = join(kind, [read(tokens, depth + 1) for _ in range(length)])
        # Asking the clock takes longer than making a short list.
        if kind not in ("list", "tuple") and time.thread_time() > deadline:
            raise ValueError(f"it takes more than {MAX_READING_SECONDS} seconds")
        if kind in ("array", "objects"):
            budget.hold(value.shape)
        return handle(value) if kind == "handle" else value

    try:
        budget.grow(len(data))
        tokens = iter(_DECODER.decode(data))
        value = read(tokens, 0)
        if list(tokens):
            raise ValueError("more than one value")
    except Exception as error:
        # NumPy and pandas refuse bad parts with exceptions of every type.
        raise Malformed(f"The reply could not be read: {_reason(error)}") from error
    return value


def _reason(error: Exception) -> str:
    return shorten(str(error), 200) or type(error).__name__
