"""Keeps a stray quotation mark in a CSV file from swallowing the rows after it.

Arrow's parser, like most, lets an open quote run on to the next one without complaint.
"""

import re
from collections.abc import Iterable, Iterator

import polars as pl
import pyarrow.compute

from riftwatch.schemas.limits import MAX_MESSAGE_BYTES

# The lines that stand in for rows that must not reach the parser.
OPEN_QUOTE_LINE = b"\0quote"
SWALLOWED_LINE = b"\0swallowed"

_LINE_END = r"(?:\r\n?|\n|\Z)"
_LINE = re.compile(rf"[^\r\n]*{_LINE_END}".encode())
_DATE = (
    r' ?"?(?:[0-9]{9}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]'
    r"|[0-9]{1,2}[ -][A-Za-z]{3,9}[ -][0-9]{2}|[A-Za-z]{3} [A-Za-z]{3} [0-9]{2} [0-9]{2}:)"
)


class QuoteGuard:
    def __init__(self, separator: str, width: int, time_position: int | None) -> None:
        apart = re.escape(separator)
        cell = rf"[^{apart}\r\n]*+"
        if time_position is None:
            like_a_row = rf"(?:{cell}{apart}){{{width - 1}}}{cell}{_LINE_END}"
        else:
            before, after = time_position, width - 1 - time_position
            like_a_row = rf"(?:{cell}{apart}){{{before}}}{_DATE}(?:{cell}{apart}){{{after}}}"
        # Outside a quoted cell, a quotation mark that does not start a cell is a plain character.
        plain = rf'[^"\r\n]*+(?>(?:(?<=[^{apart}\r\n])"[^"\r\n]*+)*)'
        any_text = r'[^"]*+(?>(?:""[^"]*+)*)'
        no_rows = rf'[^"\r\n]*+(?>(?:(?:""|[\r\n](?!{like_a_row}))[^"\r\n]*+)*)'

        def cells(inside: str) -> str:
            return rf'{plain}(?:"{inside}"(?![^{apart}\r\n]){plain}){{0,{width + 8}}}'

        simple_cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{apart}\r\n][^{apart}\r\n]*)?'
        self._simple_block = rf"\A{simple_cell}(?:[{apart}\r\n]{simple_cell})*\z"
        self._sound_rows = re.compile(rf"(?:(?>{cells(no_rows)}{_LINE_END})){{0,4096}}".encode())
        self._closed_row = re.compile(rf"{cells(any_text)}{_LINE_END}".encode())
        self._open_row = re.compile(rf'{cells(any_text)}"{any_text}\Z'.encode())

    def whole_rows(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Blocks that end where a row does, with one stand-in line for each faulty row."""
        rest = b""
        for block in blocks:
            rows, rest = self._split(rest + block, more_to_come=True)
            yield rows
        yield self._split(rest, more_to_come=False)[0]

    def _is_simple(self, block: bytes) -> bool:
        """Whether each quoted cell closes on its own line. Arrow's RE2 tells that much faster."""
        cells = pl.Series([block]).to_arrow()  # Arrow's own conversion would import pandas
        return bool(pyarrow.compute.match_substring_regex(cells, self._simple_block)[0].as_py())

    def _split(self, block: bytes, more_to_come: bool) -> tuple[bytes, bytes]:
        if b'"' not in block or self._is_simple(block):
            return block, b""
        parts, at = [], 0
        while at < len(block):
            if (end := _end(self._sound_rows, block, at)) > at:
                parts.append(block[at:end])
            elif (end := _end(self._closed_row, block, at)) > at:
                # Not read as rows: a post's text could then forge events.
                parts.append(SWALLOWED_LINE + b"\n")
            elif (
                more_to_come
                and len(block) - at <= MAX_MESSAGE_BYTES
                and self._open_row.match(block, at)
            ):
                break
            else:
                parts.append(OPEN_QUOTE_LINE + b"\n")
                end = _end(_LINE, block, at)
            at = end
        return b"".join(parts), block[at:]


def _end(pattern: re.Pattern[bytes], block: bytes, start: int) -> int:
    match = pattern.match(block, start)
    return match.end() if match else start
