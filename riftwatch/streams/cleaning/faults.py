"""The first fault found in each row."""

import polars as pl

from riftwatch.schemas.events import PROBLEM


class Faults:
    """Costs nothing while all rows are sound, as they nearly always are."""

    def __init__(self) -> None:
        self.reasons: pl.Series | None = None

    def add(self, reason: str, rows: pl.Series) -> None:
        if rows.any():
            self.add_each(pl.select(pl.when(rows).then(pl.lit(reason))).to_series())

    def add_each(self, reasons: pl.Series) -> None:
        if reasons.null_count() < len(reasons):
            first = reasons if self.reasons is None else self.reasons.fill_null(reasons)
            self.reasons = first.alias(PROBLEM)

    def add_missing(self, reason: str, column: pl.Series) -> None:
        if column.has_nulls():
            self.add(reason, column.is_null())

    def add_longer(self, reason: str, column: pl.Series, limit: int) -> None:
        self.add(reason, column.str.len_bytes() > limit)
