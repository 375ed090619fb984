from sklearn import metrics

from heldout import alternative, mistake


def from_counts(tn, fp, fn, tp):
    return {
        "accuracy": (tp + tn) / (tp + tn + fp + fn),
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "precision": tp / (tp + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "kappa": 2 * (tp * tn - fn * fp) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
    }


def measures_of(y_true, y_pred, positive):
    return from_counts(*metrics.confusion_matrix(y_true == positive, y_pred == positive).ravel())


@mistake(of="classification_metrics")
def divides_by_the_predicted_negatives(y_true, y_pred, positive=1):
    """Your specificity is a share of the rows predicted negative, not of the truly negative."""
    truly, called = y_true == positive, y_pred == positive
    chance = truly.mean() * called.mean() + (1 - truly.mean()) * (1 - called.mean())
    return {
        "accuracy": np.mean(truly == called),
        "sensitivity": called[truly].mean(),
        "specificity": 1 - truly[~called].mean(),
        "precision": truly[called].mean(),
        "f1": 2 * np.sum(truly & called) / (truly.sum() + called.sum()),
        "kappa": (np.mean(truly == called) - chance) / (1 - chance),
    }


@mistake(of="classification_metrics")
def ignores_positive(y_true, y_pred, positive=1):
    """You took the label that sorts last as positive, as `confusion_matrix` lays them out."""
    return from_counts(*metrics.confusion_matrix(y_true, y_pred).ravel())


@mistake(of="classification_metrics")
def swaps_the_two_errors(y_true, y_pred, positive=1):
    """Your false positives and false negatives are swapped. Check which array is the truth."""
    return measures_of(y_pred, y_true, positive)


@mistake(of="classification_metrics")
def reads_the_matrix_backwards(y_true, y_pred, positive=1):
    """Your positive and negative classes are swapped. Check which corner holds the TP."""
    counts = metrics.confusion_matrix(y_true == positive, y_pred == positive).ravel()
    return from_counts(*counts[::-1])


@mistake(of="classification_metrics")
def gives_the_false_positive_rate(y_true, y_pred, positive=1):
    """Your specificity is the share of negatives that are predicted wrongly, not rightly."""
    measures = measures_of(y_true, y_pred, positive)
    return measures | {"specificity": 1 - measures["specificity"]}


@mistake(of="classification_metrics")
def averages_for_f1(y_true, y_pred, positive=1):
    """Your F1 is the ordinary mean of precision and sensitivity. It should be the harmonic mean."""
    measures = measures_of(y_true, y_pred, positive)
    return measures | {"f1": (measures["precision"] + measures["sensitivity"]) / 2}


@mistake(of="classification_metrics")
def takes_chance_as_a_half(y_true, y_pred, positive=1):
    """Your kappa takes the accuracy by chance as 0.5. It depends on the shares of the classes."""
    measures = measures_of(y_true, y_pred, positive)
    return measures | {"kappa": 2 * measures["accuracy"] - 1}


@alternative(of="classification_metrics")
def with_scikit_learn(y_true, y_pred, positive=1):
    (negative,) = set(y_true) - {positive}
    return {
        "kappa": metrics.cohen_kappa_score(y_true, y_pred),
        "f1": metrics.f1_score(y_true, y_pred, pos_label=positive),
        "precision": metrics.precision_score(y_true, y_pred, pos_label=positive),
        "specificity": metrics.recall_score(y_true, y_pred, pos_label=negative),
        "sensitivity": metrics.recall_score(y_true, y_pred, pos_label=positive),
        "accuracy": metrics.accuracy_score(y_true, y_pred),
    }


@alternative(of="classification_metrics")
def with_a_crosstab(y_true, y_pred, positive=1):
    table = pd.crosstab(y_true == positive, y_pred == positive)
    return pd.Series(from_counts(*table.to_numpy().ravel()))
