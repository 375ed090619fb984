import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.values.slips import slip_in

SCORES = np.array([0.91234, 0.85678, 0.97531, 0.66667])
TABLE = pd.DataFrame({"k": [1, 3, 5, 7], "mean": SCORES})
GRID = np.arange(6).reshape(2, 3)
FOLDS = [(np.array([2, 3, 4]), np.array([0, 1])), (np.array([0, 1, 4]), np.array([2, 3]))]


@pytest.mark.parametrize(
    ("results", "name"),
    [
        ([(SCORES.round(2).tolist(), SCORES)], "rounded"),
        ([((3, 0.912), (3, 0.91234))], "rounded"),
        ([(TABLE.round(3), TABLE)], "rounded"),
        ([(GRID.T, GRID)], "transposed"),
        ([(SCORES[::-1], SCORES)], "reversed"),
        ([(TABLE[::-1], TABLE)], "reversed"),
        ([([3, 1, 2], [1, 2, 3])], "unsorted"),
        ([(np.sort(SCORES), SCORES)], "reordered"),
        ([(4, 3), (8, 7)], "one_too_high"),
        ([([0, 2], [1, 3])], "one_too_low"),
        ([({"f1": 91.234, "n": 2}, {"f1": 0.91234, "n": 2})], "in_percent"),
        ([(1 - SCORES, SCORES)], "one_minus"),
        ([(SCORES[:3], SCORES)], "stops_short"),
        ([(SCORES / 4, SCORES), (GRID / 6, GRID)], "scaled"),
        ([(GRID.reshape(3, 2).T, GRID)], "reordered"),
        ([(12.345, -12.345)], "negated"),
        ([((SCORES, 3), (3, SCORES))], "swapped"),
        ([([fold[::-1] for fold in FOLDS], FOLDS)], "swapped"),
    ],
)
def test_a_slip_is_named(results, name):
    assert slip_in(results)[0] == name


@pytest.mark.parametrize(
    "results",
    [
        [(0, 1)],
        [(4, 3), (4, 3)],
        [(4, 3), (9, 7)],
        [(1.0, 0.9667), (1.0, 0.9812), (1.0, 0.99)],
        [(0.9, 0.9333)],
        [([0, 1, 1, 0], [1, 0, 1, 0])],
        [((4, 0.5), (3, 0.91234)), ((8, 0.7), (7, 0.85678))],
        [(SCORES[1:], SCORES)],
        [([0, 1], [0, 1, 1])],
        [([2, 0], [1, 0])],
        [(SCORES, SCORES)],
        [(TABLE[["k", "k"]] + 2, TABLE[["k", "k"]])],
    ],
)
def test_a_coincidence_or_a_part_of_the_story_is_not(results):
    assert slip_in(results) is None


SCALARS = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text("ab")
VALUES = st.recursive(
    SCALARS | st.sampled_from([SCORES, TABLE, GRID, TABLE["k"], np.array(1.5), np.empty((0, 2))]),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(SCALARS, inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(VALUES, VALUES)
def test_any_two_values_can_be_looked_at(got, right):
    assert slip_in([(right, right)]) is None
    assert slip_in([(got, right)]) == slip_in([(got, right), (right, right)])
