"""Which of a notebook's given cells need not run, since their results are known or unused.

A lesson's cell shows the outputs that it had in the survey, for as long as what it reads is as it
was there. It runs only if other code needs what it sets. A visible check of an exercise with pytest
graders runs only for that reason too, or to show a figure.
"""

from collections.abc import Callable, Iterable, Set
from copy import deepcopy
from typing import NamedTuple

from heldout.model.assignment import Json
from heldout.model.cells import Cell
from heldout.notebooks.code import asked_names
from heldout.notebooks.dependencies import inputs_of, lines_in, upstream
from heldout.notebooks.footprints import footprint
from heldout.sandbox.protocol import Inspected


class GivenCell(NamedTuple):
    """A lesson's cell or a test cell, as the survey found it."""

    source: str
    # Whether all that it does is to show outputs and to change these names.
    is_contained: bool
    changes: frozenset[str]
    # Whether it has to run all the same, for an import or a setting.
    prepares: bool = False
    draws: bool = False
    # A lesson's cell shows `outputs` when the names that it depends on have these values.
    depends_on: frozenset[str] = frozenset()
    before: Inspected | None = None
    # Those of them with no fingerprint, or another in each run, as where a time is recorded.
    unsteady: frozenset[str] = frozenset()
    outputs: tuple[Json, ...] = ()


def is_opaque(sources: Iterable[str]) -> bool:
    """Whether the names in this code may not tell what it touches."""
    prints = [footprint(source) for source in sources]
    imported = {name for one in prints for name in one.imported}
    return any(one.is_opaque or one.patches & imported for one in prints)


class Plan:
    def __init__(
        self, survey: list[GivenCell], cells: list[Cell], graded: Set[str], *, shows: bool
    ) -> None:
        """`graded` holds the ids of the test cells that have pytest graders."""
        self._cells = {position: cell for position, cell in enumerate(cells) if cell.runs}
        self._prints = {position: footprint(cell.source) for position, cell in self._cells.items()}
        self._given: dict[int, GivenCell] = {}
        if not is_opaque(cell.source for cell in self._cells.values()):
            self._given = self._match(survey, graded)
        own = [self._prints[at] for at in self._cells if at not in self._given]
        steps = [(one.binds, one.reads) for one in self._prints.values()]
        variables = {name for one in self._prints.values() for name in one.variables}
        restless = {name for one in own if one.reaches_outside for name in one.binds - one.imported}
        # A check hands these to the student's functions, which could change them in place.
        self._lent: dict[int, set[str]] = {}
        self._required = {at for at, given in self._given.items() if given.prepares}
        for at, given in self._given.items():
            if given.before is None:
                reached = upstream(self._prints[at].reads, steps)
                self._lent[at] = reached & variables
                if reached & restless or (shows and given.draws):
                    self._required.add(at)
        # What a lesson's cell depends on must be there to be compared, if others may have set it.
        compared = {name for given in self._given.values() for name in given.depends_on}
        others = [*own, *(self._prints[at] for at in self._lent)]
        self._wanted = {name for one in others for name in one.binds - one.imported} & compared
        self._wanted.update(*(one.reads for one in own))
        self._touched = {name for one in others for name in one.reads | one.binds}
        self._wanted.update(*(self._prints[at].reads for at in self._required))
        self._lines = lines_in([self._cells[at] for at in self._cells if at not in self._given])
        self._asked: set[str] = set()
        self.ask_for(self._marked_names())
        self._at_first = deepcopy((self._asked, self._wanted, self._required))
        # What is shown must not depend on what the graders go on to ask for.
        self.unshown = self._lent.keys() - self._required

    def _match(self, survey: list[GivenCell], graded: Set[str]) -> dict[int, GivenCell]:
        """From the first given cell that is missing or changed, the survey tells nothing."""
        matched, waiting = {}, survey[::-1]
        for at, cell in self._cells.items():
            if waiting and cell.source == waiting[-1].source:
                given, is_check = waiting.pop(), cell.grade_id in graded
                if given.is_contained and (not cell.is_test if given.before else is_check):
                    matched[at] = given
        return matched

    def _marked_names(self) -> set[str]:
        names: set[str] = set()
        for at, cell in self._cells.items():
            if cell.origin and cell.origin.is_solution:
                names |= asked_names(cell.origin)
            elif cell.is_test and at not in self._given:
                names |= self._prints[at].reads
        return names

    def ask_for(self, names: Set[str]) -> None:
        """Marks depend on these names, so whatever may bear on their values has to run."""
        if self._asked and names <= self._asked:
            return
        self._asked |= names
        marked = inputs_of(names, self._lines)
        self._require(marked, lambda at: self._given[at].changes | self._lent.get(at, set()))
        self._require(self._wanted, lambda at: self._given[at].changes)

    def forget_what_was_asked(self) -> None:
        self._asked, self._wanted, self._required = deepcopy(self._at_first)

    def _require(self, names: Set[str], changes: Callable[[int], Set[str]]) -> None:
        steps = {at: (changes(at), self._prints[at].reads) for at in self._given}
        needed = upstream(names, steps.values())
        self._required |= {at for at, (sets, _) in steps.items() if sets & needed}
        self._wanted |= needed

    def give_up(self) -> None:
        self._given, self.unshown = {}, set()

    def runs(self, position: int) -> bool:
        return position in self._required or position not in self._given

    def lesson_at(self, position: int) -> GivenCell | None:
        given = self._given.get(position)
        return given if given and given.before else None

    def to_compare(self, given: GivenCell) -> frozenset[str]:
        """No code that runs reads the rest or sets it, or else only the lesson's own does."""
        return (given.depends_on & self._wanted) - (given.unsteady - self._touched)
