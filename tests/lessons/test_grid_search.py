"""The lesson's figures, from the instructor's solutions and from the cells that students read."""

import numpy as np
import pytest
from support.lessons import run_lesson

K_VALUES = list(range(1, 20))


@pytest.fixture(scope="module")
def lesson():
    return run_lesson("grid_search", optional=["all_iris"])


def flowers(lesson, rows):
    return lesson.X_iris[rows], lesson.y_iris[rows]


def test_tuned_on_the_test_set(lesson):
    scores = lesson.holdout_scores(
        *flowers(lesson, lesson.train_rows), *flowers(lesson, lesson.test_rows), K_VALUES
    )
    assert (lesson.pick_k(K_VALUES, scores), round(max(scores), 3)) == (1, 0.974)
    assert scores.count(max(scores)) == 14
    assert scores == list(lesson.test_curve)


def test_tuned_on_validation_and_refitted(lesson):
    sets = *flowers(lesson, lesson.fit_rows), *flowers(lesson, lesson.validation_rows)
    scores = lesson.holdout_scores(*sets, K_VALUES)
    k, model = lesson.tune_and_refit(*sets, K_VALUES)
    assert k == lesson.pick_k(K_VALUES, scores, prefer="largest") == 7
    assert [k for k, score in zip(K_VALUES, scores, strict=True) if score == 1.0] == [3, 5, 7]
    assert scores == list(lesson.tuning_curve)
    assert round(model.score(lesson.X_test, lesson.y_test), 3) == 0.947


def test_grid_search_with_five_folds(lesson):
    table = lesson.search_table(lesson.search).set_index("k")
    assert (table["mean"].idxmax(), round(table["mean"].max(), 3)) == (3, 0.964)
    assert round(lesson.search.score(lesson.X_test, lesson.y_test), 3) == 0.974


def test_the_plot_check_shows_the_real_means(lesson):
    k, means = lesson.drawn.lines[0].get_data()
    table = lesson.search_table(lesson.search).set_index("k")
    np.testing.assert_allclose(means, table.loc[k, "mean"], atol=0.0005)


def test_all_of_iris_with_ten_folds(lesson):
    assert lesson.wide_search.best_params_ == {"n_neighbors": 13}
    assert lesson.wide_search.best_score_ == pytest.approx(0.98)


def test_leaks_find_a_signal_in_noise(lesson):
    assert lesson.leaky_scores.mean() > 0.8
    assert lesson.fair_scores.mean() == pytest.approx(0.5, abs=0.05)
    assert lesson.claimed == 1.0
