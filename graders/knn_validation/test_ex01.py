import pytest
from sklearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.exercise("ex01")


@pytest.mark.weight(2)
def test_knn(compare, rows, knn, example):
    """unique_probabilities counts each probability of class 1, in ascending order."""
    example("unique_probabilities(make_knn(3).fit(X, y), X)")
    X, _ = rows(50, seed=2)
    compare("unique_probabilities", knn(7).fit(*rows(120, seed=1)), X)


def test_few_rows(compare, rows, knn):
    """unique_probabilities is right where only some of the probabilities occur."""
    X, _ = rows(12, seed=3)
    compare("unique_probabilities", knn(41).fit(*rows(120, seed=1)), X)


def test_other_classifier(compare, rows):
    """unique_probabilities works for a classifier that is not KNN."""
    tree = DecisionTreeClassifier(min_samples_leaf=13, random_state=0).fit(*rows(120, seed=4))
    X, _ = rows(70, seed=5)
    compare("unique_probabilities", tree, X)


def test_most(compare):
    """max_unique_probabilities is right for small, large, odd and even k."""
    for k in [8, 1, 2, 25, 601]:
        compare("max_unique_probabilities", k)
