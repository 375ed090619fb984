"""In the worker: answering a grader's calls into the executed notebook."""

import builtins
import io
import pickle
import sys
from typing import Any

from heldout.sandbox.child.forbidden import Watcher
from heldout.sandbox.child.shell import Shell, outputs
from heldout.sandbox.protocol import Access, Raised, Ran, Refused, Reply, Returned
from heldout.values.wire import Unsendable, encode


class Calls:
    """One exercise's calls, and the objects that they left here as handles."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._kept: list[object] = []

    def define(self, source: str) -> Reply:
        try:
            exec(self._shell.transform_cell(source), self._shell.user_ns)
        except BaseException as error:
            return self._raised(error)
        return Ran()

    def access(self, request: Access) -> Reply:
        def lacks_a_file(reply: Reply) -> bool:
            return isinstance(reply, Raised) and reply.builtin in ("FileNotFoundError", "OSError")

        return self._shell.in_either_folder(lambda: self._access(request), lacks_a_file)

    def _access(self, request: Access) -> Reply:
        watcher = Watcher(request.forbid, self._shell.user_ns)
        reply: Reply
        try:
            value = self._find(request.target)
            if request.attribute is not None:
                value = watcher.call(getattr, value, request.attribute)
            if request.arguments is not None:
                args, kwargs = self._load(request.arguments)
                _start_new_figure()
                value = watcher.call(value, *args, **kwargs)
                value = args if request.echo else value
            reply = Returned(encode(value, self._keep))
        except Unsendable as error:
            reply = Refused(str(error))
        except BaseException as error:
            reply = self._raised(error)
        outputs.take()
        if watcher.used:
            return Refused(f"This exercise is to be solved without {watcher.used}.")
        return reply

    def _find(self, target: str | int) -> Any:
        if isinstance(target, int):
            return self._kept[target]
        if target not in self._shell.user_ns:
            raise NameError(f"name {target!r} is not defined", name=target)
        return self._shell.user_ns[target]

    def _keep(self, value: object) -> int:
        self._kept.append(value)
        return len(self._kept) - 1

    def _load(self, arguments: bytes) -> Any:
        find = self._find

        class Loader(pickle.Unpickler):
            def persistent_load(self, target: str | int) -> Any:
                return find(target)

        return Loader(io.BytesIO(arguments)).load()

    def _raised(self, error: BaseException) -> Raised:
        kinds = (kind.__name__ for kind in type(error).__mro__)
        builtin = next(name for name in kinds if hasattr(builtins, name))
        missing = str(error.name or "") if isinstance(error, NameError) else ""
        return Raised(self._shell.describe_error(error), builtin, missing)


def _start_new_figure() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
        # Showing would render the figure and close it before it is read.
        pyplot.show = lambda *_, **__: None  # type: ignore[attr-defined]
