"""Students' HTML, cut down to text, tables, formulas and embedded images."""

import re
from collections.abc import Mapping

import nh3
from markupsafe import Markup
from pygments.token import STANDARD_TYPES

from heldout.model.text import printable

MAX_HTML = 300_000
MAX_TAGS = 12_000
MAX_LINK = 2_000
MAX_COPIED_BYTES = 5_000_000
MAX_IMAGE_REPEATS = 4

_TEXT_TAGS = """a abbr b blockquote br caption center code dd del details div dl dt em h1 h2 h3 h4
    h5 h6 hr i img ins kbd li mark ol p pre s small span strong sub summary sup table tbody td
    tfoot th thead tr u ul"""
_MATH_TAGS = """math mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle
    msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form largeop linethickness
    lspace mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy width"""
_TAGS = {*_TEXT_TAGS.split(), *_MATH_TAGS.split()}
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
    **{tag: set(_MATH_ATTRIBUTES.split()) for tag in _MATH_TAGS.split()},
}
_CLASSES = {"span": set(STANDARD_TYPES.values())}

_EMBEDDED = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
_FORMATTING = r"<(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)"
_FORMATTING_TAG = re.compile(_FORMATTING + r"[\s/>]", re.I | re.A)
_MODEST_FORMATTING_TAG = re.compile(
    _FORMATTING
    + r"""(?:\s++[\w-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?){0,8}\s*/?>""",
    re.I | re.A,
)

_NEEDS_NO_END = {"br", "hr", "img", "li", "link", "meta", "p", "source", "td", "th", "tr"}
_ATTRIBUTE = (
    r"""[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)|open|border|controls|allow\w+"""
)
_END_TAG = re.compile(r"</([a-z][\w-]*+)\s*+>", re.I | re.A)
_OPENING = re.compile(
    rf"<(?!!--|/[a-z][\w-]*+\s*+>)(?:([a-z][\w-]*+)((?:\s++(?:{_ATTRIBUTE}))*+)\s*+/?>)?",
    re.I | re.A,
)


def ended_tags(text: str) -> set[str]:
    return {name.lower() for name in _END_TAG.findall(text)}


def escape_false_tags(html: str, ended: set[str]) -> str:
    """To a parser, `k<n and n>10` and `List<int>` hold tags, and it would drop them."""

    def judge(match: re.Match[str]) -> str:
        name, attributes = (match[1] or "").lower(), match[2]
        is_tag = name in ended or name in _NEEDS_NO_END or (name in _TAGS and attributes)
        return match[0] if is_tag else "&lt;" + match[0][1:]

    return _OPENING.sub(judge, html)


def set_images_aside(text: str) -> tuple[str, dict[str, str]]:
    """Swaps pasted images for short names, so that they cost the parsers nothing."""
    images: dict[str, str] = {}

    def name(match: re.Match[str]) -> str:
        key = f"attachment:pasted-{len(images)}"
        images[key] = match[0]
        return key

    return _EMBEDDED.sub(name, text), images


def sanitize(html: str, images: Mapping[str, str]) -> Markup | None:
    """None when it is too large or too tangled to show. Only `images` can appear in it."""
    if len(html) > MAX_HTML or _is_tangled(html):
        return None
    room = MAX_IMAGE_REPEATS * sum(map(len, images.values()))

    def filter_attribute(tag: str, name: str, value: str) -> str | None:
        nonlocal room
        if name == "src":
            room -= len(images.get(value, ""))
            return images.get(value) if room >= 0 else None
        if name == "href":
            is_outside = value.startswith(("http://", "https://", "mailto:"))
            return value if is_outside and len(value) <= MAX_LINK else None
        return value

    cleaned = nh3.clean(
        printable(html),
        tags=_TAGS,
        attributes={"*": set(), **_ATTRIBUTES},
        allowed_classes=_CLASSES,
        url_schemes={"http", "https", "mailto", "attachment"},
        attribute_filter=filter_attribute,
    )
    # Character references can spell control characters too.
    return Markup(printable(cleaned))


def _is_tangled(html: str) -> bool:
    """An HTML parser copies each unclosed formatting tag into every block that follows."""
    tags, modest = html.count("<"), _MODEST_FORMATTING_TAG.findall(html)
    return (
        tags > MAX_TAGS
        or tags * sum(map(len, modest)) > MAX_COPIED_BYTES
        or len(modest) < len(_FORMATTING_TAG.findall(html))
    )
