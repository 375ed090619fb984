"""Reading times, and counting days."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traitlets.config import Config

from heldout.course.deadlines import Policy, read_policy, read_time
from heldout.lms.times import read_lms_time
from heldout.model.errors import HeldoutError

PACIFIC = ZoneInfo("America/Los_Angeles")


def policy(due="2025-11-01 23:59", **more):
    own = {"timezone": PACIFIC.key, "due_dates": {"hw": due}, "late_percent_per_day": 10} | more
    return read_policy(Config({"Heldout": own}), "hw")


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2025-01-10 23:59 -0800", "2025-01-11 07:59"),
        ("2025-01-10T23:59:00+05:30", "2025-01-10 18:29"),
        ("2025-01-10 23:59:00.000000 -03", "2025-01-11 02:59"),
        ("2025-01-10 23:59 Europe/Paris", "2025-01-10 22:59"),
        ("2025-07-10 23:59 Europe/Paris", "2025-07-10 21:59"),
        ("2025-01-10 11:59 PM", "2025-01-11 07:59"),
        ("2025-01-10 12:30 am UTC", "2025-01-10 00:30"),
        ("2025-11-02 01:30 PDT", "2025-11-02 08:30"),
        ("2025-11-02 01:30 PST", "2025-11-02 09:30"),
    ],
)
def test_times(text, utc):
    assert policy(text).deadline() == datetime.fromisoformat(utc).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2025-11-02 01:30", "comes twice .* -0700 or -0800"),
        ("2025-03-09 02:30", "does not exist"),
        ("2025-07-10 23:59 PST", "does not use on that day"),
        ("2025-01-10 23:59 EST", "does not use on that day"),
        ("2025-01-10", "not a date and time"),
        ("01/02/2025 23:59", "not a date and time"),
        ("2025-02-30 23:59", "not a real time"),
    ],
)
def test_uncertain_times_are_refused(text, cause):
    with pytest.raises(HeldoutError, match=rf'due_dates\["hw"\].*{cause}'):
        policy(text)


@pytest.mark.parametrize("text", ["2025-01-10 23:59", "2025-01-10 23:59 PST"])
def test_a_due_date_needs_a_zone(text):
    with pytest.raises(HeldoutError, match="names no zone"):
        read_policy(Config({"Heldout": {"due_dates": {"hw": text}}}), "hw")


@pytest.mark.parametrize(
    "wrong",
    [
        {"timezone": "EST"},
        {"grace_minutes": -1},
        {"late_percent_per_day": "10%"},
        {"due_dates": ""},
    ],
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(HeldoutError, match=f"c.Heldout.{next(iter(wrong))}"):
        policy(**wrong)


def test_a_penalty_plugin_is_not_silently_dropped():
    with pytest.raises(HeldoutError, match="late_percent_per_day"):
        read_policy(Config({"AssignLatePenalties": {"plugin_class": "late.Mine"}}), "hw")


@pytest.mark.parametrize(
    ("handed_in", "extension", "days"),
    [
        ("2025-11-02 00:09:00", 0, 0),
        ("2025-11-02 00:09:01", 0, 1),
        # The clocks have gone back, so this day has 25 hours.
        ("2025-11-03 00:09:00", 0, 1),
        ("2025-11-03 00:09:01", 0, 2),
        ("2025-11-03 00:09:00", 1, 0),
        ("2025-11-02 12:10:00", 0.5, 1),
        ("2026-11-02 00:00:00", 0, 365),
    ],
)
def test_days_late(handed_in, extension, days):
    late = (
        policy(grace_minutes=10)
        .for_student(extension, None)
        .lateness(read_time(handed_in, PACIFIC))
    )
    assert (late.days, late.share) == (days, min(1, days / 10))


def test_no_settings_mean_no_penalty():
    assert read_policy(Config(), "hw").lateness(datetime(2999, 1, 1, tzinfo=UTC)).share == 0


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(2025, 1, 1), datetime(2026, 1, 1)), st.integers(0, 400))
def test_the_same_time_on_a_later_day_is_that_many_days_late(day, days):
    due = day.replace(hour=17, tzinfo=PACIFIC, fold=0)
    limit = (due + timedelta(days)).astimezone(UTC)
    assert Policy(due).lateness(limit).days == days
    assert Policy(due).lateness(limit + timedelta(seconds=1)).days == days + 1


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 18 March 2025, 1:20 PM",
        "Tuesday, March 18, 2025, 1:20\u202fPM",
        "Dienstag, 18. März 2025, 13:20",
        "mardi 18 mars 2025, 13:20",
        "martes, 18 de marzo de 2025, 13:20",
        "вторник, 18 марта 2025, 13:20",
        "2025年 03月 18日(火曜日) 13:20",
        "Mar 18, 2025 120 PM",
        "18 Mar, 2025 1320",
        "3/18/2025 13:20",
        "18.03.2025 13:20",
        "2025-03-18 13:20:00",
    ],
)
def test_lms_times(text):
    assert read_lms_time(text) == datetime(2025, 3, 18, 13, 20)


@pytest.mark.parametrize("text", ["3/4/2025 13:20", "18 March 2025", "18/03/25 13:20", "45734.5"])
def test_uncertain_lms_times_are_refused(text):
    with pytest.raises(ValueError, match="not"):
        read_lms_time(text)
