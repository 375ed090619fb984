"""Small pieces of wording that every part shares."""

import re
from decimal import ROUND_HALF_UP, Decimal

_UNPRINTABLE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
)


# As the worker writes one: the cell or file, the line's number, and its text.
FRAME = re.compile(r"^(Cell In\[\d+\]|\S+\.py), (line \d+).*\n +(.*)", re.MULTILINE)


def line_at_fault(traceback: str, code: str) -> str:
    """The innermost line of the traceback that is, to the letter, a line of that code."""
    own = {line.strip() for line in code.split("\n")}
    quoted = (text.strip() for *_, text in reversed(FRAME.findall(traceback)))
    return next((line for line in quoted if line in own), "")


def printable(text: str) -> str:
    """Drops terminal escapes, control characters and what UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("", text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def rounded(points: float) -> float:
    """To two decimals with halves going up, as on paper. The only rounding that marks get."""
    if abs(points) > 1e12:
        return points
    return float(Decimal(f"{points:.8f}").quantize(Decimal("0.01"), ROUND_HALF_UP)) or 0.0


def number(points: float) -> str:
    """A mark with at most two decimals and no trailing zeros."""
    return f"{rounded(points):.2f}".rstrip("0").rstrip(".")


def count(amount: float, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{number(amount)} {noun}s"
