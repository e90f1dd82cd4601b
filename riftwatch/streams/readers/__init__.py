"""From the files that users hold to frames of raw events."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.bluesky import capture
from riftwatch.streams.cleaning.columns import Layout
from riftwatch.streams.cleaning.tables import TableContext
from riftwatch.streams.readers.exports import JSON_FORMATS, read_export, twarc_csv
from riftwatch.streams.readers.exports.posts import Directory
from riftwatch.streams.readers.json_events import decode_events
from riftwatch.streams.readers.json_records import is_json, read_records
from riftwatch.streams.readers.source import Source, naming
from riftwatch.streams.readers.tables import open_table

_NO_ROSTER = Roster()


class Chunk(NamedTuple):
    frame: pl.DataFrame  # the file's fields as they were written, with `place` and `problem`
    progress: float  # the share of the file that has been read
    unit: str  # what `place` counts: "line" or "row"


def read_events(path: Path, settings: Settings, roster: Roster = _NO_ROSTER) -> Iterator[Chunk]:
    """Stream a file of events or a platform's export, whose format its content tells."""
    with naming(path):
        source = Source(path)
        unit, read = ("line", _json_frames) if is_json(source) else ("row", _table_frames)

        def all_times() -> Iterator[pl.Series]:
            return (f["time"] for f in read(Source(path), settings, roster) if "time" in f)

        context = TableContext(settings, all_times)
        for frame in read(source, settings, roster):
            if len(frame):
                yield Chunk(context.settle(frame), source.progress, unit)


def _table_frames(source: Source, settings: Settings, roster: Roster) -> Iterator[pl.DataFrame]:
    table = open_table(source, Layout.of_events(settings.inputs.columns), twarc_csv.LAYOUT)
    if table.layout is not twarc_csv.LAYOUT:
        return table.frames()
    directory = Directory(roster, by_handle=settings.inputs.accounts == "handle")
    return read_export(lambda: map(twarc_csv.posts, table.frames()), directory)


def _json_frames(source: Source, settings: Settings, roster: Roster) -> Iterator[pl.DataFrame]:
    renamed = settings.inputs.columns
    for record in _first_records(source):
        if not Layout.of_events(renamed).missing(record):
            break
        if capture.recognises(record):
            lines = (line for block in source.blocks() for line in block.splitlines())
            return capture.read_capture(lines, settings, roster)
        if found := next((known for known in JSON_FORMATS if known.recognises(record)), None):
            by_handle = (settings.inputs.accounts or found.accounts) == "handle"
            return read_export(partial(found.batches, source), Directory(roster, by_handle))
    return (decode_events(messages, places, renamed) for messages, places in read_records(source))


def _first_records(source: Source) -> Iterator[dict[str, Any]]:
    """The first few may be damaged, or notices that show no format."""
    messages, _ = next(read_records(source), ([], []))
    for message in messages[:100]:
        with suppress(ValueError, RecursionError):
            yield msgspec.json.decode(message, type=dict[str, Any])
