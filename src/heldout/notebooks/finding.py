"""Which of the submitted files is the notebook, whatever it is called."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from heldout.model.assignment import Assignment, Files, Json, SourceNotebook
from heldout.model.errors import NotGraded
from heldout.model.text import shorten
from heldout.model.trees import is_litter
from heldout.notebooks.code import asked_names, bound_names, lines_of
from heldout.notebooks.reading import grade_id_of, is_as_released, parse_notebook
from heldout.notebooks.source import CODE_STUB, TEXT_STUB

_DOCUMENTS = {".pdf", ".html", ".htm", ".zip", ".docx", ".py"}
_STUB_LINES = {*CODE_STUB.split("\n"), TEXT_STUB}
_DIGEST = re.compile(r"[0-9a-f]{32}")
_QUOTED_WORD = re.compile(r"""["']\w+["']""")


class Found(NamedTuple):
    path: str
    cells: list[Json]
    notes: list[str]


def find_notebook(assignment: Assignment, notebook: SourceNotebook, files: Files) -> Found | None:
    """None when this one was plainly left out of a submission that holds others."""
    expected = f"{notebook.name}.ipynb"
    files = {path: data for path, data in sorted(files.items()) if not is_litter(path)}
    ours: dict[str, list[Json]] = {}
    problems: dict[str, str] = {}
    others: dict[str, SourceNotebook] = {}
    for path, data in files.items():
        if path in assignment.files or not _may_be_notebook(path, data):
            continue
        try:
            cells = parse_notebook(data, path)["cells"]
        except NotGraded as error:
            problems[path] = str(error)
            continue
        owner = identify(assignment.notebooks, path, cells)
        if owner is notebook:
            ours[path] = cells
        elif owner is None:
            problems[path] = (
                f"{path} has little of this assignment's text and few of its answers, so it seems "
                f"to belong to another assignment. Hand in your copy of the released {expected}."
            )
        else:
            others[path] = owner
    if ours:
        return _choose(notebook, ours, problems.get(expected))
    if expected in others and list(others.values()).count(others[expected]) > 1:
        raise NotGraded(f"{expected} is a copy of {others[expected].name}.ipynb. Hand in both.")
    if problems:
        raise NotGraded(problems.get(expected) or " ".join(list(problems.values())[:3]))
    names = [path for path in files if path not in assignment.files and path != "timestamp.txt"]
    exports = [path for path in names if _is_export_of(notebook, path)]
    if others and not exports:
        return None
    held = f", only {_listed(exports or names)}" if names else ""
    raise NotGraded(f"No notebook was handed in{held}. Hand in {expected} itself.")


def identify(
    notebooks: tuple[SourceNotebook, ...], path: str, cells: list[Json]
) -> SourceNotebook | None:
    """Goes by content, since the assignments of one course often share their cell ids."""
    lines = _distinct_lines([cell["source"] for cell in cells])
    name = PurePosixPath(path).name.casefold()

    def best(shares: list[float], enough: float = 0.5) -> SourceNotebook | None:
        bar = max(enough, max(shares) - 0.02)
        near = [i for i, share in enumerate(shares) if share >= bar]
        # The name settles it between notebooks that are nearly the same.
        named = [i for i in near if name == f"{notebooks[i].name}.ipynb".casefold()]
        return notebooks[max(named or near, key=lambda i: shares[i])] if near else None

    texts = [_distinct_lines([cell.released for cell in nb.cells]) for nb in notebooks]
    shared = set.intersection(*texts) if len(texts) > 1 else set()

    def text_share(notebook: SourceNotebook, text: set[str]) -> float:
        # The exercises count for half, so that a course's usual preamble cannot decide it.
        exercises = _distinct_lines(
            [c.released for c in notebook.cells if c.is_solution or c.is_test]
        )
        halves = (text, exercises or text)
        return sum(_share((half - shared) or half, lines) for half in halves) / 2

    return (
        best(list(map(text_share, notebooks, texts)))
        or best([_answered_share(notebook, cells) for notebook in notebooks])
        # Most of the cells were deleted, but what is left is from this notebook.
        or best([_share(lines, text) for text in texts], enough=0.9)
    )


def _answered_share(notebook: SourceNotebook, cells: list[Json]) -> float:
    answers = [cell for cell in notebook.cells if cell.is_solution]
    asked = {name for cell in answers for name in asked_names(cell)}
    if not asked:
        return _share({cell.grade_id for cell in answers}, set(map(grade_id_of, cells)))
    # Scratch variables of the solution are not asked for.
    public = "\n".join(cell.released for cell in notebook.cells)
    asked = {name for name in asked if name in public} or asked
    return _share(asked, {name for cell in cells for name in bound_names(cell["source"])})


def _choose(notebook: SourceNotebook, ours: dict[str, list[Json]], problem: str | None) -> Found:
    expected = f"{notebook.name}.ipynb"
    if problem:
        raise NotGraded(
            f"{problem} {_listed(list(ours))} may be an older copy: to have it graded, "
            f"rename it to {expected}."
        )
    versions = _versions(notebook, ours) if len(ours) > 1 else list(ours)
    if len(versions) > 1 and expected not in versions:
        raise NotGraded(
            f"{_listed(versions)} each hold different work on {expected}. "
            f"Rename the one that counts to {expected}."
        )
    path = expected if expected in versions else versions[0]
    notes = [] if path == expected else [f"{path} was taken to be {expected}."]
    if others := [other for other in versions if other != path]:
        notes.append(f"{path} was graded, and not the different work in {_listed(others)}.")
    return Found(path, ours[path], notes)


def _versions(notebook: SourceNotebook, ours: dict[str, list[Json]]) -> list[str]:
    """One path for each different piece of work. An untouched release is not work."""
    paths = sorted(ours, key=lambda path: path != f"{notebook.name}.ipynb")
    released = {_unsalted_lines(cell.released) for cell in notebook.cells} | {()}
    versions: dict[str, str] = {}
    for path in paths:
        cells = ours[path]
        pictures = [cell["attachments"] for cell in cells if cell.get("attachments")]
        if not all(is_as_released(c) or _unsalted_lines(c["source"]) in released for c in cells):
            text = "\n".join(cell["source"] for cell in cells)
            versions.setdefault(repr([lines_of(text), pictures]), path)
    return list(versions.values()) or paths[:1]


def _distinct_lines(texts: list[str]) -> set[str]:
    return {line.strip() for text in texts for line in _unsalted_lines(text)} - _STUB_LINES


def _unsalted_lines(text: str) -> tuple[str, ...]:
    """Without the salts and digests of hashed tests, which differ from one release to the next."""
    lines = lines_of(text)
    return tuple(_QUOTED_WORD.sub("", line) if _DIGEST.search(line) else line for line in lines)


def _share(wanted: set[str], present: set[str]) -> float:
    return len(wanted & present) / len(wanted) if wanted else 0


def _may_be_notebook(path: str, data: bytes) -> bool:
    """Browsers add .json or .txt to a notebook that they download."""
    return path.lower().endswith(".ipynb") or (b"{" in data[:4] and b'"nbformat"' in data)


def _is_export_of(notebook: SourceNotebook, path: str) -> bool:
    file = PurePosixPath(path.casefold())
    return file.suffix in _DOCUMENTS and notebook.name.casefold() in file.stem


def _listed(paths: list[str]) -> str:
    return shorten(" and ".join(paths) if len(paths) == 2 else ", ".join(paths), 300)
