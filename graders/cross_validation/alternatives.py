"""Other right answers, each of which must earn full marks."""

import math
import random
import statistics
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from heldout import alternative


@alternative(of="baseline_guess")
def with_a_counter(y, kind):
    match kind:
        case "regression":
            return sum(y) / len(y)
        case "classification":
            return Counter(y.tolist()).most_common(1)[0][0]
    raise ValueError


@alternative(of="baseline_guess")
def with_pandas(y, kind):
    if kind not in {"classification", "regression"}:
        raise ValueError(f"unknown kind: {kind}")
    return pd.Series(y).mode()[0] if kind == "classification" else pd.Series(y).mean()


@alternative(of="ex01_choice")
def capital_d():
    return "D"


@alternative(of="flip_coin")
def with_the_random_module(bias, n, seed):
    random.seed(seed)
    return [random.random() < bias for _ in range(n)]


@alternative(of="flip_coin")
def with_the_global_generator(bias, n, seed):
    np.random.seed(seed)
    return np.random.choice([1.0, 0.0], size=n, p=[bias, 1 - bias])


@alternative(of="running_estimate")
def expanding_mean(flips):
    return pd.Series(flips).expanding().mean()


@alternative(of="kfold_indices")
def with_lists(n, n_folds):
    size, spare = divmod(n, n_folds)
    splits, start = [], 0
    for fold in range(n_folds):
        stop = start + size + (fold < spare)
        splits.append([[*range(start), *range(stop, n)], range(start, stop)])
        start = stop
    return splits


@alternative(of="kfold_indices")
def with_masks(n, n_folds):
    fold_of = np.sort(np.arange(n) % n_folds)
    return tuple((np.where(fold_of != f)[0], np.where(fold_of == f)[0]) for f in range(n_folds))


@alternative(of="membership")
def nested_lists(splits, n):
    return [[1 if row in b else 0 if row in a else -1 for row in range(n)] for a, b in splits]


@alternative(of="membership")
def as_a_frame(splits, n):
    rows = [dict.fromkeys(train, 0) | dict.fromkeys(validation, 1) for train, validation in splits]
    return pd.DataFrame(rows).reindex(columns=range(n)).fillna(-1)


@alternative(of="plot_membership")
def with_seaborn(table):
    return sns.heatmap(pd.DataFrame(table).rename_axis(index="split", columns="row"))


@alternative(of="plot_membership")
def with_pcolormesh(table):
    figure, ax = plt.subplots()
    figure.colorbar(ax.pcolormesh(table, edgecolors="white"))
    ax.set_xlabel("sample")
    ax.set_ylabel("fold")
    return ax


@alternative(of="training_share")
def all_but_one_fold(n_folds):
    return 1 - 1 / n_folds


@alternative(of="leave_one_out_accuracy")
def with_the_splitter(model, X, y):
    splits = LeaveOneOut().split(X)
    return np.mean([clone(model).fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits])


@alternative(of="shuffle_splits")
def with_sample(n, n_splits, n_validation, seed):
    sampler = random.Random(seed)
    drawn = [sampler.sample(range(n), n_validation) for _ in range(n_splits)]
    return [[[row for row in range(n) if row not in rows], rows] for rows in drawn]


@alternative(of="shuffle_splits")
def sorts_random_keys(n, n_splits, n_validation, seed):
    orders = np.random.RandomState(seed).rand(n_splits, n).argsort(axis=1)
    return [(np.sort(order[:-n_validation]), np.sort(order[-n_validation:])) for order in orders]


@alternative(of="depth_scores")
def with_a_grid_search(X, y, depths, cv):
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": depths}, cv=cv)
    return search.fit(X, y).cv_results_["mean_test_score"]


@alternative(of="depth_scores")
def with_a_loop(X, y, depths, cv):
    means = []
    for depth in depths:
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
        means.append(
            statistics.fmean(tree.fit(X[a], y[a]).score(X[b], y[b]) for a, b in cv.split(X, y))
        )
    return tuple(means)


@alternative(of="kmeans_score")
def point_by_point(X, centres):
    return -sum(min(math.dist(x, centre) for centre in centres) ** 2 for x in X)


@alternative(of="kmeans_score")
def assigns_first(X, centres):
    nearest = np.argmin([np.linalg.norm(X - centre, axis=1) for centre in centres], axis=0)
    return -(np.linalg.norm(X - centres[nearest]) ** 2)


@alternative(of="ex08_choice")
def capital_a():
    return "A"


@alternative(of="spread_of_means")
def with_slices(scores, group_size):
    stops = range(group_size, len(scores) + 1, group_size)
    return statistics.stdev(statistics.fmean(scores[stop - group_size : stop]) for stop in stops)


@alternative(of="spread_of_means")
def with_a_rolling_mean(scores, group_size):
    return pd.Series(scores).rolling(group_size).mean()[group_size - 1 :: group_size].std()


@alternative(of="knn_cross_validation")
def without_kfold(X, y, k, n_folds):
    scores = []
    for fold in np.array_split(np.arange(len(y)), n_folds):
        model = KNeighborsClassifier(k).fit(np.delete(X, fold, axis=0), np.delete(y, fold))
        scores.append(np.mean(model.predict(X[fold]) == y[fold]))
    return [tuple(scores), sum(scores) / n_folds]
