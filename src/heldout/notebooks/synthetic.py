"""Notebooks that nobody wrote: the release, filled in from the instructor's own solutions."""

import ast
import re
from collections.abc import Collection, Mapping
from copy import deepcopy

from heldout.model.assignment import Json, SourceNotebook

_MARKER = re.compile(r"^.*\b(BEGIN|END) SOLUTION\b.*\n?", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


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
            source = _MARKER.sub("", cell.source).rstrip()
            if cell.cell_type == "code":
                source = _replaced(source, replace)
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


def definitions(source: str) -> dict[str, slice]:
    """The lines of the last top-level statement that binds each name."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        try:
            statements = ast.parse(_MAGIC.sub(r"\1pass", source)).body
        except SyntaxError:
            return {}
    found = {}
    for node in statements:
        start, names = node.lineno, []
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                start = min([start, *(decorator.lineno for decorator in node.decorator_list)])
                names = [node.name]
            case ast.Assign() | ast.AnnAssign():
                names = [
                    part.id
                    for part in ast.walk(node)
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
                ]
        for name in names:
            # A statement that binds other names too has to stay, with the new code after it.
            first = start - 1 if len(names) == 1 else node.end_lineno
            found[name] = slice(first, node.end_lineno)
    return found


def _replaced(source: str, replace: Mapping[str, str]) -> str:
    lines = source.split("\n")
    places = sorted(definitions(source).items(), key=lambda item: item[1].stop, reverse=True)
    for name, place in places:
        if name in replace:
            lines[place] = replace[name].strip("\n").split("\n")
    return "\n".join(lines)
