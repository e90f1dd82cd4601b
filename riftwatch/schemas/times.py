"""Event time is whole Unix seconds. This is how people write it."""

import re
from datetime import UTC, date, datetime

from riftwatch.schemas.errors import InputError

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

STAMP_FORMAT = "%Y-%m-%dT%H:%M:%SZ"

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_LONGEST = 100 * 366 * DAY


def seconds(duration: str) -> int:
    """The length of a duration such as `60d` or `15m`."""
    match = re.fullmatch(r"([0-9]{1,10}) ?([smhdw])", duration.strip())
    if not match or not 0 < int(match[1]) * _UNITS[match[2]] <= _LONGEST:
        raise InputError(
            f"{duration!r} is not a duration: write a whole number above 0 and one of "
            "s, m, h, d or w, such as 60d"
        )
    return int(match[1]) * _UNITS[match[2]]


def unix_time(time: int | str | date) -> int:
    """A moment as Unix seconds, ISO 8601, a date or a datetime; UTC if it has no offset."""
    if isinstance(time, str):
        try:
            if time.isdigit() and len(time) != len("20240501"):
                raise ValueError  # Python takes the Unix time 1701011200000 for the year 1701.
            time = datetime.fromisoformat(time)
        except ValueError:
            raise InputError(f"{time!r} is not a time such as 2024-05-01T12:00:00Z") from None
    if isinstance(time, date) and not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day, tzinfo=UTC)
    if isinstance(time, datetime):
        time = int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    if not 0 <= time < 2**32:
        raise InputError(f"{time} is not a time in Unix seconds, from 1970 to 2106")
    return int(time)


def stamp(time: int) -> str:
    """A time as `2016-05-05T00:00:00Z`."""
    return datetime.fromtimestamp(time, UTC).strftime(STAMP_FORMAT)


def next_multiple(time: int, step: int) -> int:
    """The first multiple of `step` after `time`; with `DAY`, the next UTC midnight."""
    return (time // step + 1) * step
