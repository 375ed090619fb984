"""Markdown and code as safe HTML. Text that is too long to format is shown plainly."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from heldout.model.text import printable
from heldout.reports.formulas import formula_html
from heldout.reports.sanitizing import sanitize, set_images_aside

MAX_FORMATTED = 30_000
MAX_FORMATTED_LINES = 1_000
MAX_PLAIN = 50_000
MAX_REMEMBERED = 8_000


def _remembered(render: Callable[[str], Markup]) -> Callable[[str], Markup]:
    """Most cells are the same for the whole class. Long ones are not kept."""
    recall = lru_cache(maxsize=1024)(render)
    return lambda text: recall(text) if len(text) <= MAX_REMEMBERED else render(text)


def plain_html(text: str) -> Markup:
    if len(text) > MAX_PLAIN:
        half = MAX_PLAIN // 2
        text = f"{text[:half]}\n… {len(text) - MAX_PLAIN:,} characters left out …\n{text[-half:]}"
    return Markup(f"<pre>{escape(printable(text), quote=False)}</pre>")


@_remembered
def code_html(source: str) -> Markup:
    coloured = _colour(printable(source), "python")
    return Markup(f"<pre>{coloured}</pre>") if coloured else plain_html(source)


def markdown_with_images(source: str, attachments: Mapping[str, str]) -> Markup:
    """`attachments` maps names to data addresses."""
    text, images = set_images_aside(source)
    if _is_long(text):
        return plain_html(text)
    parser = _parser()
    images |= {parser.normalizeLink(f"attachment:{key}"): url for key, url in attachments.items()}
    html = sanitize(parser.render(printable(text)), images)
    return plain_html(text) if html is None else html


@_remembered
def markdown_html(source: str) -> Markup:
    return markdown_with_images(source, {})


def _is_long(text: str) -> bool:
    return len(text) > MAX_FORMATTED or text.count("\n") > MAX_FORMATTED_LINES


def _colour(source: str, language: str, _attributes: str = "") -> str:
    """Empty where the code should stay plain."""
    if _is_long(source) or language not in ("python", "py"):
        return ""
    coloured: str = highlight(source, PythonLexer(stripnl=False), _formatter())
    return coloured.removesuffix("\n")


@cache
def _formatter() -> "HtmlFormatter[str]":
    return HtmlFormatter(nowrap=True)


@cache
def _parser() -> MarkdownIt:
    def dollars(tex: str, options: dict[str, Any]) -> str:
        return formula_html(tex, is_block=options["display_mode"])

    parser = MarkdownIt("commonmark", {"highlight": _colour}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=dollars)
    return parser.use(amsmath_plugin, renderer=lambda tex: formula_html(tex, is_block=True))
