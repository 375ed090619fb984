"""Any generator may flip the coin, so its flips are checked by their statistics."""

import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex02")


@pytest.fixture
def flip(student):
    def checked_flips(bias, n, seed):
        flips = np.asarray(student.flip_coin(bias, n, seed))
        assert flips.shape == (n,), f"`flip_coin({bias}, {n}, {seed})` should return {n} flips."
        assert set(flips.tolist()) <= {0, 1}, "Each flip should be 0 or 1."
        return flips.astype(int)

    return checked_flips


def test_bias(flip, plausible):
    """Each flip is heads with probability `bias`."""
    for seed, (bias, n) in enumerate([(0.75, 4000), (0.137, 4000), (0.0, 300), (1.0, 300)]):
        heads = flip(bias, n, seed).sum()
        assert plausible(heads, n, bias), (
            f"A coin with bias {bias} gave {heads} heads in {n} flips."
        )


def test_independence(flip, plausible):
    """The flips are independent of each other."""
    flips = flip(0.5, 2000, 5)
    alike = np.sum(flips[::2] == flips[1::2])
    assert plausible(alike, 1000, 0.5), (
        f"In 1000 pairs of fair flips, the second repeated the first {alike} times."
    )
    # The chance that ten right runs agree is under 1e-8.
    totals = {flip(0.5, 40, seed).sum() for seed in range(10)}
    assert len(totals) > 1, "Ten seeds all gave the same number of heads. A real coin's varies."


def test_seed(flip):
    """The seed decides the flips."""
    first, again, other = (flip(0.5, 200, seed).tolist() for seed in (0, 0, 8))
    assert first == again, "The same seed gave different flips. Make your generator from `seed`."
    assert first != other, "Two different seeds gave the same flips."


@pytest.mark.weight(2)
def test_running_estimate(compare):
    """Gives the share of heads so far, after each flip."""
    for flips in ([0, 1, 1, 0, 1, 1, 1], [1, 1, 0, 1, 0], [1]):
        compare("running_estimate", np.array(flips))
