"""The times that an LMS writes for people to read."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache

from babel.dates import get_month_names
from msgspec import Struct

from heldout.lms.directory import words
from heldout.model.errors import HeldoutError

_LANGUAGES = "de fr es ca gl eu pt it nl sv da nb fi pl cs sk hu ro tr ru uk el id".split()  # noqa: SIM905
_CLOCK = re.compile(r"(\d\d?)[:.h]?(\d\d)(?::(\d\d))? *(?:([ap])\.? ?m\.?)?$", re.I)


class CourseClock(Struct, frozen=True):
    # Without a due date, a time that cannot be read does no harm.
    has_due_date: bool = False
    # The one that the LMS shows its times in.
    zone: tzinfo | None = None

    def read(self, text: str, where: str) -> datetime | None:
        try:
            return read_lms_time(text)
        except ValueError as error:
            if not self.has_due_date:
                return None
            raise HeldoutError(
                f"{where}: {error}. Use the worksheet as Moodle wrote it, in English if need be, "
                "or write the time as 2027-03-05 23:59."
            ) from None

    def check_zone(self, times: Iterable[datetime | None]) -> None:
        if self.has_due_date and not self.zone and any(time and not time.tzinfo for time in times):
            raise HeldoutError(
                "The LMS gives its times without a zone. Set c.Heldout.timezone in "
                'nbgrader_config.py to the one that it shows you, such as "America/Los_Angeles", '
                "and run this again."
            )


def read_lms_time(text: str) -> datetime:
    """Reads `Friday, 10 October 2025, 1:20 AM` in many languages, `Oct 10, 2025 120 AM` and ISO.

    Raises ValueError where the text could be two times, or none.
    """
    text = " ".join(text.split())
    if iso := re.search(r"\d{4}-\d\d-\d\d[ T]\d\d:.*", text):
        with suppress(ValueError):
            return datetime.fromisoformat(iso[0])
    clock = _CLOCK.search(text)
    date = text[: clock.start()] if clock else ""
    numbers = re.findall(r"\d+", date)
    years = [int(part) for part in numbers if len(part) == 4]
    rest = [int(part) for part in numbers if len(part) <= 2]
    if not clock or len(years) != 1:
        raise ValueError(f"{text!r} is not a date with a four-digit year and a time")
    if len(rest) == 1:
        dates = {(month, rest[0]) for month in _months_in(date)}
    elif len(rest) == 2:
        # After a year the month comes first, and with dots the day does.
        year_first, dotted = len(numbers[0]) == 4, "." in date
        orders = [rest] if year_first else [rest[::-1]] if dotted else [rest, rest[::-1]]
        dates = {(month, day) for month, day in orders if month <= 12}
    else:
        dates = set()
    if len(dates) != 1:
        raise ValueError(f"the day and month of {text!r} are not certain")
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4].lower() == "p")
    return datetime(years[0], *dates.pop(), hour, int(clock[2]), int(clock[3] or 0))


def _months_in(date: str) -> set[int]:
    # Full names come first: `mar` is short for both March and a Spanish Tuesday.
    for languages, width in [
        (["en"], "wide"),
        (_LANGUAGES, "wide"),
        (["en", *_LANGUAGES], "abbreviated"),
    ]:
        tables = [_month_names(language, width) for language in languages]
        if found := {table[word] for table in tables for word in words(date) if word in table}:
            return found
    return set()


@cache
def _month_names(language: str, width: str) -> dict[str, int]:
    return {
        max(words(name), key=len): month
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()  # type: ignore[arg-type]
    }


def sequence_of(time: datetime | None, upload_number: int = 0) -> str:
    """Text that sorts one student's attempts, or "" where the LMS gives no order."""
    if time:
        return f"time {time:%Y-%m-%d %H:%M:%S}"
    return f"upload {upload_number:020}" if upload_number else ""
