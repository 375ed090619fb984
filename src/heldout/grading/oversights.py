"""Graders that pytest would pass over or misread, found in their source."""

import ast
import inspect
from collections.abc import Iterator
from pathlib import Path

import pytest

from heldout.grading.verdicts import PASS_OR_FAIL
from heldout.model.errors import HeldoutError
from heldout.notebooks.code import first_line_of, parse_file

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_NOT_COLLECTED = (
    "looks like a grader, but pytest does not collect it. Name its file test_*.py, its class "
    "Test* (with no __init__) and itself test_*, once only and not inside a function. "
    "If it is no grader, start its name with an underscore."
)


def refuse_oversights(folder: Path, items: list[pytest.Item]) -> None:
    trees = {
        path: parse_file(path.relative_to(folder.parent), path.read_bytes())
        for path in sorted(folder.rglob("*.py"))
    }
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    fixtures = {"student", "reference", "compare"}
    fixtures |= {n.name for n in nodes if isinstance(n, _Function) and "fixture" in _decorators(n)}
    collected = {_definition_of(item) for item in items}
    for path, tree in trees.items():
        file = path.relative_to(folder.parent)
        for function, is_top_level in _functions(tree):
            name, line = function.name, first_line_of(function)
            place = f"{file}, line {line} ({name})"
            if (str(path), line) in collected or (str(path), name) in collected:
                if _returns_a_value(function):
                    raise HeldoutError(f"{place} returns a value, which is no mark. {PASS_OR_FAIL}")
            elif name not in used and _looks_like_grader(function, is_top_level, fixtures):
                raise HeldoutError(f"{place} {_NOT_COLLECTED}")
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Attribute(ast.Name("pytest"), "skip" | "xfail" as name)):
                    place = f"{file}, line {node.lineno}"
                    raise HeldoutError(f"{place} calls pytest.{name}. {PASS_OR_FAIL}")


def _definition_of(item: pytest.Item) -> tuple[str, int | str]:
    """Its file, and its first line. Where a decorator hides that, its name."""
    name = getattr(item, "originalname", item.name)
    function = inspect.unwrap(item.function) if isinstance(item, pytest.Function) else None
    code = getattr(function, "__code__", None)
    if code is None or code.co_name != name:
        return str(item.path), name
    return code.co_filename, code.co_firstlineno


def _functions(tree: ast.Module) -> Iterator[tuple[_Function, bool]]:
    """Each function, and whether it stands where a test could: in the module or a Test class."""
    classes = [n for n in tree.body if isinstance(n, ast.ClassDef) and n.name.startswith("Test")]
    top_level = {*tree.body, *(node for cls in classes for node in cls.body)}
    return ((node, node in top_level) for node in ast.walk(tree) if isinstance(node, _Function))


def _decorators(function: _Function) -> str:
    return " ".join(map(ast.unparse, function.decorator_list))


def _looks_like_grader(function: _Function, is_top_level: bool, fixtures: set[str]) -> bool:
    decorators = _decorators(function)
    has_other_job = any(word in decorators for word in ("fixture", "mistake", "alternative"))
    if has_other_job or function.name.startswith("_"):
        return False
    parameters = {argument.arg for argument in function.args.args}
    if function.name.lower().startswith("test") and parameters & fixtures:
        return True
    return "mark." in decorators or (is_top_level and bool(parameters & {"student", "compare"}))


def _returns_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None and ast.unparse(node.value) != "None"
    children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, _Function))
    return any(map(_returns_a_value, children))
