from itertools import permutations

import pandas as pd
import pytest
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

exercise = pytest.mark.exercise("ex11")
plot = pytest.mark.exercise("ex11_plot")

# "steady" has the best mean, but not the best maximum, minimum, median, first or last fold.
FOLDS = {
    "wild": [0.99, 0.52, 0.61, 0.70, 0.95],
    "steady": [0.86, 0.91, 0.74, 0.84, 0.88],
    "brittle": [0.89, 0.40, 0.90, 0.92, 0.87],
    "flat": [0.78, 0.80, 0.79, 0.77, 0.82],
}


def long(folds):
    return pd.DataFrame(folds).melt(var_name="model", value_name="accuracy")


@exercise
@pytest.mark.weight(2)
def test_three_models(compare, frame, knn, example):
    """compare_models gives each model's accuracy in each fold, in the dictionary's order."""
    two_models = '{"b": make_knn(1), "a": make_knn(3)}'
    example(f"compare_models({two_models}, pd.DataFrame(X), pd.Series(y), StratifiedKFold(2))")
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    models = {"tree": tree, "bayes": GaussianNB(), "neighbours": knn(7)}
    splitter = StratifiedKFold(4, shuffle=True, random_state=9)
    compare("compare_models", models, *frame(110, seed=1), splitter)


@exercise
def test_one_model(compare, frame):
    """compare_models is right for any number of models and of folds."""
    models = {"unscaled": KNeighborsClassifier(3)}
    compare("compare_models", models, *frame(75, seed=2), KFold(3, shuffle=True, random_state=3))


@exercise
@pytest.mark.weight(2)
def test_best_model(compare):
    """best_model names the model with the highest mean accuracy."""
    compare("best_model", long(FOLDS))
    compare("best_model", long({"ridge": [0.81, 0.80], "forest": [0.7, 0.9], "svm": [0.6, 0.5]}))
    compare("best_model", long({"stump": [0.55, 0.6, 0.9], "net": [0.7, 0.72, 0.68]}))


def draw_boxes(student, folds):
    drawing = student.plot_model_scores(long(folds))
    orders = permutations(folds.values())
    assert any(map(drawing.has_boxes, orders)), "The plot is not one box of accuracies per model."
    return drawing


@plot
def test_boxes(student):
    """Draws a box plot of each model's accuracies."""
    draw_boxes(student, {"svm": [0.6, 0.75, 0.7, 0.9], "forest": [0.85, 0.8, 0.95, 0.65]})


@plot
def test_names(student):
    """Draws the boxes, and names each after its model."""
    drawing = draw_boxes(student, FOLDS)
    names = [box.label for box in drawing.boxes]
    assert drawing.has_boxes(FOLDS), (
        f"The tick labels {names} do not name the models of their boxes."
    )


@plot
def test_label(student):
    """Draws the boxes, and labels the axis that shows the accuracy."""
    drawing = draw_boxes(student, FOLDS)
    label = drawing.ylabel if drawing.boxes[0].is_vertical else drawing.xlabel
    assert label, "The axis that shows the accuracy has no label."


@pytest.mark.exercise("ex11_choice")
def test_choice(compare):
    """Says what melt does."""
    compare.choice("ex11_choice")
