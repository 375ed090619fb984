"""In the worker: the names in a module that students edit count as the notebook's own."""

import __future__

import ast
import contextlib
import importlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from heldout.notebooks.code import bound_by
from heldout.notebooks.modules import text_of
from heldout.notebooks.syntax_errors import with_errors_contained

Names = dict[str, Any]
Modules = dict[str, set[str]]


class Forgiving:
    """Imports these modules as cells are run: a line that fails costs no definition below it."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in self._modules else None
        if spec and spec.origin:
            spec.loader.exec_module = _run_by_statement
        return spec


def _run_by_statement(module: Any) -> None:
    path = Path(module.__file__)
    flags = 0
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError:
        tree = ast.parse(with_errors_contained(text_of(path.read_bytes())), path)
    for statement in tree.body:
        try:
            code = compile(ast.Module([statement], []), path, "exec", flags)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            exec(code, vars(module))
        except Exception as error:
            # Its cause may be the machine's, and the importing cell's error is what shows that.
            if isinstance(error, ImportError | OSError | MemoryError):
                raise
            place = f"{path.name}, line {statement.lineno}"
            print(f"{place} was passed over: it stops with {error!r}.", file=sys.stderr)


def home_of(name: str, notebook: Names, modules: Modules) -> Names:
    """Where the name is defined. An error in a module is raised only if nothing else has it."""
    errors = []
    for module, answers in modules.items():
        try:
            names = vars(importlib.import_module(module))
        except Exception as error:
            errors.append(error)
            continue
        if name in names:
            own = notebook.get(name, names[name])
            # As after `fare = fares.fare(45)`. Only a new definition takes an answer's place.
            is_hidden = name in answers and getattr(own, "__name__", None) != name
            if own is names[name] or is_hidden:
                return names
    if errors and name not in notebook:
        raise errors[0]
    return notebook


def define(code: str, notebook: Names, modules: Modules) -> None:
    """Code that ends by defining a module's name runs there, for all that use the name."""
    last = ast.parse(code).body[-1:] if modules else []
    for name in (name for statement in last for name in bound_by(statement)):
        home = notebook
        with contextlib.suppress(Exception):
            home = home_of(name, notebook, modules)
        if home is not notebook:
            old = home[name]
            exec(code, home)
            aliases = [
                n for n, value in notebook.items() if value is old and (n == name or callable(old))
            ]
            notebook.update(dict.fromkeys(aliases, home[name]))
            return
    exec(code, notebook)
