import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex09")


def labels(positive, negative, *, tp, fn, fp, tn):
    """Shuffled (y_true, y_pred) with these counts."""
    pairs = [[positive, positive], [positive, negative], [negative, positive], [negative, negative]]
    rows = np.random.default_rng(tp).permutation(np.repeat(pairs, [tp, fn, fp, tn], axis=0))
    return rows[:, 0], rows[:, 1]


def check(compare, *keys):
    for key in keys:
        measure = compare.using(part=key)
        measure("classification_metrics", *labels(1, 0, tp=13, fn=4, fp=9, tn=41))
        measure("classification_metrics", *labels(1, 0, tp=8, fn=21, fp=5, tn=3))


def test_rates(compare):
    """Gives the accuracy, sensitivity and specificity."""
    check(compare, "accuracy", "sensitivity", "specificity")


def test_precision(compare):
    """Gives the precision and F1."""
    check(compare, "precision", "f1")


def test_kappa(compare):
    """Gives Cohen's kappa, also for a model that is worse than chance."""
    check(compare, "kappa")


def check_sensitivity(compare, *args, **kwargs):
    """Sensitivity alone shows which class was taken as positive."""
    compare.using(part="sensitivity")("classification_metrics", *args, **kwargs)


def test_positive(compare):
    """Gives the sensitivity of the class `positive`, which is 1 by default."""
    check_sensitivity(compare, *labels(0, 1, tp=17, fn=6, fp=2, tn=28), positive=0)
    check_sensitivity(compare, *labels(1, 2, tp=6, fn=11, fp=4, tn=19))
    check_sensitivity(compare, *labels(1, -1, tp=15, fn=3, fp=8, tn=12))


def test_words(compare):
    """Works for labels that are words."""
    check_sensitivity(compare, *labels("sick", "well", tp=9, fn=2, fp=14, tn=30), "sick")
    check_sensitivity(compare, *labels("spam", "ham", tp=23, fn=7, fp=3, tn=10), "spam")


def test_all_together(compare):
    """Gives all six measures together, whatever the labels."""
    compare("classification_metrics", *labels(0, 1, tp=11, fn=0, fp=7, tn=5), positive=0)
    compare("classification_metrics", *labels(4, 7, tp=12, fn=5, fp=1, tn=9), positive=4)
    compare("classification_metrics", *labels("yes", "no", tp=7, fn=16, fp=5, tn=22), "yes")
