from types import SimpleNamespace

import numpy as np
import pytest

from heldout.grading.compare import Compare
from heldout.grading.verdicts import Verdict


def choose(answer, key):
    student = SimpleNamespace(pick=answer, _Namespace__conversation=SimpleNamespace())
    Compare(student, SimpleNamespace(pick=key)).choice("pick")


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        *[(answer, "b") for answer in ("B)", "(b)", " b. ", "Option B", ["b"], np.str_("b"))],
        *[(answer, "a, c") for answer in ("ca", "a c", "A and C", "a/c", "(a)(c)", "a,c", {*"ac"})],
        *[(answer, 0.5) for answer in ("0.50", ".5", np.float32(0.5), "5e-1", np.array([0.5]))],
        *[(answer, 2) for answer in (2.0, "2.", "2)", np.int64(2))],
        (0.1 + 0.2, 0.3),
        (np.float32(0.1), 0.1),
        ("3 and -1", [-1, 3]),
        ("true", np.True_),
        (None, None),
        ("K means", "k-means"),
        ("O( n^2 )", "O(n^2)"),
        ("iv", "(IV)"),
    ],
)
def test_the_same_choice_in_another_form(answer, key):
    choose(answer, key)


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        (0.1, 0.5),
        ("1.0", "0.1"),
        (-1, 1),
        ("-1", "1"),
        (1e-12, 1e-11),
        (10**20, 10**20 + 1),
        (np.float64(0.1), np.float64(0.5)),
        (np.int64(3), np.int64(4)),
        (np.True_, np.False_),
        (1, True),
        (0.5, None),
        ([], 0.5),
        (["a", None], "a"),
        (["a", 0.5], "a"),
        ({"a": 1}, {"b": 1}),
        ("<", ">"),
        ("a < b", "b < a"),
        ("n+1", "n-1"),
        ("C++", "C#"),
        ("C++", "c"),
        ("*", "**"),
        ("f(g(x))", "g(f(x))"),
        ("fed", "feed"),
        ("test before train", "train before test"),
    ],
)
def test_another_choice(answer, key):
    with pytest.raises(Verdict, match="not the right one"):
        choose(answer, key)
