"""What has been worked out for an assignment, kept for other processes and later runs.

A slot holds one value and the key that it is good for, so the folder does not grow with edits.
"""

import contextlib
import os
import pickle
from pathlib import Path
from typing import Any

from heldout.grading.environment import software_in_use
from heldout.model.assignment import Assignment
from heldout.model.trees import digest, signature


class Cache:
    """Nothing in it outlives a change to the notebooks' code, their files or the software."""

    def __init__(self, assignment: Assignment, temporary: Path) -> None:
        self._folder = Path(assignment.cache or temporary / "cache")
        code = [
            (nb.name, c.grade_id, c.source, c.released, c.is_solution, c.is_test, c.is_optional)
            for nb in assignment.notebooks
            for c in nb.cells
            if c.cell_type == "code"
        ]
        seconds = [cell.seconds for cell in assignment.cells if cell.cell_type == "code"]
        sandbox, files = assignment.sandbox, assignment.files | assignment.solved_modules
        data = [repr(signature(Path(path), follow_links=True)) for path in sandbox.readable]
        software = software_in_use(assignment.code, files | assignment.graders)
        self._basis = digest(code, seconds, files, assignment.limits, sandbox, data, software)

    def get(self, slot: tuple[str, ...], key: object = "") -> Any:
        """None if there is no value for that key."""
        try:
            with (self._folder / digest(slot)).open("rb") as file:
                if file.readline().strip() == digest(self._basis, key).encode():
                    return pickle.load(file)
        except (OSError, EOFError, pickle.UnpicklingError):
            pass
        return None

    def put(self, slot: tuple[str, ...], value: object, key: object = "") -> None:
        partial = self._folder / f"{os.getpid()}.partial"
        # A folder that cannot be written costs only time.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(f"{digest(self._basis, key)}\n".encode() + pickle.dumps(value))
            partial.replace(self._folder / digest(slot))
