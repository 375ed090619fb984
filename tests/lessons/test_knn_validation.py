"""The solutions give the known figures, and the lesson's text agrees with its code."""

import warnings

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import make_moons
from sklearn.model_selection import StratifiedKFold
from support.lessons import run_lesson

SEEDS = [0, 1, 2, 3, 4]
TEN_FOLDS = StratifiedKFold(10, shuffle=True, random_state=1)


@pytest.fixture(scope="module")
def lesson():
    with warnings.catch_warnings(action="error"):
        return run_lesson("knn_validation", ["ex05_experiment", "ex06_experiment", "full_search"])


@pytest.fixture
def train(lesson):
    return lesson.X_train, lesson.y_train


@pytest.fixture
def test(lesson):
    return lesson.X_test, lesson.y_test


def summary(lesson, sample_size, k_values):
    curves = lesson.accuracy_curves(lesson.X_pop, lesson.y_pop, sample_size, k_values, SEEDS)
    return lesson.summarise_curves(curves, k_values)


def test_600_neighbours_give_165_probabilities(lesson, train):
    table = lesson.unique_probabilities(lesson.make_knn(600).fit(*train), train[0]).round(6)
    assert len(table) == 165
    assert table.iloc[[0, -1]].to_numpy().tolist() == [[0.333333, 51], [0.666667, 85]]
    assert [lesson.max_unique_probabilities(k) for k in [600, 3]] == [601, 4]


@pytest.mark.parametrize(("k", "accuracy"), [(600, 0.81375), (2, 0.9725)])
def test_training_accuracy(lesson, train, k, accuracy):
    model = lesson.make_knn(k).fit(*train)
    assert lesson.accuracy_two_ways(model, *train) == approx((accuracy, accuracy))


def test_the_best_k_on_the_training_set(lesson, train):
    k, accuracies = lesson.best_k_on_train(*train, list(range(2, 25)))
    assert (k, max(accuracies), min(accuracies)) == approx((3, 0.9775, 0.96625))
    assert lesson.rows_right / 800 == approx(accuracies[:12])


def test_the_best_k_on_the_test_set_is_a_tie(lesson, train, test):
    k, accuracies = lesson.best_k_on_holdout(*train, *test, list(range(2, 10)))
    assert (k, max(accuracies)) == approx((2, 0.96))
    assert (np.flatnonzero(np.isclose(accuracies, 0.96)) + 2).tolist() == [2, 4]


def test_the_bars_show_overfitting_and_underfitting(lesson):
    overfitted, balanced, underfitted = lesson.bars.to_numpy()
    assert overfitted[0] == 0 and overfitted[1] > balanced[1]
    assert min(underfitted) > 3 * max(balanced)


def test_the_irreducible_error_is_about_3_percent(lesson):
    """The best rule compares the true densities: Gaussian noise around each clean moon."""
    arcs, labels = make_moons(200, shuffle=False)
    X, y = lesson.X_pop[:20_000], lesson.y_pop[:20_000]
    density = np.exp(-((X[:, None] - arcs) ** 2).sum(axis=2) / (2 * 0.2**2))
    assert np.mean((density @ (2 * labels - 1) > 0) != y) == approx(0.03, abs=0.003)


def test_larger_samples_agree_better_and_stay_below_1(lesson):
    small, large = (summary(lesson, size, lesson.small_k) for size in [1000, 20_000])
    assert (round(small["std"].mean(), 3), round(large["std"].mean(), 3)) == (0.011, 0.003)
    assert large["mean"].max() < 0.98


def test_a_very_large_k_lowers_the_accuracy_and_raises_its_spread(lesson):
    table = summary(lesson, 1000, list(range(200, 351, 30)))
    assert table["mean"].is_monotonic_decreasing
    assert table["mean"].iloc[[0, -1]].round(2).tolist() == [0.92, 0.86]
    assert round(table["std"].mean(), 3) == 0.023


def test_the_plot_check_shows_the_real_errors(lesson, train, test):
    errors = lesson.error_curves(*train, *test, list(lesson.moons_errors["k"]))
    assert lesson.moons_errors.to_numpy() == approx(errors.to_numpy())


def test_the_search_by_hand_equals_grid_search_cv(lesson, train):
    k_values = [1, 4, 9, 60]
    mine = lesson.manual_grid_search(*train, k_values, lesson.five_folds)
    grid = {"knn__n_neighbors": k_values}
    theirs = lesson.GridSearchCV(
        lesson.make_knn(1), grid, cv=lesson.five_folds, return_train_score=True
    ).fit(*train)
    assert theirs.best_params_ == {"knn__n_neighbors": mine["best_k"]}
    for part in ["train", "test"]:
        for fold in range(5):
            stored = theirs.cv_results_[f"split{fold}_{part}_score"]
            assert mine[f"{part}_scores"][:, fold] == approx(stored)


def test_the_mixed_data(lesson):
    raw, clean = lesson.raw, lesson.clean
    assert raw.shape == (1000, 5)
    assert raw["y"].mean() == 0.65
    assert raw["X4"].nunique() == 2
    assert round(raw["X1"].corr(raw["X3"]), 2) == -0.97
    assert (raw.isna().sum().sum(), (raw["X2"] > 10).sum()) == (6, 4)
    assert len(clean) == 990 and clean.notna().all(axis=None)


def test_the_thorough_search(lesson):
    k_values = lesson.wide_grid
    assert (len(set(k_values)), k_values[0], k_values[-1]) == (15, 3, len(lesson.X_mix) // 2)
    assert repr(lesson.full_search.cv) == repr(TEN_FOLDS)
    assert round(lesson.full_search.best_score_, 2) == 0.94


def test_nested_scores_are_below_the_stored_ones(lesson):
    assert lesson.nested.mean() < lesson.stored.mean()


def test_knn_beats_logistic_regression_on_the_mixed_data(lesson):
    scores = lesson.compare_models(lesson.rivals, lesson.X_mix, lesson.y_mix, TEN_FOLDS)
    by_model = scores.groupby("model")["accuracy"]
    assert by_model.mean().round(2).to_dict() == {"KNN": 0.94, "logistic regression": 0.82}
    assert by_model.min()["KNN"] > by_model.max()["logistic regression"]
    assert lesson.best_model(scores) == "KNN"
    assert scores.round(3).equals(lesson.ten_fold_scores)
