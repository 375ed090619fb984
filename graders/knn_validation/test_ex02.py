import pytest
from sklearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.exercise("ex02")


@pytest.mark.weight(2)
def test_unseen_rows(compare, rows, knn, example):
    """Scores the model as it was fitted, on the rows that are given."""
    example("accuracy_two_ways(make_knn(3).fit(X, y), X_new, y_new)")
    model = knn(3).fit(*rows(120, seed=1))
    compare("accuracy_two_ways", model, *rows(73, seed=2))
    compare("accuracy_two_ways", model, *rows(31, seed=3))


def test_other_classifier(compare, rows):
    """Works for a classifier that is not KNN."""
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(*rows(120, seed=4))
    compare("accuracy_two_ways", tree, *rows(61, seed=5))
    compare("accuracy_two_ways", tree, *rows(47, seed=6))
