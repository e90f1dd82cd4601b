"""Files of Jetstream messages, as a WebSocket client saves them."""

import heapq
import io
import sqlite3
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import islice
from operator import itemgetter
from typing import IO, Any

import polars as pl

from riftwatch.schemas.events import PLACE
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.bluesky.messages import V2_METHOD, Decoded, Message, ServerNotice
from riftwatch.streams.bluesky.selection import Selector
from riftwatch.streams.bluesky.state import RecordIndex

_LINES_AT_ONCE = 10_000  # Holding more makes Python's garbage collector slow.
# While the files are read as one, a place is the file's number times this, plus the line.
_LINES_A_FILE = 2**40

Messages = Callable[[], Iterable[tuple[int, Decoded]]]  # reads a file's messages, with their lines


def recognises(first_record: dict[str, Any]) -> bool:
    payload = first_record.get("payload")
    if isinstance(payload, dict):
        return str(payload.get("$type")).startswith(V2_METHOD)
    return {"did", "time_us", "kind"} <= first_record.keys()


class Captures:
    """The captures of one run, read as one feed in order of time.

    A repost takes its topic from a post, and a deletion needs its record, in whichever file that
    is. Events of a file that has not been asked for yet wait in a temporary file.
    """

    def __init__(self, settings: Settings, roster: Roster) -> None:
        self._files: list[Messages] = []
        self._started: set[int] = set()
        self._finished: set[int] = set()
        self._selected = self._select(settings, roster)
        self._waiting: dict[int, list[tuple[int, int]]] = defaultdict(list)  # offsets and sizes

    def add(self, messages: Messages) -> Callable[[], Iterator[pl.DataFrame]]:
        """Give a function that yields this file's raw events, once. Add all files before that.

        Its frames have `place` and `problem`, and some may be empty.
        """
        self._files.append(messages)
        return partial(self._frames, len(self._files) - 1)

    def _frames(self, wanted: int) -> Iterator[pl.DataFrame]:
        if wanted in self._started:
            return  # A second reader would take events away from the first.
        self._started.add(wanted)
        for offset, size in self._waiting.pop(wanted, ()):
            self._spool.seek(offset)
            yield pl.read_ipc(io.BytesIO(self._spool.read(size)))
        while wanted not in self._finished and (frame := next(self._selected, None)) is not None:
            files, lines = frame[PLACE] // _LINES_A_FILE, frame[PLACE] % _LINES_A_FILE
            frame = frame.with_columns(lines)
            for number in set(files.unique()) - {wanted}:
                packed = frame.filter(files == number).write_ipc(None, compression="lz4").getvalue()
                offset = self._spool.seek(0, io.SEEK_END)
                self._waiting[number].append((offset, self._spool.write(packed)))
            yield frame.filter(files == wanted)

    @cached_property
    def _spool(self) -> IO[bytes]:
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, spool.close)
        return spool

    def _select(self, settings: Settings, roster: Roster) -> Iterator[pl.DataFrame]:
        feed = heapq.merge(*map(self._timed, range(len(self._files))), key=itemgetter(0))
        # A database without a name spills to a temporary file that vanishes with the process.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            selector = Selector(settings, roster, RecordIndex(database))
            while batch := list(islice(feed, _LINES_AT_ONCE)):
                _, places, messages = zip(*batch, strict=True)
                yield selector.select(messages, places)

    def _timed(self, number: int) -> Iterator[tuple[int, int, Decoded]]:
        """Yield the file's first time alone, so that it stays closed until the feed gets there."""
        time = _first_time(self._files[number])
        yield time, 0, ServerNotice("start")  # A notice gives no event.
        for line, message in self._files[number]():
            if isinstance(message, Message):
                time = message.time_us
            yield time, number * _LINES_A_FILE + line, message
        self._finished.add(number)


def _first_time(messages: Messages) -> int:
    return next((each.time_us for _, each in messages() if isinstance(each, Message)), 0)
