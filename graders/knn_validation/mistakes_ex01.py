from collections import Counter

from heldout import alternative, mistake


def count_values(values):
    unique, counts = np.unique(values, return_counts=True)
    return pd.DataFrame({"unique": unique, "counts": counts})


@mistake(of="unique_probabilities")
def takes_class_0(model, X):
    """These are the probabilities of class 0. `predict_proba` has a column for each class."""
    return count_values(model.predict_proba(X)[:, 0])


@mistake(of="unique_probabilities")
def pools_both_classes(model, X):
    """You counted the probabilities of both classes together, so each row was counted twice."""
    return count_values(model.predict_proba(X))


@mistake(of="unique_probabilities")
def counts_predicted_labels(model, X):
    """You counted the predicted labels. The exercise asks for the probabilities behind them."""
    return count_values(model.predict(X))


@mistake(of="unique_probabilities")
def orders_by_count(model, X):
    """Your rows are ordered by their counts, as `value_counts` leaves them, not by probability."""
    counts = pd.Series(model.predict_proba(X)[:, 1]).value_counts()
    return pd.DataFrame({"unique": counts.index, "counts": counts.to_numpy()})


@mistake(of="unique_probabilities")
def rounds_to_two_decimals(model, X):
    """You rounded the probabilities to two decimals, which can merge distinct ones."""
    return count_values(model.predict_proba(X)[:, 1].round(2))


@mistake(of="unique_probabilities")
def rounds_to_three_decimals(model, X):
    """You rounded the probabilities to three decimals. Return them as the model gives them."""
    return count_values(model.predict_proba(X)[:, 1].round(3))


@mistake(of="max_unique_probabilities")
def forgets_no_votes(k):
    """You are one short. What if none of the neighbours is of class 1?"""
    return k


@mistake(of="max_unique_probabilities")
def counts_voting_patterns(k):
    """You counted who votes for what. The probability depends only on how many vote for class 1."""
    return 2**k


@alternative(of="unique_probabilities")
def by_value_counts(model, X):
    table = pd.DataFrame({"unique": model.predict_proba(X)[:, 1]})
    return table.value_counts().reset_index(name="counts").sort_values("unique")


@alternative(of="unique_probabilities")
def by_counter(model, X):
    tally = Counter(float(1 - first) for first, _ in model.predict_proba(X))
    return pd.DataFrame([{"counts": tally[value], "unique": value} for value in sorted(tally)])


@alternative(of="max_unique_probabilities")
def by_listing_them(k):
    return np.unique(np.arange(k + 1) / k).size
