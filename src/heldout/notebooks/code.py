"""What the text of a cell says, without running it."""

import ast
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from heldout.model.assignment import SourceCell
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError
from heldout.model.text import shorten
from heldout.notebooks.reading import MAX_CELLS

# Longer text is pasted data, and its syntax tree would be hundreds of times its size.
MAX_PARSED = 100_000
_MAGIC = re.compile(r"^([ \t]*)(?:%%?[a-zA-Z]|![^=\n]).*", re.MULTILINE)
_BINDING = re.compile(r"^(?:(?:async +)?def +|class +|(?=\w+ *=[^=]))(\w+)", re.MULTILINE)
_IMPORTING = re.compile(r"(?:^|[;:])[ \t]*(?:from +([\w.]+) +import\b|import +([\w., ]+))", re.M)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


class Statement(NamedTuple):
    """A top-level statement, and the range of lines that it takes up."""

    text: str
    start: int
    stop: int
    binds: frozenset[str]
    is_import: bool
    # It only gives names to things: an import, a definition or a plain assignment.
    is_definition: bool


def lines_of(text: str) -> list[str]:
    """The lines, without the blank ones and the trailing space that editors add and remove."""
    return [line for line in map(str.rstrip, text.split("\n")) if line]


def without_space(text: str) -> str:
    return "".join(text.split())


def is_untouched(text: str, origin: SourceCell) -> bool:
    """Indentation counts, since setting it right can be the exercise."""
    return not text.strip() or lines_of(text) == lines_of(origin.released)


def holds_work(cell: Cell, answer: SourceCell) -> bool:
    """A picture may have been replaced under its old name, which leaves the text as it was."""
    has_new_picture = any(
        picture != answer.attachments.get(name) and shows_attachment(cell.source, name)
        for name, picture in cell.attachments.items()
    )
    return has_new_picture or not is_untouched(cell.source, answer)


def shows_attachment(text: str, name: str) -> bool:
    return f"attachment:{unquote(name)}" in unquote(text)


def opening(text: str) -> str:
    """Enough of a cell with no id for a reader to find it."""
    return shorten(text.strip().partition("\n")[0], 40)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text[:MAX_PARSED]))


def imported_by(code: str) -> set[str]:
    """The top-level packages. One that a string or a comment seems to import counts too."""
    lists = (source or names for source, names in _IMPORTING.findall(code))
    parts = (part.strip() for names in lists for part in names.split(","))
    return {re.split(r"[. ]", part)[0] for part in parts} - {""}


def parse(code: str) -> list[ast.stmt] | None:
    """None when it is not valid Python, or too long."""
    if len(code) > MAX_PARSED:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_file(place: object, source: str | bytes) -> ast.Module:
    """For the instructor's own files, in which a syntax error stops the command."""
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise HeldoutError(f"{place}, line {error.lineno}: {error.msg}.") from None


def first_line_of(node: ast.stmt) -> int:
    """Counted from 1, with its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


@lru_cache(maxsize=2 * MAX_CELLS)
def _statements(code: str) -> tuple[Statement, ...] | None:
    if (body := parse(_MAGIC.sub(r"\1pass", code))) is None:
        return None
    lines = re.split(r"\r\n?|\n", code)
    found: list[Statement] = []
    for node in body:
        start, stop = first_line_of(node) - 1, node.end_lineno or node.lineno
        binds, defines = bound_by(node), is_definition(node)
        if found and start < found[-1].stop:  # After a semicolon: the line stays whole.
            before = found.pop()
            start = before.start
            binds |= before.binds
            defines &= before.is_definition
        text = "\n".join(lines[start:stop])
        found.append(Statement(text, start, stop, binds, isinstance(node, _IMPORTS), defines))
    return tuple(found)


def statements(code: str) -> tuple[Statement, ...] | None:
    """None when it is not valid in a notebook, where a line may be a magic."""
    return _statements(code) if len(code) <= MAX_PARSED else None


def bound_names(code: str) -> set[str]:
    """The global names that it sets, or that it appears to where it has a syntax error."""
    parsed = statements(code)
    if parsed is None:
        return set(_BINDING.findall(code))
    return {name for statement in parsed for name in statement.binds}


def asked_names(answer: SourceCell) -> set[str]:
    """The names that an answer cell leaves for the student to define."""
    if answer.cell_type != "code":
        return set()
    stub = statements(answer.released) or ()
    given = {statement.text for statement in stub if not is_stub(statement)}
    return {
        name
        for statement in (*stub, *(statements(answer.source) or ()))
        if statement.text not in given and not statement.is_import
        for name in statement.binds
    }


def only_types_values(solution: str, stub: str) -> bool:
    given = {statement.text for statement in statements(stub) or ()}
    typed = [s.text for s in statements(solution) or () if s.text not in given]
    return bool(typed) and all(map(_assigns_a_literal, typed))


@lru_cache(maxsize=1024)
def _assigns_a_literal(code: str) -> bool:
    match parse(code):
        case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value), *_]:
            with suppress(ValueError, TypeError):
                ast.literal_eval(value)
                return True
    return False


def is_stub(statement: Statement) -> bool:
    return "raise NotImplementedError" in statement.text


def is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = (part for target in targets for part in ast.walk(target))
        return not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
    return isinstance(node, _DEFINITIONS + _IMPORTS)


def bound_by(statement: ast.AST) -> frozenset[str]:
    names = set()
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            pending.extend(ast.iter_child_nodes(node))
    return frozenset(names)
