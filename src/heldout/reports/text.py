"""Markdown and code as safe HTML. Text that is too long to format is shown plainly."""

import re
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
from heldout.reports.sanitizing import ended_tags, escape_false_tags, sanitize, set_images_aside

MAX_FORMATTED = 30_000
MAX_FORMATTED_LINES = 1_000
MAX_PLAIN = 50_000
MAX_REMEMBERED = 8_000

_PICTURE = Markup('<p><img alt="A picture in this text" src="{}"></p>')
# Code, or else a formula. The dollars of "$5 or $6" enclose none.
_CODE_OR_TEX = re.compile(r"`[^`\n]+`|(\$\$?)(?!\s)([^$\n]+)(?<!\s)\1(?!\d)")


def _remembered(render: Callable[[str], Markup]) -> Callable[[str], Markup]:
    """Most cells are the same for the whole class. Long ones are not kept."""
    recall = lru_cache(maxsize=1024)(render)
    return lambda text: recall(text) if len(text) <= MAX_REMEMBERED else render(text)


def plain_html(text: str, *, is_whole: bool = False) -> Markup:
    if len(text) > MAX_PLAIN and not is_whole:
        half = MAX_PLAIN // 2
        text = f"{text[:half]}\n… {len(text) - MAX_PLAIN:,} characters left out …\n{text[-half:]}"
    return Markup(f"<pre>{escape(printable(text), quote=False)}</pre>")


def typed_html(source: str, attachments: Mapping[str, str], *, is_whole: bool) -> Markup:
    """Markdown as it was typed, and then its pictures."""
    text, images = set_images_aside(source)
    pictures = map(_PICTURE.format, [*images.values(), *attachments.values()])
    return plain_html(text, is_whole=is_whole) + Markup().join(pictures)


def with_code(text: str) -> Markup:
    """Text in which only `backticks` have a meaning."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(printable(text))))


def with_math(text: str) -> Markup:
    """What staff write, in which $TeX$ has a meaning too."""
    html, done = Markup(), 0
    for match in _CODE_OR_TEX.finditer(text):
        if match[2] and (formula := sanitize(formula_html(match[2], is_block=False), {})):
            html += with_code(text[done : match.start()]) + formula
            done = match.end()
    return html + with_code(text[done:])


@_remembered
def code_html(source: str) -> Markup:
    coloured = _colour(printable(source), "python")
    return Markup(f"<pre>{coloured}</pre>") if coloured else plain_html(source)


def markdown_with_images(
    source: str, attachments: Mapping[str, str], *, is_whole: bool = False
) -> Markup:
    """`attachments` maps names to data addresses."""
    text, images = set_images_aside(source)
    parser, html = _parser(), None
    images |= {parser.normalizeLink(f"attachment:{key}"): url for key, url in attachments.items()}
    if not _is_long(text):
        html = sanitize(parser.render(printable(text), {"ended": ended_tags(text)}), images)
    return typed_html(source, attachments, is_whole=is_whole) if html is None else html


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

    def raw_html(_renderer: Any, tokens: Any, index: int, _options: Any, env: Any) -> str:
        return escape_false_tags(tokens[index].content, env["ended"])

    parser = MarkdownIt("commonmark", {"highlight": _colour}).enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", raw_html)
    parser.add_render_rule("html_block", raw_html)
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=dollars)
    return parser.use(amsmath_plugin, renderer=lambda tex: formula_html(tex, is_block=True))
