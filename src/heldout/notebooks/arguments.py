"""Functions that pass over an argument, or read a notebook's variable in place of one."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from heldout.model.assignment import SourceCell
from heldout.model.cells import Cell
from heldout.model.results import Hint
from heldout.notebooks.code import Statement, asked_names, is_stub, parse, statements
from heldout.notebooks.dependencies import lines_in, read_by, runs_at_once

_SEES_ALL = {"locals", "vars", "eval", "exec"}


def argument_hints(answers: list[SourceCell], cells: list[Cell]) -> Iterator[tuple[str, Hint]]:
    """For each function that these answer cells ask for, its name and what is amiss."""
    for answer in answers:
        asked = asked_names(answer)
        for given in statements(answer.source) or ():
            for name in given.binds & asked:
                own = _definition_of(name, answer, cells)
                if own and not is_stub(own) and (hint := _hint(name, own, given, cells)):
                    yield name, hint


def _definition_of(name: str, answer: SourceCell, cells: list[Cell]) -> Statement | None:
    """The last one above the answer's test."""
    at = next(
        (position for position, cell in enumerate(cells) if cell.origin is answer), len(cells)
    )
    tests = (i for i in range(at, len(cells)) if cells[i].is_test)
    lines = lines_in([cell for cell in cells[: next(tests, len(cells))] if name in cell.source])
    return next((part for _, part in reversed(lines) if name in part.binds), None)


def _hint(name: str, own: Statement, given: Statement, cells: list[Cell]) -> Hint | None:
    if read_by(own.text) & _SEES_ALL:
        return None
    ignored = _ignored_parameters(own, given)
    variables = sorted((read_by(own.text) - read_by(given.text)) & _variables(cells))
    if variables and ignored:
        text = (
            f"`{name}` ignores what it is given for {_listed(ignored)}, and reads the notebook's "
            f"{_listed(variables)}. It must work on other values too."
        )
        return Hint("reads_notebook_variable", text)
    if not ignored:
        return None
    if is_stub(given):
        return None
    text = f"`{name}` never uses the value that it is given for {_listed(ignored)}."
    return Hint("ignores_argument", text)


def _ignored_parameters(own: Statement, given: Statement) -> list[str]:
    """Those that the solution uses. A student's `heldout check` has only the stub to go by."""
    function, model = _function(own), _function(given)
    if not (function and model):
        return []
    pairs = zip(_parameters(function), _parameters(model), strict=False)
    unused = ((ours, theirs) for ours, theirs in pairs if not _uses(function, ours))
    return [ours for ours, theirs in unused if is_stub(given) or _uses(model, theirs)]


@lru_cache(maxsize=256)
def _function(statement: Statement) -> ast.FunctionDef | None:
    node = next(iter(parse(statement.text) or ()), None)
    return node if isinstance(node, ast.FunctionDef) else None


def parameters_of(statement: Statement) -> list[str]:
    function = _function(statement)
    return _parameters(function) if function else []


def _parameters(function: ast.FunctionDef) -> list[str]:
    arguments = function.args
    return [one.arg for one in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]


def _uses(function: ast.FunctionDef, parameter: str) -> bool:
    """`seed = 42` as its first mention throws the argument away."""
    for statement in function.body:
        nodes = list(ast.walk(statement))
        mentions = [node for node in nodes if isinstance(node, ast.Name) and node.id == parameter]
        if mentions:
            is_only_set = all(isinstance(mention.ctx, ast.Store) for mention in mentions)
            return not (isinstance(statement, ast.Assign) and is_only_set)
        # pandas reads `@name` in a query's text.
        if any(isinstance(n, ast.Constant) and f"@{parameter}" in str(n.value) for n in nodes):
            return True
    return False


def _variables(cells: list[Cell]) -> set[str]:
    parts = (part for _, part in lines_in(cells) if runs_at_once(part))
    return {name for part in parts for name in part.binds}


def _listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names[:4])
