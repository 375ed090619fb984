"""The markers that graders carry, and reading them."""

import difflib
import math

import pytest

from heldout.model.assignment import Assignment, SourceNotebook
from heldout.model.errors import HeldoutError

MARKERS = (
    "exercise(grade_id, notebook=None): the test cell whose points this grader shares",
    "weight(number): this grader's share of the exercise, 1 by default",
    "case(label): what the report calls this case of a parametrized grader",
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
    found = [(nb, test) for nb, test in tests if test == grade_id and name in (None, nb.name)]
    if not found:
        raise HeldoutError(
            f"{place_of(item)} is marked for {grade_id!r}, but {assignment.name} has no such test "
            f"cell. Use one of: {', '.join(test for _, test in tests)}."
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


def check_markers(item: pytest.Item) -> None:
    """Refuses a marker that would not do what it seems to."""
    weight_of(item)
    for name in forbidden_in(item):
        if not (isinstance(name, str) and all(map(str.isidentifier, name.split(".")))):
            way_out = 'Give each name as a string, as in forbid("sorted", "numpy.sort").'
            raise HeldoutError(f"{place_of(item)} forbids {name!r}. {way_out}")
    known = [marker.partition("(")[0] for marker in MARKERS]
    for marker in item.iter_markers():
        if marker.name in ("skip", "skipif", "xfail"):
            raise HeldoutError(
                f"{place_of(item)} is marked {marker.name}, but every grader counts towards the "
                "mark. Remove the marker or the test. If it has parameters, give it at least one."
            )
        meant = difflib.get_close_matches(marker.name, known, 1, cutoff=0.8)
        if meant and marker.name not in known:
            raise HeldoutError(f"{place_of(item)} is marked {marker.name}. Write {meant[0]}.")
