"""An external sort, which takes batches in any order and gives each day's events in order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np

from riftwatch.detectors.accounts import distinct, places_in
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT, EVENT, Batch
from riftwatch.schemas.errors import writing
from riftwatch.schemas.times import DAY
from riftwatch.streams.copies import numbered

_IN_MEMORY = 64 * 1024 * 1024


@dataclass(frozen=True)
class _Piece:
    """One day of one batch."""

    origin: int
    offset: int
    events: int
    # The file that the rows are from, if their ids are only digests of their contents.
    digested_in: int | None


class Spool:
    """Past 64 MB, events go to a temporary file that has no name and vanishes with the process."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (it lives as long as we do)
        self._pieces: dict[int, list[_Piece]] = defaultdict(list)
        self._layers: dict[str, int] = {}
        self._topics: dict[str, int] = {}
        self._post_names: dict[int, str] = {}
        self._named = np.empty(0, np.uint64)  # the keys of the names, in order

    def add(self, batch: Batch, origin: int, digested_in: int | None = None) -> None:
        """`origin` says which input the rows' places refer to."""
        if not len(batch):
            return
        rows = batch.rows.take(np.argsort(batch.rows["time"] // DAY, kind="stable"))
        rows["layer"] = _renumber(batch.layers, self._layers)[rows["layer"]]
        rows["topic"] = _renumber(batch.topics, self._topics)[rows["topic"]]
        self._post_names.update(batch.post_names)
        end = self._file.seek(0, 2)
        with writing(f"a temporary file in {gettempdir()} (TMPDIR chooses the folder)"):
            self._file.write(rows.view(np.uint8).data)
            self._file.flush()
        days = rows["time"] // DAY
        starts = np.flatnonzero(np.append(True, days[1:] != days[:-1]))
        sizes = np.diff(starts, append=len(rows))
        for day, start, size in np.column_stack([days[starts], starts, sizes]).tolist():
            self._pieces[day].append(
                _Piece(origin, end + start * EVENT.itemsize, size, digested_in)
            )

    def events_by_day(self) -> dict[int, int]:
        """The number of events on each day that has any, in order. Day 0 is 1970-01-01."""
        return {day: sum(p.events for p in self._pieces[day]) for day in sorted(self._pieces)}

    def day(self, day: int, taken: UInt64s | None = None) -> Batch:
        """That day's events, in order of time.

        Where more files may follow, `taken` has the ids that this file's earlier rows got.
        """
        pieces = self._pieces[day]
        rows, start = self._read(pieces), 0
        by_file: dict[int, list[Int64s]] = defaultdict(list)
        for piece in pieces:
            if piece.digested_in is not None:
                by_file[piece.digested_in].append(np.arange(start, start + piece.events))
            start += piece.events
        for places in map(np.concatenate, by_file.values()):
            # On a day that only one file covers, nothing can be a copy, and no id is quicker.
            is_alone = len(by_file) == 1 and taken is None
            rows["id"][places] = ABSENT if is_alone else numbered(rows["id"][places], taken)
        if (rows["time"][1:] < rows["time"][:-1]).any():
            rows = rows.take(np.argsort(rows["time"], kind="stable"))
        return Batch(rows, tuple(self._layers), tuple(self._topics), self._names_in(rows))

    def remove_day(self, day: int) -> Iterator[tuple[int, Records]]:
        """Take a day out, and give its rows by origin."""
        for piece in self._pieces.pop(day):
            yield piece.origin, self._read([piece])

    def _names_in(self, rows: Records) -> dict[int, str]:
        if not (self._post_names and len(rows)):
            return {}
        if len(self._named) < len(self._post_names):
            self._named = np.sort(np.fromiter(self._post_names, np.uint64))
        posts = distinct(rows["post"])
        named = posts[places_in(self._named, posts) >= 0]
        return {post: self._post_names[post] for post in named.tolist()}

    def _read(self, pieces: list[_Piece]) -> Records:
        rows = np.empty(sum(piece.events for piece in pieces), EVENT)
        start = 0
        for piece in pieces:
            self._file.seek(piece.offset)
            self._file.readinto(rows[start : start + piece.events].view(np.uint8).data)
            start += piece.events
        return rows


def _renumber(names: tuple[str, ...], known: dict[str, int]) -> Int32s:
    """Map a batch's codes to the spool's. The last entry is -1, so that code -1 is unchanged."""
    return np.array([*(known.setdefault(name, len(known)) for name in names), -1], np.int32)
