"""Reading an assignment's mistakes and alternatives, without running them."""

import ast
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import PurePosixPath

from msgspec import Struct

from heldout.model.assignment import Assignment
from heldout.model.errors import HeldoutError
from heldout.model.graphs import reachable
from heldout.notebooks.code import bound_by, parse_file
from heldout.notebooks.modules import text_of

_Definition = ast.FunctionDef | ast.ClassDef
_TARGET = re.compile(r"[^\W\d]\w*(\.\w+)?")
_WAYS = 'of="name", or of="Class.method"'


class Variant(Struct, frozen=True):
    name: str
    of: str
    is_mistake: bool
    hint: str
    # Defines `of`, with the imports and helpers that it needs.
    code: str
    place: str


def holds_variants(path: str) -> bool:
    name = PurePosixPath(path).name
    return fnmatch(name, "mistakes*.py") or fnmatch(name, "alternatives*.py")


def read_variants(assignment: Assignment) -> list[Variant]:
    solution = "\n".join([*assignment.code, *map(text_of, assignment.solved_modules.values())])
    variants: dict[tuple[str, str], Variant] = {}
    for path, data in sorted(assignment.graders.items()):
        if holds_variants(path):
            for variant in _read_file(f"graders/{path}", data, solution):
                if variants.setdefault((variant.of, variant.name), variant) is not variant:
                    raise HeldoutError(f"{variant.place} has a name that is in use. Rename it.")
    return list(variants.values())


def _read_file(path: str, data: bytes, solution: str) -> Iterator[Variant]:
    statements = parse_file(path, data).body
    helpers = [node for node in statements if not _label_of(node)]
    for node in statements:
        if not isinstance(node, _Definition) or not (label := _label_of(node)):
            continue
        name, hint = node.name, " ".join((ast.get_docstring(node) or "").split())
        place = f"{path}, line {node.lineno} ({name})"
        is_mistake = "mistake" in ast.unparse(label.func)
        match label.keywords:
            case [ast.keyword("of", ast.Constant(str(of)))] if _TARGET.fullmatch(of):
                of, _, method = of.partition(".")
            case _:
                raise HeldoutError(f"{place} must name what it replaces: {_WAYS}.")
        if is_mistake and not hint:
            raise HeldoutError(f"{place} needs a docstring, which is the student's hint.")
        node.decorator_list.remove(label)
        node.body = node.body[1 if hint else 0 :] or [ast.Pass()]
        definition = node if method else _standing_in(node, of, solution)
        code = "\n".join(map(ast.unparse, [*_needed(definition, helpers), definition]))
        # The last line says whose module it runs in.
        code += f"\n{of}.{method} = {name}\n{of} = {of}" if method else ""
        yield Variant(name, of, is_mistake, hint if is_mistake else "", code, place)


def _label_of(node: ast.stmt) -> ast.Call | None:
    for decorator in getattr(node, "decorator_list", ()):
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if ast.unparse(call.func).removeprefix("heldout.") in ("mistake", "alternative"):
            return call
    return None


def _standing_in(node: _Definition, of: str, solution: str) -> ast.stmt:
    is_variable = not re.search(rf"^\s*(def|class) +{of}\b", solution, re.M)
    match node:
        case ast.FunctionDef(body=[ast.Return(value=ast.expr() as value)]) if is_variable:
            if not node.args.args:
                return ast.Assign([ast.Name(of)], value, lineno=0)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name) and inner.id == node.name:
            inner.id = of
    node.name = of
    return node


def _needed(definition: ast.stmt, helpers: list[ast.stmt]) -> list[ast.stmt]:
    def helpers_of(user: ast.stmt) -> Iterator[ast.stmt]:
        used = {node.id for node in ast.walk(user) if isinstance(node, ast.Name)}
        return (helper for helper in helpers if used & bound_by(helper))

    needed = reachable([definition], helpers_of)
    return [helper for helper in helpers if helper in needed]
