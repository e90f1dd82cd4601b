"""Files of Jetstream messages, one a line, as a WebSocket client saves them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import polars as pl

from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.bluesky.messages import V2_METHOD, decode
from riftwatch.streams.bluesky.selection import Selector
from riftwatch.streams.bluesky.state import RecordIndex

_LINES_AT_ONCE = 50_000


def recognises(first_record: dict[str, Any]) -> bool:
    payload = first_record.get("payload")
    if isinstance(payload, dict):
        return str(payload.get("$type")).startswith(V2_METHOD)
    return {"did", "time_us", "kind"} <= first_record.keys()


def read_capture(
    lines: Iterable[bytes], settings: Settings, roster: Roster
) -> Iterator[pl.DataFrame]:
    """Frames of raw events, with `place` (the line, from 1) and `problem`. Some may be empty."""
    numbered = ((place, line) for place, line in enumerate(lines, 1) if line.strip())
    # A database without a name spills to a temporary file that vanishes with the process.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        selector = Selector(settings, roster, RecordIndex(database))
        while batch := list(islice(numbered, _LINES_AT_ONCE)):
            places, messages = zip(*batch, strict=True)
            yield selector.select([decode(message) for message in messages], places)
