"""In the worker: noticing when the student's own code calls something that is forbidden."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from heldout.notebooks.ruled_out import matches
from heldout.sandbox.child.tripwire import Tripwire, classes_named

_EXEMPT = "exempt "
_TOO_DEEP = (
    "Your code went past Python's recursion limit and carried on. "
    "From there, what it calls cannot be checked, so keep it within the limit."
)


def exemption_for(module: Path) -> str:
    """Among the forbidden names, this says that a file with this content is the instructor's."""
    return f"{_EXEMPT}{hashlib.sha256(module.read_bytes()).hexdigest()}"


def is_local(names: dict[str, Any], scratch: Path) -> bool:
    """Whether these are the globals of the notebook or of a file beside it, and no library's."""
    if names.get("__name__") == "__main__":
        return True
    file = names.get("__file__")
    return isinstance(file, str) and Path(file).absolute().is_relative_to(scratch)


class Watcher:
    def __init__(self, forbid: tuple[str, ...], notebook: dict[str, Any], scratch: Path) -> None:
        self._forbid, self._notebook, self._scratch = forbid, notebook, scratch
        self._ruled_out = [name for name in forbid if not name.startswith(_EXEMPT)]
        self._own_modules: dict[tuple[object, object], bool] = {}
        # The first rule that was broken, for the student.
        self.objection: str | None = None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not self._forbid:
            return function(*args, **kwargs)
        # This module counts as the student's, whose answer may be just a library's own function.
        is_own, here = self._is_own, globals()
        last_builtin, is_watching = None, False

        def on_event(frame: FrameType, event: str, builtin: Any) -> None:
            nonlocal last_builtin
            if event == "call" and frame.f_back:
                caller = frame.f_back.f_globals
                if (caller is here or is_own(caller)) and not is_own(frame.f_globals):
                    self._note(self._names_of_frame(frame))
            elif event == "c_call":
                last_builtin = builtin
                if builtin is function or is_own(frame.f_globals):
                    self._note(self._names_of(builtin))

        def start(frame: FrameType | None) -> None:
            nonlocal is_watching
            # The calls that are under way began unseen.
            while frame and frame.f_globals is not here:
                on_event(frame, "call", None)
                frame = frame.f_back
            is_watching = True
            sys.setprofile(on_event)

        # Watching makes all code several times slower, so where it can it waits for a cause.
        classes = classes_named(self._ruled_out)
        wire = Tripwire(classes or (), start)
        if classes is None:
            start(None)
        try:
            result = function(*args, **kwargs)
        finally:
            # Another profiler takes its place, and Python drops it at the recursion limit.
            last_name = getattr(last_builtin, "__name__", "")
            has_stopped = is_watching and sys.getprofile() is not on_event
            sys.setprofile(None)
            wire.remove()
            if has_stopped and last_name in ("setprofile", "enable"):
                self._object_to("a profiler")
        if has_stopped:
            self.objection = self.objection or _TOO_DEEP
        return result

    def _is_own(self, names: dict[str, Any]) -> bool:
        """Whether these are the globals of the notebook, or of a module that came with it."""
        if names is self._notebook:
            return True
        module = names.get("__name__"), names.get("__file__")
        if module not in self._own_modules:
            self._own_modules[module] = is_local(names, self._scratch) and not self._is_given(names)
        return self._own_modules[module]

    def _is_given(self, names: dict[str, Any]) -> bool:
        # What `%run` brings in becomes part of the notebook, whoever wrote it.
        if names.get("__name__") == "__main__":
            return False
        file = Path(names["__file__"])
        return file.is_file() and exemption_for(file) in self._forbid

    def _note(self, names: list[tuple[str, str]]) -> None:
        for forbidden in self._ruled_out:
            if matches(forbidden, names):
                self._object_to(forbidden)

    def _object_to(self, what: str) -> None:
        self.objection = self.objection or f"This exercise is to be solved without {what}."

    def _names_of_frame(self, frame: FrameType) -> list[tuple[str, str]]:
        code, variables = frame.f_code, frame.f_locals
        names = [(frame.f_globals.get("__name__", ""), code.co_name)]
        if code.co_argcount and code.co_varnames[0] == "self":
            for cls in type(variables.get("self")).__mro__:
                names += self._names_of(cls)
        # A decorator's wrapper holds the function that it stands for.
        for variable in code.co_freevars:
            if callable(wrapped := variables.get(variable)):
                names += self._names_of(wrapped)
        return names

    def _names_of(self, thing: object) -> list[tuple[str, str]]:
        module = str(getattr(thing, "__module__", None) or "")
        if self._is_own(getattr(sys.modules.get(module), "__dict__", {})):
            return []
        return [(module, str(getattr(thing, "__name__", "")))]
