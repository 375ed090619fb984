"""Calls that an exercise rules out, as far as the text of an answer shows them."""

import ast
import re
from collections.abc import Iterable, Iterator

from heldout.model.cells import Cell
from heldout.model.graphs import reachable
from heldout.notebooks.code import Statement, parse
from heldout.notebooks.dependencies import lines_in, read_by, runs_at_once

_COMMENT_OR_TEXT = re.compile(r"#.*|(\'\'\'|\"\"\"|['\"])(?:\\.|[\s\S])*?\1")
_CALL = re.compile(r"(?<![\w.])([\w.]+)\(")


def matches(forbidden: str, names: Iterable[tuple[str, str]]) -> bool:
    """`forbidden` is a bare name, a package, or a package and a name. A pair is (module, name)."""
    package, _, bare = forbidden.rpartition(".")
    return any(
        f"{module}.".startswith(f"{forbidden}.")
        or (name == bare and (not package or f"{module}.".startswith(f"{package}.")))
        for module, name in names
    )


def ruled_out_calls(function: str, forbidden: Iterable[str], cells: list[Cell]) -> list[str]:
    """As written in the function, or in a helper that it uses."""
    everything = [part for _, part in lines_in(cells)]
    own = {name: s for s in everything if not (s.is_import or runs_at_once(s)) for name in s.binds}
    used = reachable([function], lambda name: read_by(own[name].text) if name in own else ())
    reached = [own[name] for name in (function, *sorted(used - {function})) if name in own]
    paths = dict(_imports([*(part for part in everything if part.is_import), *reached]))
    found = []
    for part in reached:
        for call in _CALL.findall(_COMMENT_OR_TEXT.sub("", part.text)):
            root, dot, rest = call.partition(".")
            path = paths.get(root, root if dot else f"builtins.{root}") + dot + rest
            module, _, name = path.rpartition(".")
            if root not in own and any(matches(one, [(module, name)]) for one in forbidden):
                found.append(call)
    return list(dict.fromkeys(found))


def _imports(parts: list[Statement]) -> Iterator[tuple[str, str]]:
    """Each imported name, and its full path."""
    for statement in (node for part in parts for node in parse(part.text) or ()):
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom):
                yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
            elif isinstance(node, ast.Import):
                yield from ((a.asname, a.name) for a in node.names if a.asname)
