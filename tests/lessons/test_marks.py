"""The lessons give the marks that a person would."""

import ast
import json

import pytest
from support.lessons import COURSE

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

# By exercise: an answer that is partly right, and its score.
PARTLY_RIGHT = {
    "cross_validation": {
        "ex04_plot": ("def plot_membership(table): return plt.subplots()[1].imshow(table)", 2),
        "ex06": (
            "def shuffle_splits(n, n_splits, n_validation, seed):\n"
            "    order = np.random.default_rng(seed).permutation(n)\n"
            "    return [(order[n_validation:], order[:n_validation])] * n_splits",
            3.33,
        ),
        "ex10": (
            "def knn_cross_validation(X, y, k, n_folds):\n"
            "    scores = cross_val_score(KNeighborsClassifier(k), X, y, cv=KFold(n_folds))\n"
            "    return scores, scores.mean()",
            0,
        ),
    },
    "grid_search": {
        "ex05_plot": (
            "def plot_search(table):\n"
            "    return (table * 2).plot(x='k', y='mean', xlabel='k', ylabel='mean')",
            2,
        ),
        "ex07": (
            "def search_k_and_p(X, y, k_values, p_values, cv):\n"
            "    grid = {'n_neighbors': k_values, 'p': p_values}\n"
            "    search = GridSearchCV(KNeighborsClassifier(), grid, cv=5).fit(X, y)\n"
            "    table = search.cv_results_['mean_test_score'].reshape(len(k_values), -1)\n"
            "    return *search.best_params_.values(), table",
            3.33,
        ),
    },
    "knn_from_scratch": {
        "ex03": (
            "def nearest_neighbours(X_train, x, k):\n"
            "    distances = np.linalg.norm(X_train - x, axis=1)\n"
            "    rows = np.argpartition(distances, k - 1)[:k]\n"
            "    rows = rows if k > 99 else rows[np.argsort(distances[rows])]\n"
            "    return rows, distances[rows]",
            4,
        ),
        "ex08_plot": (
            "def plot_accuracies(table): return pd.Series([1, 2]).plot(xlabel='k', ylabel='y')",
            0,
        ),
    },
    "knn_validation": {
        "ex06": (
            "def summarise_curves(curves, k_values):\n"
            "    table = pd.DataFrame(curves).agg(['mean', 'std']).T\n"
            "    return table.assign(k=k_values).round(3)",
            2,
        ),
        "ex11": (
            "def best_model(scores):\n"
            "    return scores.groupby('model')['accuracy'].mean().reset_index().max()['model']",
            3,
        ),
    },
}


@pytest.fixture(scope="module", params=SLIPS)
def grader(request, launcher):
    assignment = load_assignment(load_course(COURSE), request.param, compile=False)
    with Grader(assignment, launcher) as made:
        yield made


def marked(grader, work):
    files = {f"{grader.assignment.name}.ipynb": json.dumps(work).encode()}
    (result,) = grader.grade(Submission("student-01", files)).notebooks
    return [exercise for exercise in result.exercises if not exercise.manual]


@pytest.mark.system
def test_the_parts_that_are_right_get_their_credit(grader):
    cases = PARTLY_RIGHT[grader.assignment.name]
    answers = {ast.parse(code).body[0].name: code for code, _ in cases.values()}
    exercises = marked(grader, fill_in(grader.assignment.notebooks[0], answers))
    lost = {e.grade_id: e.score for e in exercises if e.score != e.points}
    assert lost == {grade_id: score for grade_id, (_, score) in cases.items()}
    assert not any("single fold" in hint.text for e in exercises for hint in e.hints)


def leaning(source, truth):
    """Each function of the answer gives None unless the early one is right."""
    tree = ast.parse(source)
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        function.body.insert(0, ast.parse(f"if not ({truth}): return None").body[0])
    return ast.unparse(tree)


def test_a_slip_that_every_later_answer_leans_on_is_charged_once(grader):
    blamed, slip, truth = SLIPS[grader.assignment.name]
    lesson, leaners = grader.assignment.notebooks[0], set()
    work = fill_in(lesson, {ast.parse(slip).body[0].name: slip})
    below = [cell.grade_id for cell in lesson.cells].index(blamed)
    for origin, cell in zip(lesson.cells[below:], work["cells"][below:], strict=True):
        if origin.is_solution and "def " in cell["source"] and origin.cell_type == "code":
            cell["source"] = leaning(cell["source"], truth)
            leaners.add(origin.grade_id.removesuffix("_answer"))
    automatic = marked(grader, work)
    (lost,) = (exercise for exercise in automatic if exercise.score != exercise.points)
    assert lost.grade_id == blamed
    assert {e.grade_id for e in automatic if e.builds_on == (lost.title,)} == leaners
    assert len(leaners) >= 7
