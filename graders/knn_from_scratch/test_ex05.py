import numpy as np
import pytest

pytestmark = [pytest.mark.exercise("ex05"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.fixture
def check(student, reference, compare):
    def check_predictions(X, y, X_new, **settings):
        model = student.KNNClassifier(**settings)
        model.fit(X, y)
        expected = reference.KNNClassifier(**settings).fit(X, y).predict(X_new)
        arguments = ", ".join(f"{name}={value}" for name, value in settings.items())
        compare.values(model.predict(X_new), expected, f"KNNClassifier({arguments}).predict(X)")

    return check_predictions


@pytest.fixture(scope="session")
def two_classes(blobs):
    """With two classes and an odd k, no vote ties."""
    return blobs.X_train, (blobs.y_train == 1).astype(int), blobs.X_test


@pytest.mark.weight(2)
def test_vote(student, compare, check, two_classes):
    """Predicts the majority among the k nearest training points."""
    X, y = np.array([[0.0], [1], [3], [7], [8.5]]), np.array([0, 1, 0, 1, 1])
    model = student.KNNClassifier(k=3)
    model.fit(X, y)
    what = "After fit(np.array([[0.0], [1], [3], [7], [8.5]]), np.array([0, 1, 0, 1, 1])) with k=3"
    compare.values(model.predict(np.array([[0.9], [5.2]])), [0, 1], f"{what}, predict(X)")
    X, y, X_new = two_classes
    for k in (7, 1, 15):
        check(X, y, X_new, k=k, p=2)
    check(X, y, X[:30], k=3, p=2)
    check(X, y, X_new[:1], k=3, p=2)


def test_order(check, two_classes):
    """Predicts rightly by the Minkowski distance of order p."""
    for p in (1, 3, 1.5):
        check(*two_classes, k=3, p=p)


def test_defaults(check, two_classes):
    """Predicts rightly with the defaults, k=5 and p=2."""
    X, y, X_new = two_classes
    check(X, y, np.vstack([X_new, X]))
    check(X, y, X_new, k=3)


def test_labels(check, two_classes):
    """Predicts the right labels, whether they are integers or strings."""
    X, y, X_new = two_classes
    for names in ([40, -3], ["rowan", "ash"]):
        check(X, np.array(names)[y], X_new, k=5)


def test_ties(check, blobs):
    """Predicts rightly where votes tie: the smallest label wins."""
    for k in (2, 6):
        check(blobs.X_train, blobs.y_train, blobs.X_test, k=k)


def test_fit(student, reference, compare, two_classes):
    """Predicts rightly after `fit`, which returns the model and replaces only its own data."""
    X, y, X_new = two_classes
    model = student.KNNClassifier(k=3).fit(X[:45], y[:45])
    assert model is not None, "`fit` returned None. It should return the model itself."
    for rows in (slice(45), slice(45, None)):
        model.fit(X[rows], y[rows])
        student.KNNClassifier(k=1).fit(X, 1 - y)
        expected = reference.KNNClassifier(k=3).fit(X[rows], y[rows]).predict(X_new)
        compare.values(model.predict(X_new), expected, "predict(X) after several fits")
