"""In the worker: learning, at no cost until then, that an instance of some class is in use."""

import sys
import threading
from collections.abc import Callable, Iterable
from functools import partial
from types import FrameType, ModuleType
from typing import Any

_HOOKS = ("__getattribute__", "__setattr__")
# Of a class's flags, these two say whether it can be changed.
_MADE_AT_RUN_TIME, _IMMUTABLE = 1 << 9, 1 << 8


def classes_named(names: Iterable[str]) -> set[type] | None:
    """None unless each name is that of Python classes that are loaded, and of nothing else."""
    found = set()
    for name in (name.rpartition(".")[2] for name in names):
        if not name[:1].isupper():
            return None
        modules = (vars(one) for one in list(sys.modules.values()) if type(one) is ModuleType)
        things = [module[name] for module in modules if name in module]
        if not (things and all(map(_can_be_wired, things))):
            return None
        found.update(things)
    return found


def _can_be_wired(thing: object) -> bool:
    flags = thing.__flags__ if issubclass(type(thing), type) else 0  # type: ignore[attr-defined]
    return flags & (_MADE_AT_RUN_TIME | _IMMUTABLE) == _MADE_AT_RUN_TIME


class Tripwire:
    """Calls `alarm` once, with this thread's first frame to get or set an instance's attribute.

    An import sets it off too, since that may bring another class of the same name.
    """

    def __init__(self, classes: Iterable[type], alarm: Callable[[FrameType], None]) -> None:
        self._alarm, self._thread = alarm, threading.get_ident()
        self._own = {(cls, name): vars(cls).get(name) for cls in classes for name in _HOOKS}
        for (cls, name), method in self._own.items():
            type.__setattr__(cls, name, self._wire(cls, name, method))
        sys.meta_path = [self, *sys.meta_path]

    def remove(self) -> None:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        while self._own:
            (cls, name), method = self._own.popitem()
            type.__setattr__(cls, name, method) if method else type.__delattr__(cls, name)

    def find_spec(self, *_: object, **__: object) -> None:
        self._trip()

    def _wire(self, cls: Any, name: str, method: Any) -> Callable[..., Any]:
        def wired(instance: Any, *arguments: object) -> Any:
            self._trip()
            usual = partial(method, instance) if method else getattr(super(cls, instance), name)
            return usual(*arguments)

        return wired

    def _trip(self) -> None:
        if self._own and threading.get_ident() == self._thread:
            self.remove()
            self._alarm(sys._getframe(2))
