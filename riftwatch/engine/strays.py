"""Tells a few events with a wrong date from a feed that pauses and resumes."""

from collections.abc import Mapping
from itertools import accumulate

from riftwatch.schemas.times import DAY

STRAY_DATE = "the date is far from the other events"

_FAR_DAYS, _NEAREST_DAYS, _HALF_A_YEAR, _YEARS = 7, 2, 180, 2 * 365
_MOST_STRAY_SHARE = 0.1

Part = list[int]  # days that have events, with no long gap between them


def stray_days(events_by_day: Mapping[int, int], window: int) -> list[int]:
    """The days to leave out of a whole recording. Days count from 1970."""
    defaults = _default_dates(events_by_day)
    rest = {day: events for day, events in events_by_day.items() if day not in defaults}
    first, last = main_days(rest, window)
    return sorted(day for day in events_by_day if day in defaults or not first <= day <= last)


def main_days(events_by_day: Mapping[int, int], window: int) -> tuple[int, int]:
    """The first and last day of the feed, without the few events that lie far before or after.

    A feed has resumed once it has brought 100 events, or 1% of a usual day's if that is more.
    A thin feed needs only half a usual day's, but at least 5 after half a year.
    """
    if not events_by_day:
        return 0, 0

    def events(part: Part) -> int:
        return sum(events_by_day[day] for day in part)

    # A nearer event could empty a short window.
    parts = _parts(events_by_day, min(max(window // DAY, _NEAREST_DAYS), _FAR_DAYS))
    main, usual = max(parts, key=events), _usual_day(events_by_day)
    era = next(each for each in _parts(events_by_day, _HALF_A_YEAR) if each[-1] >= main[0])
    enough = max(min(usual / 2, 100), usual / 100)
    spare = _MOST_STRAY_SHARE * sum(events_by_day.values())

    def is_few(part: Part) -> bool:
        is_remote = not era[0] <= part[0] <= era[-1]
        return events(part) <= spare and events(part) < max(enough, 5 * is_remote)

    while is_few(parts[-1]):
        spare -= events(parts.pop())
    # Accounts' timelines thin out towards the past, so an early part must be far for their length.
    while is_few(parts[0]) and parts[1][0] - parts[0][-1] > (parts[-1][-1] - parts[1][0]) / 4:
        spare -= events(parts.pop(0))
    return parts[0][0], parts[-1][-1]


def _default_dates(events_by_day: Mapping[int, int]) -> set[int]:
    """A date that stands for "unknown" is years from the rest, and may be on any number of rows.

    Two elections in one file are both kept.
    """
    parts = _parts(events_by_day, _YEARS)
    sizes = {part[0]: sum(events_by_day[day] for day in part) for part in parts}
    # Day 0 is what a missing time becomes, so it is never the main part, however many rows it has.
    main = max(sizes, key=lambda first: (first > 0, sizes[first], first), default=0)
    return {
        day
        for part in parts
        if part[0] != main and (len(part) <= 2 or sizes[part[0]] < sum(sizes.values()) / 100)
        for day in part
    }


def _parts(events_by_day: Mapping[int, int], longest_gap: int) -> list[Part]:
    parts: list[Part] = []
    for day in sorted(events_by_day):
        if not parts or day - parts[-1][-1] > longest_gap:
            parts.append([])
        parts[-1].append(day)
    return parts


def _usual_day(events_by_day: Mapping[int, int]) -> int:
    """The size of the day that the median event is on, which scattered strays cannot lower."""
    sizes = sorted(events_by_day.values())
    half = sum(sizes) / 2
    return next(
        size for size, so_far in zip(sizes, accumulate(sizes), strict=True) if so_far >= half
    )
