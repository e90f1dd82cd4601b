"""Dates that are years from all the rest, such as the 1970 of a zero timestamp."""

from collections.abc import Mapping

STRAY_DATE = "the date is years away from the other events"

_YEARS_IN_DAYS = 2 * 365
_SMALL_SHARE = 0.01
_FEW_DAYS = 2


def stray_days(events_by_day: Mapping[int, int]) -> list[int]:
    """Cut the days at gaps of years. A part is stray unless it is the main one, or substantial.

    So two elections in one file are both kept, but not a default date on many rows.
    """
    parts: list[list[int]] = []
    for day in sorted(events_by_day):
        if not parts or day - parts[-1][-1] > _YEARS_IN_DAYS:
            parts.append([])
        parts[-1].append(day)

    def events(part: list[int]) -> int:
        return sum(events_by_day[day] for day in part)

    def is_substantial(part: list[int]) -> bool:
        return len(part) > _FEW_DAYS and events(part) >= _SMALL_SHARE * total

    total = sum(events_by_day.values())
    # Day 0 is what a missing time becomes, so it is never the main part, however many rows it has.
    main = max(parts, key=lambda part: (part[0] > 0, events(part), part[0]), default=[])
    return [day for part in parts if part is not main and not is_substantial(part) for day in part]
