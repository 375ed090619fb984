"""A CSV file or an Excel workbook, as people save it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from bs4.dammit import UnicodeDammit
from msgspec import Struct, structs

from heldout.lms.directory import bare
from heldout.model.errors import HeldoutError
from heldout.model.people import EMAIL, Person
from heldout.model.text import printable

MAX_BYTES = 50_000_000
MAX_CELLS = 2_000_000
MAX_TITLE_ROWS = 30
SAVE_AS_UNICODE = 'Save it as "CSV UTF-8" or as .xlsx'
_FULL_WIDTH = re.compile("[\uff00-\uffef]+")

Rows = list[list[str]]


class Table(Struct, frozen=True):
    path: Path
    rows: Rows
    # The index of the header in `rows`.
    top: int
    delimiter: str
    encoding: str

    @property
    def header(self) -> list[str]:
        return self.rows[self.top]

    def body(self) -> list[int]:
        """The rows under the header, less empty ones and repeats of the header."""
        below = range(self.top + 1, len(self.rows))
        return [i for i in below if "".join(self.rows[i]).strip() and self.rows[i] != self.header]

    def raw(self, row: int, column: int | None) -> str:
        return "" if column is None or column >= len(self.rows[row]) else self.rows[row][column]

    def cell(self, row: int, column: int | None) -> str:
        text = _FULL_WIDTH.sub(lambda wide: normalize("NFKC", wide[0]), self.raw(row, column))
        return " ".join(normalize("NFC", printable(text)).split())

    def column(self, *wanted: str) -> int | None:
        """The column with the first of these titles that the header has."""
        titles = list(map(bare, self.header))
        return next((titles.index(title) for title in wanted if title in titles), None)

    def where(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"


def read_table(path: Path, known_titles: Callable[[Sequence[str]], int], expected: str) -> Table:
    """The header is the first row with the most known titles. `expected` tells the user of them."""
    if not path.is_file():
        raise HeldoutError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise HeldoutError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a class.")
    data = path.read_bytes()
    # The possible readings: each sheet of a workbook, or the top of the text with each separator.
    if is_workbook := data.startswith(b"PK\x03\x04"):
        encoding, readings = "utf-8", [(",", rows) for rows in _read_workbook(path, data)]
    else:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        text, encoding = decoded.unicode_markup or "", str(decoded.original_encoding)
        if "\0" in text:
            raise HeldoutError(f"{path} is not a CSV file. {SAVE_AS_UNICODE}.")
        readings = [(mark, _parse(path, text, mark, MAX_TITLE_ROWS)) for mark in ",;\t|"]
    tables = [
        Table(path, rows, top, delimiter, encoding)
        for delimiter, rows in readings
        for top, cells in enumerate(rows[:MAX_TITLE_ROWS])
        if known_titles(cells)
    ]
    if not tables:
        raise HeldoutError(f"{path} has no header row that heldout knows. {expected}")
    best = max(tables, key=lambda one: (known_titles(one.header), -one.top, len(one.header)))
    return best if is_workbook else structs.replace(best, rows=_parse(path, text, best.delimiter))


def _read_workbook(path: Path, data: bytes) -> list[Rows]:
    # It takes longer to import than most commands take to run.
    from openpyxl import load_workbook

    sheets: list[Rows] = []
    cells = 0
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):
            book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                # The size that a sheet states can be too small, which would drop students.
                sheet.reset_dimensions()
                sheets.append([])
                for row in sheet.iter_rows():
                    cells += len(row) + 1
                    if cells > MAX_CELLS:
                        raise ValueError(f"it has over {MAX_CELLS} cells")
                    sheets[-1].append([_as_shown(cell.value, cell.number_format) for cell in row])
    # openpyxl has no error of its own for a damaged file.
    except Exception as error:
        raise HeldoutError(
            f'{path} cannot be read as .xlsx ({error}). Save its one sheet as "CSV UTF-8".'
        ) from None
    return sheets


def _as_shown(value: object, number_format: str | None) -> str:
    if isinstance(value, int | float):
        # A format such as `00000` holds the leading zeros of an id.
        width = len(number_format) if number_format and not number_format.strip("0") else 0
        return f"{value:.15G}".zfill(width)
    return "" if value is None else str(value)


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


def write_rows(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_text(cell: str) -> str:
    """Stops a spreadsheet from taking the text for a formula."""
    return f"'{cell}" if re.match(r"\s*[=+@-].", cell, re.S) else cell


def read_number(text: str) -> float | None:
    """Reads `1,000.50` and `1.000,50`. None for anything else, such as an ambiguous `1,000`."""
    text = re.sub(r"[\s'’]", "", text)
    if re.fullmatch(r"\d{1,9}([.,](\d\d?|\d{4,}))?|\d{1,9}([.,]\d+)?[Ee][+-]?\d\d?", text):
        return float(text.replace(",", "."))
    if match := re.fullmatch(r"(\d{1,3}(?:([.,])\d{3}){1,2})(?!\2)[.,](\d+)", text):
        return float(f"{match[1].replace(match[2], '')}.{match[3]}")
    return None


def identity_cells(student: str, person: Person) -> list[str]:
    """Under the titles student, name and email."""
    email = next(iter(person.values(EMAIL)), "")
    return [as_text(printable(text)) for text in (student, person.name, email)]
