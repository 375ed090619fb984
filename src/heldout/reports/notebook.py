"""An executed notebook as blocks of safe HTML."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator

from markupsafe import Markup

from heldout.model.assignment import Json
from heldout.model.text import count, printable
from heldout.reports.sanitizing import sanitize, set_images_aside
from heldout.reports.text import (
    MAX_PLAIN,
    code_html,
    markdown_html,
    markdown_with_images,
    plain_html,
    typed_html,
)

MAX_CELLS = 2_000
MAX_IMAGE_BYTES = 20_000_000
# CPU time after which the rest of a notebook is shown plainly. A real one needs a tenth of it.
FORMATTING_SECONDS = 2

_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")
_CELL = Markup('<div class="cell {}" id="cell-{}">{}</div>\n')
_CODE = Markup('<p class="prompt">In [{}]</p><div class="code">{}</div>{}')
_BLOCK = Markup('<div class="{}">{}</div>')
_FIGURE = Markup('<img alt="A figure drawn by this cell" src="{}">')


def notebook_html(notebook: Json) -> Markup:
    deadline = time.thread_time() + FORMATTING_SECONDS
    cells = notebook["cells"]
    blocks = [
        _CELL.format(
            "own" if _role(cell).get("solution") else "", index, _cell_html(cell, deadline)
        )
        for index, cell in enumerate(cells[:MAX_CELLS])
    ]
    if len(cells) > MAX_CELLS:
        blocks.append(plain_html(f"… {count(len(cells) - MAX_CELLS, 'more cell')} left out …"))
    return Markup("".join(blocks))


def answer_html(cells: list[Json], *, as_typed: bool = False) -> Markup:
    """Some cells with their outputs. Nothing that the student typed is left out."""
    deadline = -1 if as_typed else time.thread_time() + FORMATTING_SECONDS
    return Markup().join(_cell_html(cell, deadline, is_whole=True) for cell in cells)


def _role(cell: Json) -> Json:
    role = cell.get("metadata", {}).get("nbgrader")
    return role if isinstance(role, dict) else {}


def _cell_html(cell: Json, deadline: float, *, is_whole: bool = False) -> Markup:
    source = cell["source"]
    is_plain = time.thread_time() > deadline
    if cell["cell_type"] == "code":
        is_plain = is_plain or len(source) > MAX_PLAIN
        return _CODE.format(
            cell.get("execution_count") or " ",
            plain_html(source, is_whole=is_whole) if is_plain else code_html(source),
            Markup("".join(_outputs(cell.get("outputs", []), deadline))),
        )
    attachments = cell.get("attachments", {})
    images = {name: url for name, data in attachments.items() if (url := _image_url(data))}
    if is_plain or cell["cell_type"] != "markdown":
        html = typed_html(source, images, is_whole=is_whole)
    elif images or is_whole:
        html = markdown_with_images(source, images, is_whole=is_whole)
    else:
        html = markdown_html(source)
    return _BLOCK.format("prose", html)


def _outputs(outputs: list[Json], deadline: float) -> Iterator[Markup]:
    for output in outputs:
        kind = output.get("output_type")
        if kind == "stream":
            # A progress bar redraws its line, and only the last state counts.
            lines = (line.rstrip("\r").rpartition("\r")[2] for line in output["text"].split("\n"))
            style = "output warning" if output.get("name") == "stderr" else "output"
            yield _BLOCK.format(style, plain_html("\n".join(lines)))
        elif kind == "error":
            trace = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
            yield _BLOCK.format("output error", plain_html(trace))
        else:
            yield _BLOCK.format("output prose", _display_html(output.get("data", {}), deadline))


def _display_html(data: Json, deadline: float) -> Markup:
    if url := _image_url(data):
        return _FIGURE.format(url)
    if time.thread_time() <= deadline:
        if html := _text(data, "text/html"):
            text, images = set_images_aside(html)
            # A widget or a scripted chart leaves nothing to see.
            if (cleaned := sanitize(text, images)) and (images or cleaned.striptags()):
                return cleaned
        if markdown := _text(data, "text/markdown") or _text(data, "text/latex"):
            return markdown_html(markdown)
    return plain_html(_text(data, "text/plain") or "[An output that a report cannot show]")


def _image_url(data: Json) -> str | None:
    """SVG too is only ever an image, in which browsers run and fetch nothing."""
    for kind in ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml"):
        content = _text(data, kind)
        if kind == "image/svg+xml" and "<" in content:
            content = b64encode(printable(content).encode()).decode()
        content = content.replace("\n", "")
        if len(content) <= MAX_IMAGE_BYTES and _BASE64.fullmatch(content):
            return f"data:{kind};base64,{content}"
    return None


def _text(data: Json, kind: str) -> str:
    content = data.get(kind)
    return content if isinstance(content, str) else ""
