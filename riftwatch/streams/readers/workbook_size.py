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
from riftwatch.streams.readers.source import SMALL_BLOCK_BYTES

_BYTES_A_CELL = 40
_SPARSE = 10  # A sheet with this many places for each value is mostly empty.
_FILLED_CELL = r"""\sr=["'][A-Z]{1,3}[0-9]{1,9}["'][^<>/]*>\s*<[^/]"""
_REFERENCE = "^.{4}(?<column>[A-Z]+)(?<row>[0-9]+)"
_SHARED_TEXT = r"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>[0-9]{1,9}"""
_SHORTEST_SHARED_TEXT = '<c t="s"><v>0</v></c>'


def check_size(file: IO[bytes]) -> bool:
    """Refuse a workbook that would fill memory. Return whether it may have merged cells.

    calamine reads a sheet a second time to find those, so it is asked only if there are any.
    """
    if not is_zipfile(file):
        return True
    with ZipFile(file) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        packed = sum(part.compress_size for part in archive.infolist())
        if unpacked > max(MAX_RECORD_BYTES, MAX_PACKING_RATIO * packed):
            raise InputError(f"the workbook unpacks to {unpacked >> 20:,} MB: save it as CSV")
        lengths = _shared_lengths(archive)
        merges = [
            _check_sheet(archive, name, lengths)
            for name in archive.namelist()
            if "worksheets/" in name and name.endswith(".xml")
        ]
    return any(merges) or not merges


def _pieces(archive: ZipFile, name: str, end: bytes) -> Iterator[pl.Series]:
    """The XML of one part, cut after an element's end."""
    with archive.open(name) as part:
        held: list[bytes] = []
        while piece := part.read(SMALL_BLOCK_BYTES):
            whole, found, rest = piece.rpartition(end)
            if found:
                yield pl.Series([b"".join([*held, whole, found]).decode(errors="replace")])
                held.clear()
            held.append(rest)
        yield pl.Series([b"".join(held).decode(errors="replace")])


def _shared_lengths(archive: ZipFile) -> pl.Series:
    lengths = [
        _matches(xml, r"(?s)<(?:\w+:)?si(?:/>|>.*?si>)").str.len_bytes()
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for xml in _pieces(archive, name, b"si>")
    ]
    return pl.concat(lengths or [pl.Series(dtype=pl.UInt32)]).cast(pl.Int64)


def _check_sheet(archive: ZipFile, name: str, lengths: pl.Series) -> bool:
    filled, text_bytes, rows, columns, has_merges = 0, 0, 0, {"A"}, False
    most_uses = archive.getinfo(name).file_size // len(_SHORTEST_SHARED_TEXT)
    may_overflow = most_uses * _largest(lengths) > MAX_HELD_BYTES
    for xml in _pieces(archive, name, b"c>"):
        has_merges |= xml.str.contains("mergeCell", literal=True).any()
        cells = _matches(xml, _FILLED_CELL).str.extract_groups(_REFERENCE).struct
        filled += len(cells["row"])
        rows = max(rows, _largest(cells["row"].cast(pl.Int64)))
        columns.update(cells["column"].unique())
        if may_overflow:
            shared = _matches(xml, _SHARED_TEXT).str.extract("[0-9]+$", 0).cast(pl.Int64)
            text_bytes += int(lengths.gather(shared.filter(shared < len(lengths))).sum())
    last = max(columns, key=_column_number)
    if rows * _column_number(last) > max(MAX_HELD_BYTES // _BYTES_A_CELL, _SPARSE * filled):
        raise InputError(
            f"a sheet is mostly empty but reaches to {last}{rows}: "
            "delete the stray cells beyond the table"
        )
    if text_bytes > MAX_HELD_BYTES:
        raise InputError(f"a sheet holds over {MAX_HELD_BYTES >> 20} MB of text: save it as CSV")
    return has_merges


def _matches(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern).explode().drop_nulls()


def _largest(numbers: pl.Series) -> int:
    return int(numbers.to_numpy().max(initial=0))


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
