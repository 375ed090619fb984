"""What running a cell may touch, as far as its text tells."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from heldout.notebooks.code import bound_by, imported_by, is_definition, parse, words
from heldout.notebooks.dependencies import read_by

# All that these keep from one cell to the next is in `sandbox/child/fingerprints`.
_KNOWN_LIBRARIES = """
    numpy pandas scipy sklearn matplotlib mpl_toolkits seaborn pytest nose __future__ abc bisect
    collections copy csv dataclasses datetime enum fractions functools glob hashlib heapq io
    itertools json math numbers operator os pathlib pprint random re statistics string textwrap
    time typing warnings heldout_client
"""
_HIDES_WHAT_IT_TOUCHES = re.compile(
    r"\b(globals|locals|vars|dir|eval|exec|setattr|delattr|get_ipython|MonkeyPatch)\("
    r"|__(dict|builtins|import|globals|code)__|import +\*|^[ \t]*global "
    r"|(^|=)[ \t]*%%?(?!(matplotlib|config|time|timeit|capture|pip)\b)[a-z]",
    re.MULTILINE,
)
_HISTORY = re.compile(r"In|Out|_+|_\d+|_i+\d*|_[iod]h")
# Files, the shared random state, and settings.
_REACHES_OUTSIDE = re.compile(
    r"\b(os|glob|warnings)\.|\b(open|Path|seed|set_?state|rc|use|set_(option|config|theme))\("
    r"|\.(save\w*|dump|write\w*|tofile|to_(csv|json|pickle|excel))\(|rcParams|printoptions"
    r"|\brandom\.(?!default_rng|Random|Generator)|^[ \t]*!",
    re.MULTILINE,
)
_CHANGES_IN_PLACE = (
    r"\b({0})(\.\w+|\[.*\])* *[-+*/]=|\b({0})(\.\w+|\[.*\])+ *=[^=]|(shuffle\(|del |out=)({0})\b"
    r"|\b({0})\.(sort|fill|append|extend|insert|pop|remove|reverse|clear|update)\(|inplace *= *True"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# A function's text is needed three times.
_text = lru_cache(maxsize=64)(ast.unparse)


class Footprint(NamedTuple):
    # The names that it may read before it sets them, and all that its functions read.
    reads: frozenset[str]
    binds: frozenset[str]
    # Of those, the ones whose values could be changed in place.
    variables: frozenset[str] = frozenset()
    imported: frozenset[str] = frozenset()
    # The names whose attributes it sets.
    patches: frozenset[str] = frozenset()
    # Whether it, or a function that it defines, may leave a trace that no name of its own shows.
    reaches_outside: bool = True
    # Whether it may do anything at all.
    is_opaque: bool = False


@lru_cache(maxsize=4096)
def footprint(code: str) -> Footprint:
    libraries = imported_by(code).difference(_KNOWN_LIBRARIES.split())
    is_opaque = bool(libraries or _HIDES_WHAT_IT_TOUCHES.search(code))
    body, reads = parse(re.sub(r"(?m)^%matplotlib.*", "", code)), None
    with suppress(RecursionError):
        reads = None if body is None else set(_read_first(body, frozenset()))
    if body is None or reads is None:
        names = frozenset(words(code))
        return Footprint(names, names, names, is_opaque=is_opaque or len(code) > 10_000)
    nodes = [node for statement in body for node in ast.walk(statement)]
    functions = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    reads.update(*(read_by(_text(function)) for function in functions))
    # pandas reads `@name` in a query's text.
    reads.update(re.findall(r"@(\w+)", code))
    return Footprint(
        frozenset(reads),
        _bound(body),
        _bound(node for node in body if _may_make_a_variable(node)),
        _bound(node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)),
        frozenset(_patched(nodes)),
        bool(_REACHES_OUTSIDE.search(code)) or any(map(_changes_an_argument, functions)),
        is_opaque or any(map(_HISTORY.fullmatch, reads)),
    )


def _read_first(body: list[ast.stmt], bound: frozenset[str]) -> Iterator[str]:
    for node in body:
        match node:
            case ast.For(target=ast.Name() | ast.Tuple() as target, orelse=[]):
                yield from read_by(_text(node.iter)) - bound
                yield from _read_first(node.body, bound | bound_by(target))
            case ast.With(items=[ast.withitem(manager, ast.Name(name))]):
                yield from read_by(_text(manager)) - bound
                yield from _read_first(node.body, bound | {name})
            case _ if is_definition(node):
                yield from read_by(_text(node)) - bound
                bound |= bound_by(node)
            case _:
                yield from (read_by(_text(node)) | _updated(node)) - bound


def _updated(statement: ast.stmt) -> set[str]:
    """Python's own table of symbols does not count these as read."""
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.AugAssign(target=ast.Name(name)) | ast.Name(name, ast.Del()):
                names.add(name)
    return names


def _bound(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(name for node in nodes for name in bound_by(node))


def _may_make_a_variable(node: ast.stmt) -> bool:
    is_constant = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    return not (is_constant or isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom))


def _patched(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            root, _, path = _text(node).partition(".")
            if not path.startswith("options."):
                yield root


def _changes_an_argument(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    names = "|".join(one.arg for one in function.args.args if one.arg != "self")
    return bool(names and re.search(_CHANGES_IN_PLACE.format(names), _text(function)))
