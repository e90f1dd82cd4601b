"""Keeps what the scan of exports has decoded until it is needed, so that each is decoded once."""

import os
import threading
import weakref
from tempfile import SpooledTemporaryFile

import polars as pl

_IN_MEMORY = 4 * 1024 * 1024

Position = tuple[int, int]  # the first byte and the size


class FrameSpool:
    """Past 4 MB, frames go to a temporary file that has no name and vanishes with this object."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (the finalizer closes it)
        self._reading = threading.Lock()  # A check of dates may start a second pass.
        weakref.finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame) -> Position:
        start = self._file.seek(0, os.SEEK_END)
        size = self._file.write(frame.write_ipc_stream(None, compression="lz4").getbuffer())
        self._file.flush()  # A full disk is then reported for this file.
        return start, size

    def frame(self, position: Position) -> pl.DataFrame:
        start, size = position
        with self._reading:
            self._file.seek(start)
            packed = self._file.read(size)
        return pl.read_ipc_stream(packed)
