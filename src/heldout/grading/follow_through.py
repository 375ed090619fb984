"""Charging a slip once: a second try for an exercise that builds on a failed answer.

The second try's worker holds part of the solution, and runs the student's code beside it. So all
that is taken from it is whether each check passed, and which hints apply.
"""

from __future__ import annotations

import builtins
from collections.abc import Set
from contextlib import ExitStack
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from heldout.grading.work import Planner, Work
from heldout.model.assignment import Assignment, SourceCell, SourceNotebook
from heldout.model.cells import Cell, Repaired
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Check, Exercise, Outcome
from heldout.notebooks.code import asked_names, bound_names, statements, words
from heldout.notebooks.dependencies import (
    affected_by,
    defined_further_down,
    inputs_of,
    lines_in,
    read_by,
    set_by,
)
from heldout.notebooks.modules import module_name, with_solution
from heldout.notebooks.scoring import answers_by_test
from heldout.notebooks.submission import solution_cells
from heldout.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from heldout.grading.exercise_grader import ExerciseGrader
    from heldout.grading.suite import Run


_PARTLY_THEN = "It earns only a part of its marks, even once the earlier answer is right."
_ONLY_THEN = "It passes in your notebook as it is, but not once the earlier answer is right."


class FailedAnswer(NamedTuple):
    notebook: SourceNotebook
    grade_id: str
    cells: list[SourceCell]
    # The names that its checks use.
    graded: set[str]
    # What the student wrote for it.
    work: list[Cell]
    title: str = ""
    is_choice: bool = False

    @property
    def asked(self) -> set[str]:
        return {name for cell in self.cells for name in asked_names(cell)}

    @property
    def is_method(self) -> bool:
        """To use its class is then not yet to use it."""
        return any("." in cell.grade_id.partition(":")[2] for cell in self.cells)

    @property
    def gives(self) -> set[str]:
        parts = (part for _, part in lines_in(self.work) if not part.is_import)
        return self.asked.union(self.graded, *map(set_by, parts))

    @property
    def takes(self) -> set[str]:
        # A method reaches another through `self`.
        methods = (words(cell.source) for cell in self.work if cell.is_in_module)
        return self.graded.union(*(read_by(cell.source) for cell in self.work), *methods)

    def holds_part_of(self, later: FailedAnswer) -> bool:
        """Whether its solution sets anything that only the later exercise gives marks for."""
        if self.notebook is not later.notebook:
            return False
        if any(cell in later.cells for cell in self.cells):
            return True
        return bool((later.graded - self.graded) & self.asked)


class SecondTry(NamedTuple):
    checks: tuple[Check, ...]
    # For finding hints, and nothing else.
    runs: list[Run]
    work: Work
    # The answers to blame, by their positions among those that failed.
    builds_on: tuple[int, ...]


class FollowThrough:
    """For one submission. It is given the exercises in their order."""

    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        graders: ExerciseGrader,
        first_try: Work,
        planner: Planner | None,
    ) -> None:
        self._launcher, self._assignment, self._graders = launcher, assignment, graders
        self._first_try, self._planner = first_try, planner
        self._failed: list[FailedAnswer] = []
        # The second try serves further exercises for as long as the same answers are replaced.
        self._second_try: tuple[list[FailedAnswer], Work] | None = None
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    @property
    def key(self) -> object:
        """All that a second try takes from the exercises so far."""
        return [(one.notebook.name, one.grade_id, sorted(one.graded)) for one in self._failed]

    def note_failure(
        self, notebook: SourceNotebook, failed: Exercise, graded: Set[str] | None
    ) -> None:
        """`graded` holds the names that its pytest graders use, if it has any."""
        answer = self._answer_to(notebook, failed.grade_id, graded)
        self._failed.append(answer._replace(title=failed.title, is_choice=failed.is_choice))

    def titles(self, builds_on: tuple[int, ...], seen_from: SourceNotebook) -> tuple[str, ...]:
        # To blame a choice would tell, in a check, that it is wrong.
        blamed = (self._failed[at] for at in builds_on if not self._failed[at].is_choice)
        return tuple(dict.fromkeys(_name(answer, seen_from) for answer in blamed))

    def may_build_on(self, notebook: SourceNotebook, grade_id: str, graded: Set[str]) -> set[str]:
        """The exercises above whose failure would earn this one a second try."""
        above = takewhile(grade_id.__ne__, answers_by_test(notebook))
        answers = [self._answer_to(notebook, earlier, None) for earlier in above]
        own = self._answer_to(notebook, grade_id, graded)
        return {one.grade_id for one in self._suspects(own, answers)[1]}

    def _answer_to(
        self, notebook: SourceNotebook, grade_id: str, graded: Set[str] | None
    ) -> FailedAnswer:
        cells = answers_by_test(notebook)[grade_id]
        work = [c for c in self._first_try.runtime(notebook).cells if _belongs_to(c, cells)]
        answer = FailedAnswer(notebook, grade_id, cells, set(graded or ()), work)
        test = next(cell for cell in notebook.cells if cell.grade_id == grade_id)
        return (
            answer._replace(graded=answer.asked & read_by(test.source))
            if graded is None
            else answer
        )

    def _suspects(
        self, own: FailedAnswer, earlier: list[FailedAnswer]
    ) -> tuple[list[FailedAnswer], list[FailedAnswer]]:
        """Those that it is plainly worked out from, and those that could reach it somehow."""
        lines, takes = lines_in(self._first_try.runtime(own.notebook).cells), own.takes
        nearby = [one for one in earlier if one.notebook is own.notebook]
        inputs = inputs_of(takes, lines)
        causes = [one for one in nearby if (one.asked if one.is_method else one.gives) & inputs]
        others = [one for one in nearby if affected_by(one.gives, lines) & takes]
        # No name shows what passes through a file.
        return causes, causes + others or [
            one for one in earlier if self._graders.writes_files(one.notebook)
        ]

    def second_try(
        self, notebook: SourceNotebook, first: Exercise, graded: Set[str]
    ) -> SecondTry | None:
        """None unless it is to count."""
        own = self._answer_to(notebook, first.grade_id, graded)
        replaced = [earlier for earlier in self._failed if not earlier.holds_part_of(own)]
        causes, suspects = self._suspects(own, replaced)
        if not first.answer or not suspects or not (runs := self._try_again(own, replaced)):
            return None
        checks = tuple(map(_outcome_only, first.checks, (run.check for run in runs)))
        gain = (first.judged_by(checks).score or 0) - (first.score or 0)
        if gain < 0 or not (gain or causes):
            return None
        assert self._second_try
        return SecondTry(
            checks, runs, self._second_try[1], tuple(map(self._failed.index, causes or suspects))
        )

    def _try_again(self, own: FailedAnswer, replaced: list[FailedAnswer]) -> list[Run] | None:
        """None where it breaks a limit of the whole submission."""

        def prepare(notebook: SourceNotebook) -> Repaired:
            self._first_try.runtime(notebook)
            answers = [cell for one in replaced if one.notebook is notebook for cell in one.cells]
            repaired = self._first_try.repaired[notebook.name]
            files, solved = dict(repaired.files), self._assignment.solved_modules
            for one in replaced:
                for part in (a for a in one.notebook.module_answers if a.cell in one.cells):
                    files[part.path] = with_solution(
                        files.get(part.path, b""), part, solved[part.path]
                    )
            return replace(repaired, cells=_mended(notebook, repaired.cells, answers), files=files)

        if not self._second_try or self._second_try[0] != replaced:
            self._stack.close()
            work = Work(
                self._launcher,
                self._assignment,
                prepare,
                shows=False,
                is_submission=True,
                planner=self._planner,
            )
            self._second_try = replaced, self._stack.enter_context(work)
        try:
            student = self._second_try[1].as_student(own.notebook, own.grade_id)
            return self._graders.run_answer(own.notebook, own.grade_id, student)
        except NotGraded:
            return None
        except HeldoutError:
            # Its own words could name a file that the second try wrote.
            raise HeldoutError("The second try of an exercise could not be started.") from None


def _name(answer: FailedAnswer, seen_from: SourceNotebook) -> str:
    is_near = answer.notebook is seen_from
    return answer.title if is_near else f"{answer.notebook.name}: {answer.title}"


def _outcome_only(first: Check, second: Check) -> Check:
    """Every word of it is from the first try."""
    if second.outcome is Outcome.PASSED:
        return Check(first.title, Outcome.PASSED, first.weight)
    if (credit := second.credit or 0) * first.weight > first.earned:
        return Check(first.title, Outcome.FAILED, first.weight, _PARTLY_THEN, credit=credit)
    if first.outcome is Outcome.PASSED:
        return Check(first.title, Outcome.FAILED, first.weight, _ONLY_THEN)
    is_blocked = first.outcome is Outcome.NOT_ATTEMPTED
    return replace(first, outcome=Outcome.FAILED) if is_blocked else first


def _belongs_to(cell: Cell, answers: list[SourceCell]) -> bool:
    return cell.origin in answers or any(answer.grade_id in cell.part_of for answer in answers)


def _mended(notebook: SourceNotebook, cells: list[Cell], answers: list[SourceCell]) -> list[Cell]:
    """New cells, with the solution in place of these answers and of nothing else."""
    theirs = {name for answer in answers for name in _names_in(answer)}
    mended: list[Cell] = []
    # The cells that a student adds below an answer, up to its test, carry that answer on.
    is_under_answer = False
    for cell in cells:
        if cell.is_in_module:
            mended.append(replace(cell))
            continue
        if cell.origin and (cell.origin.is_solution or cell.origin.is_test):
            is_under_answer = cell.origin in answers
        if cell.origin and cell.origin in answers:
            mended.append(Cell("code", _needed_from_above(notebook, cell.origin, mended)))
            mended.append(Cell("code", cell.origin.source, cell.origin))
        is_own = _belongs_to(cell, answers) or (is_under_answer and not cell.origin)
        if is_own and cell.cell_type == "code":
            mended.append(Cell("code", _imports_for(notebook, cell, answers), skip=cell.skip))
            mended.append(Cell("code", _without(theirs, cell.source), skip=cell.skip))
        else:
            mended.append(replace(cell))
    return mended


def _imports_for(notebook: SourceNotebook, cell: Cell, answers: list[SourceCell]) -> str:
    """Where a module's answer was written in the notebook, the solution has to be brought there."""
    replaced = (one for one in notebook.module_answers if one.cell in answers)
    pasted = (one for one in replaced if one.cell.grade_id in cell.part_of)
    return "\n".join(f"from {module_name(one.path)} import {one.name}" for one in pasted)


def _names_in(answer: SourceCell) -> set[str]:
    """What a module's answer reads is the module's, and no name of the notebook."""
    is_in_module = ":" in answer.grade_id
    return bound_names(answer.source).union(() if is_in_module else read_by(answer.source))


def _without(names: set[str], code: str) -> str:
    """What else the student defined there, which their later answers may need."""
    parts = (part for part in statements(code) or () if part.is_import or set_by(part))
    return "\n".join(part.text for part in parts if names.isdisjoint(set_by(part)))


def _needed_from_above(notebook: SourceNotebook, answer: SourceCell, above: list[Cell]) -> str:
    """The solution may use an import or a helper from its earlier answers."""
    defined = {name for _, statement in lines_in(above) for name in statement.binds}
    earlier = lines_in(solution_cells(notebook)[: notebook.cells.index(answer)])
    lacking = read_by(answer.source) - bound_names(answer.source)
    lines = defined_further_down(lacking, defined | set(dir(builtins)), earlier, 0)
    return "\n".join(line.statement.text for line in lines)
