"""A submission's results in `autograded/`: its executed notebooks, and one file for the rest."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from heldout.course.attempts import RECEIPTS, receipts_in
from heldout.course.settings import Course
from heldout.model.assignment import Files, Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import FORMAT_VERSION, Result
from heldout.model.trees import digest, signature

RESULTS_FILE = "heldout.json"
# Formgrader shows the pictures of a written answer from this folder.
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


class _Header(Struct):
    format: int
    # Of the executed notebooks, to tell when another program has replaced one.
    sizes: dict[str, int] = {}


class ResultsFolder(Struct, frozen=True):
    # Without its executed notebooks. None where any of it is missing or damaged.
    result: Result | None = None
    # The digest of the results file.
    stamp: str = ""
    receipts: Files = {}


def result_files(result: Result, submission: Submission) -> Files:
    files = {path: data for path, data in submission.files.items() if _is_kept(path)}
    executed = {f"{nb.name}.ipynb": _encode(nb.notebook) for nb in result.notebooks if nb.notebook}
    bare = replace(result, notebooks=tuple(replace(nb, notebook=None) for nb in result.notebooks))
    sizes = {name: len(data) for name, data in executed.items()}
    return files | executed | {RESULTS_FILE: _encode(asdict(bare) | {"sizes": sizes})}


def _is_kept(path: str) -> bool:
    # A submitted folder must not take the name of one of our files, or make a path too long.
    top = path.partition("/")[0].lower()
    is_in_the_way = top in (RESULTS_FILE, *RECEIPTS) or top.endswith(".ipynb") or len(path) > 200
    return path in RECEIPTS or (path.lower().endswith(_PICTURES) and not is_in_the_way)


def _encode(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def read_results_folder(course: Course, name: str, student: str) -> ResultsFolder:
    folder = course.folder(course.autograded, name, student)
    return course.memory.recall(folder, signature(folder), lambda: _read_folder(folder))


def _read_folder(folder: Path) -> ResultsFolder:
    try:
        data = (folder / RESULTS_FILE).read_bytes()
        header = msgspec.json.decode(data, type=_Header)
        if header.format > FORMAT_VERSION:
            raise HeldoutError(
                f"{folder / RESULTS_FILE} was written by a newer heldout (format {header.format}; "
                f"this one reads up to {FORMAT_VERSION}). Upgrade heldout."
            )
        result = msgspec.json.decode(data, type=Result)
        for file in (f"{nb.name}.ipynb" for nb in result.notebooks if not nb.not_graded):
            size = (folder / file).stat().st_size
            if header.sizes.get(file, size) != size:
                return ResultsFolder()
        present = {
            name: (folder / name).read_bytes() for name in RECEIPTS if (folder / name).exists()
        }
    except (OSError, msgspec.DecodeError):
        return ResultsFolder()
    return ResultsFolder(result, digest(data), receipts_in(present))


def read_result(course: Course, name: str, student: str) -> Result | None:
    """With its executed notebooks. None where it is missing or damaged."""
    folder = course.folder(course.autograded, name, student)
    if (result := read_results_folder(course, name, student).result) is None:
        return None
    notebooks = []
    for notebook in result.notebooks:
        try:
            data = (
                b"null" if notebook.not_graded else (folder / f"{notebook.name}.ipynb").read_bytes()
            )
            notebooks.append(replace(notebook, notebook=msgspec.json.decode(data)))
        except (OSError, msgspec.DecodeError):
            return None
    return replace(result, notebooks=tuple(notebooks))
