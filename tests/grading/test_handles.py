"""What a grader does to `student`, `reference` or a handle reaches the notebook, or is refused."""

import json

import pytest
from support.engine import answered, one_exercise

from heldout.grading.grader import Grader
from heldout.grading.proof import prove
from heldout.model.assignment import Submission
from heldout.model.results import Outcome

SOLUTION = """
### BEGIN SOLUTION
from collections import UserList
from dataclasses import dataclass
scale, offset = 1, 0
def scaled(x): return scale * x
def set_offset(value): global offset; offset = value
def shifted(x): return x + offset
def evens(n): return (2 * i for i in range(n))
def double(x): return 2 * x
def apply(function, x): return function(x)
class Model:
    k = 1
    def fit(self): self._is_fitted = True; return self
    def predict(self, x): return self.k * x
model = Model()
class Account:
    type_name, is_callable, _link = "savings", "no", "branch"
    def __init__(self, id): self.id = id
    def marks(self, subject): return len(subject)
    def contents(self): return [self.id]
@dataclass(order=True)
class Money:
    cents: int
    def __add__(self, other): return Money(self.cents + other.cents)
    def __mul__(self, times): return Money(self.cents * times)
    def __neg__(self): return Money(-self.cents)
    def __str__(self): return f"{self.cents}c"
class Shelf(UserList):
    def __contains__(self, item): return item in self.data
class Evens:
    def __contains__(self, n): return n % 2 == 0
class Pointer:
    __array_interface__ = {"shape": (8,), "typestr": "<f8", "data": (8, True), "version": 3}
### END SOLUTION
"""
GRADERS = """
    import copy
    from collections import UserList
    from collections.abc import Iterable, Iterator
    import numpy as np

    def is_text(value): return isinstance(value, str)

    def test_attribute(student, reference):
        for side in (student, reference):
            m = side.Model()
            m.k = 5
            assert m.predict(2) == 10
            del m.k
            assert m.k == 1

    def test_global(student, reference, compare):
        compare("scaled", 2)
        student.scale = reference.scale = 5
        student.model.k = reference.model.k = 3
        assert compare("scaled", 2) == 10
        assert student.model.k == reference.model.k == 3

    def test_undone(student, reference, compare):
        assert compare("scaled", 2) == 2
        assert student.model.k == reference.model.k == 1

    def test_patched(student, monkeypatch):
        monkeypatch.setattr(student, "double", lambda x: 7)
        assert student.apply(student.double, 1) == 7
        del student.scale
        assert not hasattr(student, "scale")

    def test_state(student, reference):
        for offset in (3, 4):
            reference.set_offset(offset)
            assert reference.shifted(1) == 1 + offset
        own = student.double(1)
        assert reference.shifted(own) == own + 4 and own

    def test_own_names(student):
        account = student.Account(7)
        assert (account.id, account.type_name, account.is_callable) == (7, "savings", "no")
        assert (account.marks("art"), account.contents(), account._link) == (3, [7], "branch")

    def test_identity(student):
        m = student.Model()
        assert m.fit() is m and m is not student.Model() and student.model is student.model

    def test_private(student):
        m = student.Model()
        assert not hasattr(m, "_is_fitted") and not hasattr(m, "__len__")
        m.fit()
        assert m._is_fitted and vars(m) == {"_is_fitted": True}
        assert hasattr(student, "Model") and not hasattr(student, "Nothing")

    def test_classes(student):
        m = student.Model()
        assert isinstance(m, student.Model) and not isinstance(m, (student.Money, list, Iterable))
        assert m.__class__ is student.Model and type(m).__name__ == "Model"
        assert not isinstance(3, student.Model) and not callable(m) and callable(m.fit)
        assert issubclass(student.Shelf, UserList) and isinstance(student.evens(2), Iterator)
        assert student.apply(is_text, "a") is True

    def test_operators(student):
        one, two = student.Money(1), student.Money(2)
        assert one + one == two and one != two and one < two and (-one).cents == -1
        assert one.__mul__(2) == two and one != None and copy.deepcopy(one) is not one

    def test_text(student):
        money = student.Money(5)
        assert (str(money), f"{money}", repr(money)) == ("5c", "5c", "Money(cents=5)")

    def test_items(student):
        shelf = student.Shelf([1, 2])
        shelf[0] = 5
        del shelf[1]
        assert shelf and list(shelf) == [5] and not student.Shelf()
        assert 5 in shelf and 1 not in shelf and 4 in student.evens(10**9)
        assert next(student.evens(1)) == 0 and next(student.evens(0), "end") == "end"

    def test_no_pointer_is_followed(student):
        assert np.asarray(student.Pointer()).dtype == object
"""


def checks(grader, answer):
    data = json.dumps(answered(answer)).encode()
    (notebook,) = grader.grade(Submission("student-01", {"hw.ipynb": data})).notebooks
    return {check.title: check for check in notebook.exercises[0].checks}


def failed(grader, answer):
    outcomes = {title: check.outcome for title, check in checks(grader, answer).items()}
    assert Outcome.GRADER_ERROR not in outcomes.values()
    return {title for title, outcome in outcomes.items() if outcome is not Outcome.PASSED}


@pytest.fixture(scope="module")
def grader(launcher, tmp_path_factory):
    assignment = one_exercise(tmp_path_factory.mktemp("c"), SOLUTION, {"test_a.py": GRADERS})
    with Grader(assignment, launcher) as made:
        yield made


def test_the_solution_passes(grader):
    assert [finding.text for finding in prove(grader) if not finding.holds] == []


@pytest.mark.parametrize(
    ("right", "wrong", "titles"),
    [
        ("self.k * x", "x", {"Attribute"}),
        ("scale * x", "x", {"Global"}),
        ("self.id = id", "self.id = 0", {"Own names"}),
        ("return self\n", "return Model()\n", {"Identity"}),
        ("self._is_fitted = True", "pass", {"Private"}),
        ("(2 * i for i in range(n))", "[0, 2, 4][:n]", {"Classes", "Items"}),
        ("self.cents + other.cents", "self.cents", {"Operators"}),
        ("{self.cents}c", "{self.cents}", {"Text"}),
        ("item in self.data", "True", {"Items"}),
        ("item in self.data", "False", {"Items"}),
        # The reference is asked something new, after calls that it answered from memory.
        ("return 2 * x", "return 9", set()),
    ],
)
def test_each_fault_costs_its_own_check(grader, right, wrong, titles):
    assert failed(grader, SOLUTION) == set()
    assert failed(grader, SOLUTION.replace(right, wrong)) == titles


MISUSES = {
    "assert student.Money(1) != 1": "handle.__ne__(value)",
    "student.Money(1) * 2": "handle.__mul__(value)",
    "2 * student.Money(1)": "handle.__rmul__(value)",
    "assert student.Money(1) != reference.Money(2)": "two handles from one notebook",
    "assert not student.Model()": "is not None",
    "assert 2 in student.Evens()": "handle.__contains__(item)",
    "assert reference.apply(student.double, 2) == 4": "only to its own notebook",
}


def test_verify_refuses_the_rest_with_the_way_out(launcher, tmp_path):
    tests = [f"def test_{n}(student, reference): {line}\n" for n, line in enumerate(MISUSES)]
    assignment = one_exercise(tmp_path, SOLUTION, {"test_a.py": "".join(tests)})
    with Grader(assignment, launcher) as grader:
        problems = [finding.text for finding in prove(grader) if not finding.holds]
    for problem, way_out in zip(problems, MISUSES.values(), strict=True):
        assert way_out in problem


def test_an_agreeable_object_passes_no_check_meant_for_a_value(launcher, tmp_path):
    lines = ["r == 4", "r != 5", "abs(r - 4) < 0.1", "3 < r", "4 in student.evens(3)"]
    tests = [
        f"def test_{n}(student): r = student.double(2); assert {x}\n" for n, x in enumerate(lines)
    ]
    agreeable = """
        class Yes:
            __eq__ = __ne__ = __gt__ = __contains__ = lambda *_: True
            __sub__ = lambda *_: 0
        double = evens = lambda _: Yes()
    """
    assignment = one_exercise(tmp_path, SOLUTION, {"test_a.py": "".join(tests)})
    with Grader(assignment, launcher) as grader:
        results = checks(grader, agreeable).values()
    assert [check.outcome for check in results] == [Outcome.FAILED] * len(lines)
    assert all(check.message.endswith("plain value, but is <Yes object>.") for check in results)
