"""Writing to the terminal, where students' text must stay text."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from heldout.model.text import printable

T = TypeVar("T")


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def say_error(text: str) -> None:
    print(f"heldout: {printable(text)}", file=sys.stderr)


def say_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    """Lines up the columns. The last one may be any length."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say(indent + "  ".join(cells).rstrip())


def progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Shows a bar on a terminal, and a line for each tenth elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, label, total, console=Console(stderr=True), transient=True)
        return
    for done, item in enumerate(items, 1):
        yield item
        if done * 10 // total > (done - 1) * 10 // total:
            print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)
