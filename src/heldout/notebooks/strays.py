"""Answers that were written in a new cell instead of the one provided."""

from collections.abc import Iterator
from itertools import takewhile

from heldout.model.assignment import SourceCell
from heldout.model.cells import Cell
from heldout.model.graphs import reachable
from heldout.notebooks.code import (
    asked_names,
    bound_names,
    holds_work,
    is_stub,
    statements,
    without_space,
    words,
)


def adopt_strays(cells: list[Cell], notes: list[str]) -> list[Cell]:
    """Makes each such cell part of its answer, and has it run before that answer's test."""
    has_own_code = any(_is_added(cell) and cell.cell_type == "code" for cell in cells)
    for answer in list(cells):
        origin = answer.origin
        if origin is None or not origin.is_solution:
            continue
        blank = not holds_work(answer, origin)
        strays: list[Cell] = []
        if origin.cell_type == "code" and has_own_code:
            cells, strays = _adopt_code(cells, answer, origin)
        nearby = _nearby(cells, answer, blank) if origin.is_manual else []
        is_news = False
        for cell in [*strays, *nearby]:
            if origin.grade_id not in cell.part_of:
                cell.part_of += (origin.grade_id,)
                is_news = True
        if is_news and (blank or strays):
            notes.append(
                f"What you added outside the answer cell {origin.grade_id} was counted as part "
                "of that answer."
            )
    return cells


def _adopt_code(
    cells: list[Cell], answer: Cell, origin: SourceCell
) -> tuple[list[Cell], list[Cell]]:
    """Gives the cells in their new order, and those that define what the answer cell does not."""
    lacking = asked_names(origin) - _written_names(answer.source, origin)
    if not lacking:
        return cells, []
    at = _index(cells, answer)
    previous_test = next((i for i in range(at, -1, -1) if cells[i].is_test), -1)
    test = next((i for i in range(at, len(cells)) if cells[i].is_test), len(cells))
    added = {i: c for i, c in enumerate(cells) if _is_added(c) and c.cell_type == "code"}
    provided = [c for c in cells if c.origin and c.cell_type == "code" and c is not answer]
    # A name that other cells set too, or that none mentions, may be a mere scratch variable.
    others = {name for cell in provided for name in bound_names(cell.source)}
    public = words(origin.released).union(*(words(cell.source) for cell in provided))
    telling = (lacking - others) & public

    strays: dict[int, Cell] = {}
    defined: set[str] = set()
    defined_above: set[str] = set()
    for i, cell in added.items():
        names = _written_names(cell.source, origin)
        wanted = lacking if previous_test < i < test else telling
        if names & wanted:
            strays[i] = cell
            defined |= names
            if i < at:
                defined_above |= names
    if not strays:
        return cells, []
    is_finished = (lacking & public) <= defined
    _silence_stubs(answer, origin, defined_above & lacking, is_finished)

    below_test = {i: cell for i, cell in added.items() if i > test}
    late = {i: cell for i, cell in strays.items() if i > test}
    moving = _with_helpers(late, below_test, cells[:test])
    rest = [cell for i, cell in enumerate(cells) if i not in moving]
    # Cells between the answer and its test may use the answer, so it goes before them.
    place = at + 1 + len(_own_run(cells[at + 1 : test]))
    rest[place:place] = [moving[i] for i in sorted(moving)]
    return rest, list(strays.values())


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


def _with_helpers(
    moving: dict[int, Cell], later: dict[int, Cell], earlier: list[Cell]
) -> dict[int, Cell]:
    """The cells that are moving up, and those that hold their imports and helpers."""
    if not moving:
        return {}
    present = {name for c in earlier if c.cell_type == "code" for name in bound_names(c.source)}
    defined_at: dict[str, int] = {}
    for i, cell in later.items():
        for name in bound_names(cell.source) - present:
            defined_at.setdefault(name, i)

    def helpers_of(position: int) -> Iterator[int]:
        return (defined_at[name] for name in words(later[position].source) & defined_at.keys())

    return {position: later[position] for position in reachable(moving, helpers_of)}


def _nearby(cells: list[Cell], answer: Cell, blank: bool) -> list[Cell]:
    """What a person should read with a written answer, or instead of one that is blank."""

    def alike(run: list[Cell]) -> list[Cell]:
        return [c for c in _own_run(run) if _is_added(c) and c.cell_type == answer.cell_type]

    at = _index(cells, answer)
    if not blank:
        return alike(cells[at + 1 :])
    below = [cell for cell in _own_run(cells[at + 1 :]) if _is_added(cell)]
    above = alike(cells[:at][::-1])
    in_question = [cells[at - 1]] if at and _is_extended(cells[at - 1]) else []
    at_the_end = alike(cells[::-1])
    return below or above or in_question or at_the_end


def _own_run(cells: list[Cell]) -> list[Cell]:
    """The student's cells, up to the first of the instructor's."""
    return list(takewhile(lambda cell: not cell.origin, cells))


def _is_extended(cell: Cell) -> bool:
    """Whether the student wrote on in a cell of the instructor's text."""
    if not cell.origin or cell.origin.grade_id or cell.cell_type != "markdown":
        return False
    given = without_space(cell.origin.released)
    text = without_space(cell.source)
    return given in text and given != text


def _is_added(cell: Cell) -> bool:
    return cell.origin is None and bool(cell.source.strip())


def _index(cells: list[Cell], wanted: Cell) -> int:
    return next(i for i, cell in enumerate(cells) if cell is wanted)
