"""Wrong answers. A student whose results match one gets its docstring as the hint."""

import statistics

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import KFold, check_cv, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from heldout import mistake

# Exercise 1


def guess(y, kind, for_labels=statistics.mode, for_numbers=np.mean):
    if kind not in ("classification", "regression"):
        raise ValueError(kind)
    return (for_labels if kind == "classification" else for_numbers)(y)


@mistake(of="baseline_guess")
def median_for_regression(y, kind):
    """You guessed the median. The guess with the lowest squared error is the mean."""
    return guess(y, kind, for_numbers=np.median)


@mistake(of="baseline_guess")
def count_of_the_label(y, kind):
    """You returned how often the most common label occurs, and not the label itself."""
    return guess(y, kind, for_labels=lambda y: np.unique(y, return_counts=True)[1].max())


@mistake(of="baseline_guess")
def largest_label(y, kind):
    """You returned the largest label, and not the most common one."""
    return guess(y, kind, for_labels=max)


@mistake(of="baseline_guess")
def everything_else_is_regression(y, kind):
    """You treat every kind but classification as regression. Other kinds should raise an error."""
    return statistics.mode(y) if kind == "classification" else np.mean(y)


@mistake(of="ex01_choice")
def types_as_classes():
    """Classification learns from known labels. Which of the tasks has none?"""
    return "a"


@mistake(of="ex01_choice")
def minutes_as_classes():
    """For each target, ask whether a guess can be nearly right, or only right or wrong."""
    return "b"


@mistake(of="ex01_choice")
def route_as_a_quantity():
    """A target written as a number is not always a quantity. Would its average mean anything?"""
    return "c"


# Exercise 2


@mistake(of="flip_coin")
def bias_is_tails(bias, n, seed):
    """Your coin comes up tails with probability `bias`. That should be the chance of heads."""
    return (np.random.default_rng(seed).random(n) > bias).astype(int)


@mistake(of="flip_coin")
def always_fair(bias, n, seed):
    """Your coin is fair whatever `bias` is."""
    return np.random.default_rng(seed).integers(0, 2, n)


@mistake(of="flip_coin")
def seeded_for_each_flip(bias, n, seed):
    """You start the generator again for every flip, so all the flips are the same."""
    return [int(np.random.default_rng(seed).random() < bias) for _ in range(n)]


@mistake(of="flip_coin")
def exact_number_of_heads(bias, n, seed):
    """You shuffled a fixed number of heads. With independent flips that number varies."""
    return np.random.default_rng(seed).permutation(np.arange(n) < round(bias * n))


@mistake(of="running_estimate")
def divides_by_all_flips(flips):
    """You divided by the total number of flips. Divide by the number so far."""
    return np.cumsum(flips) / len(flips)


@mistake(of="running_estimate")
def final_estimate_only(flips):
    """This is only the last estimate. Return one for each flip."""
    return np.mean(flips)


# Exercise 3


def with_training_rows(n, folds):
    return [(np.setdiff1d(np.arange(n), fold), fold) for fold in folds]


def blocks(n, starts, sizes):
    rows = np.arange(n)
    folds = [rows[start : start + size] for start, size in zip(starts, sizes, strict=False)]
    return [(np.setdiff1d(rows, fold), fold) for fold in folds]


@mistake(of="kfold_indices")
def spare_rows_in_the_first_fold(n, n_folds):
    """You put all the spare rows in the first fold. They go to the first folds, one each."""
    sizes = [n // n_folds + n % n_folds, *[n // n_folds] * (n_folds - 1)]
    return blocks(n, np.cumsum([0, *sizes]), sizes)


@mistake(of="kfold_indices")
def rounds_the_size_up(n, n_folds):
    """All your folds but the last are of the larger size. Sizes should differ by one at most."""
    size = -(-n // n_folds)
    return blocks(n, range(0, size * n_folds, size), [size] * n_folds)


@mistake(of="kfold_indices")
def starts_by_its_own_size(n, n_folds):
    """Your smaller folds start too early, and overlap. Each starts where the one before ends."""
    sizes = [n // n_folds + (fold < n % n_folds) for fold in range(n_folds)]
    return blocks(n, [fold * size for fold, size in enumerate(sizes)], sizes)


@mistake(of="kfold_indices")
def drops_the_spare_rows(n, n_folds):
    """When the rows do not divide evenly, the last few are never validated."""
    return with_training_rows(n, np.arange(n - n % n_folds).reshape(n_folds, -1))


@mistake(of="kfold_indices")
def spare_rows_in_the_last_fold(n, n_folds):
    """You put all the spare rows in the last fold. They go to the first folds, one each."""
    return with_training_rows(n, np.split(np.arange(n), np.arange(1, n_folds) * (n // n_folds)))


@mistake(of="kfold_indices")
def deals_like_cards(n, n_folds):
    """You dealt the rows out in turn. Each fold should be a block of consecutive rows."""
    return with_training_rows(n, [np.arange(start, n, n_folds) for start in range(n_folds)])


@mistake(of="kfold_indices")
def validation_first(n, n_folds):
    """Your pairs are the wrong way round. The training indices come first."""
    return [pair[::-1] for pair in with_training_rows(n, np.array_split(np.arange(n), n_folds))]


# Exercise 4


def marked(splits, n, training=0, validation=1, unused=-1):
    rows = np.arange(n)
    return np.array(
        [
            np.select([np.isin(rows, a), np.isin(rows, b)], [training, validation], unused)
            for a, b in splits
        ]
    )


@mistake(of="membership")
def unused_counts_as_training(splits, n):
    """Rows that a split does not use show as training rows. They need a mark of their own."""
    return marked(splits, n, unused=0)


@mistake(of="membership")
def marks_swapped(splits, n):
    """You marked training with 1 and validation with 0. Each pair has its training rows first."""
    return marked(splits, n, training=1, validation=0)


@mistake(of="membership")
def column_for_each_split(splits, n):
    """Your table is transposed. It should have a row for each split."""
    return marked(splits, n).T


def heat_map(table, **labels):
    _, ax = plt.subplots()
    ax.imshow(table)
    ax.set(**labels)
    return ax


@mistake(of="plot_membership")
def splits_along_x(table):
    """Your map is on its side. The rows of data go along the x axis."""
    return heat_map(table.T, xlabel="split", ylabel="row")


@mistake(of="plot_membership")
def two_shades_only(table):
    """Unused rows look just like training rows in your map. Draw the table's three values."""
    return heat_map(table == 1, xlabel="row", ylabel="split")


@mistake(of="plot_membership")
def no_labels(table):
    """The map is right, but nothing says what its axes are."""
    return heat_map(table)


# Exercise 5


@mistake(of="training_share")
def validation_share(n_folds):
    """This is the share that is held out. Each model trains on all the other folds."""
    return 1 / n_folds


@mistake(of="training_share")
def as_a_percentage(n_folds):
    """This is a percentage. Give a share between 0 and 1."""
    return 100 - 100 / n_folds


@mistake(of="leave_one_out_accuracy")
def nothing_left_out(model, X, y):
    """This is the training accuracy. Each row was still in the data of the model that scored it."""
    return model.fit(X, y).score(X, y)


def verdicts(model, X, y):
    return [
        model.fit(np.delete(X, row, axis=0), np.delete(y, row)).score(X[[row]], y[[row]])
        for row in range(len(y))
    ]


@mistake(of="leave_one_out_accuracy")
def divides_by_the_training_size(model, X, y):
    """You divided by the size of a training set. There is one prediction for every row."""
    return sum(verdicts(model, X, y)) / (len(y) - 1)


@mistake(of="leave_one_out_accuracy")
def ignores_the_model(model, X, y):
    """You used one nearest neighbour instead of the model that you were given."""
    return np.mean(verdicts(KNeighborsClassifier(1), X, y))


# Exercise 6


@mistake(of="shuffle_splits")
def seeded_for_each_split(n, n_splits, n_validation, seed):
    """All your splits are the same. Seed the generator once, and shuffle again for each split."""
    order = np.random.default_rng(seed).permutation(n)
    return [(order[n_validation:], order[:n_validation])] * n_splits


@mistake(of="shuffle_splits")
def draws_with_replacement(n, n_splits, n_validation, seed):
    """You drew rows with replacement, so a validation set can hold the same row twice."""
    rng = np.random.default_rng(seed)
    return with_training_rows(n, [rng.choice(n, n_validation) for _ in range(n_splits)])


@mistake(of="shuffle_splits")
def views_of_one_array(n, n_splits, n_validation, seed):
    """Your splits are slices of one array, so each shuffle changes the earlier splits too."""
    rng, order, splits = np.random.default_rng(seed), np.arange(n), []
    for _ in range(n_splits):
        rng.shuffle(order)
        splits.append((order[n_validation:], order[:n_validation]))
    return splits


@mistake(of="shuffle_splits")
def random_blocks(n, n_splits, n_validation, seed):
    """Your validation sets are blocks of consecutive rows. Any choice of rows should come up."""
    starts = np.random.default_rng(seed).integers(0, n - n_validation + 1, n_splits)
    return with_training_rows(n, [np.arange(start, start + n_validation) for start in starts])


# Exercise 7


def trees(depths, seed=0):
    return [DecisionTreeClassifier(max_depth=depth, random_state=seed) for depth in depths]


@mistake(of="depth_scores")
def default_folds(X, y, depths, cv):
    """You used the default five folds instead of the splitter `cv`."""
    return [cross_val_score(tree, X, y).mean() for tree in trees(depths)]


@mistake(of="depth_scores")
def another_seed(X, y, depths, cv):
    """Your trees have a seed of their own. Use the `random_state` that the exercise gives."""
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=42) for depth in depths]
    return [cross_val_score(tree, X, y, cv=cv).mean() for tree in trees]


@mistake(of="depth_scores")
def training_accuracy(X, y, depths, cv):
    """These are training accuracies, which only rise with depth. Cross-validate each tree."""
    return [tree.fit(X, y).score(X, y) for tree in trees(depths)]


@mistake(of="depth_scores")
def every_fold_score(X, y, depths, cv):
    """You returned every fold's score. Give one mean for each depth."""
    return [cross_val_score(tree, X, y, cv=cv) for tree in trees(depths)]


@mistake(of="depth_scores")
def depth_never_reaches_the_tree(X, y, depths, cv):
    """Every score is that of a tree with no limit. Pass each depth to the tree."""
    return [cross_val_score(tree, X, y, cv=cv).mean() for tree in trees([None] * len(depths))]


# Exercise 8


def distances(X, centres):
    return np.linalg.norm(X[:, None] - centres, axis=2)


@mistake(of="kmeans_score")
def plain_sum_of_distances(X, centres):
    """This is the plain sum of the distances. They should be squared, and the sum negated."""
    return np.linalg.norm(X[:, None] - centres[None], axis=2).min(axis=1).sum()


@mistake(of="kmeans_score")
def objective_itself(X, centres):
    """This is the objective, where lower is better. A score must be higher when it is better."""
    return np.sum(distances(X, centres).min(axis=1) ** 2)


@mistake(of="kmeans_score")
def distances_not_squared(X, centres):
    """You added up the distances. The objective adds up their squares."""
    return -np.sum(distances(X, centres).min(axis=1))


@mistake(of="kmeans_score")
def mean_not_sum(X, centres):
    """You averaged over the points. The objective is a sum."""
    return -np.mean(distances(X, centres).min(axis=1) ** 2)


@mistake(of="kmeans_score")
def nearest_point_to_each_centre(X, centres):
    """You found each centre's nearest point. Find each point's nearest centre."""
    return -np.sum(distances(X, centres).min(axis=0) ** 2)


@mistake(of="ex08_choice")
def trusts_the_best_score():
    """Holding rows out exposes overfitting only if the score can get worse. Try 30 clusters."""
    return "b"


@mistake(of="ex08_choice")
def suspects_a_leak():
    """`cross_val_score` fits on the training rows alone, and KMeans never sees the species."""
    return "c"


@mistake(of="ex08_choice")
def reads_the_sign_backwards():
    """It is the objective that should be low. The score already has the minus sign."""
    return "d"


# Exercise 9


def full_groups(scores, group_size):
    return scores[: len(scores) - len(scores) % group_size].reshape(-1, group_size)


@mistake(of="spread_of_means")
def cuts_at_minus_zero(scores, group_size):
    """With no scores left over, you keep none. A slice that ends at -0 is empty."""
    kept = scores[: -(len(scores) % group_size)]
    return kept.reshape(-1, group_size).mean(axis=1).std(ddof=1)


@mistake(of="spread_of_means")
def population_deviation(scores, group_size):
    """Your standard deviation divides by the number of groups. NumPy's default is `ddof=0`."""
    return full_groups(scores, group_size).mean(axis=1).std()


@mistake(of="spread_of_means")
def keeps_the_short_group(scores, group_size):
    """You counted the leftover scores as one more group. Their mean is noisier, so drop them."""
    starts = range(0, len(scores), group_size)
    return np.std([scores[start : start + group_size].mean() for start in starts], ddof=1)


@mistake(of="spread_of_means")
def groups_not_consecutive(scores, group_size):
    """Your groups are not consecutive scores. `reshape` fills a table row by row."""
    return full_groups(scores, group_size).reshape(group_size, -1).mean(axis=0).std(ddof=1)


@mistake(of="spread_of_means")
def formula_instead(scores, group_size):
    """This is what the square-root rule predicts. The exercise measures the groups' own means."""
    return scores.std(ddof=1) / np.sqrt(group_size)


# Exercise 10


def fold_scores(X, y, k, cv):
    model, folds = KNeighborsClassifier(k), check_cv(cv, y, classifier=True).split(X, y)
    return [model.fit(X[fit], y[fit]).score(X[held], y[held]) for fit, held in folds]


@mistake(of="knn_cross_validation")
def folds_of_one_size(X, y, k, n_folds):
    """Your folds are all of one size, so the rows that are left over are never validated."""
    held = np.arange(len(y)) // (len(y) // n_folds) == np.arange(n_folds)[:, None]
    scores = [KNeighborsClassifier(k).fit(X[~v], y[~v]).score(X[v], y[v]) for v in held]
    return scores, np.mean(scores)


@mistake(of="knn_cross_validation")
def last_fold_twice(X, y, k, n_folds):
    """The error is gone, but the quiet fault is still there. Count your scores."""
    scores = fold_scores(X, y, k, KFold(n_folds))
    scores.append(scores[-1])
    return scores, np.mean(scores)


@mistake(of="knn_cross_validation")
def turns_shuffling_on(X, y, k, n_folds):
    """You silenced the error by shuffling, which changes the folds. They should stay in order."""
    scores = fold_scores(X, y, k, KFold(n_folds, shuffle=True, random_state=42))
    return scores, np.mean(scores)


@mistake(of="knn_cross_validation")
def stratified_folds(X, y, k, n_folds):
    """Your folds are stratified. That is what a plain number as `cv` means for a classifier."""
    scores = fold_scores(X, y, k, n_folds)
    return scores, np.mean(scores)


@mistake(of="knn_cross_validation")
def drops_the_last_fold(X, y, k, n_folds):
    """Now the last fold is not scored at all. Every fold should count once."""
    scores = fold_scores(X, y, k, KFold(n_folds))[:-1]
    return scores, np.mean(scores)
