"""Wrong answers. A student whose results match one gets its docstring as the hint."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from heldout import mistake

# Exercise 1


@mistake(of="euclidean")
def no_square_root(a, b):
    """This is the squared distance. One step of the formula is missing."""
    return np.sum((a - b) ** 2)


@mistake(of="euclidean")
def two_features_only(a, b):
    """You used only the first two features. A point can have any number of them."""
    return np.sqrt(np.sum((a[:2] - b[:2]) ** 2))


@mistake(of="manhattan")
def absolute_value_of_the_sum(a, b):
    """Differences of opposite signs cancel in your sum. Make each one positive before you add."""
    return abs(np.sum(a - b))


@mistake(of="minkowski")
def signed_differences(a, b, p):
    """You raised signed differences to the power p. That works only when p is even."""
    return np.sum((a - b) ** p) ** (1 / p)


@mistake(of="minkowski")
def always_a_square_root(a, b, p):
    """You took a square root whatever p is. The root must undo the power."""
    return np.sqrt(np.sum(np.abs(a - b) ** p))


@mistake(of="minkowski")
def root_without_brackets(a, b, p):
    """You divided by p instead of taking a root. Python works out `**` before `/`."""
    return np.sum(np.abs(a - b) ** p) ** 1 / p


# Exercise 2


@mistake(of="distance_matrix")
def matrix_always_of_square_roots(A, B, p=2):
    """You took a square root whatever p is. The root must undo the power."""
    return np.sqrt(np.sum(np.abs(A[:, None] - B[None]) ** p, axis=2))


@mistake(of="distance_matrix")
def row_for_each_of_b(A, B, p=2):
    """Your table is transposed. The rows belong to the points of A."""
    return np.linalg.norm(B[:, None] - A, ord=p, axis=2)


@mistake(of="distance_matrix")
def matrix_ignores_p(A, B, p=2):
    """Your distances are Euclidean whatever p is."""
    return np.linalg.norm(A[:, None] - B, axis=2)


@mistake(of="distance_matrix")
def matrix_without_root(A, B, p=2):
    """You added up the powers but did not take the root."""
    return np.sum(np.abs(A[:, None] - B) ** p, axis=2)


@mistake(of="distance_matrix")
def matrix_of_signed_differences(A, B, p=2):
    """Negative differences stay negative in your sum, unless p is even."""
    return np.sum((A[:, None] - B) ** p, axis=2) ** (1 / p)


# Exercise 3


def distances_to(X, x, p=2):
    return np.linalg.norm(X - x, ord=p, axis=1)


@mistake(of="nearest_neighbours")
def drops_an_equal_point(X_train, x, k):
    """You left out a training point that equals x. It is a neighbour like any other."""
    distances = np.linalg.norm(X_train - x, axis=1)
    indices = [row for row in np.argsort(distances) if distances[row] > 0][:k]
    return indices, distances[indices]


@mistake(of="nearest_neighbours")
def looks_rows_up_by_distance(X_train, x, k):
    """Of points at equal distances you give the same row each time. Sort the rows themselves."""
    distances = list(np.linalg.norm(X_train - x, axis=1))
    nearest = sorted(distances)[:k]
    return [distances.index(distance) for distance in nearest], nearest


@mistake(of="nearest_neighbours")
def skips_the_nearest(X_train, x, k):
    """You left out the nearest point. It counts, even if it equals x."""
    distances = distances_to(X_train, x)
    rows = np.argsort(distances)[1 : k + 1]
    return rows, distances[rows]


@mistake(of="nearest_neighbours")
def squared_distances(X_train, x, k):
    """Your neighbours are right, but the distances that you return are squared."""
    distances = distances_to(X_train, x)
    rows = np.argsort(distances)[:k]
    return rows, distances[rows] ** 2


@mistake(of="nearest_neighbours")
def distances_of_the_first_rows(X_train, x, k):
    """You returned the distances of the first k rows, not those of the neighbours."""
    distances = distances_to(X_train, x)
    return np.argsort(distances)[:k], distances[:k]


@mistake(of="nearest_neighbours")
def distances_first(X_train, x, k):
    """The pair is the wrong way round. Here the indices come first."""
    distances = distances_to(X_train, x)
    rows = np.argsort(distances)[:k]
    return distances[rows], rows


# Exercise 4


@mistake(of="class_probabilities")
def counts_not_shares(labels, classes):
    """These are counts of votes. Probabilities add up to 1."""
    return [np.sum(labels == one_class) for one_class in classes]


@mistake(of="class_probabilities")
def only_classes_with_votes(labels, classes):
    """You listed only the classes that got a vote. Go through `classes` instead."""
    return np.unique(labels, return_counts=True)[1] / len(labels)


@mistake(of="class_probabilities")
def sorts_the_classes(labels, classes):
    """Your shares are in sorted order. They should follow `classes` as it is given."""
    return [np.mean(labels == one_class) for one_class in sorted(classes)]


@mistake(of="majority_vote")
def first_seen_wins(labels):
    """On a tie you return the label that comes first in the array. The smallest should win."""
    return max(labels, key=list(labels).count)


@mistake(of="majority_vote")
def position_of_the_winner(labels):
    """You returned the winner's position among the distinct labels, not the label itself."""
    return np.argmax(np.unique(labels, return_counts=True)[1])


@mistake(of="majority_vote")
def largest_wins(labels):
    """On a tie you return the largest label. The smallest should win."""
    return max((np.sum(labels == label), label) for label in labels)[1]


# Exercise 5


class WorkingClassifier:
    def __init__(self, k=5, p=2):
        self.k, self.p = k, p

    def fit(self, X, y):
        self.X, self.y = X, y
        return self

    def neighbours(self, x):
        return np.argsort(distances_to(self.X, x, self.p))[: self.k]

    def vote(self, labels):
        return max(sorted(labels), key=labels.count)

    def predict(self, X):
        return [self.vote(self.y[self.neighbours(x)].tolist()) for x in X]


@mistake(of="KNNClassifier")
class FitReturnsNothing(WorkingClassifier):
    """Your `fit` stores the data but returns nothing, so `fit(X, y).predict(X)` cannot work."""

    def fit(self, X, y):
        self.X, self.y = X, y


@mistake(of="KNNClassifier")
class IgnoresP(WorkingClassifier):
    """Your classifier uses the Euclidean distance whatever p is."""

    def neighbours(self, x):
        return np.argsort(distances_to(self.X, x))[: self.k]


@mistake(of="KNNClassifier")
class IgnoresK(WorkingClassifier):
    """Your classifier asks five neighbours whatever k is."""

    def neighbours(self, x):
        return np.argsort(distances_to(self.X, x, self.p))[:5]


@mistake(of="KNNClassifier")
class NearestBreaksTies(WorkingClassifier):
    """A tied vote goes to the nearest neighbour's class. It should go to the smallest label."""

    def vote(self, labels):
        return max(labels, key=labels.count)


@mistake(of="KNNClassifier")
class KeepsEarlierData(WorkingClassifier):
    """A second `fit` adds to the earlier training data. It should replace them."""

    def fit(self, X, y):
        if hasattr(self, "X"):
            X, y = np.vstack([self.X, X]), np.concatenate([self.y, y])
        return super().fit(X, y)


# Exercise 6


@mistake(of="standardise")
def statistics_of_the_scaled_set(X_train, X_test):
    """Your test set comes back unchanged. Take the mean and spread before you scale anything."""
    return (X_train - X_train.mean(axis=0)) / X_train.std(axis=0), X_test


@mistake(of="standardise")
def each_set_by_itself(X_train, X_test):
    """You scaled the test set by its own mean and spread. Use the training set's for both."""
    return [(X - X.mean(axis=0)) / X.std(axis=0) for X in (X_train, X_test)]


@mistake(of="standardise")
def learns_from_both_sets(X_train, X_test):
    """Your mean and spread come from both sets together, so the test set leaks into training."""
    both = np.vstack([X_train, X_test])
    return [(X - both.mean(axis=0)) / both.std(axis=0) for X in (X_train, X_test)]


@mistake(of="standardise")
def one_mean_for_all_columns(X_train, X_test):
    """You used one mean and one spread for the whole table. Each column needs its own."""
    return [(X - X_train.mean()) / X_train.std() for X in (X_train, X_test)]


@mistake(of="standardise")
def sample_standard_deviation(X_train, X_test):
    """Your standard deviation divides by n - 1. This exercise asks for n."""
    return [(X - X_train.mean(axis=0)) / X_train.std(axis=0, ddof=1) for X in (X_train, X_test)]


# Exercise 7


@mistake(of="decision_regions")
def row_for_each_x(model, x_values, y_values):
    """Your table has a row for each x value. In a picture, rows go with y."""
    return [model.predict([(x, y) for y in y_values]) for x in x_values]


@mistake(of="decision_regions")
def features_swapped(model, x_values, y_values):
    """You gave the model the points as (y, x). Its first feature is x."""
    return [model.predict([(y, x) for x in x_values]) for y in y_values]


@mistake(of="decision_regions")
def not_reshaped(model, x_values, y_values):
    """Your predictions are one long list. Give them the shape of the grid."""
    return model.predict([(x, y) for y in y_values for x in x_values])


@mistake(of="decision_regions")
def reshaped_in_the_wrong_order(model, x_values, y_values):
    """You listed the points column by column, but `reshape` fills a table row by row."""
    points = [(x, y) for x in x_values for y in y_values]
    return model.predict(points).reshape(len(y_values), len(x_values))


@mistake(of="ex07_choice")
def not_its_own_neighbour():
    """`predict` cannot tell that a row was in the training set, and finds it at distance 0."""
    return "a"


@mistake(of="ex07_choice")
def blames_rounding():
    """Standardising does not round, and it moves a flower the same way in `fit` and `predict`."""
    return "b"


@mistake(of="ex07_choice")
def blames_stiffness():
    """Look at the first panel again: one neighbour gives the most flexible border of all."""
    return "d"


# Exercise 8


def as_table(k_values, scores):
    return pd.DataFrame(scores, columns=["train_accuracy", "test_accuracy"]).assign(k=k_values)


def both_scores(k, train, test):
    model = KNeighborsClassifier(k).fit(*train)
    return model.score(*train), model.score(*test)


@mistake(of="accuracy_table")
def refits_on_the_test_set(X_train, y_train, X_test, y_test, k_values):
    """You fitted a model on the test set before scoring it there. Fit on the training set only."""
    sets = (X_train, y_train), (X_test, y_test)
    return as_table(
        k_values, [[KNeighborsClassifier(k).fit(*s).score(*s) for s in sets] for k in k_values]
    )


@mistake(of="accuracy_table")
def errors_not_accuracies(X_train, y_train, X_test, y_test, k_values):
    """These are error rates. Accuracy is the share of predictions that are right."""
    scores = [both_scores(k, (X_train, y_train), (X_test, y_test)) for k in k_values]
    return as_table(k_values, 1 - np.array(scores))


@mistake(of="accuracy_table")
def scales_again(X_train, y_train, X_test, y_test, k_values):
    """You standardised the features. This exercise uses them as they are given."""
    scale = StandardScaler().fit(X_train).transform
    train, test = (scale(X_train), y_train), (scale(X_test), y_test)
    return as_table(k_values, [both_scores(k, train, test) for k in k_values])


@mistake(of="accuracy_table")
def k_never_reaches_the_model(X_train, y_train, X_test, y_test, k_values):
    """Every row has the scores of the default, five neighbours. Pass k to the model."""
    scores = both_scores(5, (X_train, y_train), (X_test, y_test))
    return as_table(k_values, [scores] * len(k_values))


def two_curves(x, table, labels=("train", "test")):
    _, ax = plt.subplots()
    for column, label in zip(["train_accuracy", "test_accuracy"], labels, strict=True):
        ax.plot(x, table[column], label=label)
    ax.set(xlabel="k", ylabel="accuracy")
    ax.legend()
    return ax


@mistake(of="plot_accuracies")
def against_the_row_number(table):
    """Your x axis shows the row number. Plot against the column `k`."""
    return two_curves(range(len(table)), table)


@mistake(of="plot_accuracies")
def legend_never_shown(table):
    """Nothing says which curve is which. Labels show only after a call to `legend`."""
    ax = two_curves(table["k"], table)
    ax.get_legend().remove()
    return ax


@mistake(of="plot_accuracies")
def y_axis_unlabelled(table):
    """Your y axis has no label. pandas labels only the x axis for you."""
    return table.plot(x="k")


# Exercise 9


def neighbour_targets(X_train, y_train, X_new, k, p=2):
    return np.array([y_train[np.argsort(distances_to(X_train, x, p))[:k]] for x in X_new])


@mistake(of="knn_regress")
def median_of_the_neighbours(X_train, y_train, X_new, k):
    """You took the median of the neighbours' targets. The prediction is their mean."""
    return np.median(neighbour_targets(X_train, y_train, X_new, k), axis=1)


@mistake(of="knn_regress")
def stored_as_integers(X_train, y_train, X_new, k):
    """With integer targets your means lose their decimals. An integer array cannot hold them."""
    return neighbour_targets(X_train, y_train, X_new, k).mean(axis=1).astype(y_train.dtype)


@mistake(of="knn_regress")
def one_mean_for_all_rows(X_train, y_train, X_new, k):
    """You averaged over all the new rows at once. Each row needs its own mean."""
    return neighbour_targets(X_train, y_train, X_new, k).mean()


@mistake(of="knn_regress")
def manhattan_neighbours(X_train, y_train, X_new, k):
    """You found the neighbours by Manhattan distance. Square the differences before adding them."""
    return neighbour_targets(X_train, y_train, X_new, k, p=1).mean(axis=1)


# Exercise 10


@mistake(of="mse")
def square_of_the_mean(y_true, y_pred):
    """This is the square of the mean error, in which errors cancel. Square each one first."""
    return np.mean(y_true - y_pred) ** 2


@mistake(of="mse")
def absolute_errors(y_true, y_pred):
    """This is the mean absolute error. The errors should be squared."""
    return np.mean(np.abs(y_true - y_pred))


@mistake(of="mse")
def sum_of_squares(y_true, y_pred):
    """This is the sum of the squared errors, not their mean."""
    return np.sum((y_true - y_pred) ** 2)


@mistake(of="mse")
def root_mean_square(y_true, y_pred):
    """This is the root of the MSE. The MSE itself stays in squared units."""
    return np.sqrt(np.mean((y_true - y_pred) ** 2))


@mistake(of="r_squared")
def squared_correlation(y_true, y_pred):
    """This is the squared correlation, which overlooks predictions that are all too high or low."""
    return np.corrcoef(y_true, y_pred)[0, 1] ** 2


@mistake(of="r_squared")
def spread_of_the_predictions(y_true, y_pred):
    """Your denominator measures the spread of the predictions. It should use the true values."""
    return 1 - np.mean((y_true - y_pred) ** 2) / np.var(y_pred)


@mistake(of="r_squared")
def centred_on_the_predictions(y_true, y_pred):
    """Your denominator subtracts the mean of the predictions, not that of the true values."""
    return 1 - np.sum((y_true - y_pred) ** 2) / np.sum((y_true - y_pred.mean()) ** 2)
