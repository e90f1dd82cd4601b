"""Copies of one event that disagree, as when the searches for two topics both found it."""

from dataclasses import replace

import numpy as np
import polars as pl

from riftwatch.schemas.arrays import Int32s
from riftwatch.schemas.batch import ABSENT, DELETION, NO_TOPIC, Batch


def reconciled(batch: Batch) -> Batch:
    """Make the copies in a batch alike, so that it does not matter which one the window keeps.

    They take the earliest's time and source, and the one topic that they name, or none for two.
    """
    ids = np.sort(batch.rows["id"][batch.rows["id"] != ABSENT])
    repeated = pl.Series(ids[1:][ids[1:] == ids[:-1]])
    if repeated.is_empty():
        return batch
    is_repeated = pl.Series(batch.rows["id"]).is_in(repeated.implode()).to_numpy()
    places = np.flatnonzero(is_repeated & (batch.rows["layer"] != DELETION))
    copies = batch.rows[places]
    copies["topic"] = _one_code_for_each_spelling(batch.topics)[copies["topic"]]

    event, shared = ("id", "layer", "target"), ("time", "source", "post")
    tagged = pl.when(pl.col("topic") != NO_TOPIC).then("topic")
    lowest, highest = tagged.min().over(event), tagged.max().over(event)
    agreed = (
        pl.DataFrame({field: copies[field] for field in (*event, *shared, "topic")})
        .with_row_index()
        .sort(shared)
        .select(
            "index",
            pl.col(*shared).first().over(event),
            topic=pl.when(lowest == highest).then(lowest).otherwise(NO_TOPIC),
        )
    )
    rows, places = batch.rows.copy(), places[agreed["index"].to_numpy()]
    for field in (*shared, "topic"):
        rows[field][places] = agreed[field].to_numpy()
    return replace(batch, rows=rows)


def _one_code_for_each_spelling(topics: tuple[str, ...]) -> Int32s:
    first: dict[str, int] = {}
    codes = [first.setdefault(topic.casefold(), code) for code, topic in enumerate(topics)]
    return np.array([*codes, NO_TOPIC], np.int32)
