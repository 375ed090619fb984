"""Any method may split the rows, so these check properties and never the reference's split."""

import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex03")

# Sorted by class, with a rare one. Each row of X starts with its own number.
Y = np.repeat([7, 2, 4], [600, 300, 100])
X = np.column_stack([np.arange(1000.0), np.sqrt(np.arange(1000))])
SHARES = [(0.3, 0.2), (0.1, 0.35)]
PARTS = ["training", "validation", "test"]


@pytest.fixture
def split(student):
    def rows_of_each_part(val_share, test_share, seed, X=X, Y=Y):
        parts = [
            np.asarray(part) for part in student.three_way_split(X, Y, val_share, test_share, seed)
        ]
        assert [part.ndim for part in parts] == [2, 2, 2, 1, 1, 1], (
            "Return the three parts of X, and then the three parts of y."
        )
        rows = [part[:, 0].astype(int) for part in parts[:3]]
        assert sorted(np.concatenate(rows)) == list(range(len(Y))), (
            f"Each of the {len(Y)} rows should be in exactly one part. Your parts have "
            f"{sum(map(len, rows))} rows, {len(set(np.concatenate(rows)))} of them different."
        )
        for name, own, X_part, y_part in zip(PARTS, rows, parts[:3], parts[3:], strict=True):
            assert np.array_equal(X_part, X[own]), f"The features of your {name} set have changed."
            assert np.array_equal(y_part, Y[own]), f"Your {name} labels do not go with their rows."
        return rows

    return rows_of_each_part


def test_sizes(split):
    """Puts each row in one part with its label, and takes both shares from the whole."""
    few = split(0.25, 0.5, 3, np.column_stack([np.arange(16), np.ones(16, int)]), np.arange(16) % 2)
    assert [len(rows) for rows in few] != [4, 8, 4], "Your validation and test sets are swapped."
    for shares in SHARES:
        for name, rows, share in zip(PARTS[1:], split(*shares, 3)[1:], shares, strict=True):
            assert abs(len(rows) - share * len(Y)) <= 6, (
                f"Your {name} set has {len(rows)} of {len(Y)} rows, for a share of {share}."
            )


def test_stratified(split):
    """Splits the rows so that each part has the same mix of classes as the whole."""
    for seed, shares in enumerate(SHARES * 2):
        for name, rows in zip(PARTS[1:], split(*shares, seed)[1:], strict=True):
            assert len(rows), f"Your {name} set is empty."
            for label in np.unique(Y):
                count, due = np.sum(Y[rows] == label), np.mean(label == Y) * len(rows)
                assert abs(count - due) <= 3, (
                    f"Your {name} set has {count} rows of class {label}. "
                    f"In a stratified split it would have about {due:.0f}."
                )


def test_seed(split):
    """Splits the rows at random, and the seed decides how."""
    first, again, other = ([set(rows) for rows in split(0.3, 0.2, seed)] for seed in (0, 0, 1))
    assert first == again, "The same seed gave two different splits. Seed every random step."
    assert first[2] != other[2], "Two different seeds gave the same test set."
