"""The lesson's figures, from the instructor's solutions and from the cells that students read."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from support.lessons import COURSE, run_lesson

CALIFORNIA = COURSE.parent / "shared" / "data" / "cal_housing.csv.gz"


@pytest.fixture(scope="module")
def lesson():
    return run_lesson("knn_from_scratch")


@pytest.fixture(scope="module")
def iris(lesson):
    return lesson.X_train, lesson.y_train, lesson.X_test, lesson.y_test


def rounded(values):
    return np.round(values, 3).tolist()


def regression_by_hand(lesson, X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    X_train, X_test = lesson.standardise(X_train, X_test)
    batches = np.array_split(X_test, len(X_test) // 20)  # all the distances at once take 4 GB
    predicted = np.concatenate([lesson.knn_regress(X_train, y_train, rows, 50) for rows in batches])
    return lesson.r_squared(y_test, predicted), lesson.mse(y_test, predicted)


@pytest.mark.parametrize(
    ("k", "expected"), [(3, [0.892, 0.633]), (9, [0.858, 0.700]), (36, [0.817, 0.733])]
)
def test_iris_accuracies(lesson, iris, k, expected):
    [row] = lesson.accuracy_table(*iris, [k]).itertuples()
    assert rounded([row.train_accuracy, row.test_accuracy]) == expected
    assert rounded(lesson.region_scores[k]) == expected


def test_one_neighbour_depends_on_ties(lesson):
    assert round(lesson.region_scores[1][0], 3) == 0.933
    assert sorted(rounded(lesson.tied_scores)) == [0.567, 0.600]


def test_duplicates_explain_every_training_error_of_one_neighbour(lesson, iris):
    X, y, _, _ = iris
    wrong = lesson.KNNClassifier(k=1).fit(X, y).predict(X) != y
    has_a_twin_of_another_species = ((lesson.distance_matrix(X, X) == 0) & (y[:, None] != y)).any(1)
    assert wrong.sum() == 8
    assert has_a_twin_of_another_species[wrong].all()


def test_the_class_gives_the_same_accuracies_where_ties_do_not_matter(lesson, iris):
    X_train, y_train, X_test, y_test = iris
    model = lesson.KNNClassifier(k=36).fit(X_train, y_train)
    scores = [np.mean(model.predict(X) == y) for X, y in [(X_train, y_train), (X_test, y_test)]]
    assert rounded(scores) == [0.817, 0.733]


def test_the_written_question_shows_the_real_curves(lesson):
    for line, column in zip(lesson.drawn.lines, ["train_accuracy", "test_accuracy"], strict=True):
        np.testing.assert_allclose(line.get_xydata(), lesson.iris_table[["k", column]], atol=0.005)


def test_diabetes(lesson):
    r2, _ = regression_by_hand(lesson, lesson.diabetes.data, lesson.diabetes.target)
    assert rounded([r2, lesson.diabetes_r2]) == [0.328, 0.328]


@pytest.mark.skipif(not CALIFORNIA.exists(), reason="California Housing is not in the repository")
def test_california_housing(lesson):
    names = "longitude latitude age rooms bedrooms population households income value"
    raw = pd.read_csv(CALIFORNIA, names=names.split())
    per_household = raw[["rooms", "bedrooms", "population"]].div(raw["households"], axis=0)
    X = np.hstack([raw[["income", "age", "population", "latitude", "longitude"]], per_household])
    y = raw["value"].to_numpy() / 100_000
    assert np.round(regression_by_hand(lesson, X, y), 2).tolist() == [0.68, 0.42]
