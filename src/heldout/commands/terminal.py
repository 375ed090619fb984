"""Writing to the terminal, where students' text must stay text."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import TypeVar

from heldout.model.marks import Question
from heldout.model.people import Person, describe
from heldout.model.text import count, printable

T = TypeVar("T")


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def say_error(text: str) -> None:
    print(f"heldout: {printable(text)}", file=sys.stderr)


def as_typed(*words: str | Path) -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(list(map(str, words)))


def from_here(path: Path) -> str:
    """On Windows no relative path leads to another drive."""
    return os.path.relpath(path) if path.anchor == Path.cwd().anchor else str(path)


def say_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    """Lines up the columns. The last one may be any length."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say(indent + "  ".join(cells).rstrip())


def say_section(heading: str, rows: Sequence[Sequence[str]]) -> None:
    if rows:
        say(f"\n{heading}")
        say_table(rows)


def say_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"{title} ({len(lines)}):")
        for line in lines:
            say(f"  {' '.join(line.split())}")


def say_students(title: str, students: Sequence[str], people: Mapping[str, Person]) -> None:
    """Many go side by side, by id alone."""
    if len(students) <= 20:
        say_list(title, [describe(student, people) for student in students])
    else:
        say(f"{title} ({len(students)}):")
        text = ", ".join(students)
        say(fill(text, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False))


def say_retired(retired: Mapping[Question, int]) -> None:
    say_section(
        "Manual marks and comments set aside, until a cell with that id is in the source again",
        [(": ".join(question), count(amount, "student")) for question, amount in retired.items()],
    )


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
