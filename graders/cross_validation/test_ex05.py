import pytest
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

pytestmark = pytest.mark.exercise("ex05")


def test_training_share(compare):
    """Gives the share of the rows that each model trains on."""
    for n_folds in (3, 10, 2, 150):
        compare("training_share", n_folds)


@pytest.mark.weight(3)
@pytest.mark.forbid("cross_val_score", "cross_validate", "cross_val_predict")
def test_leave_one_out(compare, draw, example):
    """Predicts each row with the given model, fitted on all the other rows."""
    example("leave_one_out_accuracy(KNeighborsClassifier(3), X, y)")
    compare("leave_one_out_accuracy", KNeighborsClassifier(1), *draw(17, 1))
    compare("leave_one_out_accuracy", NearestCentroid(), *draw(19, 2))
    X, y = draw(13, 3)
    compare("leave_one_out_accuracy", KNeighborsClassifier(3), X, 5 * y + 2)
