"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning.columns import Layout, no_text
from riftwatch.streams.readers.headers import find_header, no_header
from riftwatch.streams.readers.source import CHUNK_ROWS, InputFile


class ParquetTable:
    """Columns keep their types. Rows are numbered from 1."""

    def __init__(self, source: InputFile, layouts: Sequence[Layout]) -> None:
        self._source = source
        with self._open() as file:
            names = file.schema_arrow.names
        header = find_header([names], layouts)
        if header is None:
            raise no_header([names], layouts[0])
        self.layout = header.layout
        self._fields = {names[at]: name for name, at in header.positions.items()}

    def frames(self) -> Iterator[pl.DataFrame]:
        done = 0
        with self._open() as file:
            for batch in file.iter_batches(CHUNK_ROWS, columns=list(self._fields)):
                batch.validate(full=True)  # polars trusts that Arrow's text is UTF-8
                frame = pl.DataFrame(batch.select(list(self._fields))).rename(self._fields)
                places = pl.int_range(done + 1, done + 1 + len(frame), eager=True)
                done += len(frame)
                self._source.progress = done / max(file.metadata.num_rows, done, 1)
                yield frame.with_columns(places.alias(PLACE), no_text(len(frame)).alias(PROBLEM))

    @contextmanager
    def _open(self) -> Iterator[ParquetFile]:
        with self._source.seekable() as file:
            try:
                yield ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            except (pa.ArrowException, OSError, UnicodeDecodeError):
                raise InputError(
                    "the Parquet file is damaged or cut off: copy or export it again"
                ) from None
