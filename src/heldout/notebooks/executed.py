"""The executed notebook as its student may see it, with the hidden tests kept out."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import count
from typing import Any

from heldout.model.assignment import Json, SourceNotebook
from heldout.model.cells import Cell
from heldout.notebooks.code import lines_of, words

HIDDEN = "(hidden test)"

_VALID_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_FRAME = re.compile(r"Cell In\[(?P<cell>\d{1,9})\], line (?P<line>\d{1,9}).*\n?(?P<code>.*)")
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
# The worker words these itself.
_LIMITS = ("TimeoutError", "Stopped")
# Shorter lines, such as `else:`, give nothing away and turn up everywhere.
_TELLING_LENGTH = 12


def executed_notebook(notebook: SourceNotebook, cells: list[Cell]) -> Json:
    redactor = Redactor(notebook, cells)
    written: dict[str, Json] = {}
    numbers = count(1)
    for cell in cells:
        origin = cell.origin
        cell_id = origin.id if origin else ""
        while cell_id in written or not _VALID_ID.fullmatch(cell_id):
            cell_id = f"added-{next(numbers)}"
        entry: Json = {
            "id": cell_id,
            "cell_type": cell.cell_type,
            "metadata": origin.metadata if origin else {},
            "source": origin.released if origin and origin.is_fixed else cell.source,
        }
        if origin and cell.is_in_module:
            entry["source"] = f"# In {origin.grade_id.partition(':')[0]}\n{cell.source}"
        if cell.cell_type == "code":
            entry |= {"execution_count": cell.execution_count, "outputs": redactor.outputs(cell)}
        elif cell.attachments:
            entry["attachments"] = cell.attachments
        written[cell_id] = entry
    return {
        "cells": list(written.values()),
        "metadata": notebook.metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def undefined_name(error: Json) -> str | None:
    found = _UNDEFINED.match(error["evalue"]) if error["ename"] == "NameError" else None
    return found[1] if found else None


def has_hidden_tests(cell: Cell) -> bool:
    return bool(cell.origin and cell.origin.is_test and cell.source != cell.origin.released)


class Redactor:
    """Gives the outputs of an executed notebook's cells as the student may see them."""

    def __init__(self, notebook: SourceNotebook, cells: list[Cell]) -> None:
        tests = [(cell, cell.origin) for cell in cells if cell.origin and has_hidden_tests(cell)]
        self._shown_lines = {
            cell.execution_count: _shown_lines(cell.source, origin.released)
            for cell, origin in tests
        }
        self._public = "\n".join(cell.released for cell in notebook.cells) if tests else ""
        lines = {line.strip() for cell, _ in tests for line in lines_of(cell.source)}
        secrets = [s for s in lines if len(s) >= _TELLING_LENGTH and s not in self._public]
        # Also as they look inside a printed list of strings, such as IPython's `In`.
        spellings = {form for s in secrets for form in (s, repr(s)[1:-1], repr(s + '"')[1:-2])}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def outputs(self, cell: Cell) -> list[Json]:
        if not self._shown_lines:
            return cell.outputs
        # What hidden tests print, or make the student's code print, would show their inputs.
        quiet = has_hidden_tests(cell) and not self._stopped_before_hidden(cell)
        shown = []
        for output in cell.outputs:
            if output["output_type"] == "error":
                shown.append(self._scrub(self._error(cell, output)))
            elif not quiet:
                shown.append(self._scrub(output))
        return shown

    def is_hidden(self, cell: Cell, error: Json) -> bool:
        """Whether the error may have come from a hidden line of this cell."""
        if not has_hidden_tests(cell):
            return False
        frames = _own_frames(cell, error)
        return not frames or not all(map(self._shown_at, frames))

    def _stopped_before_hidden(self, cell: Cell) -> bool:
        frames = [frame for error in cell.errors for frame in _own_frames(cell, error)]
        return bool(frames) and all(self._shown_at(frame) == int(frame["line"]) for frame in frames)

    def _shown_at(self, frame: re.Match[str]) -> int | None:
        """The frame's line number in the student's copy, if it is there."""
        number, text = self._shown_lines[int(frame["cell"])].get(int(frame["line"]), (None, ""))
        # A cell magic folds the whole cell into its first line, so the text must agree too.
        return number if text.startswith(frame["code"].strip().removesuffix("…")) else None

    def _error(self, cell: Cell, error: Json) -> Json:
        frames = [self._frame(frame) for frame in error["traceback"]]
        if not self.is_hidden(cell, error):
            return {**error, "traceback": frames}
        harmless = error["ename"] in _LIMITS or undefined_name(error) in words(self._public)
        value = error["evalue"] if harmless else HIDDEN
        frames = [frame for frame in frames[:-1] if frame.startswith("Cell In[")]
        return {**error, "evalue": value, "traceback": [*frames, f"{error['ename']}: {value}"]}

    def _frame(self, frame: str) -> str:
        found = _FRAME.match(frame)
        if not found or int(found["cell"]) not in self._shown_lines:
            return frame
        line = self._shown_at(found)
        where = f"line {line}{frame[found.end('line') :]}" if line else HIDDEN
        return f"Cell In[{found['cell']}], {where}"

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, HIDDEN)
        return value


def _own_frames(cell: Cell, error: Json) -> list[re.Match[str]]:
    frames = map(_FRAME.match, error["traceback"])
    return [frame for frame in frames if frame and int(frame["cell"]) == cell.execution_count]


@lru_cache(maxsize=1024)
def _shown_lines(source: str, released: str) -> dict[int, tuple[int, str]]:
    """From the number of a line that students have too, to its number in their copy and its text.

    Comparing the two works whichever delimiters the course has chosen.
    """
    # IPython does not count the blank lines at the top of a cell.
    ours, theirs = (text.lstrip().split("\n") for text in (source, released))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return {
        start + step + 1: (shown + step + 1, ours[start + step].strip())
        for start, shown, size in blocks
        for step in range(size)
    }
