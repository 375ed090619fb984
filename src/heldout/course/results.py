"""A submission's results in `autograded/`: its executed notebooks, and one file for the rest."""

import msgspec
from msgspec.structs import replace

from heldout.course.digests import digest
from heldout.course.settings import Course
from heldout.course.submissions import RECEIPTS
from heldout.model.assignment import Files, Submission
from heldout.model.errors import HeldoutError
from heldout.model.results import FORMAT_VERSION, Result

RESULTS_FILE = "heldout.json"
# Formgrader shows the pictures of a written answer from this folder.
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")


class _Version(msgspec.Struct):
    format: int


def result_files(result: Result, submission: Submission, fingerprint: str) -> Files:
    """What its folder holds. The results file is last, so it vouches for the others."""
    files = {path: data for path, data in submission.files.items() if _is_kept(path)}
    for notebook in result.notebooks:
        if notebook.notebook is not None:
            files[f"{notebook.name}.ipynb"] = _encode(notebook.notebook)
    bare = replace(result, notebooks=tuple(replace(nb, notebook=None) for nb in result.notebooks))
    files[RESULTS_FILE] = _encode({**msgspec.structs.asdict(bare), "fingerprint": fingerprint})
    return files


def _is_kept(path: str) -> bool:
    # A submitted folder must not take the name of one of our files, or make a path too long.
    top = path.partition("/")[0].lower()
    is_in_the_way = top in (RESULTS_FILE, *RECEIPTS) or top.endswith(".ipynb") or len(path) > 200
    return path in RECEIPTS or (path.lower().endswith(_PICTURES) and not is_in_the_way)


def _encode(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def read_stamp(course: Course, name: str, student: str) -> str | None:
    """The digest of the results file. The gradebook holds the same when the two agree."""
    try:
        return digest((course.folder(course.autograded, name, student) / RESULTS_FILE).read_bytes())
    except FileNotFoundError:
        return None


def is_intact(course: Course, result: Result, stamp: str) -> bool:
    """Whether its folder is whole, and holds the results file that the gradebook knows."""
    folder = course.folder(course.autograded, result.assignment, result.student)
    return read_stamp(course, result.assignment, result.student) == stamp and all(
        nb.not_graded or (folder / f"{nb.name}.ipynb").exists() for nb in result.notebooks
    )


def read_result(
    course: Course, name: str, student: str, *, notebooks: bool = True
) -> Result | None:
    """None where it is missing or damaged: `heldout grade` then makes it again.

    It is much faster without the executed `notebooks`.
    """
    folder = course.folder(course.autograded, name, student)
    try:
        data = (folder / RESULTS_FILE).read_bytes()
        version = msgspec.json.decode(data, type=_Version).format
        if version > FORMAT_VERSION:
            raise HeldoutError(
                f"{folder / RESULTS_FILE} was written by a newer heldout (format {version}; this "
                f"one reads up to {FORMAT_VERSION}). Upgrade heldout."
            )
        result = msgspec.json.decode(data, type=Result)
        if not notebooks:
            return result
        whole = (
            replace(nb, notebook=msgspec.json.decode((folder / f"{nb.name}.ipynb").read_bytes()))
            if nb.not_graded is None
            else nb
            for nb in result.notebooks
        )
        return replace(result, notebooks=tuple(whole))
    except (FileNotFoundError, msgspec.DecodeError):
        return None
