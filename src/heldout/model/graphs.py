"""Following links of any kind: between names, statements or libraries."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reachable(start: Iterable[T], links: Callable[[T], Iterable[T]]) -> set[T]:
    """Those, and all that their links lead to."""
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(links(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def nests_deeper(value: object, levels: int) -> bool:
    """Of lists and dicts, as JSON has them. It needs no recursion."""
    level = [value]
    for _ in range(levels):
        nested = (item for item in level if isinstance(item, dict | list))
        children = (c for one in nested for c in (one.values() if isinstance(one, dict) else one))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True
