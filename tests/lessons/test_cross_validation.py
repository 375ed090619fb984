"""The lesson's figures, from the instructor's solutions and from the cells that students read."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.model_selection import KFold
from support.lessons import run_lesson


@pytest.fixture(scope="module")
def lesson():
    return run_lesson("cross_validation", optional=["repeats"])


@pytest.mark.parametrize("bias", [0.5, 0.75])
def test_more_flips_give_a_better_estimate(lesson, bias):
    runs = np.array([lesson.running_estimate(lesson.flip_coin(bias, 200, s)) for s in range(1000)])
    for n in (10, 40, 200):
        assert runs[:, n - 1].mean() == pytest.approx(bias, abs=0.02)
        assert runs[:, n - 1].std() == pytest.approx(np.sqrt(bias * (1 - bias) / n), rel=0.1)


def test_folds_are_those_of_scikit_learn(lesson):
    for n in range(2, 20):
        for n_folds in range(2, n + 1):
            expected = list(KFold(n_folds).split(np.zeros(n)))
            np.testing.assert_equal(lesson.kfold_indices(n, n_folds), expected)


def test_training_share(lesson):
    shares = [lesson.training_share(count) for count in lesson.fold_counts]
    assert shares == pytest.approx(np.array(lesson.training_rows) / 150)


def test_sorted_folds_get_nothing_right(lesson):
    assert list(lesson.sorted_scores) == [0, 0, 0]


def test_leave_one_out_is_that_of_scikit_learn(lesson):
    by_hand = lesson.leave_one_out_accuracy(lesson.tree, lesson.X_iris, lesson.y_iris)
    assert by_hand == pytest.approx(lesson.one_out.mean())


def test_the_score_of_kmeans_is_minus_its_objective(lesson):
    model = KMeans(3, n_init=1, random_state=0).fit(lesson.X_iris)
    assert lesson.kmeans_score(lesson.X_iris, model.cluster_centers_) == pytest.approx(
        -model.inertia_
    )
    assert (np.diff(lesson.kmeans_scores) > 0).all()


def test_the_mean_of_100_splits_is_steadier(lesson):
    # The figures are those of all possible splits. Each tolerance is about two standard errors
    # of an estimate from 3,000, plus the figure's rounding.
    scores = np.concatenate(lesson.repeats)
    assert scores.mean() == pytest.approx(0.945, abs=0.002)
    assert lesson.spread_of_means(scores, 1) == pytest.approx(0.039, abs=0.0015)
    assert round(lesson.spread_of_means(scores, 100), 3) == 0.004


def test_the_broken_loop(lesson, monkeypatch):
    arguments = lesson.X_unit, lesson.y_iris, 5, 10
    assert round(lesson.knn_cross_validation(*arguments)[1], 4) == 0.9333
    broken = lesson.broken_cross_validation
    with pytest.raises(ValueError, match="random_state"):
        broken(*arguments)
    monkeypatch.setitem(broken.__globals__, "KFold", lambda n_splits, random_state: KFold(n_splits))
    assert round(broken(*arguments)[1], 4) == 0.9394
