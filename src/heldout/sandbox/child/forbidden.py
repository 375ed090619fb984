"""In the worker: noticing when the notebook's own code calls something that is forbidden."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any


class Watcher:
    def __init__(self, forbid: tuple[str, ...], notebook: dict[str, Any]) -> None:
        self._forbid, self._notebook = forbid, notebook
        # The first forbidden name that was used.
        self.used: str | None = None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not self._forbid:
            return function(*args, **kwargs)
        # This module counts as the notebook, whose answer may be just a library's own function.
        notebook, here = self._notebook, globals()

        def on_event(frame: FrameType, event: str, builtin: Any) -> None:
            if event == "call":
                caller = frame.f_back and frame.f_back.f_globals
                if (caller is notebook or caller is here) and frame.f_globals is not notebook:
                    self._note(_names_of_frame(frame))
            elif event == "c_call" and (frame.f_globals is notebook or builtin is function):
                self._note(_names_of(builtin))

        sys.setprofile(on_event)
        try:
            return function(*args, **kwargs)
        finally:
            if sys.getprofile() is not on_event:
                self.used = self.used or "a profiler"
            sys.setprofile(None)

    def _note(self, names: list[tuple[str, str]]) -> None:
        self.used = self.used or next((bad for bad in self._forbid if _matches(bad, names)), None)


def _matches(forbidden: str, names: list[tuple[str, str]]) -> bool:
    """`forbidden` is a bare name, a package, or a package and a name."""
    package, _, bare = forbidden.rpartition(".")
    return any(
        f"{module}.".startswith(f"{forbidden}.")
        or (name == bare and (not package or f"{module}.".startswith(f"{package}.")))
        for module, name in names
    )


def _names_of_frame(frame: FrameType) -> list[tuple[str, str]]:
    code, variables = frame.f_code, frame.f_locals
    names = [(frame.f_globals.get("__name__", ""), code.co_name)]
    if code.co_argcount and code.co_varnames[0] == "self":
        names += [name for cls in type(variables.get("self")).__mro__ for name in _names_of(cls)]
    # A decorator's wrapper holds the function that it stands for.
    for variable in code.co_freevars:
        if callable(wrapped := variables.get(variable)):
            names += _names_of(wrapped)
    return names


def _names_of(thing: object) -> list[tuple[str, str]]:
    module = str(getattr(thing, "__module__", None) or "")
    return [] if module == "__main__" else [(module, str(getattr(thing, "__name__", "")))]
