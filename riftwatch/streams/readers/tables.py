"""A table in any of the formats that hold one, told by its first bytes."""

from collections.abc import Iterator
from typing import Protocol

import polars as pl

from riftwatch.streams.cleaning.columns import Layout
from riftwatch.streams.readers.delimited import DelimitedTable
from riftwatch.streams.readers.parquet import ParquetTable
from riftwatch.streams.readers.source import InputFile
from riftwatch.streams.readers.workbook import WorkbookTable

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Table(Protocol):
    layout: Layout

    def frames(self) -> Iterator[pl.DataFrame]:
        """The layout's fields that the table has, with `place` and `problem`."""


def open_table(source: InputFile, *layouts: Layout) -> Table:
    """The table, in the first of the layouts that its header fits."""
    if source.head.startswith(b"PAR1"):
        return ParquetTable(source, layouts)
    if source.head.startswith((_ZIP, _OLD_EXCEL)):
        return WorkbookTable(source, layouts)
    return DelimitedTable(source, layouts)
