"""In the worker: the names and random state that an exercise's calls start from."""

import random
import sys
from types import FunctionType
from typing import Any


def answered_names(namespace: dict[str, Any]) -> dict[str, object]:
    """All but the unfinished stubs, whose answers may follow further down."""
    return {
        name: value
        for name, value in namespace.items()
        if not (type(value) is FunctionType and value.__code__.co_names == ("NotImplementedError",))
    }


class Snapshot:
    """What one exercise's calls must not change for the next, where no fork can see to that."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace, self._names = namespace, dict(namespace)
        numpy_random = sys.modules.get("numpy.random")
        self._python, self._numpy = random.getstate(), numpy_random and numpy_random.get_state()

    def restore(self) -> None:
        for name in self._namespace.keys() - self._names.keys():
            del self._namespace[name]
        self._namespace.update(self._names)
        random.setstate(self._python)
        if self._numpy:
            sys.modules["numpy.random"].set_state(self._numpy)
