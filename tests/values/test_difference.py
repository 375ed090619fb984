import datetime as dt
import math
import types
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.values.describe import describe
from heldout.values.difference import difference, same
from heldout.values.kinds import Handle

TABLE = pd.DataFrame({"k": [1, 3], "model": ["a", "b"], "mean": [0.5, np.nan]})
MATRIX = np.arange(6.0).reshape(2, 3)
SAMPLE = np.random.default_rng(0).normal(5, 2, 500)
HANDLE = Handle(1, "Model", False)
CONTAINERS = [
    list,
    tuple,
    np.array,
    pd.Series,
    pd.Index,
    pd.array,
    pd.Categorical,
    lambda values: np.array(values, object),
    lambda values: np.array(values, "f4"),
    lambda values: list(np.array(values, "f4")),
    lambda values: pd.Series(values, index=range(len(values), 0, -1)),
]


def standardised(values):
    return (values - values.mean()) / values.std()


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.lists(st.integers(-999, 999), min_size=1) | st.lists(st.floats(-999, 999), min_size=1),
    st.sampled_from(CONTAINERS),
    st.sampled_from(CONTAINERS),
    st.data(),
)
def test_values_count_and_containers_do_not(values, ours, theirs, data):
    assert difference(theirs(values), ours(values)) is None
    position = data.draw(st.integers(0, len(values) - 1))
    wrong = [value + (index == position) for index, value in enumerate(values)]
    assert difference(theirs(wrong), ours(values)).startswith(f"result[{position}] is ")


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (None, None),
        (3.0, 3),
        (np.uint8(3), 3.0),
        (np.array(3), 3),
        (np.True_, True),
        (0.1 + 0.2, 0.3),
        (Decimal("0.3"), 0.3),
        (Fraction(1, 3), 1 / 3),
        (float(math.factorial(30)), math.factorial(30)),
        (10**400, 10**400),
        (np.inf, np.inf),
        (np.nan, np.nan),
        ([None, pd.NA, pd.NaT], np.full(3, np.nan)),
        (standardised(SAMPLE.astype("f4")), standardised(SAMPLE)),
        (standardised(SAMPLE.astype("f4")).tolist(), standardised(SAMPLE)),
        (np.array(["a", "b"]), pd.Series(["a", "b"], dtype="category")),
        (np.datetime64("2020-01-02"), dt.date(2020, 1, 2)),
        (pd.Series(pd.to_datetime(["2020-01-02"])), [dt.datetime(2020, 1, 2)]),
        (MATRIX.tolist(), MATRIX),
        (list(MATRIX), MATRIX),
        (pd.DataFrame(MATRIX, columns=list("abc")), MATRIX),
        (MATRIX, pd.DataFrame(MATRIX)),
        (pd.Series(list(MATRIX)), MATRIX),
        ([3, pd.Series([0.5, 1])], (3, [0.5, 1])),
        (TABLE[["mean", "k", "model"]].set_axis([9, 9]).convert_dtypes(), TABLE),
        (types.MappingProxyType({"b": 2, np.str_("a"): 1}), {"a": 1, "b": 2}),
        (pd.Series({"b": 2, "a": 1}), {"a": 1, "b": 2}),
        ({"b": 2, "a": 1}, pd.Series({"a": 1, "b": 2})),
        ({0.1 + 0.2: 1, np.int64(2): 2}, {0.3: 1, 2.0: 2}),
        ([2, 1], {1, 2}),
        ([], np.empty(0)),
    ],
)
def test_right_answers(got, expected):
    assert difference(got, expected) is None
    assert same(got, expected)


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        (None, 3, "The result is None. Is a `return` missing?"),
        (None, np.nan, "return"),
        ("3", 3, "should be a single number, but is a string ('3')."),
        ([3], 3, "should be a single number, but is [3]."),
        (3, (3, [1]), "should be a tuple of 2 values, but is 3."),
        ("ab", ["a", "b"], "should be a list or array"),
        ({1, 2}, [1, 2], "but is a set"),
        (TABLE.to_numpy(), TABLE, "should be a DataFrame"),
        (HANDLE, 3, "but is <Model object>."),
        (HANDLE, HANDLE, "cannot be compared"),
        (type("Method", (Handle,), {"__call__": print})(1, "method", True), 3, "brackets"),
        ([1, 2, 3], [1, 2], "The result has 3 values instead of 2."),
        (MATRIX.T, MATRIX, "shape (3, 2) instead of (2, 3). It looks transposed"),
        (MATRIX.T.tolist(), MATRIX.tolist(), "transposed"),
        (MATRIX[:, :2].T, MATRIX[:, :2], "transposed"),
        (np.ones((2, 1)), np.ones(2), "should be flat"),
        (np.ones((2, 1)), [1, 1], "should be flat"),
        ([[1, 2], [3]], [[1, 2], [3, 4]], "result[1] has 1 value instead of 2."),
        (TABLE.rename(columns={"k": "K"}), TABLE, "lacks the column 'k' and has the extra column"),
        (TABLE.set_index("k"), TABLE, "reset_index()"),
        (TABLE[["k", "k", "model", "mean"]], TABLE, "extra column 'k'"),
        (TABLE[:1], TABLE, "has 1 row instead of 2."),
        (TABLE[::-1], TABLE, "result['k'][0] is 3, but should be 1. The values are right, but in"),
        (TABLE.fillna(0), TABLE, "result['mean'][1] is 0.0, but should be nan."),
        ({"a": 1}, {"a": 1, "b": 2}, "lacks the key 'b'."),
        ({"a": MATRIX + 1}, {"a": MATRIX}, "result['a'][0][0] is 1.0, but should be 0.0."),
        (pd.Series({"b": 1, "a": 2}), pd.Series({"a": 1, "b": 2}), "result['a'] is 2, but"),
        (pd.Series({"b": 2, "a": 1}), pd.Series({"a": 1, "b": 2}), "in another order"),
        ([1, 1, 2], {1, 2}, "extra item 1"),
        (np.nan, 0.5, "is nan, but should be 0.5."),
        (np.inf, 1e308, "is inf"),
        (1e308, np.inf, "should be inf"),
        (10**400, 1.0, "401 digits"),
        (10**7 + 1, 10**7, "should be 10000000"),
        (10.0**7 + 1, 10**7, "is 10000001.0"),
        ([2**60 + 1], [2**60], "result[0]"),
        (np.array([255], "u1"), np.array([-1], "i1"), "result[0]"),
        (np.float16(0.9001), 0.9001, "should be 0.9001"),
        (np.float32(0.9001), 0.9, "should be 0.9"),
        (["1"], [1], "result[0] should be a single number"),
        (1 + 1j, 1, "should be 1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_wrong_answers_are_explained(got, expected, words):
    assert words in difference(got, expected)


def test_a_grader_sets_the_tolerance():
    assert difference([0.504, 101], [0.5, 100], rtol=0.02) is None
    assert difference(np.array([101]), np.array([100]), atol=1) is None
    assert difference(np.float32(0.1), 0.1, rtol=1e-12, atol=0)


def test_two_empty_handed_results_are_the_same_only_if_both_are_none():
    assert not same(None, np.nan)
    assert not same(np.nan, None)


def test_huge_values_are_not_read():
    # These have a trillion values and take no memory, so reading them would never end.
    for huge in (np.broadcast_to(0.0, (2, 10**12)), [range(10**12)] * 2):
        assert "instead of" in difference(huge, MATRIX)
        assert "999,999,999,992 more" in describe(huge)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ((np.int64(3), np.array([0.1 + 0.2, 1 / 3])), "(3, [0.3, 0.3333333])"),
        (list(range(20)), "[0, 1, 2, 3, 4, 5, 6, 7, … 12 more]"),
        ({"b", "a", 2}, "{2, 'a', 'b'}"),
        (TABLE[["k"]], "DataFrame of 2 rows {'k': [1, 3]}"),
        (pd.Series([1, 2], index=["a", "b"]), "[1, 2]"),
        ("\x1b[31m\ud800", r"'\x1b[31m\ud800'"),
        (object(), "<object object>"),
    ],
    ids=range(7),
)
def test_describe(value, text):
    assert describe(value) == text


def test_describe_stops_at_its_length():
    endless = []
    endless.append(endless)
    assert describe(endless, 10) == "[" * 9 + "…"
