"""The executed notebook, as nbgrader's tools and the student may see it."""

import re

from heldout.model.assignment import Json, SourceNotebook
from heldout.model.cells import Cell
from heldout.notebooks.hidden import Redactor

_VALID_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def executed_notebook(notebook: SourceNotebook, cells: list[Cell]) -> Json:
    redactor = Redactor(notebook, cells)
    written: dict[str, Json] = {}
    for position, cell in enumerate(cells):
        origin = cell.origin
        cell_id = origin.id if origin else ""
        while cell_id in written or not _VALID_ID.fullmatch(cell_id):
            cell_id, position = f"added-{position}", position + len(cells)
        entry = written[cell_id] = {
            "id": cell_id,
            "cell_type": cell.cell_type,
            "metadata": origin.metadata if origin else {},
            "source": origin.released if origin and origin.is_fixed else cell.source,
        }
        if cell.cell_type == "code":
            entry |= {"execution_count": cell.execution_count, "outputs": redactor.outputs(cell)}
        elif cell.attachments:
            entry["attachments"] = cell.attachments
    return {
        "cells": list(written.values()),
        "metadata": notebook.metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
