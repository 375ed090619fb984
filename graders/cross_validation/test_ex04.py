import numpy as np
import pytest
from sklearn.model_selection import KFold, ShuffleSplit

pytestmark = pytest.mark.exercise("ex04")


def test_folds(compare):
    """Marks validation rows with 1 and training rows with 0, a row for each split."""
    for n, splitter in [(7, KFold(3)), (9, KFold(4, shuffle=True, random_state=1))]:
        compare("membership", list(splitter.split(np.zeros(n))), n)


def test_unused_rows(compare):
    """Gives the right table when a split leaves rows unused, which are -1."""
    splits = list(ShuffleSplit(3, test_size=2, train_size=4, random_state=0).split(np.zeros(8)))
    compare("membership", splits, 8)
    compare("membership", splits[:1], 10)
