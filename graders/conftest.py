"""What all the lessons' graders share."""

import ast
import functools

import pytest

# What the lessons have defined by the time that an example needs it.
SETTING = """
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

def make_knn(k):
    return Pipeline([("scaler", StandardScaler()), ("knn", KNeighborsClassifier(k))])
"""
# No two distances tie, scaled or not.
SMALL_DATA = {
    "X": "np.array([[0, 11], [1, 35], [2, 20], [3.5, 63], [4, 42], [5.9, 8], [7, 74], [8, 51]])",
    "y": "np.array([0, 0, 1, 0, 1, 0, 1, 1])",
    "X_new": "np.array([[1, 58], [3, 14], [6.5, 30], [7.7, 66], [2.4, 39]])",
    "y_new": "np.array([0, 0, 1, 1, 1])",
}


@functools.cache
def _written_out(call):
    """The function's name, its arguments, and code that makes them."""
    tree = ast.parse(call, mode="eval").body
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    data = "".join(f"{name} = {code}\n" for name, code in SMALL_DATA.items() if name in used)
    names = {}
    exec(SETTING + data, names)
    return tree.func.id, [eval(ast.unparse(argument), names) for argument in tree.args], data + call


@pytest.fixture
def example(compare):
    """Compares one call on a few rows, which the report shows as code that a student can paste."""

    def check(call, **options):
        name, arguments, code = _written_out(call)
        compare.using(shown=code, **options)(name, *arguments)

    return check


@pytest.fixture
def any_curve():
    """For marking labels apart from the curve. A plot that ignores its data earns nothing."""

    def draw(plot, arguments, other_arguments):
        drawing, other = plot(*arguments), plot(*other_arguments)
        points = [[trace.xy.tolist() for trace in one.traces] for one in (drawing, other)]
        assert points[0] != points[1], "The plot does not show the data that it is given."
        return drawing

    return draw
