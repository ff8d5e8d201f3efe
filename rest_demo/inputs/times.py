"""Timestamps, in whatever spelling, as numbers that put a log's rows in order."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser

from rest_demo.base.errors import UserError

_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_DURATION = re.compile(r"\d{1,7}([.,]\d+)? ?[a-zµ]*", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]*[a-z ]*([-+][\d:]+)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d")  # in either order
# dateutil does not take Kibana's "@", and reads the GMT+2 of JavaScript as two hours west.
_NOISE = re.compile(r"@|(GMT|UTC)(?=[-+])|\(.*\)")
_ZONE_NAME = re.compile(r"\d ?(?:[AP]M )?(?![AP]M)([A-Z]{2,5})(?: \d{4})?$")
_HOURS_EAST = {
    **{"HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6},
    **{"CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_LATEST_SECONDS = 1e11  # a larger number counts milliseconds, or something finer
_NO_DATE = datetime(4, 1, 1)


def is_duration(value: Any) -> bool:
    """Whether this is a latency, such as 0.53 or 530 ms."""
    return bool(_DURATION.fullmatch(str(value).strip()))


def is_time_of_day(value: Any) -> bool:
    """Whether this is a time with no date, such as 9:15 or 09:15:00.250 PM CET."""
    return bool(_TIME_OF_DAY.fullmatch(str(value).strip()))


def read_times(values: Sequence[Any]) -> list[float | None]:
    """None for a value that is no time. All values together settle whether 01/02 is in January."""
    texts = [str(value).strip() for value in values]
    zones = {"".join(_ZONE_NAME.findall(text)) for text in texts if ":" in text}
    # In a log with a single zone, the order is the same whichever zone that is.
    if len(zones) > 1 and (unknown := sorted(filter(None, zones - _HOURS_EAST.keys()))):
        raise UserError(
            f"The logs mix time zones, and {unknown[0]} is not one that we know. "
            "Save the times with their offsets, as 2025-01-31 09:00+05:30."
        )
    dates = [found for found in map(_DAY_AND_MONTH.match, texts) if found]
    month_first = [_seconds(text, day_first=False) for text in texts]
    if not dates or any(int(found[2]) > 12 for found in dates):
        return month_first
    day_first = [_seconds(text, day_first=True) for text in texts]
    if any(int(found[1]) > 12 for found in dates):
        return day_first
    in_order = [times for times in (month_first, day_first) if _is_sorted(times)]
    if _ranking(month_first) == _ranking(day_first):
        return month_first
    if not in_order:
        raise UserError(
            "The logs' dates may be day first or month first, and their order depends on it. "
            "Save them as 2025-01-31."
        )
    return in_order[0]


def _ranking(times: list[float | None]) -> list[int]:
    return sorted(range(len(times)), key=lambda index: times[index] or 0)


def _is_sorted(times: list[float | None]) -> bool:
    known = [time for time in times if time is not None]
    return known in (sorted(known), sorted(known, reverse=True))


def _seconds(text: str, day_first: bool) -> float | None:
    if _NUMBER.fullmatch(text):
        number = min(float(text.replace(",", ".")), 1e30)
        while number > _LATEST_SECONDS:
            number /= 1000
        return number
    if serial := re.match(r"(\d{5})( .*)", text):  # a spreadsheet's number for a day, and a time
        text = f"{date(1899, 12, 30) + timedelta(int(serial[1]))}{serial[2]}"
    try:
        moment = parser.parse(
            _NOISE.sub(" ", text[:100]),
            default=_NO_DATE,
            dayfirst=day_first and bool(_DAY_AND_MONTH.match(text)),
            tzinfos=lambda name, offset: offset or 3600 * _HOURS_EAST.get(name, 0),
        )
        return None if moment.date() == _NO_DATE.date() else moment.timestamp()
    except (ValueError, OverflowError):
        return None
