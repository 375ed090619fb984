"""Other right answers, each of which must earn full marks."""

import itertools
import random

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    PredefinedSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout import alternative


@alternative(of="holdout_scores")
def one_model_reset(X_train, y_train, X_hold, y_hold, k_values):
    model = KNeighborsClassifier(n_jobs=-1).fit(X_train, y_train)
    return np.array(
        [np.mean(model.set_params(n_neighbors=k).predict(X_hold) == y_hold) for k in k_values]
    )


@alternative(of="holdout_scores")
def as_a_series(X_train, y_train, X_hold, y_hold, k_values):
    scores = {}
    for k in k_values:
        scores[k] = accuracy_score(
            y_hold, KNeighborsClassifier(k).fit(X_train, y_train).predict(X_hold)
        )
        print(k, scores[k])
    return pd.Series(scores)


@alternative(of="pick_k")
def by_a_sort_key(k_values, scores, prefer="smallest"):
    sign = {"smallest": -1, "largest": 1}[prefer]
    return max(k_values, key=lambda k: (scores[k_values.index(k)], sign * k))


@alternative(of="pick_k")
def with_idxmax(k_values, scores, prefer="smallest"):
    return pd.Series(scores, index=k_values).sort_index(ascending=prefer == "smallest").idxmax()


@alternative(of="three_way_split")
def class_by_class(X, y, val_share, test_share, seed):
    shuffler = random.Random(seed)
    train, validation, test = [], [], []
    for label in np.unique(y):
        rows = np.flatnonzero(y == label).tolist()
        shuffler.shuffle(rows)
        validation += [rows.pop() for _ in range(int(val_share * sum(y == label)))]
        test += [rows.pop() for _ in range(int(test_share * sum(y == label)))]
        train += rows
    return [data[rows] for data in (X, y) for rows in (train, validation, test)]


@alternative(of="three_way_split")
def training_set_first(X, y, val_share, test_share, seed):
    held = val_share + test_share
    X_train, X_held, y_train, y_held = train_test_split(
        pd.DataFrame(X), pd.Series(y), test_size=held, stratify=y, random_state=seed
    )
    X_val, X_test, y_val, y_test = train_test_split(
        X_held, y_held, test_size=test_share / held, stratify=y_held, random_state=seed + 1
    )
    return X_train, X_val, X_test, y_train, y_val, y_test


@alternative(of="tune_and_refit")
def with_a_predefined_split(X_train, y_train, X_val, y_val, k_values):
    split = PredefinedSplit([-1] * len(y_train) + [0] * len(y_val))
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": k_values[::-1]}, cv=split)
    search.fit(np.r_[X_train, X_val], np.r_[y_train, y_val])
    return search.best_params_["n_neighbors"], search


@alternative(of="tune_and_refit")
def keeps_the_best_so_far(X_train, y_train, X_val, y_val, k_values):
    best_score = -1
    for k in k_values:
        model = KNeighborsClassifier(k).fit(X_train, y_train)
        if (score := model.score(X_val, y_val)) >= best_score:
            best_score, best = score, model
    return [best.n_neighbors, best.fit([*X_val, *X_train], [*y_val, *y_train])]


@alternative(of="ex04_choice")
def capital_letter():
    return "B"


@alternative(of="search_table")
def with_pandas(search):
    results = pd.DataFrame(search.cv_results_)
    folds = results.filter(regex=r"split\d+_test_score")
    table = {"standard_error": folds.sem(axis=1), "mean": folds.mean(axis=1)}
    return pd.DataFrame(table).assign(k=results["param_n_neighbors"])


@alternative(of="search_table")
def from_the_stored_deviation(search):
    results = search.cv_results_
    errors = results["std_test_score"] / (search.n_splits_ - 1) ** 0.5
    return pd.DataFrame(
        {
            "k": results["param_n_neighbors"],
            "mean": results["mean_test_score"],
            "standard_error": errors,
        }
    )


@alternative(of="plot_search")
def pandas_with_error_bars(table):
    ax = table.plot(x="k", y="mean", yerr="standard_error", capsize=3, ylabel="accuracy")
    best = table.nlargest(1, "mean")
    ax.scatter(best["k"], best["mean"], color="red")
    return ax


@alternative(of="plot_search")
def error_bars_and_a_line(table):
    plt.figure()
    plt.errorbar(table["k"], table["mean"], yerr=table["standard_error"], fmt="o-")
    plt.vlines(table.set_index("k")["mean"].idxmax(), 0, 1)
    plt.xlabel("k")
    plt.ylabel("accuracy")
    return plt.gca()


@alternative(of="plot_search")
def with_seaborn(table):
    ax = sns.lineplot(table, x="k", y="mean", marker="o")
    best = table.loc[table["mean"].idxmax()]
    ax.plot(best["k"], best["mean"], "*", markersize=15)
    return ax


@alternative(of="candidates")
def with_product(grid):
    return tuple(
        dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
    )


@alternative(of="count_fits")
def with_parameter_grid(grid, n_folds):
    return 1 + n_folds * len(ParameterGrid(grid))


@alternative(of="search_k_and_p")
def with_loops(X, y, k_values, p_values, cv):
    means = {
        (k, p): cross_val_score(KNeighborsClassifier(k, p=p), X, y, cv=cv).mean()
        for k, p in itertools.product(k_values, p_values)
    }
    return [*max(means, key=means.get), [[means[k, p] for p in p_values] for k in k_values]]


@alternative(of="search_k_and_p")
def with_a_pivot(X, y, k_values, p_values, cv):
    grid = {"p": p_values, "n_neighbors": k_values}
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=cv, n_jobs=-1).fit(X, y)
    table = pd.DataFrame(search.cv_results_).pivot(
        index="param_n_neighbors", columns="param_p", values="mean_test_score"
    )
    return *table.stack().idxmax(), table


@alternative(of="fair_search")
def scales_each_fold_by_hand(X_train, y_train, X_test, y_test, k_values, cv):
    def accuracy(k, X, y, X_held, y_held):
        mean, std = X.mean(axis=0), X.std(axis=0)
        return KNeighborsClassifier(k).fit((X - mean) / std, y).score((X_held - mean) / std, y_held)

    folds = [
        (X_train[a], y_train[a], X_train[b], y_train[b]) for a, b in cv.split(X_train, y_train)
    ]
    means = [np.mean([accuracy(k, *fold) for fold in folds]) for k in k_values]
    k = k_values[np.argmax(means)]
    return k, max(means), accuracy(k, X_train, y_train, X_test, y_test)


@alternative(of="fair_search")
def with_cross_val_score(X_train, y_train, X_test, y_test, k_values, cv):
    models = {k: make_pipeline(StandardScaler(), KNeighborsClassifier(k)) for k in k_values}
    means = {k: cross_val_score(m, X_train, y_train, cv=cv).mean() for k, m in models.items()}
    k = max(means, key=means.get)
    return np.array([k, means[k], models[k].fit(X_train, y_train).score(X_test, y_test)])
