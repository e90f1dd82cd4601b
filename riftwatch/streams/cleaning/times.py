"""Times as people write them, to whole Unix seconds."""

import polars as pl

from riftwatch.streams.cleaning.columns import as_text


def unix_seconds(column: pl.Series, zone: str) -> pl.Series:
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime)
    if isinstance(column.dtype, pl.Datetime):
        if column.dtype.time_zone is None:
            column = column.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        return column.dt.epoch("s")
    text = as_text(column)
    iso = text.str.to_datetime("%+", strict=False, time_zone="UTC").dt.epoch("s")
    return iso.fill_null(text.cast(pl.Float64, strict=False).floor().cast(pl.Int64, strict=False))
