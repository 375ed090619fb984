"""In each lesson, a slip that all later answers lean on costs its own exercise alone."""

import ast
import json

import pytest
from support.lessons import COURSE, read_lesson

from heldout.course.assignment import load_assignment
from heldout.course.demo_class import fill_in
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.model.assignment import Submission

# The exercise, its function as a student gets it wrong, and what is true of the right one.
SLIPS = {
    "cross_validation": (
        "ex01",
        "def baseline_guess(y, kind): return np.max(y)",
        "baseline_guess(np.array([1.0, 3.0]), 'regression') == 2",
    ),
    "grid_search": (
        "ex02",
        "def pick_k(k_values, scores, prefer='smallest'): return int(np.argmax(scores))",
        "pick_k([1, 2], [0.5, 0.7]) == 2",
    ),
    "knn_from_scratch": (
        "ex01",
        "def manhattan(a, b): return np.sum(a - b)",
        "manhattan(np.array([0]), np.array([2])) == 2",
    ),
    "knn_validation": (
        "ex01",
        "def max_unique_probabilities(k): return k",
        "max_unique_probabilities(3) == 4",
    ),
}


def leaning(source, truth):
    """Each function of the answer gives None unless the early one is right."""
    tree = ast.parse(source)
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        function.body.insert(0, ast.parse(f"if not ({truth}): return None").body[0])
    return ast.unparse(tree)


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_that_every_later_answer_leans_on_is_charged_once(launcher, name):
    blamed, slip, truth = SLIPS[name]
    lesson, leaners = read_lesson(name), set()
    work = fill_in(lesson, {ast.parse(slip).body[0].name: slip})
    below = [cell.grade_id for cell in lesson.cells].index(blamed)
    for origin, cell in zip(lesson.cells[below:], work["cells"][below:], strict=True):
        if origin.is_solution and "def " in cell["source"] and origin.cell_type == "code":
            cell["source"] = leaning(cell["source"], truth)
            leaners.add(origin.grade_id.removesuffix("_answer"))
    submission = Submission("student-01", {f"{name}.ipynb": json.dumps(work).encode()})
    with Grader(load_assignment(load_course(COURSE), name, compile=False), launcher) as grader:
        (result,) = grader.grade(submission).notebooks
    automatic = [exercise for exercise in result.exercises if not exercise.manual]
    assert [e.grade_id for e in automatic if e.score != e.points] == [blamed]
    assert {e.grade_id for e in automatic if e.builds_on == (blamed,)} == leaners
    assert len(leaners) >= 7
