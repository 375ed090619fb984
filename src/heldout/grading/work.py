"""One person's notebooks, running: a student's, or the instructor's."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Cell, Repaired
from heldout.model.errors import NotGraded
from heldout.notebooks.submission import overlay, prepare, prepare_solution
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.plan import Plan
from heldout.sandbox.protocol import Reply
from heldout.sandbox.runtime import Runtime, Session

# Whatever stands in a student's place has the seed 0. With another for the reference, a grader
# that compares unseeded draws fails for the solution too, and not just for some right answers.
REFERENCE_SEED = 1
# Given a notebook, its cells, and whether outputs are shown.
Planner = Callable[[SourceNotebook, list[Cell], bool], Plan | None]


@dataclass
class Side:
    """One of the two notebooks that a grader talks to, for the length of one exercise."""

    runtime: Runtime
    session: Session
    # Only the reference has one: its replies, kept for all students.
    memory: dict[bytes, Reply] | None = None


class Work:
    """Nothing runs until it is needed. A notebook gets the files that the earlier ones wrote."""

    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        prepare: Callable[[SourceNotebook], Repaired],
        *,
        seed: int = 0,
        shows: bool = True,
        is_submission: bool = False,
        planner: Planner | None = None,
    ) -> None:
        self._notebooks, self._prepare, self._planner = assignment.notebooks, prepare, planner
        self._start = partial(
            Runtime, launcher, assignment, seed=seed, shows=shows, is_submission=is_submission
        )
        self._runtimes: dict[str, Runtime] = {}
        # By notebook, once it has its runtime.
        self.repaired: dict[str, Repaired] = {}

    @classmethod
    def submitted(
        cls, launcher: Launcher, assignment: Assignment, submission: Submission, **options: Any
    ) -> Self:
        repaired = partial(prepare, assignment, submission=submission)
        return cls(launcher, assignment, repaired, is_submission=True, **options)

    @classmethod
    def solved(
        cls, launcher: Launcher, assignment: Assignment, *, shows: bool = False, **options: Any
    ) -> Self:
        repaired = partial(prepare_solution, assignment)
        return cls(launcher, assignment, repaired, shows=shows, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runtime in self._runtimes.values():
            runtime.close()

    def as_student(self, notebook: SourceNotebook, grade_id: str, prelude: str = "") -> Side:
        return Side(self.runtime(notebook), Session(grade_id, prelude))

    def as_reference(
        self, notebook: SourceNotebook, grade_id: str, memory: dict[bytes, Reply]
    ) -> Side:
        return Side(self.runtime(notebook), Session(grade_id), memory)

    def runtime(self, notebook: SourceNotebook) -> Runtime:
        if notebook.name not in self._runtimes:
            repaired = self._prepare(notebook)
            files = partial(self._files_for, notebook, repaired.files)
            plan = self._planner and partial(self._planner, notebook)
            self._runtimes[notebook.name] = self._start(repaired.cells, files, plan=plan)
            self.repaired[notebook.name] = repaired
        return self._runtimes[notebook.name]

    def _files_for(self, notebook: SourceNotebook, own: Files) -> Files:
        files: Files = {}
        for earlier in self._notebooks[: self._notebooks.index(notebook)]:
            # Its own result says why.
            with contextlib.suppress(NotGraded):
                files = overlay(files, self.runtime(earlier).written_files())
        return overlay(own, files)
