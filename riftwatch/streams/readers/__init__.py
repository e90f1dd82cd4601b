"""From the files that users hold to frames of raw events."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.bluesky import capture
from riftwatch.streams.bluesky.messages import BAD_RECORD, Decoded, Unreadable, decode
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.columns import Layout
from riftwatch.streams.cleaning.tables import TableContext
from riftwatch.streams.readers.ahead import one_ahead
from riftwatch.streams.readers.exports import JSON_FORMATS, telegram
from riftwatch.streams.readers.exports.declared import DeclaredFormat, built_in_formats
from riftwatch.streams.readers.exports.directory import Directory
from riftwatch.streams.readers.exports.events import FIELDS_ADVICE, Export, with_reposts
from riftwatch.streams.readers.exports.originals import Originals
from riftwatch.streams.readers.exports.platforms import TELEGRAM, Platform, X
from riftwatch.streams.readers.exports.posts import Posts
from riftwatch.streams.readers.exports.spool import FrameSpool, Position
from riftwatch.streams.readers.headers import NoHeaderError
from riftwatch.streams.readers.json_events import (
    decode_events,
    has_a_record_a_line,
    is_crowded,
    is_json,
    mended,
    numbered_records,
    read_records,
)
from riftwatch.streams.readers.source import WHOLE, InputFile, Part, naming
from riftwatch.streams.readers.tables import is_delimited, mostly_readable, open_table
from riftwatch.streams.readers.unknown import unknown_json, unknown_table

Frames = Callable[[], Iterator[pl.DataFrame]]  # reads a file from its start
# By platform, and by file too where ids are those of one server.
Scopes = dict[tuple[Platform, Path | None], tuple[Directory, Originals]]


class Chunk(NamedTuple):
    frame: pl.DataFrame  # the file's fields as they were written, with `place` and `problem`
    progress: float  # the share of the file that has been read
    unit: str  # what `place` counts: "line" or "row"


class EventFiles:
    """Files of events or platforms' exports. Each file's format is detected from its contents.

    The constructor scans exports, since one file may give an account's id or a post's whole
    text, and another only the handle or a cut repost. Exports that give no event are an error,
    unless the run has other files with rows, or `has_other_input`. `scopes` holds what exports
    have told so far, and can be passed on to files that come later.
    """

    needs_time = True

    def __init__(
        self,
        paths: Iterable[Path],
        settings: Settings,
        roster: Roster,
        *,
        has_other_input: bool = False,
        scopes: Scopes | None = None,
    ) -> None:
        self._settings, self._roster, self._has_other_input = settings, roster, has_other_input
        self._scopes = {} if scopes is None else scopes
        self._captures = capture.Captures(settings, roster)
        self._spool = FrameSpool()
        self._posts = self._rows = 0
        self._files: dict[Path, tuple[InputFile, str, Frames]] = {}
        self._names: list[str] = []
        self.captures: set[Path] = set()
        self.exports: dict[Path, Export] = {}
        for path in paths:
            self.add(path)

    def add(self, path: Path, part: Part = WHOLE) -> None:
        """Add all files before reading any."""
        with naming(path):
            source = InputFile(path, part)
            unit, opener = ("line", self._json) if is_json(source) else ("row", self._table)
            self._files[path] = source, unit, opener(source)
        self._names.append(str(path))

    def chunks(self, path: Path) -> Iterator[Chunk]:
        """Stream one of the files, once. A workbook's rows are freed afterwards."""
        source, unit, frames = self._files.pop(path)
        context = TableContext(self._settings, lambda: (f["time"] for f in frames() if "time" in f))
        with naming(path):
            for frame in mostly_readable(frames(), ("time", "source")):
                progress = source.progress  # `standardise` may read the file again
                self._rows += len(frame)
                if len(frame):
                    yield Chunk(context.standardise(frame), progress, unit)
        if self._posts and not (self._rows or self._files or self._has_other_input):
            name = self._names[0] if len(self._names) == 1 else "the input"
            posts = "1 post was" if self._posts == 1 else f"{self._posts:,} posts were"
            raise InputError(
                f"{name}: {posts} read, and none acts on another account by a repost, "
                f"reply, quote or mention. If some should, {FIELDS_ADVICE}"
            )

    def handles(self) -> list[str]:
        """List the handles in the exports, including those of accounts that events name by id."""
        return [handle for directory, _ in self._scopes.values() for handle in directory.handles]

    def _table(self, source: InputFile) -> Frames:
        inputs = self._settings.inputs
        own = [
            DeclaredFormat(name, declaration, inputs.columns, timed=self.needs_time)
            for name, declaration in inputs.formats.items()
        ]
        first = [each for each in own if each.overrules_events]
        later = [*(each for each in own if each not in first), *built_in_formats()]
        layouts = [
            *(layout for each in first for layout in each.layouts),
            self._layout,
            *(layout for each in later for layout in each.layouts),
        ]
        try:
            table = open_table(source, *layouts)
        except NoHeaderError as error:
            as_events = NoHeaderError(error.rows, [self._layout])
            raise unknown_table(
                as_events, [*first, *later], inputs.columns, needs_time=self.needs_time
            ) from None
        known = next((each for each in (*first, *later) if table.layout in each.layouts), None)
        if known is None:
            return table.frames

        batches = one_ahead(map(known.posts, mostly_readable(table.frames(), ())))
        return self._export(source, batches, known.platform)

    def _json(self, source: InputFile) -> Frames:
        if telegram.recognises(source.head):
            return self._export(source, telegram.batches(source), TELEGRAM)
        if source.head.strip() == b"{}":  # academictwitteR writes this for a page without results.
            return lambda: iter(())
        nearest: dict[str, Any] | None = None
        for record in _first_records(InputFile(source.path, Part(end=source.part.end))):
            nearest = min(
                nearest or record, record, key=lambda each: len(self._layout.missing(each))
            )
            if not self._layout.missing(record):
                break
            if capture.recognises(record):
                self.captures.add(source.path)
                return self._captures.add(partial(_messages, source))
            if found := next((known for known in JSON_FORMATS if known.recognises(record)), None):
                return self._export(source, found.batches(source), found.platform)
        # Even a deletion has two of the required fields.
        if (
            nearest is not None
            and len(self._layout.required) - len(self._layout.missing(nearest)) < 2
        ):
            names = [known.name for known in JSON_FORMATS]
            names += ["Bluesky's Jetstream", "Telegram Desktop's export"]
            raise unknown_json(nearest, names, nearest.get("source_platform"))
        renamed = self._settings.inputs.columns
        return lambda: (
            decode_events(records, lines, renamed) for lines, records in read_records(source)
        )

    def _export(self, source: InputFile, batches: Iterable[Posts], platform: Platform) -> Frames:
        scope = self._scope(platform, source.path if platform.has_local_ids else None)
        spool = self._spool
        kept: list[tuple[Position, Position, float]] = []

        def scanned() -> Iterator[Posts]:
            for batch in map(with_reposts, batches):
                kept.append((spool.add(batch.rows), spool.add(batch.acts), source.progress))
                yield batch

        def spooled() -> Iterator[Posts]:
            read = ((spool.frame(rows), spool.frame(acts), share) for rows, acts, share in kept)
            for rows, acts, source.progress in one_ahead(read):
                yield Posts(rows, acts)

        # The export does not hold the spool, since a followed folder keeps its exports.
        export = self.exports[source.path] = Export(scanned(), platform, *scope)
        self._posts += export.posts
        return lambda: export.frames(spooled())

    def _scope(self, platform: Platform, file: Path | None) -> tuple[Directory, Originals]:
        """Where ids are local to a file, handles are the better names."""
        if (platform, file) not in self._scopes:
            by_handle = (self._settings.inputs.accounts or ("handle" if file else "id")) == "handle"
            x = self._scope(X, None)[0] if file else None
            directory = Directory(platform, self._roster, by_handle, x)
            self._scopes[platform, file] = directory, Originals()
        return self._scopes[platform, file]

    @property
    def _layout(self) -> Layout:
        return Layout.of_events(self._settings.inputs.columns)


def is_plain_lines(source: InputFile) -> bool:
    """Whether the file can grow by whole lines, which can then be read as a `Part`."""
    has_lines = has_a_record_a_line(source) if is_json(source) else is_delimited(source)
    return has_lines and not source.is_gzipped


def _messages(source: InputFile) -> Iterator[tuple[int, Decoded]]:
    with naming(source.path):
        for line, record in numbered_records(source):
            message = Unreadable(reasons.TOO_LARGE) if is_crowded(record) else decode(record)
            if getattr(message, "problem", None) in (reasons.NOT_JSON, BAD_RECORD):
                message = decode(mended(record))
            yield line, message


def _first_records(source: InputFile) -> Iterator[dict[str, Any]]:
    """Yield up to 100 records, since the first may be damaged or may not show the format."""
    for _, message in islice(numbered_records(source), 100):
        if not is_crowded(message):
            with suppress(ValueError, RecursionError):
                yield msgspec.json.decode(mended(message), type=dict[str, Any])
