import collections
import datetime as dt
import enum
import pickle
import subprocess
import sys
import tracemalloc
import types
from decimal import Decimal
from fractions import Fraction

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack

from heldout.plots.drawing import Drawing
from heldout.values.describe import describe
from heldout.values.difference import difference
from heldout.values.kinds import Handle
from heldout.values.wire import (
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_KEYS,
    MAX_REPLY_BYTES,
    Malformed,
    Unsendable,
    decode,
    encode,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(-(2**200), 2**200),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.text(st.characters(exclude_categories=())),
    st.binary(),
    st.dates(),
    st.times(),
    st.datetimes(timezones=st.none() | st.just(dt.UTC)),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.fractions(),
)
VALUES = st.recursive(
    KEYS | st.sets(KEYS) | st.frozensets(KEYS),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)
FRAME = pd.DataFrame(
    {
        "int": [1, 2, 3],
        "single": np.array([0.5, np.nan, 2], "f4"),
        "text": ["a", None, "é"],
        "string": pd.array(["a", None, "c"], "string"),
        "mixed": [1, "b", (2, 3)],
        "nullable": pd.array([1, None, 2**60 + 1], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "category": pd.Categorical(["lo", None, "hi"], ["lo", "hi"], ordered=True),
        "bins": pd.cut([1, 2, 3], 2),
        "when": pd.to_datetime(["2020-01-01", None, "2021-05-06"]),
        "span": pd.to_timedelta([1, 2, 3], "D"),
    }
)


def sent(value):
    return decode(encode(value, id))


@seeded
@given(VALUES)
def test_plain_values_come_back_equal(value):
    back = sent(value)
    assert back == value
    assert type(back) is type(value)
    assert difference(back, value) is None


@seeded
@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)
def test_arrays_come_back_equal(array):
    back = sent(array.T)
    np.testing.assert_array_equal(back, array.T)
    assert back.dtype.kind == array.dtype.kind
    assert back.flags.writeable
    assert difference(back, array.T) is None


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.iloc[:0],
        FRAME[[]],
        FRAME[["int", "int"]],
        FRAME.set_index(["text", "int"]),
        FRAME.set_index("bins"),
        FRAME.groupby("category").agg({"int": ["sum", "mean"]}),
        pd.DataFrame(np.eye(2), index=[7, 7]),
    ],
)
def test_frames_come_back_equal(frame):
    pd.testing.assert_frame_equal(sent(frame), frame, check_categorical=False)
    assert difference(sent(frame), frame) is None


@pytest.mark.parametrize("name", FRAME)
def test_series_and_indexes_come_back_equal(name):
    pd.testing.assert_series_equal(sent(FRAME[name]), FRAME[name], check_categorical=False)
    index = pd.Index(FRAME[name])
    pd.testing.assert_index_equal(sent(index), index, check_categorical=False)


def lying(base):
    """A subclass whose methods all say something else."""
    names = ["__iter__", "__len__", "__float__", "__int__", "__index__", "__str__", "items"]
    methods = dict.fromkeys([*names, "tobytes", "tolist", "__eq__"], lambda *_: 1 / 0)
    return type("Lying", (base,), methods)


@pytest.mark.parametrize("value", [3, 2.5, "text", b"x", [1], (1,), {1: 2}, {1}, 1j], ids=repr)
def test_a_subclass_travels_as_its_base_value(value):
    back = sent(lying(type(value))(value))
    assert type(back) is type(value)
    assert back == value


def moved_to_end():
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    return ordered


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (collections.namedtuple("Pair", "a b")(1, 2), (1, 2)),
        (enum.IntEnum("Size", "ONE").ONE, 1),
        (collections.Counter("aab"), {"a": 2, "b": 1}),
        (moved_to_end(), {"b": 2, "a": 1}),
        (types.MappingProxyType({"a": 1}), {"a": 1}),
        (collections.deque([1]), [1]),
        (range(3), [0, 1, 2]),
        ({"a": 1}.keys(), ["a"]),
        ({"a": 1}.values(), [1]),
        ({"a": 1}.items(), [("a", 1)]),
        (np.float32(0.5), np.float32(0.5)),
        ([np.True_, np.uint64(2**63), np.float64(0.5)], [True, 2**63, 0.5]),
        (np.str_("a"), "a"),
        (np.longdouble(0.5), np.float64(0.5)),
        (np.arange(2).view(lying(np.ndarray)), np.arange(2)),
        (np.ma.array([1, 2], mask=[0, 1]), np.array([1, np.nan])),
        (np.array([[1, "a"], [None, 2]], object), np.array([[1, "a"], [None, 2]], object)),
        (
            np.array(["a"], "T" if hasattr(np.dtypes, "StringDType") else "O"),
            np.array(["a"], object),
        ),
        (np.array([(1, 2.0)], "i4,f4"), np.fromiter([(1, 2.0)], object)),
        (scipy.sparse.csr_matrix(np.eye(2)), np.eye(2)),
        (pd.Timestamp("2020-01-02"), dt.datetime(2020, 1, 2)),
        (pd.Period("2020-03"), pd.Period("2020-03")),
        ([pd.NA, pd.NaT, Decimal("NaN"), Fraction(1, 3)],) * 2,
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_containers_travel_as_plain_ones(value, expected):
    assert repr(sent(value)) == repr(expected)


def test_zoned_times_keep_their_moment():
    series = pd.Series(pd.date_range("2020", periods=2, tz="Europe/Paris"))
    assert list(sent(series)) == list(series)
    assert difference(sent(series), series) is None


def test_anything_else_stays_behind_and_equals_nothing():
    class Anything:
        __class__ = int

        def __eq__(self, other):
            return True

    kept = []
    value = [Anything(), len, scipy.sparse.eye(10**5)]
    data = encode(value, lambda item: kept.append(item) or len(kept))
    first, second, sparse = decode(data)
    assert (first.id, first.type_name, first.is_callable) == (1, "Anything", False)
    assert second.is_callable
    assert isinstance(sparse, Handle)
    assert kept[1] is len
    assert first != 1
    assert first != first
    assert decode(data, lambda handle: handle.id) == [1, 2, 3]


def nested(depth, width=1):
    value = []
    for _ in range(depth):
        value = [value] * width
    return value


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (circular, "contains itself"),
        (lambda: nested(MAX_DEPTH), "nested"),
        (lambda: nested(5, 1000), "too large"),
        (lambda: range(10**15), "too large"),
        (lambda: set(range(MAX_KEYS + 1)), "too large"),
        (lambda: ["x" * 2**20] * 1000, "too large"),
        (lambda: np.broadcast_to(0.0, (10**6, 10**6)), "over 64 MB"),
        (lambda: np.empty((10**12, 0)), "too large"),
    ],
)
def test_limits_are_explained(make, reason):
    with pytest.raises(Unsendable, match=reason):
        encode(make(), id)


def test_the_deepest_value_that_is_sent_is_read():
    assert sent(nested(MAX_DEPTH - 1)) == nested(MAX_DEPTH - 1)


def array_tokens(shape, dtype, data):
    return [("array", 3), ("tuple", len(shape)), *shape, dtype, msgpack.Ext(0, data)]


def colliding_keys():
    return encode([n * (2**61 - 1) for n in range(1000)], id).replace(b"\xa4list", b"\xa3set")


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"",
        lambda: pickle.dumps([1]),
        lambda: b"\x91" * 100_000,
        lambda: b"\xdd\xff\xff\xff\xff",
        lambda: b"\xdd" + (2 * MAX_ITEMS).to_bytes(4) + b"\xc0" * 2 * MAX_ITEMS,
        lambda: msgpack.encode([1, 2]),
        lambda: msgpack.encode([("list", 1)] * 2000 + [1]),
        lambda: msgpack.encode([("list", 2**40)]),
        lambda: msgpack.encode([("list", -1)]),
        lambda: msgpack.encode([("eval", 1), "1"]),
        lambda: msgpack.encode([("decimal", 1), "sNaN"]),
        lambda: msgpack.encode(array_tokens([1], "|O", bytes(8))),
        lambda: msgpack.encode(array_tokens([10**9], "<U0", b"")),
        lambda: msgpack.encode(array_tokens([10**9, 0], "<f8", b"")),
        lambda: msgpack.encode(array_tokens([10**9], "<f8", bytes(8))),
        lambda: msgpack.encode(array_tokens([1], "<U1", b"\xff" * 4)),
        colliding_keys,
    ],
)
def test_forged_replies_are_refused_in_little_memory(make):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(Malformed):
            decode(data)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_an_oversized_reply_is_refused():
    with pytest.raises(Malformed, match="too large"):
        decode(msgpack.encode(["x" * MAX_REPLY_BYTES]))


def plot():
    ax = matplotlib.figure.Figure().subplots()
    ax.plot([1, 2, 3], "o-")
    ax.bar([1], [2])
    ax.boxplot([1, 2, 3])
    ax.imshow(np.eye(2))
    ax.contourf(np.eye(2), levels=1)
    ax.annotate("a", (1, 1))
    return ax


SAMPLES = [
    encode(value, id)
    for value in (
        FRAME.set_index(["text", "int"]),
        FRAME["bins"],
        plot(),
        {"a": np.eye(2), (1, 2.0): [len, {b"x"}, np.float32(1), np.array(["ab", "c"])]},
        [2**70, dt.date.min, Decimal(1), Fraction(1, 2), pd.Period("2020"), 1j, pd.NA],
    )
]
TOKENS = [token for data in SAMPLES for token in msgpack.decode(data)]


def use_as_a_grader_would(data, expected):
    """Whatever is accepted can be shown and compared without an exception."""
    try:
        value = decode(data)
    except Malformed as error:
        assert len(str(error)) < 300
        return
    assert len(describe(value, 100)) <= 100
    for pair in ((value, expected), (expected, value), (value, value)):
        assert len(difference(*pair) or "") < 1000
    if isinstance(value, Drawing):
        answers = [
            value.has_curve([0, 1, 2], [1, 2, 3]),
            value.marks(1, 1),
            value.has_points([0], [1], [0]),
            value.has_bars({"1": 2}),
            value.has_boxes([[1, 2, 3]]),
            value.has_pattern(np.eye(2)),
            value.has_regions([0.1], [0.1], [0]),
        ]
        assert all(type(answer) is bool for answer in answers)


@seeded
@given(st.binary())
def test_arbitrary_bytes(data):
    use_as_a_grader_would(data, [1])


@seeded
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_damaged_bytes(sample, random):
    data = bytearray(sample)
    for _ in range(random.randint(1, 2)):
        data[random.randrange(len(data))] = random.randrange(256)
    use_as_a_grader_would(bytes(data), decode(sample))


@seeded
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_swapped_tokens(sample, random):
    tokens = msgpack.decode(sample)
    odd = [-1, 0, 2**63 - 1, float("inf"), float("nan"), "", None]
    tokens[random.randrange(len(tokens))] = random.choice(random.choice([TOKENS, odd]))
    use_as_a_grader_would(msgpack.encode(tokens), decode(sample))


def test_plain_values_load_neither_pandas_nor_matplotlib():
    script = """
import sys, numpy
from heldout.values import describe, difference, wire
value = wire.decode(wire.encode({"a": [numpy.eye(2), len]}, id))
describe.describe(value), difference.difference(value, {"a": [[1], 2]})
print(sorted({"pandas", "matplotlib", "scipy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def colliding_sets(depth, variant):
    """Tokens of sets that all have one hash at each depth, and differ only far inside."""
    if not depth:
        return [("integer", 1), msgpack.Ext(0, (variant * (2**61 - 1)).to_bytes(12))]
    parts = (colliding_sets(depth - 1, part) for part in range(4) if part != variant)
    return [("frozenset", 3), *(token for part in parts for token in part)]


def test_collisions_that_multiply_through_nested_sets_are_refused():
    assert len(decode(msgpack.encode(colliding_sets(2, 0)))) == 3
    with pytest.raises(Malformed, match="same hash"):
        decode(msgpack.encode(colliding_sets(8, 0)))


def test_keys_that_collide_by_chance_are_read():
    edges = {frozenset({(x, -1), (x, -2)}): x for x in (-1, -2)}
    assert sent(edges) == edges


def test_a_reply_that_is_slow_to_read_is_refused(monkeypatch):
    monkeypatch.setattr("heldout.values.wire.MAX_READING_SECONDS", 0.001)
    with pytest.raises(Malformed, match="takes more than"):
        decode(encode([{n} for n in range(20_000)], id))
