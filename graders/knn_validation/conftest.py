"""Hidden inputs. Seeds are chosen so that each mistake changes the result; `verify` proves it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture(scope="session")
def rows():
    """Draws (X, y): features on very different scales, a noisy curved boundary, a third of 1s."""

    def draw(count, seed):
        a, b, c, noise = np.random.default_rng(seed).normal(size=(4, count))
        y = (a + b**2 + 0.6 * noise > 1.4).astype(int)
        return np.column_stack([0.01 * a, 5000 + 800 * b, np.exp(c)]), y

    return draw


@pytest.fixture(scope="session")
def frame(rows):
    """Draws the same as a DataFrame and a Series, with an index that is not in order."""

    def draw(count, seed):
        X, y = rows(count, seed)
        index = np.random.default_rng(seed).permutation(count)
        return pd.DataFrame(X, index, ["X1", "X2", "X3"]), pd.Series(y, index, name="y")

    return draw


@pytest.fixture(scope="session")
def knn():
    """Makes the lesson's model."""
    return lambda k: Pipeline([("scaler", StandardScaler()), ("knn", KNeighborsClassifier(k))])


@pytest.fixture
def compare(compare):
    names = {
        "best_k_on_train[0]": "the best k",
        "best_k_on_train[1]": "the list of accuracies",
        "best_k_on_holdout[0]": "the best k",
        "best_k_on_holdout[1]": "the list of accuracies",
        "select_then_test[0]": "the chosen k",
        "select_then_test[1]": "the test accuracy",
        "fold_indices[0]": "the training part",
        "fold_indices[1]": "the validation part",
    }
    return compare.using(names=names)
