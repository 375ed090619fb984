"""`knn_validation` with its pytest graders, against the least that the work could take.

The floor is the CPU time of the notebooks and of the graders' calls into them, in one warm process
with no fork, sandbox, comparison, gradebook or report. It is measured on every submission.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.courses import hand_in
from benchmarks.grading import SIZE
from benchmarks.measuring import measure
from heldout.course.assignment import load_assignment
from heldout.course.attempts import read_submission
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.grading.variants import read_variants
from heldout.grading.work import Side
from heldout.model.cells import Cell
from heldout.notebooks.submission import prepare
from heldout.sandbox.launcher import worker_environment
from heldout.sandbox.protocol import Access, Reply, RunCell
from heldout.sandbox.runtime import Session
from heldout.sandbox.warming import modules_to_warm, warm

NAME = "knn_validation"
REPOSITORY = Path(__file__).parents[1]


def run(folder: Path) -> None:
    for part in ("source", "graders"):
        shutil.copytree(REPOSITORY / part / NAME, folder / part / NAME)
    shutil.copy(REPOSITORY / "graders/conftest.py", folder / "graders")
    shutil.copy(REPOSITORY / "nbgrader_config.py", folder)
    wrong = defaultdict(list)
    for variant in read_variants(load_assignment(load_course(folder), NAME, compile=False)):
        if variant.is_mistake:
            wrong[variant.of].append(variant.code)
    hand_in(folder, NAME, wrong, SIZE)
    cost = measure(folder, f"heldout grade {NAME}")
    # One share for each core, side by side, as grading has them.
    cores = len(os.sched_getaffinity(0))
    shares = [
        subprocess.Popen(
            [sys.executable, "-m", "benchmarks.floor", str(folder), str(share), str(cores)],
            cwd=REPOSITORY,
            env=worker_environment(folder),
            stdout=subprocess.PIPE,
        )
        for share in range(cores)
    ]
    floor = sum(float(share.communicate()[0]) for share in shares) / cores
    print(f"{SIZE} submissions of {NAME}, with pytest graders, hints and reports")
    print(f"  heldout grade {cost}; the floor {floor:.2f} s: {cost.seconds / floor:.2f}x")


class _InProcess:
    """Stands where a runtime would, and counts the CPU time of the notebook's own code."""

    def __init__(self) -> None:
        from heldout.sandbox.child.calls import Calls
        from heldout.sandbox.child.shell import Shell

        self._shell = Shell.start()
        self._shell.announce, self._shell.folder = lambda _: None, Path.cwd()
        self._calls = Calls(self._shell)
        self.seconds = 0.0

    def execute(self, cells: list[Cell]) -> None:
        self.cells = cells
        self._shell.reset()
        started = time.process_time()
        for count, cell in enumerate(cells, 1):
            if cell.cell_type == "code" and not cell.skip:
                self._shell.execute(RunCell(cell.source, count))
        self.seconds += time.process_time() - started

    def ask(self, session: Session, request: Access) -> Reply:
        import matplotlib.pyplot as plt

        started, show = time.process_time(), plt.show
        reply = self._calls.access(request)
        self.seconds += time.process_time() - started
        plt.close("all")
        plt.show = show
        return reply


def _own_seconds(folder: Path, share: int, shares: int) -> float:
    course, runtime = load_course(folder), _InProcess()
    assignment = load_assignment(course, NAME, compile=False)
    (notebook,) = assignment.notebooks
    warm(modules_to_warm(assignment))
    students = course.students(NAME)[share::shares]
    with closing(Grader(assignment)) as grader:
        # The first is run twice, and its first time is left out as warming.
        for turn, student in enumerate([students[0], *students]):
            runtime.execute(
                prepare(assignment, notebook, read_submission(course, NAME, student)).cells
            )
            for _, grade_id in grader.graders.suite.items:
                grader.graders.run(notebook, grade_id, Side(runtime, Session(grade_id)))
            runtime.seconds *= turn > 0
    return runtime.seconds


if __name__ == "__main__":
    # The shell takes over `__main__`, which must not free this module's globals.
    this_module = sys.modules["__main__"]
    seconds = _own_seconds(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
    print(seconds, file=sys.__stdout__)
