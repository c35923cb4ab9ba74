"""Dates and durations as people write them, in microseconds.

As a number does, a date has two readings: with the day first, and with the month first. They differ
only for a text such as 01/02/2024. Both are the time on the writer's clock, counted from 1970. A
third number is that clock's *offset* from UTC, or NaN if the cell does not say.
"""

import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
import pandas as pd

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?:[a-z]*(?:ary|ch|il|ust|ber)|[ety])?\.?"
YEAR = r"(?P<year>\d{4}|\d\d)"
NO_VERSION = r"(?!(?:\d\.\d\d?|\d\d\.\d)\.\d\d$)"  # such as 1.2.10
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAY_FORMS = [
    re.compile(WEEKDAY + form)
    for form in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(\.?)(?P<month>\d\d)\2(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        NO_VERSION + rf"(?P<day>\d\d?)(?P<either_way>[-/.])(?P<month>\d\d?)\2{YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{MONTH}[-/, ]*{YEAR}",
        rf"{MONTH}[- ](?:(?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+|(?=\d{{4}})){YEAR}",
    )
]
TIME = r"(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?\s?([ap]m)?"
ZONE = r"\s?(z|utc|gmt|[a-z]{2,3}t)?\s?(?:([-+])(\d\d?):?(\d\d)?)?"
TIME_OF_DAY = re.compile(TIME)
TIME_AND_ZONE = re.compile(TIME + ZONE)


def date_readings(cell: Any, last_year: int) -> tuple[float, float, float]:
    """last_year: the latest that a year of two digits may stand for."""
    if isinstance(cell, np.datetime64):
        cell = pd.Timestamp(cell)
    if isinstance(cell, date) and cell is not pd.NaT:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        on_clock = _days(moment.year, moment.month, moment.day) + _since_midnight(moment)
        offset = moment.utcoffset()
        return on_clock, on_clock, nan if offset is None else offset.total_seconds() * SECOND
    if not isinstance(cell, str):
        return nan, nan, nan

    text = cell.strip().lower()
    found = TIME_AND_ZONE.fullmatch(text, max(text.find(":") - 2, 0)) if ":" in text else None
    found = found or TIME_AND_ZONE.fullmatch(text, max(text.find(":") - 1, 0))  # as in 9:30
    if found is None:
        return *_day_readings(text, last_year), nan
    day_first, month_first = _day_readings(text[: found.start()], last_year)
    *clock, zone, sign, hours, minutes = found.groups()
    offset_of_text = 0.0 if zone in ("z", "utc", "gmt") else nan
    if sign:
        offset_of_text = int(sign + "1") * (int(hours) * HOUR + int(minutes or 0) * MINUTE)
    time_of_day = _time_of_day(*clock)
    return day_first + time_of_day, month_first + time_of_day, offset_of_text


@lru_cache(maxsize=50_000)  # many times share a day
def _day_readings(text: str, last_year: int) -> tuple[float, float]:
    text = re.sub(r"(?<=\d)(t|:|,? +(at )?)$", "", text)  # what led on to the time
    found = next(filter(None, (form.fullmatch(text) for form in DAY_FORMS)), None)
    if found is None:
        return nan, nan
    parts = found.groupdict()
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = last_year - (last_year - year) % 100
    month = MONTHS.index(parts["month"]) + 1 if parts["month"] in MONTHS else int(parts["month"])
    day = int(parts.get("day") or 1)
    as_named = _days(year, month, day)
    return as_named, _days(year, day, month) if "either_way" in parts else as_named


def _days(year: int, month: int, day: int) -> float:
    try:
        return float((date(year, month, day) - date(1970, 1, 1)).days * DAY)
    except ValueError:
        return nan


def _since_midnight(at: datetime | time) -> int:
    return at.hour * HOUR + at.minute * MINUTE + at.second * SECOND + at.microsecond


def _time_of_day(hours: str, minutes: str, seconds: str, fraction: str, am_or_pm: str) -> int:
    hour = int(hours)
    if am_or_pm:
        hour = hour % 12 + (12 if am_or_pm == "pm" else 0)
    microseconds = int(fraction[:6].ljust(6, "0")) if fraction else 0
    return hour * HOUR + int(minutes) * MINUTE + int(seconds or 0) * SECOND + microseconds


def as_duration(cell: Any) -> float:
    """A time of day is the duration since midnight."""
    if isinstance(cell, time):
        return _since_midnight(cell)
    if isinstance(cell, str) and (found := TIME_OF_DAY.fullmatch(cell.strip().lower())):
        return _time_of_day(*found.groups())
    has_unit = isinstance(cell, str) and re.search(r"\d.*[a-zA-Z:]", cell)
    if not (has_unit or isinstance(cell, timedelta | np.timedelta64)):
        return nan
    try:
        return float(pd.Timedelta(cell) // pd.Timedelta(microseconds=1))
    except (ValueError, OverflowError):
        return nan
