"""Which statements a name depends on, as far as their text tells."""

import re
import symtable
import warnings
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from heldout.model.cells import Cell
from heldout.model.graphs import reachable
from heldout.notebooks.code import Statement, is_stub, statements, words

_FUNCTION_OR_CLASS = re.compile(r"@|(?:def|class|async +def)\b")
_CHANGED_IN_PLACE = re.compile(r"^[ \t]*(\w+)[.\[]", re.MULTILINE)
_DECLARED_GLOBAL = re.compile(r"^[ \t]+global +(.*)", re.MULTILINE)


class Line(NamedTuple):
    """A top-level statement, and where it stands."""

    # The position of its cell.
    cell: int
    statement: Statement


def lines_in(cells: list[Cell]) -> list[Line]:
    return [
        Line(position, statement)
        for position, cell in enumerate(cells)
        if cell.cell_type == "code" and not cell.skip
        for statement in statements(cell.source) or ()
    ]


@lru_cache(maxsize=4096)
def read_by(code: str) -> frozenset[str]:
    """The global names that it reads, at once or when its functions are called."""
    try:
        with warnings.catch_warnings(action="ignore"):
            scopes = [symtable.symtable(code, "cell", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return frozenset(words(code))
    names = set()
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        names |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return frozenset(names)


@lru_cache(maxsize=4096)
def set_by(statement: Statement) -> frozenset[str]:
    """The names that it binds, or plainly changes in place."""
    if statement.is_definition:
        return statement.binds
    return statement.binds.union(_CHANGED_IN_PLACE.findall(statement.text))


def defined_further_down(
    wanted: Iterable[str], defined: Set[str], lines: list[Line], place: int
) -> list[Line]:
    """The statements from the cell at `place` on that supply what the wanted names lack there."""
    above = {line: set_by(line.statement) for line in lines if line.cell < place}
    below = [line for line in lines if line.cell >= place and not is_stub(line.statement)]
    imports = [line for line in below if line.statement.is_import]
    found: set[Line] = set()
    seen, waiting = set(), set(wanted)
    while waiting:
        seen.add(name := waiting.pop())
        if name in defined:
            sources = [line for line, names in above.items() if name in names]
            found.update(line for line in imports if _imports_part_of(name, line.statement))
        else:
            sources = _with_their_inputs(_first_definition(name, below, lines), below)
            found.update(sources)
        waiting |= {read for line in sources for read in read_by(line.statement.text)} - seen
    return [line for line in below if line in found]


def affected_by(names: Set[str], lines: list[Line]) -> set[str]:
    """The names whose values or results may change when those are defined otherwise."""
    everything = [line.statement for line in lines]
    variables = {n for s in everything if runs_at_once(s) for n in s.binds}
    affected, size = set(names), 0
    while size < len(affected):
        size = len(affected)
        for statement in (s for s in everything if affected & read_by(s.text)):
            affected |= statement.binds
            if runs_at_once(statement):
                # A call may change any variable that it is given.
                affected |= read_by(statement.text) & variables
    return affected


def inputs_of(names: Set[str], lines: list[Line]) -> set[str]:
    """Those names, and the ones that they are plainly worked out from."""
    return upstream(names, ((set_by(part), read_by(part.text)) for _, part in lines))


def upstream(names: Set[str], steps: Iterable[tuple[Set[str], Set[str]]]) -> set[str]:
    """Those names, and all that is read by the steps that set them. A step is (sets, reads)."""
    inputs = defaultdict[str, set[str]](set)
    for sets, reads in steps:
        for name in sets:
            inputs[name] |= reads
    return reachable(names, inputs.__getitem__)


def _first_definition(name: str, below: list[Line], everywhere: list[Line]) -> list[Line]:
    """What the first cell to define it does to it, and what then fills it in."""
    setters = {
        function
        for _, statement in everywhere
        if name in words(" ".join(_DECLARED_GLOBAL.findall(statement.text)))
        for function in statement.binds
    }
    found: list[Line] = []
    for line in below:
        statement = line.statement
        if name in statement.binds or (runs_at_once(statement) and _reads(statement, setters)):
            if found and line.cell != found[0].cell:
                break
            found.append(line)
        elif found and name in set_by(statement) and runs_at_once(found[0].statement):
            found.append(line)
    return found or [line for line in below if _may_define_anything(line.statement)]


def _with_their_inputs(chosen: list[Line], below: list[Line]) -> list[Line]:
    """A constant is worked out from the names as they were rebound on the way to it."""
    found: list[Line] = []
    inputs: set[str] = set()
    for line in reversed(below):
        if line in chosen or inputs & line.statement.binds:
            found.append(line)
            if runs_at_once(line.statement):
                inputs = (inputs - line.statement.binds) | read_by(line.statement.text)
    return found


def _reads(statement: Statement, names: set[str]) -> bool:
    return bool(names) and not names.isdisjoint(read_by(statement.text))


def runs_at_once(statement: Statement) -> bool:
    return not (statement.is_import or _FUNCTION_OR_CLASS.match(statement.text))


def _imports_part_of(package: str, statement: Statement) -> bool:
    return statement.text.startswith(f"import {package}.") and package in statement.binds


def _may_define_anything(statement: Statement) -> bool:
    return "*" in statement.binds or statement.text.startswith("%run ")
