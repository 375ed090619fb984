"""Notebooks that nobody wrote: the release, filled in from the instructor's own solutions."""

import re
from collections.abc import Collection, Mapping
from copy import deepcopy

from heldout.model.assignment import Json, SourceNotebook
from heldout.notebooks.code import statements

_MARKER = re.compile(r"^.*\b(BEGIN|END) SOLUTION\b.*\n?", re.MULTILINE)


def fill_in(
    notebook: SourceNotebook, replace: Mapping[str, str] = {}, blank: Collection[str] = ()
) -> Json:
    """The notebook as a student would hand it in.

    `replace` gives other code for top-level names. The answer cells in `blank` stay as released.
    """
    cells = []
    for position, cell in enumerate(notebook.cells):
        source = cell.released
        if cell.is_solution and cell.grade_id not in blank:
            source = _replaced(cell.source, replace) if cell.cell_type == "code" else cell.source
            source = _MARKER.sub("", source).rstrip()
        unrun: Json = {"outputs": [], "execution_count": None} if cell.cell_type == "code" else {}
        cells.append(
            {
                "id": cell.id or f"cell-{position}",
                "cell_type": cell.cell_type,
                "metadata": deepcopy(cell.metadata),
                "source": source,
                **unrun,
            }
        )
    metadata = deepcopy(notebook.metadata)
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _replaced(source: str, replace: Mapping[str, str]) -> str:
    lines = source.split("\n")
    waiting = dict(replace)
    # From the end, so that the new code is the last word on its name.
    for statement in reversed(statements(source) or ()):
        for name in sorted(statement.binds & waiting.keys()):
            # A statement that binds other names too has to stay.
            start = statement.start if len(statement.binds) == 1 else statement.stop
            lines[start : statement.stop] = waiting.pop(name).strip("\n").split("\n")
    return "\n".join(lines)
