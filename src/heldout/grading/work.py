"""One person's notebooks, running: a student's, or the instructor's."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Repaired
from heldout.model.errors import NotGraded
from heldout.notebooks.submission import overlay, prepare, prepare_solution
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Reply
from heldout.sandbox.runtime import Runtime, Session

# Whatever stands in a student's place has the seed 0. With another for the reference, a grader
# that compares unseeded draws fails for the solution too, and not just for some right answers.
REFERENCE_SEED = 1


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
    ) -> None:
        self._notebooks, self._prepare = assignment.notebooks, prepare
        self._start = partial(
            Runtime, launcher, assignment, seed=seed, shows=shows, is_submission=is_submission
        )
        self._runtimes: dict[str, Runtime] = {}
        self._memory: defaultdict[tuple[str, str], dict[bytes, Reply]] = defaultdict(dict)
        # By notebook, once it has its runtime.
        self.repaired: dict[str, Repaired] = {}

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
            self.repaired[notebook.name] = repaired
        return self._runtimes[notebook.name]

    def _written_before(self, notebook: SourceNotebook) -> Files:
        files: Files = {}
        for earlier in self._notebooks[: self._notebooks.index(notebook)]:
            # Its own result says why.
            with contextlib.suppress(NotGraded):
                files = overlay(files, self.runtime(earlier).written_files())
        return files
