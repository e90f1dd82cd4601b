"""Snapshots as one long table, with the columns of metrics.csv."""

from collections.abc import Iterable

import polars as pl

from riftwatch.schemas.catalogue import RESULT_LABELS
from riftwatch.schemas.snapshot import Snapshot

_SCHEMA = {"time": pl.Int64, "metric": pl.String, "value": pl.Float64}
_SCHEMA |= dict.fromkeys(RESULT_LABELS, pl.String)


def metrics_table(snapshots: Iterable[Snapshot]) -> pl.DataFrame:
    """A row for each value: `time`, `metric`, `value`, and each label, or null."""
    rows = [
        {"time": snapshot.time, "metric": sample.metric.name, "value": sample.value} | sample.labels
        for snapshot in snapshots
        for sample in snapshot.samples
    ]
    table = pl.from_dicts(rows, schema=_SCHEMA)
    return table.with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))
