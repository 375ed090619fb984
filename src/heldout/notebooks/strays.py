"""Answers that were written in a new cell instead of the one provided."""

from itertools import takewhile

from heldout.model.assignment import SourceCell
from heldout.model.cells import Cell
from heldout.notebooks.code import (
    asked_names,
    bound_names,
    is_stub,
    is_untouched,
    statements,
    words,
)


def adopt_strays(cells: list[Cell], notes: list[str]) -> list[Cell]:
    """Makes each such cell part of its answer, and has it run before that answer's test."""
    has_own_code = any(_is_added(cell) and cell.cell_type == "code" for cell in cells)
    for answer, origin in [(c, c.origin) for c in cells if c.origin and c.origin.is_solution]:
        blank = is_untouched(answer.source, origin)
        strays: list[Cell] = []
        copies = sum(origin.grade_id in cell.part_of for cell in cells)
        if origin.cell_type == "code" and has_own_code:
            cells, strays = _adopt_code(cells, answer, origin)
        if origin.is_manual:
            _join(_nearby(cells, answer, blank), origin)
        if (blank or strays) and sum(origin.grade_id in cell.part_of for cell in cells) > copies:
            notes.append(
                f"What you added outside the answer cell {origin.grade_id} was counted as part "
                "of that answer."
            )
    return cells


def _adopt_code(
    cells: list[Cell], answer: Cell, origin: SourceCell
) -> tuple[list[Cell], list[Cell]]:
    lacking = asked_names(origin) - _written_names(answer.source, origin)
    if not lacking:
        return cells, []
    at = _index(cells, answer)
    test = next((i for i in range(at, len(cells)) if _is_test(cells[i])), len(cells))
    added = [(i, c) for i, c in enumerate(cells) if _is_added(c) and c.cell_type == "code"]
    provided = [c for c in cells if c.origin and c.cell_type == "code" and c is not answer]
    # A name that other cells set too, or that none mentions, may be a mere scratch variable.
    others = {name for cell in provided for name in bound_names(cell.source)}
    public = words(origin.released).union(*(words(cell.source) for cell in provided))
    telling = (lacking - others) & public
    previous = next((i for i in range(at, -1, -1) if _is_test(cells[i])), -1)
    strays = {
        i: cell
        for i, cell in added
        if _written_names(cell.source, origin) & (lacking if previous < i < test else telling)
    }
    if not strays:
        return cells, []
    _join(list(strays.values()), origin)
    defined = {name for cell in strays.values() for name in _written_names(cell.source, origin)}
    above = {n for i, c in strays.items() if i < at for n in _written_names(c.source, origin)}
    _silence_stubs(answer, origin, above & lacking, finished=lacking & public <= defined)

    late = {i: cell for i, cell in strays.items() if i > test}
    late |= _needed(late, [(i, cell) for i, cell in added if i > test], cells[:test])
    rest = [cell for i, cell in enumerate(cells) if i not in late]
    # Cells between the answer and its test may use the answer, so it goes before them.
    place = at + 1 + len(list(takewhile(lambda cell: not cell.origin, cells[at + 1 : test])))
    return [*rest[:place], *(late[i] for i in sorted(late)), *rest[place:]], list(strays.values())


def _written_names(text: str, origin: SourceCell) -> set[str]:
    """The names that the text defines other than as the stub does."""
    parsed = statements(text)
    if parsed is None:
        return bound_names(text)
    given = {statement.text for statement in statements(origin.released) or ()}
    written = (part for part in parsed if part.text not in given and not is_stub(part))
    return {name for part in written for name in part.binds}


def _silence_stubs(answer: Cell, origin: SourceCell, defined: set[str], finished: bool) -> None:
    """Comments out the stubs that would replace the student's work, or only raise an error."""
    lines = answer.source.split("\n")
    for statement in statements(answer.source) or ():
        only_raises = finished and is_stub(statement) and not statement.binds
        if statement.text in origin.released and (statement.binds & defined or only_raises):
            span = slice(statement.start, statement.stop)
            lines[span] = [f"# {line}" for line in lines[span]]
    answer.source = "\n".join(lines)


def _needed(
    moving: dict[int, Cell], later: list[tuple[int, Cell]], earlier: list[Cell]
) -> dict[int, Cell]:
    """The added cells that hold the imports and helpers of those that are moving up."""
    if not moving:
        return {}
    present = {name for c in earlier if c.cell_type == "code" for name in bound_names(c.source)}
    definers: dict[str, tuple[int, Cell]] = {}
    for i, cell in later:
        for name in bound_names(cell.source) - present:
            definers.setdefault(name, (i, cell))
    needed, pending = dict(moving), list(moving.values())
    while pending:
        for name in words(pending.pop().source) & definers.keys():
            i, cell = definers[name]
            if i not in needed:
                needed[i] = cell
                pending.append(cell)
    return needed


def _nearby(cells: list[Cell], answer: Cell, blank: bool) -> list[Cell]:
    """What a person should read with a written answer, or instead of one that is blank."""

    def added(run: list[Cell], any_type: bool = False) -> list[Cell]:
        own = takewhile(lambda cell: not cell.origin, run)
        return [c for c in own if _is_added(c) and (any_type or c.cell_type == answer.cell_type)]

    at = _index(cells, answer)
    below = added(cells[at + 1 :], any_type=blank)
    if below or not blank:
        return below
    question = [cell for cell in cells[:at][-1:] if _is_extended(cell)]
    return added(cells[:at][::-1]) or question or added(cells[::-1])


def _is_extended(cell: Cell) -> bool:
    """Whether the student wrote on in a cell of the instructor's text."""
    if not cell.origin or cell.origin.grade_id or cell.cell_type != "markdown":
        return False
    return cell.origin.released.strip() in cell.source and not is_untouched(
        cell.source, cell.origin
    )


def _join(cells: list[Cell], origin: SourceCell) -> None:
    for cell in cells:
        if origin.grade_id not in cell.part_of:
            cell.part_of += (origin.grade_id,)


def _is_added(cell: Cell) -> bool:
    return cell.origin is None and bool(cell.source.strip())


def _is_test(cell: Cell) -> bool:
    return cell.origin is not None and cell.origin.is_test


def _index(cells: list[Cell], wanted: Cell) -> int:
    return next(i for i, cell in enumerate(cells) if cell is wanted)
