import pytest
from sklearn.model_selection import KFold, StratifiedKFold

pytestmark = pytest.mark.exercise("ex07")

CV = KFold(3, shuffle=True, random_state=2)


@pytest.fixture(scope="session")
def cases(draw):
    """An oblong grid and a square one. Each has one best pair, away from the diagonal."""
    return [(*draw(80, 19), [1, 6, 17], [1, 3], CV), (*draw(80, 18), [3, 11], [1, 2], CV)]


def test_table(compare, student, reference, cases, example):
    """Gives the mean accuracies, with a row for each k and a column for each p."""
    example("search_k_and_p(X, y, [1, 3, 5], [2, 3], StratifiedKFold(4))", part=2)
    for case in cases:
        _, _, table = student.search_k_and_p(*case)
        compare.values(table, reference.search_k_and_p(*case)[2], "The table")


def test_best_pair(compare, student, reference, cases):
    """Returns the k and the p with the highest mean."""
    for case in cases:
        best_k, best_p, _ = student.search_k_and_p(*case)
        k, p, _ = reference.search_k_and_p(*case)
        compare.values(best_k, k, "The best k")
        compare.values(best_p, p, "The best p")


def test_usual_folds(compare, draw):
    """Gives the best k, the best p and the table for five stratified folds."""
    compare("search_k_and_p", *draw(70, 21), [1, 5, 13], [1, 2], StratifiedKFold(5))
