import pytest
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

exercise = pytest.mark.exercise("ex10")


@pytest.fixture(scope="session")
def search(knn):
    def make(k_values, cv, **options):
        return GridSearchCV(knn(5), {"knn__n_neighbors": k_values}, cv=cv, **options)

    return make


@pytest.fixture(scope="session")
def fitted(search, frame):
    splitter = StratifiedKFold(2, shuffle=True, random_state=2)
    return search([1, 7, 21], splitter, return_train_score=True).fit(*frame(94, seed=164))


@pytest.fixture(scope="session")
def fitted_on_many_folds(search, frame):
    return search([2, 9], 12).fit(*frame(130, seed=3))


@exercise
def test_stored(compare, fitted, example):
    """stored_cv_scores gives the validation score in each fold, for the best k."""
    search = 'GridSearchCV(make_knn(1), {"knn__n_neighbors": [1, 3]}, cv=StratifiedKFold(2))'
    example(f"stored_cv_scores({search}.fit(X, y))")
    compare("stored_cv_scores", fitted)


@exercise
def test_stored_many_folds(compare, fitted_on_many_folds):
    """stored_cv_scores gives every fold, in order, however many there are."""
    compare("stored_cv_scores", fitted_on_many_folds)


@exercise
@pytest.mark.weight(2)
def test_nested(compare, fitted, frame):
    """nested_cv_scores repeats the whole search in each outer fold."""
    outer = KFold(3, shuffle=True, random_state=2)
    compare("nested_cv_scores", fitted, *frame(94, seed=164), outer)


@exercise
def test_nested_unfitted(compare, search, frame):
    """nested_cv_scores works for a search that has not been fitted."""
    outer = StratifiedKFold(2, shuffle=True, random_state=7)
    compare("nested_cv_scores", search([3, 12], 3), *frame(110, seed=12), outer)


@pytest.mark.exercise("ex10_choice")
def test_choice(compare):
    """Says why the stored and the nested scores differ."""
    compare.choice("ex10_choice")
