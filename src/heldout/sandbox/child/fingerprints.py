"""In the worker: digests of a notebook's state, which are equal wherever the state is."""

import hashlib
import os
import pickle
import random
import sys
import warnings
from collections.abc import Callable, Set
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from heldout.sandbox.child.shell import Shell
from heldout.sandbox.protocol import UNKNOWN, Inspected

_MAX_BYTES = 20_000_000
_SETTINGS: dict[str, Callable[[Any], object]] = {
    "numpy": lambda numpy: (numpy.get_printoptions(), numpy.geterr()),
    "pandas": lambda pandas: vars(pandas.options)["d"],
    "matplotlib": lambda matplotlib: repr(list(dict.items(matplotlib.rcParams))),
    "sklearn": lambda sklearn: sklearn.get_config(),
}


class Inspector:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        # None until files are watched, which is only in a survey.
        self._files_opened: int | None = None

    def inspect(self, names: Set[str] | None) -> Inspected:
        """With None, all names, and what shows a use of files or of chance."""
        shell, traces = self._shell, self._traces() if names is None else ""
        # IPython puts some names there itself.
        own = {n: v for n, v in shell.user_ns.items() if shell.user_ns_hidden.get(n, self) is not v}
        values = {n: _fingerprint(v) for n, v in own.items() if names is None or n in names}
        loaded = {name: sys.modules[name] for name in _SETTINGS if name in sys.modules}
        settings = {name: _fingerprint(_SETTINGS[name](module)) for name, module in loaded.items()}
        loud = [rule for rule in warnings.filters if rule[0] in ("error", "always")]
        shown = repr(shell.config), os.path.relpath(Path.cwd(), shell.folder), repr(loud)
        return Inspected(values, settings | {"shell": _fingerprint(shown)}, traces)

    def _traces(self) -> str:
        import numpy.random

        if self._files_opened is None:
            self._files_opened = 0
            sys.addaudithook(self._count_file)
        chance = numpy.random.get_state(), random.getstate()
        return _fingerprint((chance, self._files_opened))

    def _count_file(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path = Path(os.fsdecode(arguments[0]))
            if not path.is_absolute() or path.is_relative_to(self._shell.folder.parent):
                self._files_opened = (self._files_opened or 0) + 1


def _fingerprint(value: object) -> str:
    sink = _Sink()
    pickler = _Describer(sink, protocol=5)
    # Otherwise the bytes would depend on which equal strings are one object.
    pickler.fast = True
    try:
        pickler.dump(value)
    except Exception:
        return UNKNOWN
    return sink.digest.hexdigest()


class _Sink:
    def __init__(self) -> None:
        self.digest, self._room = hashlib.sha256(), _MAX_BYTES

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        self._room -= len(view)
        if self._room < 0:
            raise OverflowError
        self.digest.update(view)


class _Describer(pickle.Pickler):
    """The notebook's own functions and classes go by their code, and a library's by name."""

    def reducer_override(self, value: Any) -> Any:
        is_own = isinstance(value, type | FunctionType) and value.__module__ == "__main__"
        parts: object
        if isinstance(value, ModuleType):
            parts = [value.__name__]
        elif isinstance(value, CodeType):
            parts = value.co_code, value.co_consts, value.co_names, value.co_varnames
        elif is_own and isinstance(value, FunctionType):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = value.__code__, value.__defaults__, value.__kwdefaults__, held, vars(value)
        elif is_own:
            members = vars(value).items()
            parts = value.__bases__, [(k, v) for k, v in members if callable(v) or k[:2] != "__"]
        elif hasattr(type(value), "get_figure"):
            raise TypeError("A figure is too large a web to follow.")
        else:
            return NotImplemented
        return tuple, (parts,)
