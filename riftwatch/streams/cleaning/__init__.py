"""From raw rows to valid events in one spelling, and a reason for each row that is refused."""

from typing import Any, NamedTuple

import polars as pl

from riftwatch.schemas.events import ALL_TOPICS, FIELDS, PLACE, PROBLEM, layer_name
from riftwatch.schemas.limits import MAX_SECONDS_AHEAD
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import normal_account, normal_accounts, normal_ids
from riftwatch.streams.cleaning.columns import as_text, select_fields
from riftwatch.streams.cleaning.times import unix_seconds
from riftwatch.streams.cleaning.topics import TopicMatcher

__all__ = ["Cleaned", "Cleaner", "normal_account"]


class Cleaned(NamedTuple):
    events: pl.DataFrame
    refused: pl.DataFrame


class Cleaner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._matcher = TopicMatcher(settings.topics)

    def clean(self, frame: Any, now: int) -> Cleaned:
        """Split a polars or pandas frame into events and refused rows."""
        raw = select_fields(frame, (*FIELDS, PLACE, PROBLEM), {})
        if PLACE not in raw:
            raw = raw.with_row_index(PLACE)
        raw = raw.with_columns(
            as_text(raw[name]) if name in raw else pl.lit(None, pl.String).alias(name)
            for name in (*FIELDS[1:], PROBLEM)
        )
        layers = {name: layer_name(name) or None for name in raw["layer"].drop_nulls().unique()}
        topic = normal_ids(pl.col("topic")).fill_null(self._matcher.topics_of(raw["text"]))
        rows = raw.select(
            pl.col(PLACE).cast(pl.Int64),
            time=unix_seconds(raw["time"], self._settings.time_zone),
            source=normal_accounts(pl.col("source")),
            target=normal_accounts(pl.col("target")),
            layer=pl.col("layer").replace(layers),
            topic=pl.when(topic != ALL_TOPICS).then(topic),
            id=normal_ids(pl.col("id")),
            post=normal_ids(pl.col("post")),
            election=normal_ids(pl.col("election")),
            deleted=pl.col("deleted").str.to_lowercase().is_in(["true", "1"]).fill_null(False),
            problem=PROBLEM,
        )
        faults = {
            reasons.BAD_TIME: pl.col("time").is_null(),
            reasons.EARLY_TIME: pl.col("time") < 0,
            reasons.FUTURE_TIME: pl.col("time") > min(now + MAX_SECONDS_AHEAD, 2**32 - 1),
            reasons.NO_SOURCE: pl.col("source").is_null(),
            reasons.NO_TARGET: pl.col("target").is_null() & ~pl.col("deleted"),
            reasons.NO_LAYER: pl.col("layer").is_null() & ~pl.col("deleted"),
            reasons.NO_DELETED_ID: pl.col("id").is_null() & pl.col("deleted"),
        }
        rows = rows.with_columns(
            pl.coalesce(PROBLEM, *(pl.when(bad).then(pl.lit(why)) for why, bad in faults.items()))
        )
        return Cleaned(
            rows.filter(pl.col(PROBLEM).is_null()).drop(PROBLEM),
            rows.filter(pl.col(PROBLEM).is_not_null()).select(PLACE, reason=PROBLEM),
        )
