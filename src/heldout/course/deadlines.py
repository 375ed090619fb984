"""Due dates, and times with their zones. nbgrader's own reader takes `-0800` for 800 seconds."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct, structs
from traitlets.config.loader import Config, LazyConfigValue

from heldout.lms.times import CourseClock
from heldout.model.errors import HeldoutError
from heldout.model.marks import Lateness

SETTINGS = ("due_dates", "timezone", "grace_minutes", "late_percent_per_day")
DAY = timedelta(days=1)

_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[ T]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) *(?:([AP])M\b)? *(\S*)", re.I
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4]):?([0-5]\d)?")


class Policy(Struct, frozen=True):
    due: datetime | None = None
    # The zone of times that are written without one.
    zone: ZoneInfo | None = None
    grace: timedelta = timedelta()
    percent_per_day: float = 0

    @property
    def penalises(self) -> bool:
        return self.due is not None and self.percent_per_day > 0

    @property
    def clock(self) -> CourseClock:
        return CourseClock(self.due is not None, self.zone)

    def for_student(self, extension_days: float, lms_due: str | None) -> "Policy":
        """Due at the later of the LMS's date for them, and the course's with their extension."""
        if self.due is None:
            return self
        dues = [
            self.deadline(extension_days),
            *([read_time(lms_due, self.zone)] if lms_due else []),
        ]
        return structs.replace(self, due=max(dues).astimezone(self.due.tzinfo))

    def timestamp(self, time: datetime) -> str:
        """A time from an LMS as timestamp.txt holds it, in a form that nbgrader reads rightly."""
        if time.tzinfo:
            return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        return f"{time:%Y-%m-%d %H:%M:%S} {self.zone or ''}".strip()

    def shown(self, time: datetime, *, exact: bool = False) -> str:
        """As people read it, on the course's clock."""
        local = time.astimezone(self.zone or (self.due.tzinfo if self.due else UTC))
        seconds = f":{local:%S}" if exact or local.second else ""
        return f"{local:%a} {local.day} {local:%b %Y, %H:%M}{seconds} {local:%Z}"

    def deadline(self, extra_days: float = 0) -> datetime:
        """In UTC. A day ends at the same time on the clock, also when the clocks change."""
        assert self.due is not None
        return (self.due + extra_days * DAY if extra_days else self.due).astimezone(UTC)

    def lateness(self, handed_in: datetime) -> Lateness:
        if self.due is None:
            return Lateness()
        counted = handed_in.astimezone(UTC) - self.grace
        days = max(0, (counted - self.deadline()) // DAY - 1)
        while counted > self.deadline(days):
            days += 1
        share = min(1, days * self.percent_per_day / 100)
        return Lateness(days, share, handed_in=handed_in.astimezone(self.due.tzinfo))


def read_policy(config: Config, name: str) -> Policy:
    settings = config.get("Heldout", {})
    zone = None
    if "timezone" in settings and not (zone := find_zone(str(settings["timezone"]))):
        raise _wrong("timezone", f'{settings["timezone"]!r} is no zone such as "Europe/Paris"')
    due = None
    if name in (due_dates := read_due_dates(config)):
        try:
            due = read_time(str(due_dates[name]), zone)
        except ValueError as error:
            raise _wrong(f'due_dates["{name}"]', str(error)) from None
        if zone is None and isinstance(due.tzinfo, ZoneInfo):
            zone = due.tzinfo
    percent = _amount(config, "late_percent_per_day", 100)
    return Policy(
        due=due,
        zone=zone,
        grace=timedelta(minutes=_amount(config, "grace_minutes", 100_000)),
        percent_per_day=100 if zeroes_late_work(config) else percent,
    )


def read_due_dates(config: Config) -> dict[str, object]:
    due_dates = config.get("Heldout", {}).get("due_dates", {})
    if isinstance(due_dates, LazyConfigValue):
        due_dates = due_dates.get_value({})
    if not isinstance(due_dates, dict):
        raise _wrong("due_dates", 'write it as {"assignment": "2027-03-05 23:59"}')
    return due_dates


def find_zone(name: str) -> ZoneInfo | None:
    # A bare `EST` is in the database too, but stays on winter time all year.
    if "/" in name or name == "UTC":
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    return None


def read_time(text: str, zone: ZoneInfo | None) -> datetime:
    """Raises ValueError unless the text, read in `zone` if need be, is exactly one moment."""
    if not (match := _TIME.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a date and time such as 2027-03-05 23:59")
    day, hour, rest, half, suffix = match.groups()
    if half and int(hour) <= 12:
        hour = int(hour) % 12 + 12 * (half.upper() == "P")
    try:
        clock = datetime.fromisoformat(f"{day} {int(hour):02}{rest}")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a real time: {error}") from None
    if not 1970 <= clock.year < 3000:
        raise ValueError(f"{text!r} has an unlikely year")
    if fixed := _fixed_zone(suffix):
        return clock.replace(tzinfo=fixed)
    if named := find_zone(suffix):
        zone, suffix = named, ""
    if zone is None:
        raise ValueError(
            f"{text!r} names no zone for certain: add one such as America/Los_Angeles or -0800, "
            "or set c.Heldout.timezone"
        )
    return _on_the_clock(text, clock, zone, suffix)


def _fixed_zone(suffix: str) -> tzinfo | None:
    if suffix.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if not (match := _OFFSET.fullmatch(suffix)):
        return None
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def _on_the_clock(text: str, clock: datetime, zone: ZoneInfo, abbreviation: str) -> datetime:
    readings = {}
    for fold in (1, 0):
        reading = clock.replace(tzinfo=zone, fold=fold)
        if reading.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != clock:
            raise ValueError(f"{text!r} does not exist in {zone}: the clocks go forward then")
        if abbreviation in ("", reading.tzname()):
            readings[reading.strftime("%z")] = reading
    if not readings:
        raise ValueError(
            f"{text!r} ends in {abbreviation}, which {zone} does not use on that day: "
            "write a zone such as America/Los_Angeles or an offset such as -0800"
        )
    if len(readings) > 1:
        raise ValueError(
            f"{text!r} comes twice in {zone}, as the clocks go back: "
            f"end it with {' or '.join(reversed(readings))} instead of a zone"
        )
    return readings.popitem()[1]


def _amount(config: Config, setting: str, most: float) -> float:
    value = config.get("Heldout", {}).get(setting, 0)
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise _wrong(setting, f"{value!r} is not a number")
    if not 0 <= value <= most:
        raise _wrong(setting, f"{value!r} is not from 0 to {most}")
    return value


def zeroes_late_work(config: Config) -> bool:
    """Whether the course uses nbgrader's one built-in penalty, and has set none of ours."""
    if "plugin_class" in config.get("AssignLatePenalties", {}):
        raise HeldoutError(
            "nbgrader_config.py sets up a late penalty plugin of its own, which heldout does not "
            "run. Remove it, and set c.Heldout.due_dates and c.Heldout.late_percent_per_day."
        )
    method = config.get("LateSubmissionPlugin", {}).get("penalty_method", "none")
    return method == "zero" and "late_percent_per_day" not in config.get("Heldout", {})


def _wrong(setting: str, problem: str) -> HeldoutError:
    return HeldoutError(f"nbgrader_config.py, c.Heldout.{setting}: {problem}.")
