"""In the worker: noticing when the notebook's own code calls something that is forbidden."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any


@contextlib.contextmanager
def watch_for(forbid: tuple[str, ...], notebook: dict[str, Any]) -> Iterator[list[str]]:
    """Yields a list that gains each forbidden name as the notebook's code uses it."""
    used: list[str] = []

    def on_event(frame: FrameType, event: str, builtin: Any) -> None:
        if event == "call":
            caller = frame.f_back
            if not caller or caller.f_globals is not notebook or frame.f_globals is notebook:
                return
            names = _names_of_frame(frame)
        elif event == "c_call" and frame.f_globals is notebook:
            names = _names_of(builtin)
        else:
            return
        used.extend(name for name in forbid if name not in used and _matches(name, names))

    if not forbid:
        yield used
        return
    sys.setprofile(on_event)
    try:
        yield used
    finally:
        if sys.getprofile() is not on_event and not used:
            used.append("a profiler")
        sys.setprofile(None)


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
