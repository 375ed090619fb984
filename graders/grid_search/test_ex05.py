import pytest
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

pytestmark = pytest.mark.exercise("ex05")

SMALL = 'GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=4)'


@pytest.fixture(scope="session")
def searches(draw):
    """One with 4 folds and training scores, one with a splitter of 12 and an unsorted grid."""
    model, splitter = KNeighborsClassifier(), ShuffleSplit(12, test_size=17, random_state=0)
    return [
        GridSearchCV(model, {"n_neighbors": [1, 6, 15]}, cv=4, return_train_score=True).fit(
            *draw(70, 5)
        ),
        GridSearchCV(model, {"n_neighbors": [21, 2]}, cv=splitter).fit(*draw(70, 6)),
    ]


def test_k(compare, searches):
    """Has a row for each k, in the search's order."""
    for search in searches:
        compare.using(part="k")("search_table", search)


def test_mean(compare, searches, example):
    """Gives the mean of each k's validation scores."""
    example(f"search_table({SMALL}.fit(X, y))", part="mean")
    for search in searches:
        compare.using(part="mean")("search_table", search)


@pytest.mark.weight(2)
def test_standard_error(compare, searches, example):
    """Gives their standard error, for any number of folds."""
    example(f"search_table({SMALL}.fit(X, y))", part="standard_error")
    for search in searches:
        compare.using(part="standard_error")("search_table", search)
