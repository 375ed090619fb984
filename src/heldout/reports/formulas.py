"""TeX as MathML, which browsers draw with no script and no download."""

import re
from functools import lru_cache
from html import escape
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element

MAX_TEX = 4_000

# A few nested macros can expand without end.
_MACRO = re.compile(r"\\(?:[a-z]*def|let|(?:re)?new[a-z]+|DeclareMathOperator)(?![a-zA-Z])")
_OPERATOR = re.compile(r"(?<=\\operatorname)\*?\{[^{}]*\}")
_NEGATED = re.compile(r'<mpadded width="0"><mtext>[^<]*</mtext></mpadded>(<mo>[^<]*)')
_UNKNOWN_COMMAND = re.compile(r">\\[a-zA-Z]")


def formula_html(tex: str, *, is_block: bool) -> str:
    """Not yet sanitized. What cannot be converted is shown as it was typed."""
    mathml = None
    if len(tex) <= MAX_TEX and not _MACRO.search(tex):
        mathml = _convert(tex.strip(), "block" if is_block else "inline")
    return mathml or f"<code>{escape(tex)}</code>"


@lru_cache(maxsize=1024)
def _convert(tex: str, display: str) -> str | None:
    # latex2mathml lines up `align*`, but prints the ampersands of `aligned`.
    tex = tex.replace("{aligned}", "{align*}")
    # It lacks `\arg`, and takes apart an operator's name that has a thin space in it.
    tex = re.sub(r"\\arg(?![a-zA-Z])", r"\\operatorname{arg}", tex)
    tex = _OPERATOR.sub(lambda name: name[0].replace("\\,", " "), tex)
    try:
        markup = tostring(convert_to_element(tex, display=display), encoding="unicode")
    except Exception:  # It has a dozen error classes with no common base, and lets others out.
        return None
    if _UNKNOWN_COMMAND.search(markup):
        return None
    # Not every browser draws `menclose`, so the style sheet draws boxes and strokes in all.
    markup = re.sub(r"(</?)menclose", r"\1mrow", markup)
    # Its `\not` is a slash that few fonts have, and that misses the sign after it.
    markup = _NEGATED.sub(r"\1&amp;#x338;", markup)
    # Its symbols are character references, stored as text.
    return markup.replace("&amp;#x", "&#x")
