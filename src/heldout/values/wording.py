"""The sentences that explain a difference. `path` is where it lies, such as `result[1]`."""

from collections import Counter
from itertools import islice
from typing import Any

from heldout.model.text import count
from heldout.values.describe import describe
from heldout.values.kinds import Kind, kind_of, plain

ROOT = "result"


def _shape(value: Any) -> tuple[int, ...]:
    """A list has a second dimension if its first rows agree on one."""
    if getattr(value, "ndim", 1) > 1:
        return tuple(value.shape)
    rows = map(plain, islice(value, 100))
    widths = {len(row) if kind_of(row) is Kind.SEQUENCE else -1 for row in rows}
    is_table = len(widths) == 1 and -1 not in widths
    return (len(value), widths.pop()) if is_table else (len(value),)


def wrong_shape(got: Any, expected: Any, path: str) -> str | None:
    # Rows of a list are compared one by one, which finds their own differences.
    if len(got) == len(expected) and getattr(got, "ndim", 1) == 1 == getattr(expected, "ndim", 1):
        return None
    shape, wanted = _shape(got), _shape(expected)
    depth = min(len(shape), len(wanted))
    if shape == wanted or (depth > 1 and shape[:depth] == wanted[:depth]):
        return None
    are_flat = len(shape) == len(wanted) == 1
    if len(got) != len(expected) and (are_flat or isinstance(expected, tuple)):
        return f"{subject(path)} has {count(len(got), 'value')} instead of {len(expected)}."
    problem = f"{subject(path)} has shape {shape} instead of {wanted}."
    if len(wanted) == 2 and shape == wanted[::-1]:
        return f"{problem} It looks transposed: rows and columns are swapped."
    if len(wanted) == 1 and shape in ((*wanted, 1), (1, *wanted)):
        return f"{problem} It should be flat, with one dimension."
    return problem


def wrong_names(names: list[Any], wanted: list[Any], noun: str, path: str) -> str | None:
    surplus = Counter(names)
    surplus.subtract(wanted)
    problems = []
    for verb, found in (("lacks the", -surplus), ("has the extra", +surplus)):
        if found:
            listed = describe(set(found), 120).strip("{}")
            problems.append(f"{verb} {noun}{'s' * (len(found) > 1)} {listed}")
    return f"{subject(path)} {' and '.join(problems)}." if problems else None


def subject(path: str) -> str:
    return "The result" if path == ROOT else path


def unequal(got: Any, expected: Any, path: str) -> str:
    shown, wanted = describe(got, 80), describe(expected, 80)
    if shown == wanted and isinstance(plain(got), float):
        shown, wanted = repr(plain(got)), repr(plain(expected))
    return f"{subject(path)} is {shown}, but should be {wanted}."


def wrong_kind(got: Any, expected: Any, path: str) -> str:
    kind, wanted = kind_of(got), kind_of(expected)
    name = str(wanted)
    if isinstance(expected, bool):
        name = "True or False"
    elif isinstance(expected, tuple):
        name = f"a tuple of {count(len(expected), 'value')}"
    elif wanted in (Kind.MISSING, Kind.OTHER):
        name = describe(expected, 80)
    found = describe(got, 80)
    if kind in (Kind.TEXT, Kind.SET):
        found = f"{kind} ({found})"
    problem = f"{subject(path)} should be {name}, but is {found}."
    if kind is Kind.HANDLE and callable(got):
        return f"{problem} Are the brackets of a call missing?"
    return problem
