"""heldout beside stock nbgrader on the same plain course, and heldout on a large class."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.courses import KNN, KNN_SETUP, LIGHT, LIGHT_SETUP, Task, hand_in, plain_course
from benchmarks.measuring import Cost, measure

SIZE = 100
_SCORES = """
    SELECT submitted_assignment.student_id, base_cell.name, grade.auto_score FROM grade
    JOIN base_cell ON base_cell.id = grade.cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
"""


def start_up(folder: Path) -> None:
    hand_in(folder, "hw", plain_course(folder, LIGHT_SETUP, LIGHT), 1)
    notebook = "submitted/student-0000/hw/hw.ipynb"
    for ours, theirs in [("--help", "--help"), (f"check {notebook}", f"validate {notebook}")]:
        own, other = (
            min(measure(folder, command, (0, 1)).seconds for _ in range(5))
            for command in (f"heldout {ours}", f"nbgrader {theirs}")
        )
        print(
            f"heldout {ours.split()[0]} {own:.2f} s, nbgrader {theirs.split()[0]} {other:.2f} s: "
            f"{other / own:.1f}x (best of 5)"
        )


def light(folder: Path) -> None:
    _side_by_side(folder, "light", LIGHT_SETUP, LIGHT)


def knn(folder: Path) -> None:
    _side_by_side(folder, "KNN", KNN_SETUP, KNN)


def _side_by_side(folder: Path, label: str, setup: str, tasks: list[Task]) -> None:
    ours, theirs = folder / "heldout", folder / "nbgrader"
    hand_in(ours, "hw", plain_course(ours, setup, tasks), SIZE)
    shutil.copytree(ours, theirs)
    measure(theirs, "nbgrader generate_assignment hw")
    print(f"{SIZE} submissions of the {label} assignment, with reports")
    own = row("heldout grade", measure(ours, "heldout grade hw"))
    other = [
        row(f"nbgrader {step}", measure(theirs, f"nbgrader {step} hw"))
        for step in ("autograde", "generate_feedback")
    ]
    marks = scores(ours)
    if marks != scores(theirs) or len(marks) != SIZE * len(tasks):
        raise SystemExit(f"The marks differ: {sorted(marks ^ scores(theirs))[:10]}")
    ratio = sum(cost.seconds for cost in other) / own.seconds
    print(f"  {ratio:.1f}x nbgrader, and all {len(marks)} marks are equal")


def scale(folder: Path) -> None:
    print("The light assignment as the class grows")
    costs = []
    for size in (SIZE, 10 * SIZE):
        root = folder / str(size)
        hand_in(root, "hw", plain_course(root, LIGHT_SETUP, LIGHT), size)
        costs.append(row(f"{size} submissions", measure(root, "heldout grade hw")))
    again = row("again, nothing changed", measure(root, "heldout grade hw"))
    with (root / "submitted/student-0000/hw/hw.ipynb").open("a") as file:
        file.write("\n")
    row("again, one changed", measure(root, "heldout grade hw"))
    small, large = costs
    print(
        f"  {large.seconds / small.seconds:.1f}x the time, "
        f"{large.megabytes / small.megabytes:.2f}x the memory; "
        f"with nothing changed {again.seconds / large.seconds:.1%} of the first run"
    )


def row(label: str, cost: Cost) -> Cost:
    print(f"  {label:28}{cost}", flush=True)
    return cost


def scores(root: Path) -> set[tuple[str, str, float]]:
    with closing(sqlite3.connect(root / "gradebook.db")) as database:
        return set(database.execute(_SCORES))
