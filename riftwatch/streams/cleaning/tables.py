"""Checks that need a whole table, and so cannot be made on Kafka's messages.

They find rounded ids, and the order of day and month.
"""

import re
from collections.abc import Callable, Iterable

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PROBLEM, name_key
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import DateOrder
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import refuse_zeroed_ids
from riftwatch.streams.cleaning.columns import as_text
from riftwatch.streams.cleaning.names import respell
from riftwatch.streams.cleaning.times import YEAR_LAST, order_shown, read_date

STARTS_YEAR_LAST = rf"^[A-Za-z, ]*{YEAR_LAST}"
_SERIAL = r"^ *[2-7][0-9]{4}(?:[.,][0-9]+)? *$"  # days since 1900, for 1954 to 2119
_DIGITS_ONLY = (
    r"^ *(20[0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])(?:([0-2][0-9])([0-5][0-9])([0-5][0-9])?)? *$"
)
_DOUBTFUL = f"{STARTS_YEAR_LAST}|{_SERIAL}|{_DIGITS_ONLY}"


class TableContext:
    """Keeps the date order and the topics' spellings the same across the chunks of one table."""

    def __init__(self, settings: Settings, all_times: Callable[[], Iterable[pl.Series]]) -> None:
        self._dates = DateColumn(settings.inputs.date_order, all_times)
        self._topics: dict[str, str] = {}
        self._ids_checked = False

    def standardise(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self._ids_checked:
            for name in ("source", "target", "id", "post"):
                if name in frame:
                    refuse_zeroed_ids(frame[name])
            self._ids_checked = True
        if "topic" in frame:
            frame = frame.with_columns(respell(frame["topic"], self._first_spelling))
        return self._dates.standardise(frame)

    def _first_spelling(self, topic: str) -> str:
        return self._topics.setdefault(name_key(topic), topic)


class DateColumn:
    """Rewrites the times of one table, chunk by chunk, so that each can be read by itself.

    `all_times` goes through the whole column again. It is called at most once, and only for
    dates such as 01/02/2024.
    """

    def __init__(self, order: DateOrder | None, all_times: Callable[[], Iterable[pl.Series]]):
        self._setting = order
        self._all_times = all_times
        self._order: DateOrder | None = None

    def standardise(self, frame: pl.DataFrame) -> pl.DataFrame:
        if "time" not in frame or not _may_hold_dates(frame["time"]):
            return frame
        times = as_text(frame["time"])
        if not times.str.contains(_DOUBTFUL).any():
            return frame
        frame, time = frame.with_columns(times), pl.col("time")
        numbers = times.filter(times.str.contains(r"^ *[0-9]+(?:[.,][0-9]+)? *$"))
        # Among other small numbers, these are seconds from the start of an experiment.
        if numbers.str.contains(f"{_SERIAL}|[0-9]{{8}}").all():
            serial = pl.when(time.str.contains(_SERIAL)).then(pl.lit(reasons.SERIAL_DATE))
            frame = frame.with_columns(pl.coalesce(PROBLEM, serial))
        if 2 * numbers.str.contains(_DIGITS_ONLY).sum() > len(numbers):
            spelled = time.str.replace(_DIGITS_ONLY, "${1}-${2}-${3} ${4}:${5}:${6}")
            frame = frame.with_columns(spelled.str.strip_chars_end(": "))
        if not times.str.contains(STARTS_YEAR_LAST).any():
            return frame
        self._order = self._order or self._find_order()
        month_and_day = "${3}-${1}" if self._order == "day-first" else "${1}-${3}"
        year_first = time.str.replace(STARTS_YEAR_LAST, "\t${4}-" + month_and_day)
        return frame.with_columns(year_first.str.replace(r"^\t([0-9]{2}-)", "20${1}"))

    def _find_order(self) -> DateOrder:
        written: set[str] = set()
        for times in self._all_times():
            written.update(as_text(times).str.extract(STARTS_YEAR_LAST, 0).drop_nulls().unique())
        dates = sorted({parts for text in written for parts in re.findall(YEAR_LAST, text)})
        shown = {
            order: f"{first}{separator}{second}{separator}{year}"
            for first, separator, second, year in dates
            if (order := order_shown(int(first), int(second)))
        }
        if len(shown) == 2:
            raise InputError(
                f"`time` has day-first dates ({shown['day-first']}) and month-first dates "
                f"({shown['month-first']}): write them all as 2024-05-31"
            )
        if self._setting is None:
            _refuse_short_year_first(dates)
            return next(iter(shown), None) or _order_without_evidence(dates)
        if shown and self._setting not in shown:
            raise InputError(
                f"`inputs.date_order` is {self._setting}, but {min(shown.values())} is not: "
                "change the setting"
            )
        return self._setting


def _may_hold_dates(times: pl.Series) -> bool:
    """Whether it is text, or numbers such as 20240531 or 45443.75 that as Unix time are 1970."""
    if times.dtype.is_float():
        return (times < 10**8).all()
    if times.dtype.is_integer():
        return times.is_between(20_000_000, 21_000_000).all()
    return not times.dtype.is_temporal()


def _refuse_short_year_first(dates: list[tuple[str, str, str, str]]) -> None:
    """24/05/12 and 24/05/13 are more likely two days running than one day in two years."""
    short = [parts for parts in dates if len(parts[3]) == 2]
    if len({parts[3] for parts in short}) > len({parts[0] for parts in short}):
        raise InputError(
            "the two-digit year in `time` could come first or last: write it with four digits, "
            "or set `inputs.date_order` if it comes last"
        )


def _order_without_evidence(dates: list[tuple[str, str, str, str]]) -> DateOrder:
    for first, separator, second, year in dates:
        text = f"{first}{separator}{second}{separator}{year}"
        if read_date(text, None) == reasons.AMBIGUOUS_DATE:
            raise InputError(
                f"the date {text} could be day-first or month-first, and no other date shows "
                'which: set `date_order = "day-first"` or `"month-first"` under [inputs]'
            )
    return "day-first"
