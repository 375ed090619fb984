"""The submitted cells, with each of the instructor's graded and locked cells once, in its place."""

import re
from collections import defaultdict
from itertools import pairwise

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.text import count
from heldout.notebooks.code import bound_names, is_untouched, lines_of, statements
from heldout.notebooks.matching import Matching, is_as_released, match_cells
from heldout.notebooks.reading import grade_id_of
from heldout.notebooks.strays import adopt_strays

_CONTINUES = re.compile(r"[ \t)\]}]|(?:else|elif|except|finally)\b")


def repair(notebook: SourceNotebook, submitted: list[Json]) -> tuple[list[Cell], list[str]]:
    """Gives the cells to run, and what was done to them in words for the student."""
    source = notebook.cells
    matching = match_cells(source, submitted)
    position_of = {j: i for i, j in (matching.in_order | matching.moved).items()}
    notes = []
    if unlabelled := sum(
        bool(source[j].grade_id) and grade_id_of(submitted[i]) != source[j].grade_id
        for j, i in position_of.items()
    ):
        notes.append(
            f"The grading labels of {count(unlabelled, 'cell')} were gone, as happens in some "
            "editors. Cells were recognised by their ids, text and order."
        )

    own = _own_cells(source, submitted, matching, notes)
    cells: list[Cell] = []
    for j, origin in enumerate(source):
        cells += own[j]
        if j in position_of:
            if position_of[j] in matching.moved:
                notes.append(f"{_label(origin)} had been moved, and was put back in its place.")
            cells += _restore(source, j, submitted[position_of[j]], notes)
        elif origin.grade_id:
            notes.append(f"{_label(origin)} was missing, and was put back as it was released.")
            cells.append(released_cell(origin))
    cells = _rejoin(cells + own[len(source)])
    return adopt_strays(cells, notes), list(dict.fromkeys(notes))


def released_cell(origin: SourceCell) -> Cell:
    text = origin.source if origin.is_test else origin.released
    return Cell(origin.cell_type, text, origin, origin.is_optional, origin.attachments)


def _own_cells(
    source: tuple[SourceCell, ...], submitted: list[Json], matching: Matching, notes: list[str]
) -> defaultdict[int, list[Cell]]:
    """The cells that the student added, by the position in the source that they come before."""
    own: defaultdict[int, list[Cell]] = defaultdict(list)
    run: list[Cell] = []
    kept = -1  # The last cell passed that stays where it is.
    carried = len(source)  # Just after a moved answer, which takes the cells beside it along.
    for i in range(len(submitted) + 1):
        if i in matching.in_order or i == len(submitted):
            following = matching.in_order.get(i, len(source))
            # Text just above a written answer may be that answer, so nothing is put between them.
            is_written = following < len(source) and source[following].is_manual
            text = [run.pop()] if is_written and run and run[-1].cell_type == "markdown" else []
            own[min(carried, _gap(source, kept, following))] += run
            own[following] += text
            run, kept, carried = [], following, len(source)
        elif i in matching.moved:
            if source[j := matching.moved[i]].is_solution:
                own[min(carried, j, kept + 1)] += run
                run, carried = [], j + 1
        elif i in matching.copies:
            run += _copy(source[matching.copies[i]], submitted[i], notes)
        else:
            run.append(_as_written(submitted[i]))
    return own


def _gap(source: tuple[SourceCell, ...], after: int, before: int) -> int:
    """Among cells that are put back, the student's own follow helpers and precede tests."""
    for j in range(after + 1, before):
        follows_answer = j > 0 and source[j - 1].is_solution
        if source[j].is_test or (source[j].is_fixed and follows_answer):
            return j
    return before


def _as_written(cell: Json) -> Cell:
    return Cell(cell["cell_type"], cell["source"], attachments=cell.get("attachments", {}))


def _copy(origin: SourceCell, submitted: Json, notes: list[str]) -> list[Cell]:
    cell = _as_written(submitted)
    if origin.is_solution:
        notes.append(f"{_label(origin)} had been copied or split. All its parts count, in order.")
        cell.cell_type, cell.part_of = origin.cell_type, (origin.grade_id,)
        return [] if is_untouched(cell.source, origin) else [cell]
    notes.append(f"{_label(origin)} had been copied or split. The original was used, once.")
    return [] if set(lines_of(cell.source)) <= set(lines_of(origin.released)) else [cell]


def _restore(
    source: tuple[SourceCell, ...], position: int, submitted: Json, notes: list[str]
) -> list[Cell]:
    origin, cell = source[position], _as_written(submitted)
    if origin.grade_id and cell.cell_type != origin.cell_type:
        notes.append(
            f"{_label(origin)} had become a {cell.cell_type} cell, "
            f"and was changed back to {origin.cell_type}."
        )
        cell.cell_type = origin.cell_type
    if not origin.is_fixed:
        cell.origin, cell.skip = origin, origin.is_optional
        return [cell]
    original = released_cell(origin)
    # A cell that the instructor has corrected since the release is not the student's doing.
    if lines_of(cell.source) == lines_of(origin.released) or is_as_released(submitted):
        return [original]
    cell.source = _additions(source, position, cell.source)
    kept = " What you had added to it was kept, in a cell of its own." if cell.source else ""
    notes.append(f"{_label(origin)} had been changed, and the original was used.{kept}")
    if not cell.source:
        return [original]
    return [cell, original] if origin.is_test else [original, cell]


def _additions(source: tuple[SourceCell, ...], position: int, text: str) -> str:
    """What can be kept of an edited cell without undoing anything that the instructor set up."""
    origin = source[position]
    if origin.cell_type != "code":
        given = set(lines_of(origin.released))
        return "\n".join(line for line in text.split("\n") if line.rstrip() not in given).strip()
    taken = {
        name
        for cell in source[: position + 1]
        if cell.is_fixed and cell.cell_type == "code"
        for name in bound_names(cell.released)
    }
    return "\n".join(
        statement.text
        for statement in statements(text) or ()
        if statement.is_definition
        and statement.text not in origin.released
        and (statement.binds - taken if statement.is_import else not statement.binds & taken)
    )


def _rejoin(cells: list[Cell]) -> list[Cell]:
    """Joins the halves of an answer that was split in the middle of a statement."""
    joined = cells[:1]
    for above, cell in pairwise(cells):
        answer = above.part_of or (above.origin and (above.origin.grade_id,))
        is_part = cell.cell_type == "code" and cell.part_of == answer
        if is_part and _CONTINUES.match(cell.source.lstrip("\n")) and _is_open(above.source):
            joined[-1].source += f"\n{cell.source}"
        else:
            joined.append(cell)
    return joined


def _is_open(code: str) -> bool:
    last = code.rstrip().rpartition("\n")[2]
    return last.startswith((" ", "\t")) or last.endswith(tuple(":([{,\\"))


def _label(origin: SourceCell) -> str:
    kind = "answer" if origin.is_solution else "test" if origin.is_test else "read-only"
    return f"The {kind} cell {origin.grade_id}"
