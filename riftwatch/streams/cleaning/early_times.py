"""Why a value came out as a time in the 1970s, which no post has.

Unix time starts in 1970, so that is where a year, a day number or a missing time lands.
"""

import polars as pl

from riftwatch.schemas.times import HOUR
from riftwatch.streams.cleaning import reasons

EARLIEST = 315_532_800  # 1 January 1980

PLACEHOLDER = "`time` is 0, -1 or the start of 1970, which stand for no time: give the real one"
BARE_YEAR = "`time` is only a year: write the whole date, as 2024-05-31T18:00:00Z"
BARE_MONTH = "`time` is only a year and a month: write the whole date, as 2024-05-31T18:00:00Z"
UNCLEAR_DIGITS = "`time` looks like a date in digits of unknown order: write it as 2024-05-31"
WRONG_UNIT = "`time` is in January 1970: convert the Unix time again, with its right unit"
TOO_EARLY = "`time` is before 1980, or too small a number: write it as 2024-05-31T18:00:00Z"

_YEAR, _MONTH, _DAY = "(?:19|20)[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_NUMBERS = {
    "0+|-1": PLACEHOLDER,
    _YEAR: BARE_YEAR,
    _YEAR + _MONTH: BARE_MONTH,
    "[1-7][0-9]{4}": reasons.SERIAL_DATE,  # Spreadsheets count from 1900, and R from 1970.
    f"[0-3]?[0-9]{_DAY}{_YEAR}|[0-9]{{2}}{_MONTH}{_DAY}|[0-3]?[0-9]{_MONTH}[0-9]{{2}}": (
        UNCLEAR_DIGITS
    ),
}
# The Unix seconds of 2001 to 2039 come to this many if they are taken for milliseconds.
_AS_MILLISECONDS = (10**6, 22 * 10**5)


def causes(written: pl.Series, seconds: pl.Series) -> pl.Series:
    """The reason to refuse each time that is early, from its text and the seconds read from it."""
    whole = pl.col("written").str.extract(r"^(-?[0-9]+)(?:[.,][0-9]*)?$")
    time = pl.col("seconds")
    of_numbers = (
        pl.when(whole.str.contains(f"^(?:{pattern})$")).then(pl.lit(reason))
        for pattern, reason in _NUMBERS.items()
    )
    is_misconverted = whole.is_null() & ((time < HOUR) | time.is_between(*_AS_MILLISECONDS))
    cause = pl.coalesce(
        *of_numbers,
        pl.when(time < 0).then(pl.lit(reasons.EARLY_TIME)),
        pl.when(time == 0).then(pl.lit(PLACEHOLDER)),
        pl.when(is_misconverted).then(pl.lit(WRONG_UNIT)),
        pl.lit(TOO_EARLY),
    )
    table = pl.DataFrame({"written": written, "seconds": seconds})
    return table.select(pl.when(time < EARLIEST).then(cause)).to_series()
