"""Static edge lists."""

from pathlib import Path

import polars as pl

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import normal_accounts


def read_edges(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows = pl.read_csv(path, infer_schema=False).select(
        source=normal_accounts(pl.col("source")),
        target=normal_accounts(pl.col("target")),
        written_source="source",
        written_target="target",
        place=pl.int_range(pl.len()) + 2,
    )
    blank = pl.col("source").is_null() | pl.col("target").is_null()
    refused = rows.filter(blank).select("place", reason=pl.lit(reasons.NO_TARGET))
    return rows.filter(~blank).drop("place"), refused
