"""Any generator may draw the rows, so the splits are checked by their properties."""

from itertools import combinations

import pytest

pytestmark = [pytest.mark.exercise("ex06"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.fixture
def validation_sets(student):
    def checked_sets(n, n_splits, n_validation, seed):
        splits = student.shuffle_splits(n, n_splits, n_validation, seed)
        assert len(splits) == n_splits, f"You made {len(splits)} splits, and not {n_splits}."
        for train, validation in splits:
            assert len(set(validation)) == n_validation, (
                f"A validation set has {len(set(validation))} different rows, not {n_validation}."
            )
            assert sorted([*train, *validation]) == list(range(n)), (
                f"Each split should hold each of the rows 0 to {n - 1} exactly once."
            )
        return [frozenset(validation) for _, validation in splits]

    return checked_sets


def test_sizes(validation_sets):
    """Each split has that many different validation rows, and trains on all the others."""
    validation_sets(23, 6, 9, 1)
    validation_sets(8, 1, 7, 2)
    validation_sets(6, 9, 1, 3)


def test_fair_draws(validation_sets, plausible):
    """Each validation set is drawn afresh, with every choice of rows equally likely."""
    drawn = validation_sets(5, 600, 2, 4)
    assert len(set(drawn)) > 1, "All your splits are the same. Each should be drawn afresh."
    for rows in combinations(range(5), 2):
        count = drawn.count(frozenset(rows))
        assert plausible(count, 600, 0.1), (
            f"In 600 splits of five rows, rows {rows} were the validation set {count} times. "
            "Each pair should come up about 60 times."
        )
    repeats = sum(one == other for one, other in zip(drawn[::2], drawn[1::2], strict=True))
    assert plausible(repeats, 300, 0.1), "Each of your splits depends on the one before it."


def test_seed(validation_sets):
    """Gives whole splits that differ from each other, and the seed decides them."""
    first, again, other = (validation_sets(40, 3, 15, seed) for seed in (0, 0, 8))
    assert len(set(first)) > 1, "All your splits are the same. Each should be drawn afresh."
    assert first == again, "The same seed gave different splits. Make your generator from `seed`."
    assert first != other, "Two different seeds gave the same splits."
