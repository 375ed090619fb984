"""In the worker: the names in a module that students edit count as the notebook's own."""

import ast
import contextlib
import importlib
from typing import Any

from heldout.notebooks.code import bound_by

Names = dict[str, Any]


def home_of(name: str, notebook: Names, modules: tuple[str, ...]) -> Names:
    """Where the name is defined. An error in a module is raised only if nothing else has it."""
    errors = []
    for module in modules:
        try:
            names = vars(importlib.import_module(module))
        except Exception as error:
            errors.append(error)
            continue
        if name in names and notebook.get(name, names[name]) is names[name]:
            return names
    if errors and name not in notebook:
        raise errors[0]
    return notebook


def define(code: str, notebook: Names, modules: tuple[str, ...]) -> None:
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
