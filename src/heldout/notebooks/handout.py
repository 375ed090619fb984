"""The file in a release that lets `heldout check` repair a notebook as grading will."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from heldout.model.assignment import Assignment, Files, Limits, SourceNotebook
from heldout.model.errors import HeldoutError

HANDOUT = "heldout-check.json"


class Handout(msgspec.Struct, frozen=True, omit_defaults=True):
    """Only what students have been given anyway."""

    notebooks: tuple[SourceNotebook, ...]
    files: tuple[str, ...]
    limits: Limits


def handout_files(assignment: Assignment) -> Files:
    notebooks = tuple(
        replace(nb, cells=tuple(replace(cell, source=cell.released) for cell in nb.cells))
        for nb in assignment.notebooks
    )
    handout = Handout(notebooks, tuple(sorted(assignment.files)), assignment.limits)
    return {HANDOUT: msgspec.json.encode(handout, order="sorted") + b"\n"}


def read_handout(folder: Path) -> Handout | None:
    path = folder / HANDOUT
    try:
        return msgspec.json.decode(path.read_bytes(), type=Handout)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, RecursionError) as error:
        raise HeldoutError(
            f"{path} is damaged ({error}). Fetch it again, or delete it to check without it."
        ) from None
