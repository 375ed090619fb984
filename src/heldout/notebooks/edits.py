"""The small edits to a function that mend the commonest slips, the likeliest first."""

import ast
from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from difflib import get_close_matches
from typing import NamedTuple

from heldout.notebooks.code import words

_OPERATORS: dict[type, tuple[type, ...]] = {
    **{ast.Lt: (ast.LtE, ast.Gt), ast.LtE: (ast.Lt, ast.GtE), ast.Eq: (ast.NotEq,)},
    **{ast.Gt: (ast.GtE, ast.Lt), ast.GtE: (ast.Gt, ast.LtE), ast.NotEq: (ast.Eq,)},
    **{ast.Add: (ast.Sub, ast.Mult), ast.Sub: (ast.Add,), ast.Mult: (ast.Div, ast.Pow)},
    **{ast.Div: (ast.FloorDiv, ast.Mult), ast.FloorDiv: (ast.Div,), ast.BitXor: (ast.Pow,)},
    **{ast.BitAnd: (ast.BitOr,), ast.BitOr: (ast.BitAnd,)},
}
_CONFUSED = [
    *({"min", "max"}, {"argmin", "argmax"}, {"idxmin", "idxmax"}, {"max", "argmax", "idxmax"}),
    *({"min", "argmin"}, {"mean", "sum", "median"}, {"mean", "max"}, {"std", "var"}),
    *({"sort", "argsort"}, {"vstack", "hstack"}, {"fit_transform", "transform"}, {"any", "all"}),
    *({"append", "extend"}, {"loc", "iloc"}, {"floor", "ceil"}, {"predict", "predict_proba"}),
]
_GIVE_A_POSITION = "argmax argmin idxmax idxmin index"
_TAKE_AN_AXIS = "sum mean std var min max argmin argmax sort argsort norm delete concatenate"


class Edit(NamedTuple):
    # What to look at, in words that do not give the edit away.
    aspect: str
    # Counted from 1 in the definition's own text.
    line: int
    code: str


def small_edits(definition: str) -> Iterator[Edit]:
    """Each is the whole definition with one change."""
    tree = ast.parse(definition)
    nodes = sorted((n for n in ast.walk(tree) if hasattr(n, "lineno")), key=_line)
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    assigned = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    own = list(dict.fromkeys([*parameters, *assigned]))
    columns = [
        n for n in nodes if isinstance(n, ast.Subscript) and isinstance(n.slice, ast.Constant)
    ]
    keywords = sorted({node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg})
    kinds: dict[str, Callable[[ast.AST], Iterator[ast.AST]]] = {
        "its indentation": _moved,
        "what it returns": _returning,
        "the axis": _other_axes,
        "its comparisons and operators": _other_operators,
        "which function it calls": _other_functions,
        "the order of things": _swapped,
        "its numbers and bounds": _other_constants,
        "how it is put together": _regrouped,
        "which variables it uses": lambda node: _other_names(node, own),
        "whether it gives a position or a value": lambda node: _looked_up(
            node, [*map(ast.Name, own), *columns]
        ),
        "whether its numbers hold for any input": lambda node: _not_fixed(node, own),
        "whether it has a step too many or too few": _other_steps,
        "whether it passes on all that it should": lambda node: _passing_on(node, keywords),
    }
    seen = {ast.unparse(tree)}
    for aspect, variants in kinds.items():
        for node in nodes:
            for variant in variants(node):
                if (code := _with(tree, node, variant)) not in seen:
                    seen.add(code)
                    yield Edit(aspect, _line(variant) or _line(node), code)


def _line(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _with(tree: ast.AST, node: ast.AST, variant: ast.AST) -> str:
    kind, fields = node.__class__, node.__dict__
    node.__class__, node.__dict__ = variant.__class__, variant.__dict__
    try:
        return ast.unparse(tree)
    finally:
        node.__class__, node.__dict__ = kind, fields


def _but(node: ast.AST, **changes: object) -> ast.AST:
    changed = copy(node)
    vars(changed).update(changes)
    return changed


def _moved(node: ast.AST) -> Iterator[ast.AST]:
    """A statement crosses the edge of a loop or of an `if`. The edit has that statement's line."""
    body = getattr(node, "body", None)
    for at, block in enumerate(body) if isinstance(body, list) else ():
        if isinstance(block, ast.For | ast.While | ast.If) and isinstance(body, list):
            above, inner, below = body[:at], block.body, body[at + 1 :]
            if len(inner) > 1:
                first, last = inner[0], inner[-1]
                out_below = [*above, _but(block, body=inner[:-1]), last, *below]
                out_above = [*above, first, _but(block, body=inner[1:]), *below]
                for moved, changed in ((last, out_below), (first, out_above)):
                    if not _ends(block, moved):
                        yield _but(node, body=changed, lineno=moved.lineno)
            if below and not isinstance(below[0], ast.Return):
                drawn_in = [*above, _but(block, body=[*inner, below[0]]), *below[1:]]
                yield _but(node, body=drawn_in, lineno=below[0].lineno)


def _ends(block: ast.stmt, statement: ast.stmt) -> bool:
    """Whether the loop may run for ever without it."""
    if not isinstance(block, ast.While):
        return False
    tested, used = (words(ast.unparse(part)) for part in (block.test, statement))
    return bool(tested & used) or "break" in used


def _other_axes(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _TAKE_AN_AXIS.split():
        others = [keyword for keyword in node.keywords if keyword.arg != "axis"]
        for axis in (0, 1, -1, None):
            yield _but(node, keywords=[*others, ast.keyword("axis", ast.Constant(axis))])


def _other_operators(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        yield from (_but(node, ops=[kind()]) for kind in _OPERATORS.get(type(node.ops[0]), ()))
    elif isinstance(node, ast.BinOp | ast.AugAssign):
        yield from (_but(node, op=kind()) for kind in _OPERATORS.get(type(node.op), ()))
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        yield ast.AugAssign(node.targets[0], ast.Add(), node.value)


def _other_functions(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Attribute | ast.Name):
        field = "attr" if isinstance(node, ast.Attribute) else "id"
        for group in (group for group in _CONFUSED if getattr(node, field) in group):
            yield from (_but(node, **{field: name}) for name in sorted(group))


def _swapped(node: ast.AST) -> Iterator[ast.AST]:
    field = "args" if isinstance(node, ast.Call) else "elts"
    items = getattr(node, field, None)
    if isinstance(items, list):
        for at in range(min(len(items), 6) - 1):
            yield _but(node, **{field: [*items[:at], items[at + 1], items[at], *items[at + 2 :]]})
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div):
        yield _but(node, left=node.right, right=node.left)
    elif isinstance(node, ast.IfExp):
        yield _but(node, body=node.orelse, orelse=node.body)


def _other_constants(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.Call(ast.Attribute(attr="std" | "var"), keywords=keywords):
            for ddof in (0, 1):
                yield _but(node, keywords=[*keywords, ast.keyword("ddof", ast.Constant(ddof))])
        case ast.Call(ast.Name("range") | ast.Attribute(attr="arange"), [*start, stop]):
            yield from (_but(node, args=[*start, other]) for other in _off_by_one(stop))
        case ast.Slice(upper=ast.expr() as upper):
            yield from (_but(node, upper=other) for other in _off_by_one(upper))
        case ast.BinOp(op=ast.Div(), right=divisor):
            yield from (_but(node, right=other) for other in _off_by_one(divisor))


def _off_by_one(node: ast.expr) -> Iterator[ast.expr]:
    return (ast.BinOp(node, sign, ast.Constant(1)) for sign in (ast.Add(), ast.Sub()))


def _regrouped(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(ast.List([ast.BinOp() | ast.List() as row]), ast.Mult(), times):
            loop = ast.comprehension(ast.Name("_"), ast.Call(ast.Name("range"), [times], []), [], 0)
            yield ast.ListComp(row, [loop])
        case ast.BinOp(ast.Call(args=[first, *rest]) as call, op, right):
            yield _but(call, args=[ast.BinOp(first, op, right), *rest])
        case ast.Call(args=[ast.BinOp(left, op, right), *rest]):
            yield ast.BinOp(ast.Call(node.func, [left, *rest], node.keywords), op, right)
        case ast.Call(args=[ast.Call() | ast.Name() as only]) if "product" in ast.unparse(
            node.func
        ):
            yield _but(node, args=[ast.Starred(only)])
    match node:
        case ast.BinOp(ast.BinOp(first, inner, second), outer, third):
            yield ast.BinOp(first, inner, ast.BinOp(second, outer, third))
    match node:
        case ast.BinOp(first, outer, ast.BinOp(second, inner, third)):
            yield ast.BinOp(ast.BinOp(first, outer, second), inner, third)


def _other_names(node: ast.AST, own: list[str]) -> Iterator[ast.AST]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield from (ast.Name(name) for name in get_close_matches(node.id, own, 4, cutoff=0.4))


def _looked_up(node: ast.AST, sequences: list[ast.expr]) -> Iterator[ast.AST]:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _GIVE_A_POSITION.split():
        yield from (ast.Subscript(deepcopy(sequence), copy(node)) for sequence in sequences)


def _passing_on(node: ast.AST, keywords: list[str]) -> Iterator[ast.AST]:
    """A keyword that another call has, with one of this call's own arguments."""
    if isinstance(node, ast.Call) and node.keywords:
        for keyword in sorted(set(keywords) - {given.arg for given in node.keywords}):
            for value in node.args:
                yield _but(node, keywords=[*node.keywords, ast.keyword(keyword, value)])


def _not_fixed(node: ast.AST, own: list[str]) -> Iterator[ast.AST]:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float) and node.value:
        for name in own:
            yield from (ast.Name(name), ast.Call(ast.Name("len"), [ast.Name(name)], []))


def _returning(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Return(ast.Call(ast.Name(name)) as error) if name.endswith("Error"):
            yield ast.Raise(error)
        case ast.Expr(ast.Call(ast.Name("print"), [*_, shown])):
            yield ast.Return(shown)
        case ast.Expr(value) if not isinstance(value, ast.Constant):
            yield ast.Return(value)


def _other_steps(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Call(function, arguments, keywords):
            yield from arguments[:1]
            yield from [function.value] if isinstance(function, ast.Attribute) else []
            for keyword in keywords:
                yield _but(node, keywords=[other for other in keywords if other is not keyword])
        case ast.BinOp(left, op, right):
            yield from (left, right)
            if isinstance(op, ast.Sub):
                yield ast.Call(ast.Name("abs"), [copy(node)], [])
        case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner) | ast.Attribute(inner, "T"):
            yield inner
        case ast.Assign() | ast.AugAssign() | ast.Expr(ast.Call()) | ast.If(orelse=[]):
            yield ast.Pass()
        case ast.ListComp(generators=[loop]) if loop.ifs:
            yield _but(node, generators=[_but(loop, ifs=[])])
