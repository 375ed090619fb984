"""One person's notebooks, running: a student's, or the instructor's."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Self

from heldout.grading.side import Side
from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Repaired
from heldout.model.errors import NotGraded
from heldout.notebooks.submission import overlay, prepare, prepare_solution
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Access, Reply
from heldout.sandbox.runtime import Runtime, Session

# Whatever stands in a student's place has the seed 0. With another for the reference, a grader
# that compares unseeded draws fails for the solution too, and not just for some right answers.
REFERENCE_SEED = 1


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
    ) -> None:
        self._notebooks, self._prepare = assignment.notebooks, prepare
        self._start = partial(
            Runtime, launcher, assignment, seed=seed, shows=shows, is_submission=is_submission
        )
        self._runtimes: dict[str, Runtime] = {}
        self._memory: defaultdict[tuple[str, str], dict[Access, Reply]] = defaultdict(dict)
        # By notebook, once it has its runtime.
        self.repairs: dict[str, list[str]] = {}

    @classmethod
    def submitted(cls, launcher: Launcher, assignment: Assignment, submission: Submission) -> Self:
        repaired = partial(prepare, assignment, submission=submission)
        return cls(launcher, assignment, repaired, is_submission=True)

    @classmethod
    def solved(
        cls, launcher: Launcher, assignment: Assignment, seed: int = 0, *, shows: bool = False
    ) -> Self:
        return cls(
            launcher, assignment, partial(prepare_solution, assignment), seed=seed, shows=shows
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runtime in self._runtimes.values():
            runtime.close()

    def as_student(self, notebook: SourceNotebook, grade_id: str, prelude: str = "") -> Side:
        return Side(self.runtime(notebook), Session(grade_id, prelude))

    def as_reference(self, notebook: SourceNotebook, grade_id: str) -> Side:
        memory = self._memory[notebook.name, grade_id]
        return Side(self.runtime(notebook), Session(grade_id), memory)

    def runtime(self, notebook: SourceNotebook) -> Runtime:
        if notebook.name not in self._runtimes:
            repaired = self._prepare(notebook)
            files = overlay(repaired.files, self._written_before(notebook))
            self._runtimes[notebook.name] = self._start(repaired.cells, files)
            self.repairs[notebook.name] = repaired.repairs
        return self._runtimes[notebook.name]

    def _written_before(self, notebook: SourceNotebook) -> Files:
        files: Files = {}
        for earlier in self._notebooks[: self._notebooks.index(notebook)]:
            # Its own result says why.
            with contextlib.suppress(NotGraded):
                files = overlay(files, self.runtime(earlier).written_files())
        return files
