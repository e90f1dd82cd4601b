"""Messages to a frame of raw events. Decoding is the largest cost of the live path."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import astuple

from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.events import FIELDS, PLACE, PROBLEM
from riftwatch.schemas.limits import MAX_MESSAGE_BYTES
from riftwatch.streams.readers.json_events import decode_events

# So few that their objects stay in the processor's cache, which halves the time.
_AT_ONCE = 1000

# A message with only our fields, in their usual types, needs no dict and none of the reader's care.
_TYPES = dict.fromkeys(FIELDS, str | None) | {"time": str | int | None, "deleted": bool | None}
_Plain = msgspec.defstruct(
    "Plain", [(name, _TYPES[name], None) for name in FIELDS], forbid_unknown_fields=True, gc=False
)
_decode_plain: Any = msgspec.json.Decoder(_Plain).decode


def decode_messages(values: Sequence[bytes], places: Int64s) -> pl.DataFrame:
    """The rows that `decode_events` would give. There must be at least one message."""
    frames = []
    for start in range(0, len(values), _AT_ONCE):
        some, where = values[start : start + _AT_ONCE], places[start : start + _AT_ONCE]
        plain = _if_all_plain(some, where)
        frames.append(decode_events(some, where.tolist()) if plain is None else plain)
    frame = pl.concat(frames, how="diagonal", rechunk=True)
    return frame if PROBLEM in frame else frame.with_columns(pl.lit(None, pl.String).alias(PROBLEM))


def _if_all_plain(values: Sequence[bytes], places: Int64s) -> pl.DataFrame | None:
    if max(map(len, values)) > MAX_MESSAGE_BYTES:
        return None
    try:
        events = list(map(astuple, map(_decode_plain, values)))
    except (ValueError, RecursionError):
        return None
    columns = [pl.Series(PLACE, places)]
    for name, cells in zip(FIELDS, zip(*events, strict=True), strict=True):
        if cells[0] is None and cells.count(None) == len(cells):
            continue
        try:
            columns.append(pl.Series(name, cells, pl.String))
        except TypeError:  # Unix times, or truth values
            columns.append(pl.Series(name, [it if it is None else str(it) for it in cells]))
    return pl.DataFrame(columns)
