"""Running one exercise's pytest graders, and finding the hints."""

from collections.abc import Iterator, Set
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations

import pytest

from heldout.grading.cache import Cache
from heldout.grading.hints import (
    Behaviour,
    add_up_to,
    behave_alike,
    differences,
    erratic_hint,
    result_hints,
)
from heldout.grading.keys import grader_keys, name_of
from heldout.grading.markers import forbidden_in
from heldout.grading.suite import Run, Suite
from heldout.grading.variants import Variant, read_variants
from heldout.grading.work import Side, Work
from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.results import Check, Hint, Outcome
from heldout.model.trees import digest
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Reply
from heldout.sandbox.warming import modules_to_warm

_FAULTY_GRADER = "This check is faulty: the instructor's solution does not pass it either."
# More than this means that the inputs vary from student to student, or have often been edited.
_MOST_REPLIES_KEPT = 500

# An exercise, as its notebook's name and its grade_id.
Place = tuple[str, str]


class ExerciseGrader:
    """What the reference and each mistake do is worked out when first needed, and then kept."""

    def __init__(
        self,
        assignment: Assignment,
        solution: Work,
        reference: Work,
        launcher: Launcher,
        cache: Cache,
    ) -> None:
        self._assignment, self._launcher, self._cache = assignment, launcher, cache
        self._solution, self._reference = solution, reference
        self._behaviours: dict[tuple[pytest.Item, Variant | None], Behaviour] = {}
        self._replies: dict[Place, dict[bytes, Reply]] = {}
        self.variants = read_variants(assignment)
        # These very graders have loaded before, if their keys are known.
        if (keys := cache.get(("graders",), assignment.graders)) is None:
            keys = self._read_keys()
            cache.put(("graders",), keys, assignment.graders)
        self.keys: dict[Place, str] = keys[0]
        self._test_keys: dict[str, str] = keys[1]

    def _read_keys(self) -> tuple[dict[Place, str], dict[str, str]]:
        """Those of the exercises, and those of the tests."""
        items = self.suite.items
        tests = grader_keys(self._assignment, chain.from_iterable(items.values()))
        names = {place: list(map(name_of, own)) for place, own in items.items()}
        return {place: digest(own, *map(tests.get, own)) for place, own in names.items()}, tests

    @cached_property
    def suite(self) -> Suite:
        # The template imports the libraries while the graders do.
        self._launcher.warm(modules_to_warm(self._assignment), self._assignment.sandbox)
        return Suite(self._assignment, self._launcher.folder)

    def close(self) -> None:
        if "suite" in vars(self):
            self.suite.close()

    def keys_in(self, notebook: SourceNotebook) -> dict[str, str]:
        """By the ids of the test cells that have graders, from the top down."""
        places = ((notebook.name, cell.grade_id) for cell in notebook.cells)
        return {place[1]: self.keys[place] for place in places if place in self.keys}

    def variants_key(self, names: Set[str]) -> str:
        """A digest of the mistakes and alternatives of these names, wherever they are written."""
        own = (variant for variant in self.variants if variant.of in names)
        return digest([(v.name, v.of, v.is_mistake, v.hint, v.code) for v in own])

    def forbidden(self) -> dict[str, list[str]]:
        """For each name, what some grader that uses it forbids."""
        found: dict[str, set[str]] = {}
        for notebook in self._assignment.notebooks:
            for grade_id in self.keys_in(notebook):
                for item in filter(forbidden_in, self.suite.items[notebook.name, grade_id]):
                    for name, _ in self._behaviour(notebook, grade_id, item).steps:
                        found.setdefault(name, set()).update(forbidden_in(item))
        return {name: sorted(names) for name, names in found.items()}

    def writes_files(self, notebook: SourceNotebook) -> bool:
        """Whether the solution does."""
        slot = "writes files", notebook.name
        if (writes := self._cache.get(slot)) is None:
            writes = bool(self._solution.runtime(notebook).written_files())
            self._cache.put(slot, writes)
        return bool(writes)

    def run(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        return self._run(notebook, grade_id, self.suite.items[notebook.name, grade_id], student)

    def _run(
        self,
        notebook: SourceNotebook,
        grade_id: str,
        items: list[pytest.Item],
        student: Side,
        *,
        goes_on: bool = False,
    ) -> list[Run]:
        place = notebook.name, grade_id
        # A reply goes by the requests that led to it, so it outlasts any edit to the graders.
        slot = "reference", *place
        if place not in self._replies:
            self._replies[place] = self._cache.get(slot) or {}
        replies = self._replies[place]
        known = len(replies)
        reference = self._reference.as_reference(notebook, grade_id, replies)
        runs = self.suite.run(items, student, reference, goes_on=goes_on)
        if known < len(replies):
            self._cache.put(slot, replies if len(replies) <= _MOST_REPLIES_KEPT else {})
        return runs

    def passes(
        self, notebook: SourceNotebook, grade_id: str, items: list[pytest.Item], student: Side
    ) -> bool:
        """It stops at the first check that fails."""
        return all(self._run(notebook, grade_id, [item], student)[0].passed for item in items)

    def run_solution(
        self, notebook: SourceNotebook, grade_id: str, variant: Variant | None = None
    ) -> list[Run]:
        """With the variant in place of one of its answers. What it does is kept for the hints."""
        items = self.suite.items[notebook.name, grade_id]
        runs = self._run_solution(notebook, grade_id, items, variant)
        for run in runs:
            self._keep(run, variant)
        return runs

    def _run_solution(
        self,
        notebook: SourceNotebook,
        grade_id: str,
        items: list[pytest.Item],
        variant: Variant | None,
    ) -> list[Run]:
        solution = self._solution.as_student(notebook, grade_id, variant.code if variant else "")
        return self._run(
            notebook, grade_id, items, solution, goes_on=bool(variant and variant.is_mistake)
        )

    def checks(self, notebook: SourceNotebook, grade_id: str, runs: list[Run]) -> tuple[Check, ...]:
        return tuple(self._check(notebook, grade_id, run) for run in runs)

    def run_answer(self, notebook: SourceNotebook, grade_id: str, student: Side) -> list[Run]:
        """For the hints' sake, the first check with a wrong result runs once more, to its end."""
        runs = self.run(notebook, grade_id, student)
        if failed := next((run for run in runs if run.check.outcome is Outcome.FAILED), None):
            (again,) = self._run(notebook, grade_id, [failed.item], student, goes_on=True)
            failed.erratic = Behaviour.of(failed).first_unlike(Behaviour.of(again))
            if len(again.steps) == len(failed.steps) and not failed.erratic:
                failed.further_steps = again.further_steps
        return runs

    def hints(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[tuple[str, Hint]]:
        """Each with the name that it is about. An author's come first."""
        mistakes = self.mistakes_like(notebook, grade_id, runs)
        for name in dict.fromkeys(run.blamed for run in runs):
            if name and all(mistake.of != name for mistake in mistakes):
                mistakes += self._two_mistakes(notebook, grade_id, runs, name)
        found = [(mistake.of, Hint(mistake.name, mistake.hint)) for mistake in mistakes]
        failed = [run for run in runs if not run.passed]
        pairs = [(run, self._behaviour(notebook, grade_id, run.item)) for run in failed]
        general = list(result_hints(pairs))
        for run in (run for run in failed if run.erratic):
            solution = self._solution.as_student(notebook, grade_id)
            twice = (self._run(notebook, grade_id, [run.item], solution)[0] for _ in range(2))
            if Behaviour.is_like(*map(Behaviour.of, twice)):
                general = [(run.erratic, erratic_hint(run.erratic))]
        explained = {name for name, _ in found}
        return found + [(name, hint) for name, hint in general if name not in explained]

    def names_used(self, notebook: SourceNotebook, grade_id: str, runs: list[Run]) -> set[str]:
        """The notebook's names that these graders use. One that failed may have stopped short."""
        whole = [self._behaviour(notebook, grade_id, run.item) for run in runs if not run.passed]
        return {root for one in (*whole, *map(Behaviour.of, runs)) for root, _ in one.steps}

    def _check(self, notebook: SourceNotebook, grade_id: str, run: Run) -> Check:
        is_faulty = run.check.outcome is Outcome.GRADER_ERROR
        if run.passed or (not is_faulty and self._behaviour(notebook, grade_id, run.item).passed):
            return run.check
        return Check(run.check.title, Outcome.GRADER_ERROR, run.check.weight, _FAULTY_GRADER)

    def mistakes_like(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run]
    ) -> list[Variant]:
        failed = [r for r in runs if r.check.outcome not in (Outcome.PASSED, Outcome.NOT_ATTEMPTED)]
        suspects = {step.root for run in failed for step in run.steps}
        # Failed tests come first, since the first of them rules out most mistakes.
        runs = sorted(runs, key=lambda run: run.passed)

        def pairs(mistake: Variant) -> Iterator[tuple[Behaviour, Behaviour]]:
            for run in runs:
                if (own := Behaviour.of(run)).endings(mistake.of):
                    yield own, self._behaviour(notebook, grade_id, run.item, mistake)

        mistakes = (v for v in self.variants if v.is_mistake and v.of in suspects)
        return [mistake for mistake in mistakes if behave_alike(pairs(mistake), mistake.of)]

    def _two_mistakes(
        self, notebook: SourceNotebook, grade_id: str, runs: list[Run], name: str
    ) -> tuple[Variant, ...]:
        """The one pair that gives these results, where separate calls or parts show each."""
        own = [Behaviour.of(run) for run in runs]
        right = [self._behaviour(notebook, grade_id, run.item) for run in runs]
        # Only as far as the student's tests went.
        steps = (len(one.steps) + len(one.further_steps) for one in own)
        right = [
            replace(one, steps=one.steps[:taken]) for one, taken in zip(right, steps, strict=True)
        ]
        wrong = differences(zip(own, right, strict=True), name)
        known = {}
        for mistake in (
            v for v in self.variants if v.is_mistake and v.of == name and len(wrong) > 1
        ):
            theirs = (self._behaviour(notebook, grade_id, run.item, mistake) for run in runs)
            known[mistake] = differences(zip(theirs, right, strict=True), name)
        pairs = [(a, b) for a, b in combinations(known, 2) if add_up_to(wrong, known[a], known[b])]
        return pairs[0] if len(pairs) == 1 else ()

    def _behaviour(
        self,
        notebook: SourceNotebook,
        grade_id: str,
        item: pytest.Item,
        variant: Variant | None = None,
    ) -> Behaviour:
        """Of the solution in this test, with the variant in place of one of its answers."""
        if (item, variant) not in self._behaviours:
            if kept := self._cache.get(*self._address(item, variant)):
                self._behaviours[item, variant] = kept
            else:
                (run,) = self._run_solution(notebook, grade_id, [item], variant)
                self._keep(run, variant)
        return self._behaviours[item, variant]

    def _keep(self, run: Run, variant: Variant | None) -> None:
        behaviour = self._behaviours[run.item, variant] = Behaviour.of(run)
        # The solution's failure may be the machine's, and so deserves another try next time.
        is_sound = run.check.outcome is not Outcome.GRADER_ERROR
        if (variant.is_mistake and is_sound) if variant else run.passed:
            slot, key = self._address(run.item, variant)
            self._cache.put(slot, behaviour, key)

    def _address(
        self, item: pytest.Item, variant: Variant | None
    ) -> tuple[tuple[str, ...], object]:
        which = (variant.of, variant.name) if variant else ()
        key = self._test_keys[name_of(item)], variant and variant.code
        return ("behaviour", name_of(item), *which), key
