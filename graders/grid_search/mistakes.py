"""Wrong answers. A student whose results match one gets its docstring as the hint."""

import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, ParameterGrid, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout import mistake


def accuracies(train, held_out, k_values):
    return [KNeighborsClassifier(k).fit(*train).score(*held_out) for k in k_values]


def joined(X, y, X_more, y_more):
    return np.vstack([X, X_more]), np.concatenate([y, y_more])


# Exercise 1


@mistake(of="holdout_scores")
def scores_the_training_set(X_train, y_train, X_hold, y_hold, k_values):
    """These are training accuracies. Score each model on rows that it was not fitted on."""
    return accuracies((X_train, y_train), (X_train, y_train), k_values)


@mistake(of="holdout_scores")
def fits_on_the_held_out_set(X_train, y_train, X_hold, y_hold, k_values):
    """You fitted the models on the held-out set. They may learn only from the training set."""
    return accuracies((X_hold, y_hold), (X_hold, y_hold), k_values)


@mistake(of="holdout_scores")
def counts_k_from_one(X_train, y_train, X_hold, y_hold, k_values):
    """You tried k = 1, 2, 3 and so on, instead of the values in `k_values`."""
    return accuracies((X_train, y_train), (X_hold, y_hold), range(1, len(k_values) + 1))


@mistake(of="holdout_scores")
def sorts_k(X_train, y_train, X_hold, y_hold, k_values):
    """Your accuracies go by ascending k. They should follow `k_values` as it is given."""
    return accuracies((X_train, y_train), (X_hold, y_hold), sorted(k_values))


# Exercise 2


@mistake(of="pick_k")
def sorts_k_without_its_scores(k_values, scores, prefer="smallest"):
    """You sorted `k_values` but not the scores, so they no longer go together."""
    tied = [k for k, score in zip(sorted(k_values), scores, strict=True) if score == max(scores)]
    return max(tied) if prefer == "largest" else min(tied)


@mistake(of="pick_k")
def position_plus_one(k_values, scores, prefer="smallest"):
    """You worked k out from its position. That holds only when `k_values` is 1, 2, 3 and so on."""
    places = np.flatnonzero(np.equal(scores, max(scores)))
    return places[-1 if prefer == "largest" else 0] + 1


@mistake(of="pick_k")
def first_or_last_in_the_list(k_values, scores, prefer="smallest"):
    """You took the first or last of the tied k in the list, but the list may be in any order."""
    places = np.flatnonzero(np.equal(scores, max(scores)))
    return k_values[places[-1 if prefer == "largest" else 0]]


@mistake(of="pick_k")
def ignores_prefer(k_values, scores, prefer="smallest"):
    """The smallest k wins your ties whatever `prefer` says."""
    return min(np.array(k_values)[np.equal(scores, max(scores))])


# Exercise 3


def split_twice(X, y, second_share, test_share, seed, stratify=(True, True)):
    X_rest, X_test, y_rest, y_test = train_test_split(
        X, y, test_size=test_share, stratify=y if stratify[0] else None, random_state=seed
    )
    X_train, X_val, y_train, y_val = train_test_split(
        X_rest,
        y_rest,
        test_size=second_share,
        stratify=y_rest if stratify[1] else None,
        random_state=seed,
    )
    return X_train, X_val, X_test, y_train, y_val, y_test


@mistake(of="three_way_split")
def share_of_the_remainder(X, y, val_share, test_share, seed):
    """You took `val_share` of the rows left after the test set. It is a share of all the rows."""
    return split_twice(X, y, val_share, test_share, seed)


@mistake(of="three_way_split")
def not_stratified(X, y, val_share, test_share, seed):
    """Neither of your splits is stratified, so the mix of classes is left to chance."""
    return split_twice(X, y, val_share / (1 - test_share), test_share, seed, (False, False))


@mistake(of="three_way_split")
def stratified_once(X, y, val_share, test_share, seed):
    """Your first split is stratified, but the second is not."""
    return split_twice(X, y, val_share / (1 - test_share), test_share, seed, (True, False))


@mistake(of="three_way_split")
def splits_the_whole_twice(X, y, val_share, test_share, seed):
    """Your second split starts from all the rows again, so test rows turn up in another part."""
    _, X_test, _, y_test = train_test_split(
        X, y, test_size=test_share, stratify=y, random_state=seed
    )
    X_train, X_val, y_train, y_val = train_test_split(
        X, y, test_size=val_share, stratify=y, random_state=seed
    )
    return X_train, X_val, X_test, y_train, y_val, y_test


@mistake(of="three_way_split")
def the_lessons_seed(X, y, val_share, test_share, seed):
    """You kept the lesson's `random_state=37`, so `seed` has no effect."""
    return split_twice(X, y, val_share / (1 - test_share), test_share, 37)


# Exercise 4


def largest_best(train, held_out, k_values):
    return max(zip(accuracies(train, held_out, k_values), k_values, strict=True))[1]


@mistake(of="tune_and_refit")
def no_refit(X_train, y_train, X_val, y_val, k_values):
    """Your k is right, but the model that you return has never seen the validation rows."""
    k = largest_best((X_train, y_train), (X_val, y_val), k_values)
    return k, KNeighborsClassifier(k).fit(X_train, y_train)


@mistake(of="tune_and_refit")
def fits_twice(X_train, y_train, X_val, y_val, k_values):
    """Your final model knows only the validation rows. A second `fit` forgets the first."""
    k = largest_best((X_train, y_train), (X_val, y_val), k_values)
    return k, KNeighborsClassifier(k).fit(X_train, y_train).fit(X_val, y_val)


@mistake(of="tune_and_refit")
def smallest_wins(X_train, y_train, X_val, y_val, k_values):
    """The smallest k wins your ties, as it does with `argmax`. Here the largest should."""
    k = k_values[np.argmax(accuracies((X_train, y_train), (X_val, y_val), k_values))]
    return k, KNeighborsClassifier(k).fit(*joined(X_train, y_train, X_val, y_val))


@mistake(of="tune_and_refit")
def refits_the_last_k(X_train, y_train, X_val, y_val, k_values):
    """You refitted the model that the loop ended on, which has the last k and not the best."""
    k = largest_best((X_train, y_train), (X_val, y_val), k_values)
    return k, KNeighborsClassifier(k_values[-1]).fit(*joined(X_train, y_train, X_val, y_val))


@mistake(of="tune_and_refit")
def joins_before_tuning(X_train, y_train, X_val, y_val, k_values):
    """The models that you compared were fitted on the rows that scored them, so k = 1 wins."""
    both = joined(X_train, y_train, X_val, y_val)
    k = largest_best(both, (X_val, y_val), k_values)
    return k, KNeighborsClassifier(k).fit(*both)


@mistake(of="ex04_choice")
def switches_after_the_test():
    """Once the test set has helped to choose k, what job is it doing?"""
    return "a"


@mistake(of="ex04_choice")
def reports_the_validation_score():
    """That score is the one that made k = 7 the winner, so it includes the winner's luck."""
    return "c"


@mistake(of="ex04_choice")
def reports_the_training_score():
    """That would be a training accuracy: the model has seen every flower that scores it."""
    return "d"


# Exercise 5


def table_of(search, errors):
    results = search.cv_results_
    k, mean = list(results["param_n_neighbors"]), results["mean_test_score"]
    return pd.DataFrame({"k": k, "mean": mean, "standard_error": errors})


def fold_columns(search, pattern=r"split\d+_test"):
    return pd.DataFrame(search.cv_results_).filter(regex=pattern)


@mistake(of="search_table")
def means_of_training_scores_too(search):
    """Training scores are mixed into your means. Their columns start with "split" too."""
    scores = fold_columns(search, "^split")
    return table_of(search, scores.sem(axis=1)).assign(mean=scores.mean(axis=1))


@mistake(of="search_table")
def population_deviation(search):
    """Your standard deviation divides by K, as `std_test_score` does. It should divide by K - 1."""
    return table_of(search, search.cv_results_["std_test_score"] / np.sqrt(search.n_splits_))


@mistake(of="search_table")
def deviation_not_error(search):
    """This is the standard deviation of the fold scores. The standard error takes one more step."""
    return table_of(search, fold_columns(search).std(axis=1))


@mistake(of="search_table")
def training_scores_too(search):
    """You took every column that starts with "split", and that includes training scores."""
    return table_of(search, fold_columns(search, "^split").sem(axis=1))


@mistake(of="search_table")
def assumes_five_folds(search):
    """Your formula assumes five folds. A fitted search knows how many it used."""
    return table_of(search, fold_columns(search).std(axis=1) / np.sqrt(5))


def marked_curve(x, y, mark):
    _, ax = plt.subplots()
    ax.plot(x, y)
    ax.axvline(mark)
    ax.set(xlabel="k", ylabel="accuracy")
    return ax


@mistake(of="plot_search")
def marks_the_position(table):
    """You marked the row number of the best mean, and not the k in that row."""
    return marked_curve(table["k"], table["mean"], table["mean"].argmax())


@mistake(of="plot_search")
def marks_the_largest_k(table):
    """You marked the largest k. The best k is the one with the highest mean."""
    return marked_curve(table["k"], table["mean"], table["k"].max())


@mistake(of="plot_search")
def against_the_row_number(table):
    """Your x axis shows the row number. Plot against the column `k`."""
    return marked_curve(range(len(table)), table["mean"], table["mean"].argmax())


# Exercise 6


@mistake(of="candidates")
def zips_the_values(grid):
    """You paired first values with first and second with second. A grid has every combination."""
    return [dict(zip(grid, values, strict=True)) for values in zip(*grid.values(), strict=False)]


@mistake(of="candidates")
def sorts_the_names(grid):
    """You sorted the names, as `ParameterGrid` does. Keep the order of the dict."""
    return list(ParameterGrid(grid))


@mistake(of="candidates")
def tuples_not_dicts(grid):
    """Your combinations are bare values. Each should be a dict from the names to the values."""
    return list(itertools.product(*grid.values()))


@mistake(of="count_fits")
def forgets_the_refit(grid, n_folds):
    """You are one short. What does the search do after it has picked the winner?"""
    return math.prod(map(len, grid.values())) * n_folds


@mistake(of="count_fits")
def adds_the_lengths(grid, n_folds):
    """You added the numbers of values. Each value of one setting meets every value of the next."""
    return sum(map(len, grid.values())) * n_folds + 1


# Exercise 7


def mean_scores(X, y, k_values, p_values, cv):
    models = [[KNeighborsClassifier(k, p=p) for p in p_values] for k in k_values]
    return np.array([[cross_val_score(m, X, y, cv=cv).mean() for m in row] for row in models])


def best_pair(table, k_values, p_values):
    row, column = np.unravel_index(table.argmax(), table.shape)
    return k_values[row], p_values[column]


@mistake(of="search_k_and_p")
def row_for_each_p(X, y, k_values, p_values, cv):
    """Your table is transposed. It should have a row for each k."""
    table = mean_scores(X, y, k_values, p_values, cv)
    return *best_pair(table, k_values, p_values), table.T


@mistake(of="search_k_and_p")
def positions_not_values(X, y, k_values, p_values, cv):
    """You returned the row and column of the best mean, instead of their k and p."""
    table = mean_scores(X, y, k_values, p_values, cv)
    return *np.unravel_index(table.argmax(), table.shape), table


@mistake(of="search_k_and_p")
def ignores_the_splitter(X, y, k_values, p_values, cv):
    """You used the default five folds instead of the splitter `cv`."""
    table = mean_scores(X, y, k_values, p_values, 5)
    return *best_pair(table, k_values, p_values), table


@mistake(of="search_k_and_p")
def p_never_reaches_the_model(X, y, k_values, p_values, cv):
    """All your columns are the same, because `p` never reaches the model."""
    table = mean_scores(X, y, k_values, [2] * len(p_values), cv)
    return *best_pair(table, k_values, p_values), table


# Exercise 8


def report(train, test, k_values, cv, *steps):
    model = make_pipeline(*steps, KNeighborsClassifier())
    search = GridSearchCV(model, {"kneighborsclassifier__n_neighbors": k_values}, cv=cv).fit(*train)
    return k_values[search.best_index_], search.best_score_, search.score(*test)


@mistake(of="fair_search")
def unrepaired(X_train, y_train, X_test, y_test, k_values, cv):
    """These are the results of `leaky_search`. Follow the test rows through it, line by line."""
    return leaky_search(X_train, y_train, X_test, y_test, k_values, cv)


@mistake(of="fair_search")
def scales_before_the_folds(X_train, y_train, X_test, y_test, k_values, cv):
    """The test set is safe now, but your scaler has seen the validation rows of every fold."""
    scale = StandardScaler().fit(X_train).transform
    return report((scale(X_train), y_train), (scale(X_test), y_test), k_values, cv)


@mistake(of="fair_search")
def scaler_still_sees_the_test_set(X_train, y_train, X_test, y_test, k_values, cv):
    """You search on the training rows, but your scaler still learns from all the rows."""
    scale = StandardScaler().fit(np.vstack([X_train, X_test])).transform
    return report((scale(X_train), y_train), (scale(X_test), y_test), k_values, cv)


@mistake(of="fair_search")
def still_searches_all_rows(X_train, y_train, X_test, y_test, k_values, cv):
    """Your scaling is repaired, but the search is still fitted on the test rows too."""
    everything = joined(X_train, y_train, X_test, y_test)
    return report(everything, (X_test, y_test), k_values, cv, StandardScaler())


@mistake(of="fair_search")
def scales_the_test_set_by_itself(X_train, y_train, X_test, y_test, k_values, cv):
    """You fitted a second scaler to the test set. It must be scaled as the training set was."""
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": k_values}
    search = GridSearchCV(model, grid, cv=cv).fit(X_train, y_train)
    knn = search.best_estimator_[-1]
    accuracy = knn.score(StandardScaler().fit_transform(X_test), y_test)
    return knn.n_neighbors, search.best_score_, accuracy


@mistake(of="fair_search")
def drops_the_scaler(X_train, y_train, X_test, y_test, k_values, cv):
    """You removed the scaling along with the leak. The model should still standardise."""
    return report((X_train, y_train), (X_test, y_test), k_values, cv)
