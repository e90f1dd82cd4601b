"""What an .xlsx file would take in memory, judged before it is opened.

calamine makes a cell for every place up to a sheet's furthest value, and copies a shared text into
each cell that uses it. A small file can so take more memory than there is.
"""

from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile, is_zipfile

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_HELD_BYTES, MAX_PACKING_RATIO, MAX_RECORD_BYTES
from riftwatch.streams.readers.source import BLOCK_BYTES

_BYTES_A_CELL = 40
_SPARSE = 10  # A sheet with this many places for each value is mostly empty.
_FILLED_CELL = r"""\sr=["'][A-Z]{1,3}[0-9]{1,9}["'][^<>/]*>\s*<[^/]"""
_SHARED_TEXT = r"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>[0-9]{1,9}"""


def refuse_oversized(file: IO[bytes]) -> None:
    if is_zipfile(file):
        with ZipFile(file) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
            packed = sum(part.compress_size for part in archive.infolist())
            if unpacked > max(MAX_RECORD_BYTES, MAX_PACKING_RATIO * packed):
                raise InputError(f"the workbook unpacks to {unpacked >> 20:,} MB: save it as CSV")
            lengths = _shared_lengths(archive)
            for name in archive.namelist():
                if "worksheets/" in name and name.endswith(".xml"):
                    _check_sheet(_pieces(archive, name, b"c>"), lengths)
    file.seek(0)


def _pieces(archive: ZipFile, name: str, end: bytes) -> Iterator[pl.Series]:
    """The XML of one part, cut after an element's end."""
    with archive.open(name) as part:
        rest = b""
        while piece := part.read(BLOCK_BYTES):
            whole, found, rest = (rest + piece).rpartition(end)
            yield pl.Series([(whole + found).decode(errors="replace")])


def _shared_lengths(archive: ZipFile) -> pl.Series:
    lengths = [
        xml.str.extract_all(r"(?s)<(?:\w+:)?si(?:/>|>.*?si>)")
        .explode()
        .drop_nulls()
        .str.len_bytes()
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for xml in _pieces(archive, name, b"si>")
    ]
    return pl.concat(lengths or [pl.Series(dtype=pl.UInt32)]).cast(pl.Int64)


def _check_sheet(pieces: Iterator[pl.Series], lengths: pl.Series) -> None:
    filled, text_bytes, rows, columns = 0, 0, 0, {"A"}
    for xml in pieces:
        cells = xml.str.extract_all(_FILLED_CELL).explode().drop_nulls().str.slice(4, 12)
        filled += len(cells)
        rows = max(rows, int(_numbers(cells, "([0-9]+)").to_numpy().max(initial=0)))
        columns.update(cells.str.extract("([A-Z]+)").unique())
        shared = _numbers(xml.str.extract_all(_SHARED_TEXT).explode().drop_nulls(), "([0-9]+)$")
        text_bytes += int(lengths.gather(shared.filter(shared < len(lengths))).sum())
    last = max(columns, key=_column_number)
    if rows * _column_number(last) > max(MAX_HELD_BYTES // _BYTES_A_CELL, _SPARSE * filled):
        raise InputError(
            f"a sheet is mostly empty but reaches to {last}{rows}: "
            "delete the stray cells beyond the table"
        )
    if text_bytes > MAX_HELD_BYTES:
        raise InputError(f"a sheet holds over {MAX_HELD_BYTES >> 20} MB of text: save it as CSV")


def _numbers(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.str.extract(pattern).cast(pl.Int64)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
