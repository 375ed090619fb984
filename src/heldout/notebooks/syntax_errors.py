"""Keeping a syntax error in a module to the definition that it is in, as a cell keeps its own."""

import ast
import re
import warnings
from functools import lru_cache

from heldout.notebooks.code import MAX_PARSED

_MOST_ERRORS = 20
# A line at the margin that does not carry on the one above it.
_OPENS = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINES = re.compile(r"(?:async +)?(?:def|class) +([^\W\d]\w*)")


@lru_cache(maxsize=64)
def with_errors_contained(module: str) -> str:
    """Each broken definition raises its error when it is called. All lines keep their numbers."""
    lines = module.split("\n")
    for _ in range(_MOST_ERRORS if len(module) <= MAX_PARSED else 0):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text := "\n".join(lines))
        except SyntaxError as error:
            _contain(lines, error)
        except (ValueError, RecursionError, MemoryError):
            break
        else:
            return text
    return module


def _contain(lines: list[str], error: SyntaxError) -> None:
    # An empty body is noticed only at the line after it.
    opener = re.search(r"indented block after .* on line (\d+)", error.msg)
    at = min(int(opener[1]) if opener else error.lineno or 1, len(lines)) - 1
    openings = [place for place, line in enumerate(lines) if _OPENS.match(line)]
    start = max((place for place in openings if place <= at), default=0)
    stop = min((place for place in openings if place > at), default=len(lines))
    last = max([at, *(place for place in range(start, stop) if lines[place].strip())])
    defined = _DEFINES.match(lines[start])
    lines[start:stop] = [""] * (stop - start)
    if defined:
        lines[start] = f"def {defined[1]}(*_, **__):"
    lines[at] += f"{' ' if defined else ''}raise SyntaxError({error.msg!r}"
    lines[last] += ")"
