"""Answers that are written in a module beside the notebook."""

import ast
import re
from collections.abc import Iterator
from textwrap import dedent, indent
from typing import NamedTuple

from msgspec.structs import replace

from heldout.model.assignment import Files, ModuleAnswer, SourceCell, SourceNotebook
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError
from heldout.model.graphs import reachable
from heldout.notebooks.code import (
    bound_by,
    bound_names,
    first_line_of,
    only_types_values,
    parse,
    parse_file,
    statements,
    words,
)
from heldout.notebooks.dependencies import Line, defined_further_down, read_by, runs_at_once
from heldout.notebooks.source import CODE_STUB, Flaw, cut
from heldout.notebooks.syntax_errors import with_errors_contained

MARKER = b"BEGIN SOLUTION"


class Span(NamedTuple):
    """A definition's lines."""

    start: int
    stop: int


def has_answers(path: str, data: bytes) -> bool:
    return path.endswith(".py") and MARKER in data


def module_name(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def stub_of(place: str, solution: bytes) -> bytes:
    parse_file(place, text := text_of(solution))
    try:
        stub = cut(text, "SOLUTION", CODE_STUB)
    except Flaw as flaw:
        raise HeldoutError(f"{place}: {flaw}") from None
    # Outside a function it would stop the import, and with that every other answer.
    return re.sub(r"(?m)^(# YOUR CODE HERE)\nraise .*", r"\1", stub).encode()


def with_module_answers(
    notebooks: tuple[SourceNotebook, ...], solutions: Files, stubs: Files
) -> tuple[SourceNotebook, ...]:
    """A definition belongs to the first test cell that names it, or names what uses it."""
    tests = [(nb.name, cell) for nb in notebooks for cell in nb.cells if cell.is_test]
    answers: list[tuple[str, ModuleAnswer]] = []
    for path, data in solutions.items():
        solution, stub = text_of(data), text_of(stubs[path])
        texts = {name: _text(solution, name) for name in _spans(solution)}
        marked = [name for name, text in texts.items() if text != _text(stub, name)]
        owners = {name: _first_user(name, texts, tests) for name in marked}
        for name in marked:
            # A class is one answer, unless its methods are those of several exercises.
            kind = name.partition(".")[0]
            is_split = (
                len({owners[one] for one in marked if one.startswith(f"{kind}.")} - {None}) > 1
            )
            if ("." in name) == is_split and (at := owners[name]) is not None:
                cell = SourceCell(
                    "code",
                    texts[name],
                    _text(stub, name),
                    grade_id=f"{path}:{name}",
                    is_solution=True,
                    is_choice=only_types_values(texts[name], _text(stub, name)),
                )
                answers.append(
                    (tests[at][0], ModuleAnswer(path, name, tests[at][1].grade_id, cell))
                )
    return tuple(
        replace(nb, module_answers=tuple(answer for name, answer in answers if name == nb.name))
        for nb in notebooks
    )


def _first_user(
    name: str, texts: dict[str, str], tests: list[tuple[str, SourceCell]]
) -> int | None:
    """A special method, such as `__init__`, goes by its class."""
    kind, _, method = name.partition(".")
    word = kind if not method or method.startswith("__") else method
    leaves = {
        one: text for one, text in texts.items() if not any(n.startswith(f"{one}.") for n in texts)
    }

    def words_behind(used: str) -> set[str]:
        return words(" ".join(text for one, text in leaves.items() if one.split(".")[-1] == used))

    for at, (_, test) in enumerate(tests):
        if word in reachable(words(test.source), words_behind):
            return at
    return None


def with_answer_cells(notebook: SourceNotebook, cells: list[Cell], files: Files) -> list[Cell]:
    """Each answer stands above its test, to be read and shown. What runs is the module itself."""
    shown: list[Cell] = []
    for cell in cells:
        for answer in (one for one in notebook.module_answers if one.test == cell.grade_id):
            module = text_of(files.get(answer.path, b""))
            # Where it cannot be parsed, all of it is the answer.
            text = _text(module, answer.name) if _spans(module) else module
            for own in shown:
                if not own.origin and own.runs and answer.name in _defined_in(own.source):
                    own.part_of += (answer.cell.grade_id,)
            shown.append(Cell("code", text, answer.cell, is_in_module=True))
        shown.append(cell)
    return shown


def _defined_in(code: str) -> set[str]:
    """A function or class in the notebook takes the place of the module's. A variable does not."""
    parts = (part for part in statements(code) or () if not (part.is_import or runs_at_once(part)))
    return {name for part in parts for name in part.binds}


def with_solution(module: bytes, answer: ModuleAnswer, solution: bytes) -> bytes:
    """The student's module, with the solution in place of that answer and of nothing else."""
    text = with_errors_contained(text_of(module))
    spans, lines = _spans(text), text.split("\n")
    end = Span(len(lines), len(lines))
    start, stop = spans.get(answer.name, end)
    margin = re.match(r"[ \t]*", lines[start])[0] if start < stop else ""  # type: ignore[index]
    lines[start:stop] = [indent(answer.cell.source, margin)]
    # The solution may use an import or a helper that the student has done without.
    theirs = [Line(0, part) for part in statements(text_of(solution)) or ()]
    lacking = read_by(answer.cell.source) - bound_names(answer.cell.source)
    needed = defined_further_down(lacking, bound_names(text), theirs, 0)
    top = spans.get(answer.name.partition(".")[0], end).start
    lines[top:top] = [line.statement.text for line in needed]
    return "\n".join(lines).encode()


def _text(module: str, name: str) -> str:
    start, stop = _spans(module).get(name, (0, 0))
    return dedent("\n".join(module.split("\n")[start:stop]))


def _spans(module: str) -> dict[str, Span]:
    """For each top-level name, and each method as `Class.method`, its last definition."""
    return dict(_definitions(parse(with_errors_contained(module)) or [], ""))


def _definitions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Span]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign):
            span = Span(first_line_of(node) - 1, node.end_lineno or 0)
            yield from ((prefix + name, span) for name in bound_by(node))
        if isinstance(node, ast.ClassDef) and not prefix:
            yield from _definitions(node.body, f"{node.name}.")
