"""A made-up class, from an assignment's solutions, mistakes and alternatives."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from math import ceil
from random import Random
from typing import NamedTuple

from heldout.grading.variants import Variant
from heldout.model.assignment import Assignment, Files, Json, SourceNotebook
from heldout.model.cells import Cell
from heldout.notebooks.code import asked_names, statements
from heldout.notebooks.executed import executed_notebook
from heldout.notebooks.source import without_markers

# Turns a notebook and its name into the files that are handed in.
Saving = Callable[[Json, str], Files]


def _saved(notebook: Json, name: str) -> Files:
    return {f"{name}.ipynb": json.dumps(notebook, indent=1).encode()}


def _renamed(notebook: Json, name: str) -> Files:
    return _saved(notebook, f"{name} (1)")


def _cut_short(notebook: Json, name: str) -> Files:
    return {path: data[: len(data) // 2] for path, data in _saved(notebook, name).items()}


def _printed(notebook: Json, name: str) -> Files:
    return {f"{name}.pdf": b"%PDF-1.4\n%%EOF\n"}


def _with_a_copied_cell(notebook: Json, name: str) -> Files:
    cells = notebook["cells"]
    for position in _positions(cells, "solution")[:1]:
        cells.insert(position, cells[position] | {"id": "copied"})
    return _saved(notebook, name)


def _without_a_test_cell(notebook: Json, name: str) -> Files:
    cells = notebook["cells"]
    for position in _positions(cells, "grade")[:1]:
        del cells[position]
    return _saved(notebook, name)


def _positions(cells: list[Json], flag: str) -> list[int]:
    return [i for i, cell in enumerate(cells) if cell["metadata"].get("nbgrader", {}).get(flag)]


class Profile(NamedTuple):
    # The shares of the answers that are wrong, in another style, and left undone at the end.
    wrong: float = 0
    restyled: float = 0.5
    undone: float = 0
    saving: Saving = _saved
    # What their report is a good example of, if it is one to open.
    shows: str = ""

    @property
    def is_readable(self) -> bool:
        return self.saving not in (_cut_short, _printed)


PROFILES = {
    f"student-{number:02}": profile
    for number, profile in enumerate(
        [
            Profile(restyled=0, shows="every answer right"),
            Profile(restyled=1),
            Profile(restyled=1),
            Profile(wrong=0.3, shows="mistakes, and the hints that they get"),
            *(Profile(wrong) for wrong in (0.05, 0.1, 0.1, 0.15, 0.2, 0.25, 0.4, 0.5, 0.7, 0.9)),
            Profile(undone=0.2),
            Profile(wrong=0.2, undone=0.4),
            Profile(wrong=0.3, undone=0.7),
            Profile(undone=1, shows="nothing attempted"),
            Profile(wrong=0.1, saving=_with_a_copied_cell, shows="a notebook that was repaired"),
            Profile(wrong=0.2, saving=_without_a_test_cell),
            Profile(wrong=0.1, saving=_renamed),
            Profile(wrong=0.2, undone=0.1),
            Profile(saving=_cut_short, shows="a file that cannot be read"),
            Profile(saving=_printed),
        ],
        start=1,
    )
}
_WEAK_ANSWERS = [
    "I am not sure.",
    "It depends on the data.",
    "I ran the code above, and the numbers look right to me.",
]


def hand_in(student: str, assignment: Assignment, variants: Sequence[Variant]) -> Files:
    """The same files every time."""
    profile = PROFILES[student]
    random = Random(student)
    files: Files = {}
    for notebook in assignment.notebooks:
        files |= profile.saving(_work_on(notebook, profile, variants, random), notebook.name)
    if profile.undone < 1:
        files |= assignment.solved_modules
    return files


def fill_in(
    notebook: SourceNotebook, replace: Mapping[str, str] = {}, blank: Collection[str] = ()
) -> Json:
    """The release, filled in from the instructor's own solutions.

    `replace` gives other code for top-level names. The answer cells in `blank` stay as released.
    """
    cells = []
    for origin in notebook.cells:
        text = origin.released
        if origin.is_solution and origin.grade_id not in blank:
            text = _replaced(origin.source, replace if origin.cell_type == "code" else {})
            text = without_markers(text).rstrip()
        cells.append(Cell(origin.cell_type, text, origin))
    return deepcopy(executed_notebook(notebook, cells))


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


def _work_on(
    notebook: SourceNotebook, profile: Profile, variants: Sequence[Variant], random: Random
) -> Json:
    answers = [cell for cell in notebook.cells if cell.is_solution]
    done = answers[: round(len(answers) * (1 - profile.undone))]
    solutions = {
        name: statement.text
        for cell in done
        for statement in statements(cell.source) or ()
        for name in sorted(statement.binds & asked_names(cell))
    }
    amount = ceil(len(solutions) * profile.wrong)
    wrong = random.sample(sorted(solutions), amount)
    replace = {}
    for name, solution in solutions.items():
        options = [v.code for v in variants if v.of == name and v.is_mistake == (name in wrong)]
        if name in wrong:
            is_slip = not options or (not profile.shows and random.random() < 0.15)
            replace[name] = _without_return(solution) if is_slip else random.choice(options)
        elif options and random.random() < profile.restyled:
            replace[name] = random.choice(options)

    filled = fill_in(notebook, replace, [cell.grade_id for cell in answers[len(done) :]])
    for cell, origin in zip(filled["cells"], notebook.cells, strict=True):
        if origin in done and origin.cell_type == "markdown" and profile.restyled:
            cell["source"] = _reworded(cell["source"], profile, random)
    return filled


def _without_return(solution: str) -> str:
    before, found, after = solution.rpartition("    return ")
    return f"{before}    result = {after}" if found else solution


def _reworded(model_answer: str, profile: Profile, random: Random) -> str:
    sentences = re.split(r"(?<=[.?!])\s+", model_answer)
    kept = [sentence for sentence in sentences if random.random() > 0.25 + profile.wrong / 2]
    return " ".join(kept) or random.choice(_WEAK_ANSWERS)
