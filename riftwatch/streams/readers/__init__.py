"""From the files that users hold to frames of raw events."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import FIELDS, PLACE, PROBLEM
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning.columns import select_fields
from riftwatch.streams.readers.json_events import decode_events


class Chunk(NamedTuple):
    frame: pl.DataFrame
    progress: float
    unit: str


def read_events(path: Path, settings: Settings, roster: Roster = Roster()) -> Iterator[Chunk]:
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        if data.startswith(b"{"):
            lines = data.splitlines()
            yield Chunk(decode_events(lines, range(1, len(lines) + 1)), 1.0, "line")
            return
        parquet = data.startswith(b"PAR1")
        table = pl.read_parquet(data) if parquet else pl.read_csv(data, infer_schema=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: {error}") from None
    frame = select_fields(table, FIELDS, {}).with_columns(
        (pl.int_range(pl.len()) + (1 if parquet else 2)).alias(PLACE),
        pl.lit(None, pl.String).alias(PROBLEM),
    )
    for start in range(0, len(frame), 250_000):
        yield Chunk(frame.slice(start, 250_000), min(1, (start + 250_000) / len(frame)), "row")
