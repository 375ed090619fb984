"""From the bytes of a file to a notebook whose shape can be relied on."""

import hashlib
import json
import re
from typing import Any

from heldout.model.assignment import Json
from heldout.model.errors import NotGraded
from heldout.model.graphs import nests_deeper

MAX_BYTES = 100_000_000
MAX_BRACKETS = 2_000_000
MAX_DEPTH = 200
MAX_CELLS = 5_000
MAX_CHARACTERS = 2_000_000

_PASTED_IMAGE = re.compile(r";base64,[A-Za-z0-9+/=]+")
_SAVE_AGAIN = "Save it again from Jupyter, as a .ipynb file."
_OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"<": "a web page (HTML)",
    b"PK\x03\x04": "a zip archive or an Office document",
    b"version https://git-lfs": "a Git LFS pointer",
}


def parse_notebook(data: bytes, name: str) -> Json:
    """Gives every cell a known type, a dict of metadata and its text as one string."""
    notebook = _parse_json(data, name)
    if isinstance(notebook, dict) and "worksheets" in notebook:
        raise NotGraded(f"{name} is in a notebook format older than version 4. {_SAVE_AGAIN}")
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise NotGraded(f"{name} is JSON, but not a notebook: it has no cells. {_SAVE_AGAIN}")
    if len(notebook["cells"]) > MAX_CELLS:
        raise NotGraded(f"{name} has more than {MAX_CELLS:,} cells. Delete those not needed.")
    cells = [_tidy(cell, f"Cell {n} of {name}") for n, cell in enumerate(notebook["cells"], 1)]
    if sum(len(_PASTED_IMAGE.sub("", cell["source"])) for cell in cells) > MAX_CHARACTERS:
        raise NotGraded(
            f"{name} has more than {MAX_CHARACTERS:,} characters of code and text. "
            "Move pasted data to a file of its own."
        )
    return {**notebook, "cells": cells, "metadata": mapping(notebook.get("metadata"))}


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def nbgrader_metadata(cell: Json) -> Json:
    return mapping(cell["metadata"].get("nbgrader"))


def grade_id_of(cell: Json) -> str:
    grade_id = nbgrader_metadata(cell).get("grade_id")
    return grade_id if isinstance(grade_id, str) else ""


def id_of(cell: Json) -> str:
    """Colab keeps a cell's id in its metadata."""
    found = cell.get("id") or cell["metadata"].get("id")
    return found if isinstance(found, str) else ""


def is_as_released(cell: Json) -> bool:
    """Whether nbgrader's checksum says that nobody has changed the cell since some release."""
    marks = nbgrader_metadata(cell)
    grade, solution = marks.get("grade", False), marks.get("solution", False)
    locked = not solution and (grade or marks.get("locked", False))
    text = f"{cell['source']}{cell['cell_type']}{grade}{solution}{locked}{grade_id_of(cell)}"
    points = marks.get("points")
    if grade and isinstance(points, int | float) and abs(points) < 1e300:
        text += str(float(points))
    digest = hashlib.md5(text.encode(errors="replace"), usedforsecurity=False)
    return marks.get("checksum") == digest.hexdigest()


def _parse_json(data: bytes, name: str) -> Any:
    clear = "Clear its outputs and save it again."
    if len(data) > MAX_BYTES:
        raise NotGraded(f"{name} is larger than {MAX_BYTES // 1_000_000} MB. {clear}")
    # A bracket costs one byte in the file and sixty in memory.
    if data.count(b"[") + data.count(b"{") > MAX_BRACKETS:
        raise NotGraded(f"{name} holds more than {MAX_BRACKETS:,} lists and objects. {clear}")
    too_deep = NotGraded(f"{name} is nested more than {MAX_DEPTH} levels deep. {clear}")
    try:
        parsed = json.loads(data)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise NotGraded(f"{name} {_diagnose(data, error)}. {_SAVE_AGAIN}") from None
    if nests_deeper(parsed, MAX_DEPTH):
        raise too_deep
    return parsed


def _diagnose(data: bytes, error: ValueError) -> str:
    start = data.lstrip(b"\xef\xbb\xbf \t\r\n\0")[:32]
    if not start:
        return "is empty"
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            return f"is {kind}, not a notebook"
    if not start.startswith(b"{"):
        return "is not a notebook: it may be a script or a document under a notebook's name"
    if b"\n<<<<<<< " in data:
        return "holds the markers of an unresolved Git merge conflict"
    if isinstance(error, json.JSONDecodeError):
        if error.msg.startswith("Unterminated") or len(error.doc.rstrip()) - error.pos < 6:
            return "is cut short, as happens when a save or an upload is interrupted"
        return f"is damaged: its JSON breaks at line {error.lineno}"
    if isinstance(error, UnicodeDecodeError):
        return "is cut short, or not saved as UTF-8"
    return "is damaged: it holds a number too long to read"


def _tidy(cell: object, where: str) -> Json:
    text = _joined(cell.get("source") or "") if isinstance(cell, dict) else None
    if text is None or not isinstance(cell, dict):
        raise NotGraded(f"{where} is damaged: it has no readable text. {_SAVE_AGAIN}")
    kind = cell.get("cell_type")
    tidy = {
        **cell,
        "cell_type": kind if kind in ("code", "markdown") else "raw",
        "source": text.replace("\r\n", "\n"),
        "metadata": mapping(cell.get("metadata")),
    }
    if "attachments" in cell:
        tidy["attachments"] = {
            _encodable(name): {
                _encodable(mime): content
                for mime, value in mapping(bundle).items()
                if (content := _joined(value))
            }
            for name, bundle in mapping(cell["attachments"]).items()
        }
    return tidy


def _joined(text: object) -> str | None:
    if isinstance(text, list) and all(isinstance(line, str) for line in text):
        text = "".join(text)
    return _encodable(text) if isinstance(text, str) else None


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which nothing downstream could store."""
    return text.encode(errors="replace").decode()
