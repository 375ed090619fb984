"""The submitted cells, with each of the instructor's graded and locked cells once, in its place."""

import re
from collections import defaultdict
from itertools import pairwise
from urllib.parse import quote

from heldout.model.assignment import Json, SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.text import count
from heldout.notebooks.code import (
    bound_names,
    holds_work,
    is_untouched,
    lines_of,
    shows_attachment,
    statements,
    without_space,
)
from heldout.notebooks.matching import Matching, match_cells
from heldout.notebooks.reading import grade_id_of, is_as_released
from heldout.notebooks.strays import adopt_strays

_CONTINUES = re.compile(r"[ \t)\]}]|(?:else|elif|except|finally)\b")
_CLIENT = re.compile(r"(import heldout_client|heldout_client\.\w+\([^()]*\))( *#.*)?")


def repair(notebook: SourceNotebook, submitted: list[Json]) -> tuple[list[Cell], list[str]]:
    """Gives the cells to run, and what was done to them in words for the student."""
    source = notebook.cells
    submitted = [cell for cell in submitted if grade_id_of(cell) or not _calls_client(cell)]
    matching = match_cells(source, submitted)
    position_of = {j: i for i, j in (matching.in_order | matching.moved).items()}
    notes = []
    unlabelled = sum(
        grade_id_of(submitted[i]) != source[j].grade_id
        for j, i in position_of.items()
        if source[j].grade_id
    )
    if unlabelled:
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


def _calls_client(cell: Json) -> bool:
    """A cell that only checks or hands in is no part of the work, wherever it stands."""
    parts = [part.strip() for part in re.split(r"[;\n]", cell["source"]) if part.strip()]
    return bool(parts) and all(map(_CLIENT.fullmatch, parts))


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
            text = []
            if is_written and run and run[-1].cell_type == "markdown":
                text.append(run.pop())
            own[min(carried, _gap(source, kept, following))] += run
            own[following] += text
            run = []
            kept = following
            carried = len(source)
        elif i in matching.moved:
            j = matching.moved[i]
            if source[j].is_solution:
                own[min(carried, j, kept + 1)] += run
                run = []
                carried = j + 1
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


def _as_written(submitted: Json, origin: SourceCell | None = None) -> Cell:
    """Where pictures were attached and nothing was written, the text is made to show them."""
    cell = Cell(submitted["cell_type"], submitted["source"])
    cell.attachments = submitted.get("attachments", {})
    is_blank = is_untouched(cell.source, origin) if origin else not cell.source.strip()
    is_answer = origin is None or origin.is_solution
    if is_blank and is_answer and cell.cell_type == "markdown":
        # nbgrader's own release leaves the model answer's pictures attached to the stub.
        known = origin.source if origin else ""
        names = [name for name in cell.attachments if not shows_attachment(known, name)]
        if names:
            cell.source = "\n\n".join(f"![](attachment:{quote(name)})" for name in names)
    return cell


def _is_picture_for_code(cell: Cell, origin: SourceCell) -> bool:
    """It has to stay a text cell for a person to see it, since a code cell holds no pictures."""
    has_picture = any(shows_attachment(cell.source, name) for name in cell.attachments)
    return has_picture and origin.is_manual and origin.cell_type == "code"


def _copy(origin: SourceCell, submitted: Json, notes: list[str]) -> list[Cell]:
    cell = _as_written(submitted, origin)
    if origin.is_solution:
        notes.append(f"{_label(origin)} had been copied or split. All its parts count, in order.")
        cell.part_of = (origin.grade_id,)
        if not _is_picture_for_code(cell, origin):
            cell.cell_type = origin.cell_type
        return [cell] if holds_work(cell, origin) else []
    notes.append(f"{_label(origin)} had been copied or split. The original was used, once.")
    return [cell] if _new_text(cell.source, origin) else []


def _restore(
    source: tuple[SourceCell, ...], position: int, submitted: Json, notes: list[str]
) -> list[Cell]:
    origin = source[position]
    cell = _as_written(submitted, origin)
    if _is_picture_for_code(cell, origin):
        cell.part_of = (origin.grade_id,)
        return [released_cell(origin), cell]
    if origin.grade_id and cell.cell_type != origin.cell_type:
        notes.append(
            f"{_label(origin)} had become a {cell.cell_type} cell, "
            f"and was changed back to {origin.cell_type}."
        )
        cell.cell_type = origin.cell_type
    if not origin.is_fixed:
        cell.origin = origin
        cell.skip = origin.is_optional
        return [cell]
    original = released_cell(origin)
    # A cell that the instructor has corrected since the release is not the student's doing.
    if without_space(cell.source) == without_space(origin.released) or is_as_released(submitted):
        return [original]
    cell.source = _additions(source, position, cell.source)
    kept = " What you had added to it was kept, in a cell of its own." if cell.source else ""
    notes.append(f"{_label(origin)} had been changed, and the original was used.{kept}")
    if not cell.source:
        return [original]
    return [cell, original] if origin.is_test else [original, cell]


def _new_text(text: str, origin: SourceCell) -> str:
    """The lines that the instructor's cell does not have, whatever their spacing."""
    if without_space(text) == without_space(origin.released):
        return ""
    given = {without_space(line) for line in lines_of(origin.released)}
    return "\n".join(line for line in text.split("\n") if without_space(line) not in given).strip()


def _additions(source: tuple[SourceCell, ...], position: int, text: str) -> str:
    """What can be kept of an edited cell without undoing anything that the instructor set up."""
    origin = source[position]
    if origin.cell_type != "code":
        return _new_text(text, origin)
    taken = {
        name
        for cell in source[: position + 1]
        if cell.is_fixed and cell.cell_type == "code"
        for name in bound_names(cell.released)
    }
    kept = []
    for statement in statements(text) or ():
        if not statement.is_definition or statement.text in origin.released:
            continue
        # An import may repeat a name of the instructor's, as long as it brings a new one.
        is_new_import = statement.is_import and not statement.binds <= taken
        is_new_name = not statement.is_import and statement.binds.isdisjoint(taken)
        if is_new_import or is_new_name:
            kept.append(statement.text)
    return "\n".join(kept)


def _rejoin(cells: list[Cell]) -> list[Cell]:
    """Joins the halves of an answer that was split in the middle of a statement."""
    joined = cells[:1]
    for above, cell in pairwise(cells):
        answer = (above.origin.grade_id,) if above.origin else above.part_of
        is_part = cell.cell_type == "code" and bool(answer) and cell.part_of == answer
        if is_part and _CONTINUES.match(cell.source.lstrip("\n")) and _is_open(above.source):
            joined[-1].source += f"\n{cell.source}"
        else:
            joined.append(cell)
    return joined


def _is_open(code: str) -> bool:
    last = code.rstrip().rpartition("\n")[2]
    return last.startswith((" ", "\t")) or last.endswith(tuple(":([{,\\"))


def _label(origin: SourceCell) -> str:
    if origin.is_solution:
        return f"The answer cell {origin.grade_id}"
    kind = "test" if origin.is_test else "read-only"
    return f"The {kind} cell {origin.grade_id}"
