"""From the columns that a user wrote to the fields that we read, and from cells to text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from riftwatch.schemas.errors import InputError

# A float holds every whole number below this, and only some above it.
_EXACT_BELOW = {pl.Float64: 2**53, pl.Float32: 2**24, pl.Float16: 2**11}


def header_key(written: str) -> str:
    return written.strip().casefold()


def fields_by_header(fields: Iterable[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """The field that each header stands for. A user's own name displaces ours."""
    ours = {field: field for field in fields if field not in renamed}
    return ours | {header_key(written): field for field, written in renamed.items()}


def find_columns(
    header: Sequence[str], fields: Sequence[str], renamed: Mapping[str, str]
) -> dict[str, int]:
    """The position of each field that the header has, by the user's name or else by ours."""
    keys = [header_key(written) for written in header]
    meanings = fields_by_header(fields, {f: w for f, w in renamed.items() if header_key(w) in keys})
    found: dict[str, int] = {}
    for position, key in enumerate(keys):
        if field := meanings.get(key):
            if field in found:
                raise InputError(f"two columns are headed `{key}`: remove or rename one")
            found[field] = position
    return found


def select_fields(frame: Any, fields: Sequence[str], renamed: Mapping[str, str]) -> pl.DataFrame:
    """The fields of a polars or pandas frame, under our names."""
    found = find_columns([str(name) for name in frame.columns], fields, renamed)
    if isinstance(frame, pl.DataFrame):
        return pl.DataFrame({field: frame.to_series(at) for field, at in found.items()})
    return pl.DataFrame({field: _from_pandas(frame.iloc[:, at]) for field, at in found.items()})


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == object:  # may mix texts, numbers and dates, which Arrow refuses
        column = column.astype("string")
    return pl.Series(column)


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text. A float that may have lost digits is written so that it shows."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():
        return _float_text(column.fill_nan(None))
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"the column `{column.name}` holds {column.dtype}: give it text or numbers"
        ) from None


def _float_text(column: pl.Series) -> pl.Series:
    number = pl.first()
    exact_below = next(limit for dtype, limit in _EXACT_BELOW.items() if column.dtype == dtype)
    text = (
        pl.when(number.abs() >= exact_below)
        .then(pl.lit("1.0e+99"))
        .when(number == number.floor())
        .then(number.cast(pl.Int64, strict=False).cast(pl.String))
        .otherwise(number.cast(pl.String))
    )
    return column.to_frame().select(text.alias(column.name)).to_series()
