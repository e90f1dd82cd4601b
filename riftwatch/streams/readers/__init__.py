"""From the files that users hold to frames of raw events."""

from collections.abc import Callable, Iterable, Iterator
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
from riftwatch.streams.readers.exports import JSON_FORMATS, twarc_csv
from riftwatch.streams.readers.exports.posts import Directory, Posts, events_frame
from riftwatch.streams.readers.json_events import decode_events, is_json, read_records
from riftwatch.streams.readers.source import InputFile, naming
from riftwatch.streams.readers.tables import open_table

Frames = Callable[[], Iterator[pl.DataFrame]]  # reads a file from its start


class Chunk(NamedTuple):
    frame: pl.DataFrame  # the file's fields as they were written, with `place` and `problem`
    progress: float  # the share of the file that has been read
    unit: str  # what `place` counts: "line" or "row"


class EventFiles:
    """Files of events or platforms' exports. Each file's format is detected from its contents.

    The constructor scans exports for account names, since one file may give an
    account's id and another only its handle.
    """

    def __init__(self, paths: Iterable[Path], settings: Settings, roster: Roster) -> None:
        self._settings, self._roster = settings, roster
        self._directories: dict[Path | None, Directory] = {}
        self._files: dict[Path, tuple[InputFile, str, Frames]] = {}
        for path in paths:
            with naming(path):
                source = InputFile(path)
                unit, opener = ("line", self._json) if is_json(source) else ("row", self._table)
                self._files[path] = source, unit, opener(source)

    def chunks(self, path: Path) -> Iterator[Chunk]:
        """Stream one of the files, once. A workbook's rows are freed afterwards."""
        source, unit, frames = self._files.pop(path)
        context = TableContext(self._settings, lambda: (f["time"] for f in frames() if "time" in f))
        with naming(path):
            for frame in frames():
                progress = source.progress  # `standardise` may read the file again
                if len(frame):
                    yield Chunk(context.standardise(frame), progress, unit)

    def handles(self) -> list[str]:
        """List the handles in the exports, including those of accounts that events name by id."""
        return [handle for each in self._directories.values() for handle in each.handles]

    def _table(self, source: InputFile) -> Frames:
        table = open_table(source, self._layout, twarc_csv.LAYOUT)
        if table.layout is not twarc_csv.LAYOUT:
            return table.frames
        return self._export(lambda: map(twarc_csv.posts, table.frames()))

    def _json(self, source: InputFile) -> Frames:
        for record in _first_records(source):
            if not self._layout.missing(record):
                break
            if capture.recognises(record):
                return lambda: capture.read_capture(_lines(source), self._settings, self._roster)
            if found := next((known for known in JSON_FORMATS if known.recognises(record)), None):
                scope = source.path if found.has_local_ids else None
                return self._export(partial(found.batches, source), scope)
        renamed = self._settings.inputs.columns
        return lambda: (decode_events(*records, renamed) for records in read_records(source))

    def _export(self, batches: Callable[[], Iterable[Posts]], scope: Path | None = None) -> Frames:
        """Read an export. If its ids are local to the file `scope`, prefer handles as names."""
        by_handle = (self._settings.inputs.accounts or ("handle" if scope else "id")) == "handle"
        if scope not in self._directories:
            self._directories[scope] = Directory(self._roster, by_handle)
        directory = self._directories[scope]
        for posts in batches():
            directory.learn(posts)
        return lambda: (events_frame(posts, directory) for posts in batches())

    @property
    def _layout(self) -> Layout:
        return Layout.of_events(self._settings.inputs.columns)


def _lines(source: InputFile) -> Iterator[bytes]:
    return (line for block in source.blocks() for line in block.splitlines())


def _first_records(source: InputFile) -> Iterator[dict[str, Any]]:
    """Yield up to 100 records, since the first may be damaged or may not show the format."""
    messages, _ = next(read_records(source), ([], []))
    for message in messages[:100]:
        with suppress(ValueError, RecursionError):
            yield msgspec.json.decode(message, type=dict[str, Any])
