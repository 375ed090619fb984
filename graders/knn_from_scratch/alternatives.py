"""Other right answers, each of which must earn full marks."""

import math
import statistics
from collections import Counter

import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from heldout import alternative


@alternative(of="euclidean")
def with_math_dist(a, b):
    return math.dist(a, b)


@alternative(of="manhattan")
def with_a_generator(a, b):
    return sum(abs(one - other) for one, other in zip(a, b, strict=True))


@alternative(of="minkowski")
def with_a_norm(a, b, p):
    return float(np.linalg.norm(b - a, ord=p))


@alternative(of="distance_matrix")
def nested_lists(A, B, p=2):
    return [[sum(abs(a - b) ** p) ** (1 / p) for b in B] for a in A]


@alternative(of="distance_matrix")
def column_by_column(A, B, p=2):
    return np.column_stack([np.linalg.norm(A - b, ord=p, axis=1) for b in B])


@alternative(of="nearest_neighbours")
def sorted_pairs(X_train, x, k):
    nearest = sorted((math.dist(row, x), index) for index, row in enumerate(X_train))[:k]
    return [[index for _, index in nearest], [distance for distance, _ in nearest]]


@alternative(of="nearest_neighbours")
def partition_then_sort(X_train, x, k):
    distances = np.linalg.norm(X_train - x, axis=1)
    rows = np.argpartition(distances, k - 1)[:k]
    return rows[np.argsort(distances[rows])], np.sort(distances[rows])


@alternative(of="class_probabilities")
def with_a_counter(labels, classes):
    votes = Counter(labels.tolist())
    return tuple(votes[one_class] / len(labels) for one_class in classes.tolist())


@alternative(of="majority_vote")
def smallest_mode(labels):
    return min(statistics.multimode(labels.tolist()))


@alternative(of="KNNClassifier")
class Vectorised:
    def __init__(self, k=5, p=2):
        self.k, self.p = k, p

    def fit(self, X, y):
        self.points = X.copy()
        self.classes, self.codes = np.unique(y, return_inverse=True)
        return self

    def predict(self, X):
        distances = np.linalg.norm(X[:, None] - self.points, ord=self.p, axis=2)
        voters = self.codes[distances.argsort(axis=1)[:, : self.k]]
        return self.classes[np.eye(len(self.classes))[voters].sum(axis=1).argmax(axis=1)]


@alternative(of="KNNClassifier")
class PlainPython:
    def __init__(self, k=5, p=2):
        self.settings = k, p

    def fit(self, X, y):
        self.cases = list(zip(X, y.tolist(), strict=True))
        return self

    def predict(self, X):
        return [self.predict_one(x) for x in X]

    def predict_one(self, x):
        k, p = self.settings
        nearest = sorted(self.cases, key=lambda case: sum(abs(case[0] - x) ** p))[:k]
        return min(statistics.multimode(label for _, label in nearest))


@alternative(of="standardise")
def in_place(X_train, X_test):
    mean, std = np.mean(X_train, 0), np.sqrt(np.var(X_train, 0))
    for X in (X_train, X_test):
        X -= mean
        X /= std
    return [X_train, X_test]


@alternative(of="standardise")
def one_column_at_a_time(X_train, X_test):
    scales = [statistics.NormalDist(c.mean(), statistics.pstdev(c.tolist())) for c in X_train.T]
    return tuple(
        [[scale.zscore(value) for scale, value in zip(scales, row, strict=True)] for row in X]
        for X in (X_train, X_test)
    )


@alternative(of="decision_regions")
def row_by_row(model, x_values, y_values):
    return [model.predict([(x, y) for x in x_values]).tolist() for y in y_values]


@alternative(of="decision_regions")
def as_a_frame(model, x_values, y_values):
    columns = {x: model.predict(np.c_[np.full(len(y_values), x), y_values]) for x in x_values}
    return pd.DataFrame(columns, index=y_values)


@alternative(of="ex07_choice")
def capital_letter():
    return "C"


@alternative(of="accuracy_table")
def columns_in_another_order(X_train, y_train, X_test, y_test, k_values):
    models = [KNeighborsClassifier(k, n_jobs=-1).fit(X_train, y_train) for k in k_values]
    return pd.DataFrame(
        {
            "test_accuracy": [accuracy_score(y_test, m.predict(X_test)) for m in models],
            "train_accuracy": [accuracy_score(y_train, m.predict(X_train)) for m in models],
            "k": k_values,
        },
        index=k_values,
    )


@alternative(of="accuracy_table")
def without_scikit_learn(X_train, y_train, X_test, y_test, k_values):
    def accuracy(X, y, k):
        voters = y_train[np.linalg.norm(X[:, None] - X_train, axis=2).argsort(axis=1)[:, :k]]
        return np.mean([np.bincount(row).argmax() for row in voters] == y)

    table = pd.DataFrame(columns=["k", "train_accuracy", "test_accuracy"])
    for k in k_values:
        table.loc[len(table)] = k, accuracy(X_train, y_train, k), accuracy(X_test, y_test, k)
    return table


@alternative(of="plot_accuracies")
def with_pandas(table):
    return table.plot(x="k", ylabel="accuracy", logx=True, marker="o")


@alternative(of="plot_accuracies")
def with_seaborn(table):
    return sns.lineplot(table.melt("k", value_name="accuracy"), x="k", y="accuracy", hue="variable")


@alternative(of="knn_regress")
def sorts_the_rows(X_train, y_train, X_new, k):
    def predict(x):
        rows = sorted(range(len(X_train)), key=lambda row: math.dist(X_train[row], x))
        return statistics.fmean(y_train[rows[:k]])

    return [predict(x) for x in X_new]


@alternative(of="knn_regress")
def with_a_mask(X_train, y_train, X_new, k):
    ranks = np.linalg.norm(X_new[:, None] - X_train, axis=2).argsort(axis=1).argsort(axis=1)
    return (ranks < k) @ y_train / k


@alternative(of="mse")
def with_a_dot_product(y_true, y_pred):
    errors = y_pred - y_true
    return float(errors @ errors / len(errors))


@alternative(of="r_squared")
def from_the_variance(y_true, y_pred):
    return 1 - np.square(y_true - y_pred).mean() / np.var(y_true)
