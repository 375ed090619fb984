"""Finding out, once for all students, what the instructor's own cells do and show."""

from collections.abc import Iterator, Set
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from heldout.grading.cache import Cache
from heldout.grading.work import Work
from heldout.model.assignment import Assignment, SourceCell, SourceNotebook
from heldout.model.cells import Cell, Repaired
from heldout.model.errors import HeldoutError
from heldout.notebooks.dependencies import upstream
from heldout.notebooks.footprints import footprint
from heldout.notebooks.submission import prepare_blank, solution_cells
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.plan import GivenCell, is_opaque
from heldout.sandbox.protocol import UNKNOWN, Inspected
from heldout.sandbox.supervisor import Fault

# For each cell that ran: the cell, and the notebook's state before and after it.
Trail = dict[int, tuple[Cell, Inspected, Inspected]]


def survey_of(
    launcher: Launcher,
    assignment: Assignment,
    cache: Cache,
    notebook: SourceNotebook,
    graded: Set[str],
) -> list[GivenCell]:
    """Empty where there is nothing to gain, or no telling what the cells touch."""
    cells = [cell for cell in solution_cells(notebook) if cell.runs]
    given = (c for c in notebook.cells if _is_lesson(c) or c.grade_id in graded)
    if not any("(" in cell.source for cell in given) or is_opaque(c.source for c in cells):
        return []
    slot = "survey", notebook.name
    if (survey := cache.get(slot)) is None:
        try:
            survey = list(_survey(launcher, assignment, notebook))
        except (Fault, HeldoutError):
            # A plain run meets the same trouble, where it can be explained.
            return []
        cache.put(slot, survey)
    # To make a plan and keep to it takes more time than a cell's plain text does.
    saves = (one for one in survey if one.is_contained and (one.draws or not one.prepares))
    return survey if graded or any(one.before for one in saves) else []


def _survey(
    launcher: Launcher, assignment: Assignment, notebook: SourceNotebook
) -> Iterator[GivenCell]:
    with Work.solved(launcher, assignment) as work:
        solved = _trail(work, notebook)
    alone: Trail = {}
    if any(map(_is_lesson, notebook.cells)):
        # Students read these outputs, so they come from a worker that holds no solution.
        with Work(launcher, assignment, partial(_lesson_alone, assignment)) as work:
            alone = _trail(work, notebook)
    steps: list[tuple[Set[str], Set[str]]] = []
    set_by_others: set[str] = set()
    for position, (cell, before, after) in solved.items():
        own, origin = footprint(cell.source), notebook.cells[position]
        depends_on = frozenset(upstream(own.reads, steps))
        changed = {name for name, _ in before.values.items() ^ after.values.items()}
        unknown = {name for name in depends_on if after.values.get(name) == UNKNOWN}
        changes = own.binds | changed | unknown
        steps.append((changes, own.reads))
        if position not in alone:
            set_by_others |= changes
        if origin.is_solution:
            continue
        is_contained = before.traces == after.traces and not own.reaches_outside
        given = GivenCell(
            cell.source,
            is_contained and not _complains(cell),
            changes,
            prepares=bool(own.imported) or before.settings != after.settings,
            draws=any("<Figure" in str(output.get("data")) for output in cell.outputs),
        )
        if position in alone:
            shown, there, _ = alone[position]
            unsteady = frozenset(name for name in depends_on if not there.holds_for(before, {name}))
            is_same = there.holds_for(before, unsteady & set_by_others) and not _complains(shown)
            given = given._replace(
                is_contained=given.is_contained and is_same,
                depends_on=depends_on,
                before=there,
                unsteady=unsteady,
                outputs=tuple(shown.outputs),
            )
        yield given


def _trail(work: Work, notebook: SourceNotebook) -> Trail:
    runtime = work.runtime(notebook)
    positions = [position for position, cell in enumerate(runtime.cells) if cell.runs]
    states = [runtime.inspect(position) for position in [*positions, len(runtime.cells)]]
    return {
        position: (runtime.cells[position], *pair)
        for position, pair in zip(positions, pairwise(states), strict=True)
    }


def _is_lesson(cell: SourceCell) -> bool:
    is_given = not (cell.is_solution or cell.is_test) and cell.source == cell.released
    return is_given and cell.cell_type == "code"


def _lesson_alone(assignment: Assignment, notebook: SourceNotebook) -> Repaired:
    blank = prepare_blank(assignment, notebook)
    pairs = zip(blank.cells, notebook.cells, strict=True)
    cells = [cell if _is_lesson(origin) else replace(cell, skip=True) for cell, origin in pairs]
    return replace(blank, cells=cells)


def _complains(cell: Cell) -> bool:
    """An error names the cell by its number, and a student may have silenced a warning."""
    return bool(cell.errors) or any(output.get("name") == "stderr" for output in cell.outputs)
