"""In the worker: answering a grader's calls into the executed notebook."""

import builtins
import copy
import io
import operator
import pickle
import re
import sys
import traceback
from collections.abc import Callable
from typing import Any

from heldout.sandbox.child.forbidden import Watcher, is_local
from heldout.sandbox.child.modules import define, home_of
from heldout.sandbox.child.shell import Shell, outputs
from heldout.sandbox.protocol import Access, Raised, Ran, Refused, Reply, Returned
from heldout.values.wire import Unsendable, encode


class Calls:
    """One exercise's calls, and the objects that they left here as handles."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.modules: dict[str, set[str]] = {}
        self._kept: list[object] = []
        self._numbers: dict[int, int] = {}

    def define(self, source: str) -> Reply:
        try:
            define(self._shell.transform_cell(source), self._shell.user_ns, self.modules)
        except BaseException as error:
            return self._raised(error)
        return Ran()

    def access(self, request: Access) -> Reply:
        def lacks_a_file(reply: Reply) -> bool:
            return isinstance(reply, Raised) and reply.builtin in ("FileNotFoundError", "OSError")

        return self._shell.in_either_folder(lambda: self._access(request), lacks_a_file)

    def _access(self, request: Access) -> Reply:
        watcher = Watcher(request.forbid, self._shell.user_ns, self._shell.folder.parent)
        reply: Reply
        try:
            reply = Returned(encode(self._carry_out(request, watcher), self._keep))
        except Unsendable as error:
            reply = Refused(str(error))
        except BaseException as error:
            reply = self._raised(error)
        outputs.take()
        return Refused(watcher.objection) if watcher.objection else reply

    def _carry_out(self, request: Access, watcher: Watcher) -> object:
        operands: tuple[object, ...]
        match request:
            case Access(target=str(name), attribute=None, assign=bytes(value)):
                self._shell.user_ns[name] = self._load(value)
                return None
            case Access(target=str(name), attribute="__delete__"):
                del self._shell.user_ns[name]
                return None
            case Access(attribute=str(name), assign=bytes(value)):
                operation, operands = "__setattr__", (name, self._load(value))
            case Access(attribute=str(operation), arguments=bytes(arguments)):
                operands, _ = self._load(arguments)
            case Access(attribute=str(name)):
                operation, operands = "__getattr__", (name,)
            case Access(arguments=bytes(arguments)):
                args, kwargs = self._load(arguments)
                _start_new_figure()
                result = watcher.call(self._find(request.target), *args, **kwargs)
                return args if request.echo else result
            case _:
                return self._find(request.target)
        return watcher.call(_operate, operation, self._find(request.target), operands)

    def _find(self, target: str | int) -> Any:
        if isinstance(target, int):
            return self._kept[target]
        if target not in (names := home_of(target, self._shell.user_ns, self.modules)):
            raise NameError(f"name {target!r} is not defined", name=target)
        return names[target]

    def _keep(self, value: object) -> int:
        """An object keeps its number, so that a grader can ask whether two are the same."""
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._kept)
            self._kept.append(value)
        return self._numbers[id(value)]

    def _load(self, arguments: bytes) -> Any:
        find = self._find

        class Loader(pickle.Unpickler):
            def persistent_load(self, target: str | int) -> Any:
                return find(target)

        return Loader(io.BytesIO(arguments)).load()

    def _raised(self, error: BaseException) -> Raised:
        kinds = (kind.__name__ for kind in type(error).__mro__)
        builtin = next(name for name in kinds if hasattr(builtins, name))
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        is_from_library = not is_local(frame.f_globals, self._shell.folder.parent)
        if builtin == "NotImplementedError" and is_from_library:
            # It is no stub that the student has yet to fill in, and `input()` is none either.
            builtin = "RuntimeError"
        missing = str(error.name or "") if isinstance(error, NameError) else ""
        return Raised(self._shell.describe_error(error), builtin, missing)


def _operate(operation: str, value: object, operands: tuple[Any, ...]) -> object:
    function = _OPERATIONS.get(operation) or getattr(operator, operation)
    result = function(value, *operands)
    if function in (str, repr, format):
        # An address differs from run to run, and a report must not.
        return re.sub(r" at 0x[0-9a-f]+>", ">", result)
    return result


def _truth(value: object) -> bool | None:
    """None for an object that is true only because every object is."""
    has_truth = hasattr(type(value), "__bool__") or hasattr(type(value), "__len__")
    return bool(value) if has_truth else None


# The `operator` module has the rest, under the names of their special methods.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{f"__{f.__name__}__": f for f in (getattr, setattr, delattr, len, iter, next, reversed)},
    **{f"__{f.__name__}__": f for f in (str, repr, format, int, float, round)},
    **{f.__name__: f for f in (isinstance, issubclass, hasattr)},
    "__bool__": _truth,
    "__copy__": copy.copy,
    "__deepcopy__": copy.deepcopy,
}


def _start_new_figure() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
        # Showing would render the figure and close it before it is read.
        pyplot.show = lambda *_, **__: None  # type: ignore[attr-defined]
