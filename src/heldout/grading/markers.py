"""The markers that graders carry, and reading them."""

import math

import pytest

from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.errors import HeldoutError

MARKERS = (
    "exercise(grade_id, notebook=None): the test cell whose points this grader shares",
    "weight(number): this grader's share of the exercise, 1 by default",
    "forbid(*names): classes, functions or packages that the answer must not call",
)


def place_of(item: pytest.Item) -> str:
    parts = item.path.parts
    start = max((index for index, part in enumerate(parts) if part == "graders"), default=0)
    return f"{'/'.join(parts[start:])}, line {(item.location[1] or 0) + 1} ({item.name})"


def exercise_of(item: pytest.Item, assignment: Assignment) -> tuple[SourceNotebook, str]:
    marker = item.get_closest_marker("exercise")
    if marker is None or len(marker.args) != 1:
        raise HeldoutError(
            f"{place_of(item)} belongs to no exercise. Add "
            'pytestmark = pytest.mark.exercise("GRADE_ID") to the file.'
        )
    grade_id, name = marker.args[0], marker.kwargs.get("notebook")
    tests = [
        (nb, cell.grade_id) for nb in assignment.notebooks for cell in nb.cells if cell.is_test
    ]
    found = [test for test in tests if test[1] == grade_id and name in (None, test[0].name)]
    if not found:
        raise HeldoutError(
            f"{place_of(item)} is marked for {grade_id!r}, but {assignment.name} has no such test "
            f"cell. Use one of: {', '.join(test[1] for test in tests)}."
        )
    if len(found) > 1:
        raise HeldoutError(
            f"{place_of(item)} is marked for {grade_id!r}, which several notebooks have. "
            f'Say which: exercise("{grade_id}", notebook="{found[0][0].name}").'
        )
    return found[0]


def weight_of(item: pytest.Item) -> float:
    marker = item.get_closest_marker("weight")
    match marker.args if marker else (1,):
        case (int() | float() as weight,) if 0 < weight < math.inf:
            return weight
    raise HeldoutError(f"{place_of(item)}: a weight is one number above 0, as in weight(2).")


def forbidden_in(item: pytest.Item) -> tuple[str, ...]:
    return tuple(name for marker in item.iter_markers("forbid") for name in marker.args)
