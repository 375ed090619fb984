"""Following an alternative through the cells and exercises that build on its answer."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from heldout.grading.grader import Grader
from heldout.grading.markers import place_of
from heldout.grading.variants import Variant
from heldout.grading.work import Work
from heldout.model.assignment import SourceNotebook
from heldout.notebooks.dependencies import Line, affected_by, lines_in, read_by, set_by
from heldout.notebooks.scoring import score_cells
from heldout.notebooks.submission import solution_cells

# Exercises, each as its notebook and its grade_id.
Places = list[tuple[SourceNotebook, str]]


class Takeover(NamedTuple):
    """The statement of the solution that an alternative takes over from."""

    notebook: SourceNotebook
    line: Line

    def __hash__(self) -> int:
        return hash((self.notebook.name, self.line))


def origin_of(name: str, notebook: SourceNotebook, grade_id: str) -> Takeover | None:
    """The last one in an answer above the test cell. Two exercises may each set one variable."""
    place = [cell.grade_id for cell in notebook.cells].index(grade_id)
    for line in reversed(lines_in(solution_cells(notebook)[:place])):
        if notebook.cells[line.cell].is_solution and name in set_by(line.statement):
            return Takeover(notebook, line)
    return None


def later_loss(grader: Grader, variant: Variant, origin: Takeover, places: Places) -> str | None:
    """The exercise in which the solution loses marks with this alternative in it, and why."""
    originals = grader.assignment.notebooks
    notebooks = [_with(variant, origin) if nb is origin.notebook else nb for nb in originals]
    assignment = replace(grader.assignment, notebooks=tuple(notebooks))
    with Work.solved(grader.launcher, assignment, planner=grader.planner) as work:
        for notebook, grade_id in places:
            changed = notebooks[originals.index(notebook)]
            if grader.graders and grade_id in grader.graded_ids(notebook):
                runs = grader.graders.run(notebook, grade_id, work.as_student(changed, grade_id))
                reasons = [f"{place_of(run.item)}: {run.detail}" for run in runs if not run.passed]
            else:
                reasons = _plain_loss(changed, grade_id, work)
            if reasons:
                return f"{grade_id}.\n{reasons[0]}"
    return None


def _plain_loss(notebook: SourceNotebook, grade_id: str, work: Work) -> list[str]:
    runtime = work.runtime(notebook)
    runtime.execute()
    (exercise,) = (e for e in score_cells(notebook, runtime.cells) if e.grade_id == grade_id)
    return [] if exercise.score == exercise.points else [exercise.checks[0].message]


def _with(variant: Variant, origin: Takeover) -> SourceNotebook:
    cells, (position, statement) = list(origin.notebook.cells), origin.line
    lines = cells[position].source.split("\n")
    lines.insert(statement.stop, variant.code)
    cells[position] = replace(cells[position], source="\n".join(lines))
    return replace(origin.notebook, cells=tuple(cells))


def at_risk(
    grader: Grader, name: str, origin: Takeover, users: dict[str, Places]
) -> Iterator[tuple[SourceNotebook, str]]:
    """The exercises that the answer can reach, less those that need no other name to be tried."""
    home = origin.notebook
    affected = affected_by({name}, lines_in(solution_cells(home)))
    # No name shows what passes through a file, or into another notebook.
    uses_files = grader.graders and grader.graders.writes_files(home)
    for notebook in grader.assignment.notebooks:
        code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        runs_home = notebook is not home and any(f"{home.name}.ipynb" in text for text in code)
        below = notebook.cells[origin.line.cell :] if notebook is home else notebook.cells
        for cell in (cell for cell in below if cell.is_test and cell.cell_type == "code"):
            place = notebook, cell.grade_id
            used = {root for root, places in users.items() if place in places}
            if name in used and origin_of(name, *place) == origin:
                is_reached = bool((used - {name}) & affected)
            else:
                is_reached = notebook is home and bool((used or read_by(cell.source)) & affected)
            if is_reached or uses_files or runs_home:
                yield place
