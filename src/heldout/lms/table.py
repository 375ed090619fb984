"""A CSV file as people save it, which can be written back the same way."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from charset_normalizer import from_bytes
from msgspec import Struct

from heldout.model.errors import HeldoutError
from heldout.model.text import printable

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 30
# With more to choose from, Western European names are taken for Central European ones.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "mac_roman", "gb18030"]

Rows = list[list[str]]


class Table(Struct, frozen=True):
    path: Path
    rows: Rows
    # The index of the header in `rows`.
    top: int
    delimiter: str
    newline: str
    encoding: str

    @property
    def header(self) -> list[str]:
        return self.rows[self.top]

    def body(self) -> list[int]:
        """The rows under the header, less empty ones and repeats of the header."""
        below = range(self.top + 1, len(self.rows))
        return [i for i in below if "".join(self.rows[i]).strip() and self.rows[i] != self.header]

    def cell(self, row: int, column: int | None) -> str:
        if column is None or column >= len(self.rows[row]):
            return ""
        return " ".join(unicodedata.normalize("NFKC", printable(self.rows[row][column])).split())

    def put(self, row: int, column: int, text: str) -> None:
        cells = self.rows[row]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def where(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"

    def to_bytes(self) -> bytes:
        return write_rows(self.rows, self.delimiter, self.newline).encode(self.encoding)


def read_table(path: Path, known_titles: Callable[[Sequence[str]], int], expected: str) -> Table:
    """The header is the first row with the most known titles. `expected` tells the user of them."""
    if not path.is_file():
        raise HeldoutError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise HeldoutError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a class.")
    data = path.read_bytes()
    decoded = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise HeldoutError(f'{path} is not a CSV file. Save it as "CSV UTF-8".')
    encoding = "utf_8_sig" if data.startswith(codecs.BOM_UTF8) else decoded.encoding
    headers = [
        (known_titles(cells), -index, len(cells), delimiter)
        for delimiter in ",;\t|"
        for index, cells in enumerate(_parse(path, text, delimiter, MAX_TITLE_ROWS))
    ]
    known, index, _, delimiter = max(headers, key=lambda found: found[:3], default=(0, 0, 0, ""))
    if not known:
        raise HeldoutError(f"{path} has no header row that heldout knows. {expected}")
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    return Table(path, _parse(path, text, delimiter), -index, delimiter, newline, encoding)


def _parse(path: Path, text: str, delimiter: str, limit: int | None = None) -> Rows:
    """Without a limit, an open quote is refused: it would swallow the rows after it."""
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(text, newline="")
    spaced = f'{delimiter} "' in text and f'{delimiter}"' not in text
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=limit is None)
    rows: Rows = []
    try:
        for row in reader:
            rows.append(row)
            if len(rows) == limit:
                break
    except csv.Error as error:
        raise HeldoutError(f"{path}, row {len(rows) + 1}: check its quotes ({error}).") from None
    return rows


def write_rows(rows: Iterable[Sequence[str]], delimiter: str = ",", newline: str = "\r\n") -> str:
    def line(row: Sequence[str]) -> str:
        # The writer quotes only the line breaks that it ends its own rows with.
        csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\r\n").writerow(row)
        return text.getvalue().removesuffix("\r\n") + newline

    return "".join(map(line, rows))


def as_text(cell: str) -> str:
    """Stops a spreadsheet from taking the text for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def read_number(text: str) -> float | None:
    """Reads `1,000.50` and `1.000,50`. None for anything else, such as an ambiguous `1,000`."""
    text = re.sub(r"[\s'’]", "", text)
    if re.fullmatch(r"\d{1,9}([.,](\d\d?|\d{4,}))?([Ee][+-]?\d\d?)?", text):
        return float(text.replace(",", "."))
    if match := re.fullmatch(r"(\d{1,3}(?:([.,])\d{3}){1,2})(?!\2)[.,](\d+)", text):
        return float(f"{match[1].replace(match[2], '')}.{match[3]}")
    return None
