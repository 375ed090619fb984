"""Marking the exercises of one person's notebook, with as little running as will do."""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from heldout.grading.follow_through import FollowThrough
from heldout.grading.work import Work
from heldout.model.assignment import SourceNotebook
from heldout.model.results import Check, Exercise, Hint
from heldout.model.trees import digest
from heldout.notebooks.arguments import argument_hints
from heldout.notebooks.scoring import answers_by_test, score_cells

if TYPE_CHECKING:
    from heldout.grading.exercise_grader import ExerciseGrader
    from heldout.grading.suite import Run

# Each with the name that it is about.
Hints = list[tuple[str, Hint]]


class Judgement(NamedTuple):
    """What one exercise's pytest graders made of an answer. It holds nothing of the prose."""

    graders_key: str
    checks: tuple[Check, ...]
    is_choice: bool
    # The rest is for an answer that failed its first try. These are the names that were used.
    names: frozenset[str] = frozenset()
    # A digest of what else had a say: the known mistakes, and the failures before it.
    context: str = ""
    builds_on: tuple[int, ...] = ()
    hints: tuple[tuple[str, Hint], ...] = ()


class Judge:
    def __init__(
        self,
        notebook: SourceNotebook,
        work: Work,
        graders: ExerciseGrader | None,
        follow_through: FollowThrough | None = None,
        earlier: dict[str, Judgement] | None = None,
    ) -> None:
        """`earlier` holds judgements of the very same work, by grade_id."""
        self._notebook, self._work, self._graders = notebook, work, graders
        self._follow_through, self._runtime = follow_through, work.runtime(notebook)
        # A notebook that was left out of the submission has nothing to call.
        has_calls = graders and not all(cell.skip for cell in self._runtime.cells)
        self._keys = graders.keys_in(notebook) if graders and has_calls else {}
        self._runs: dict[str, list[Run]] = {}
        self.judgements = {
            grade_id: judgement
            for grade_id, judgement in (earlier or {}).items()
            if judgement.graders_key == self._keys.get(grade_id)
        }

    def exercises(self, only: Set[str] = frozenset()) -> list[Exercise]:
        """Runs the notebook, whose cells gain their outputs, and calls into it on the way."""
        graded = [cell.grade_id for cell in self._notebook.cells if cell.is_test or cell.is_manual]
        chosen = [grade_id for grade_id in graded if not only or grade_id in only]
        for grade_id in chosen:
            if grade_id in self._keys and grade_id not in self.judgements:
                self._first_try(grade_id)
        if chosen or not only:
            self._runtime.execute(chosen[-1] if only else None)
        needed = self._with_causes(chosen) if only else chosen
        scored = score_cells(self._notebook, self._runtime.cells)
        judged = [self._judged(exercise) for exercise in scored if exercise.grade_id in needed]
        return [exercise for exercise in judged if exercise.grade_id in chosen]

    def _with_causes(self, chosen: list[str]) -> list[str]:
        """A failure may be an earlier exercise's, so that has to be judged too."""
        needed = list(chosen)
        for grade_id, runs in self._runs.items():
            if self._graders and self._follow_through and not all(run.passed for run in runs):
                names = self._graders.names_used(self._notebook, grade_id, runs)
                needed += self._follow_through.may_build_on(self._notebook, grade_id, names)
        return needed

    def _first_try(self, grade_id: str) -> list[Run]:
        assert self._graders
        if grade_id not in self._runs:
            student = self._work.as_student(self._notebook, grade_id)
            self._runs[grade_id] = self._graders.run_answer(self._notebook, grade_id, student)
        return self._runs[grade_id]

    def _judged(self, exercise: Exercise) -> Exercise:
        grade_id, judgement = exercise.grade_id, self.judgements.get(exercise.grade_id)
        if grade_id in self._keys:
            if not judgement or judgement.context not in (
                "",
                self._context(exercise, judgement.names),
            ):
                judgement = self.judgements[grade_id] = self._judge(exercise)
            exercise = exercise.judged_by(judgement.checks)
            exercise = replace(exercise, is_choice=exercise.is_choice or judgement.is_choice)
        if self._follow_through and judgement:
            titles = self._follow_through.titles(judgement.builds_on, self._notebook)
            exercise = replace(exercise, builds_on=titles)
        if not exercise.has_failed:
            return exercise
        if self._follow_through:
            self._follow_through.note_failure(
                self._notebook, exercise, judgement and judgement.names
            )
        hints = self._with_general(grade_id, list(judgement.hints) if judgement else [])
        return replace(exercise, hints=tuple(hint for _, hint in hints))

    def _judge(self, exercise: Exercise) -> Judgement:
        graders, notebook, grade_id = self._graders, self._notebook, exercise.grade_id
        assert graders
        runs, work = self._first_try(grade_id), self._work
        first = exercise.judged_by(graders.checks(notebook, grade_id, runs))
        judgement = Judgement(
            self._keys[grade_id], first.checks, any(run.is_choice for run in runs)
        )
        if not first.has_failed:
            return judgement
        names = frozenset(graders.names_used(notebook, grade_id, runs))
        judgement = judgement._replace(names=names, context=self._context(exercise, names))
        if second := self._follow_through and self._follow_through.second_try(
            notebook, first, names
        ):
            runs, work = second.runs, second.work
            is_choice = judgement.is_choice or any(run.is_choice for run in runs)
            judgement = judgement._replace(
                checks=second.checks, builds_on=second.builds_on, is_choice=is_choice
            )
        hints = graders.hints(notebook, grade_id, runs)
        explained = {"", *(name for name, _ in self._with_general(grade_id, hints))}
        for name in dict.fromkeys(run.blamed for run in runs if run.blamed not in explained):
            hints += self._narrowed_down(grade_id, work, name, runs, explained)
        return judgement._replace(hints=tuple(hints))

    def _narrowed_down(
        self, grade_id: str, work: Work, name: str, runs: list[Run], explained: Set[str]
    ) -> Hints:
        from heldout.grading.mending import narrowed_down

        assert self._graders
        hint = narrowed_down(self._graders, self._notebook, grade_id, work, name, runs, explained)
        return [(name, hint)] if hint else []

    def _context(self, exercise: Exercise, names: Set[str]) -> str:
        assert self._graders
        failures = self._follow_through.key if self._follow_through else None
        return digest(self._graders.variants_key(names), failures, exercise.points)

    def _with_general(self, grade_id: str, found: Hints) -> Hints:
        """These need no grader: the text of the answer shows them."""
        explained = {name for name, _ in found}
        answers = answers_by_test(self._notebook).get(grade_id, [])
        general = argument_hints(answers, self._runtime.cells)
        return [*found, *((name, hint) for name, hint in general if name not in explained)]
