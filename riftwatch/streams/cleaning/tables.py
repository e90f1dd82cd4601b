"""Checks that need a whole table, and so cannot be made on Kafka's messages.

They find rounded ids, the order of day and month, and times that count from 0.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PROBLEM, name_key
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import DateOrder
from riftwatch.streams.cleaning import early_times, reasons
from riftwatch.streams.cleaning.accounts import refuse_zeroed_ids
from riftwatch.streams.cleaning.columns import as_text, no_text
from riftwatch.streams.cleaning.names import respell
from riftwatch.streams.cleaning.reasons import Faults
from riftwatch.streams.cleaning.times import (
    YEAR_LAST,
    literal_seconds,
    order_shown,
    read_date,
    unix_seconds,
)

STARTS_YEAR_LAST = rf"^[A-Za-z, ]*{YEAR_LAST}"
COUNTS_FROM_ZERO = (
    "Every `time` is a small number or before 1980. Such numbers are read as seconds from the "
    "start of an experiment, which results date 1 January 1970. A live worker refuses them."
)
_warn_once = cache(logging.getLogger(__name__).warning)
_DATED = (pl.Date, pl.Datetime)
_FIRST_ROWS = 100
# A few typing errors among years or day numbers must not make them seconds.
_LEAST_PLAIN_SHARE = 0.05


class TableContext:
    """Keeps the date order and the topics' spellings the same across the chunks of one table."""

    def __init__(self, settings: Settings, all_times: Callable[[], Iterable[pl.Series]]) -> None:
        self._dates = DateColumn(settings, all_times)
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

    `all_times` goes through the whole column again. It is called only for dates such as
    01/02/2024, and for a column that starts with times before 1980.
    """

    def __init__(self, settings: Settings, all_times: Callable[[], Iterable[pl.Series]]) -> None:
        self._setting, self._zone = settings.inputs.date_order, settings.time_zone
        self._all_times = all_times
        self._order: DateOrder | None = None
        self._from_zero: bool | None = None

    def standardise(self, frame: pl.DataFrame) -> pl.DataFrame:
        if "time" not in frame or frame["time"].null_count() == len(frame):
            return frame
        if not frame["time"].dtype.is_numeric() and frame["time"].dtype not in _DATED:
            frame = self._year_first(frame.with_columns(as_text(frame["time"])))
        if self._from_zero is None:
            first = self._literal(frame["time"].drop_nulls().head(_FIRST_ROWS), Faults())
            self._from_zero = (first < early_times.EARLIEST).any() and self._counts_from_zero()
        if not self._from_zero:
            return frame
        _warn_once(COUNTS_FROM_ZERO)
        faults = Faults()
        faults.add_each(as_text(frame[PROBLEM]))
        seconds = self._literal(frame["time"], faults).clip(lower_bound=-1)
        frame = frame.with_columns(time=(1000 * seconds).cast(pl.Duration("ms")))
        return frame if faults.reasons is None else frame.with_columns(faults.reasons)

    def _literal(self, times: pl.Series, faults: Faults) -> pl.Series:
        return literal_seconds(times, self._zone, self._setting, faults)

    def _counts_from_zero(self) -> bool:
        """Whether no time is from 1980 on, and they are not just years, day numbers or the like."""
        causes: Counter[str | None] = Counter()
        for times in self._all_times():
            faults = Faults()
            if (self._literal(times, Faults()) >= early_times.EARLIEST).any():
                return False
            unix_seconds(times, self._zone, self._setting, faults)
            found = no_text(len(times)) if faults.reasons is None else faults.reasons
            causes.update(dict(found.value_counts().iter_rows()))
        given = causes.total() - causes[early_times.PLACEHOLDER] - causes[reasons.NO_TIME]
        is_plain = causes[early_times.TOO_EARLY] > _LEAST_PLAIN_SHARE * given
        return is_plain and not causes[reasons.AMBIGUOUS_DATE]

    def _year_first(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not frame["time"].str.contains(STARTS_YEAR_LAST).any():
            return frame
        self._order = self._order or self._find_order()
        month_and_day = "${3}-${1}" if self._order == "day-first" else "${1}-${3}"
        year_first = pl.col("time").str.replace(STARTS_YEAR_LAST, "\t${4}-" + month_and_day)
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
