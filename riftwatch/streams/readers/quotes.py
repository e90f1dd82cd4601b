"""Keeps a stray quotation mark in a CSV file from swallowing the rows after it.

Arrow's parser, like most, lets an open quote run on to the next one without complaint.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from riftwatch.schemas.limits import MAX_MESSAGE_BYTES

# These lines stand in for rows that must not reach the parser.
OPEN_QUOTE_LINE = b"\0quote"
SWALLOWED_LINE = b"\0swallowed"

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)?")
DATE = re.compile(
    rb' ?"?(?:[0-9]{9}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]'
    rb"|[0-9]{1,2}[ -][A-Za-z]{3,9}[ -][0-9]{2}|[A-Za-z]{3} [A-Za-z]{3} [0-9]{2} [0-9]{2}:)"
)
_QUOTE, _CR, _LF = b'"\r\n'
_SPARE_CELLS = 8  # A row with more quoted cells than the header and these has lost a quote.
_COMPILE_FROM = 256 * 1024  # Python scans fewer bytes in less time than numba takes to load.
_CLOSED, _OPEN, _BROKEN = range(3)


@dataclass(frozen=True)
class QuoteGuard:
    separator: bytes
    width: int
    time_position: int | None

    def whole_rows(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Blocks that end where a row does, with one stand-in line for each faulty row."""
        rest = b""
        for block in blocks:
            rows, rest = self._split(rest + block, more_to_come=True)
            yield rows
        yield self._split(rest, more_to_come=False)[0]

    def _split(self, block: bytes, more_to_come: bool) -> tuple[bytes, bytes]:
        if b'"' not in block:
            return block, b""
        scan = _next_doubtful_row if len(block) < _COMPILE_FROM else _compiled_scan()
        separator, size = ord(self.separator), len(block)
        if scan(block, 0, separator, 1, size)[0] == size:
            return block, b""  # Every quoted cell closes on its own line.
        parts, at = [], 0
        while at < size:
            start, end, state = scan(block, at, separator, self.width, self.width + _SPARE_CELLS)
            parts.append(block[at:start])
            if state == _CLOSED:
                # Swallowed lines are not read as rows, or a post's text could forge events.
                row = block[start:end]
                parts.append(SWALLOWED_LINE + b"\n" if self._holds_rows(row) else row)
            elif state == _OPEN and more_to_come and size - start <= MAX_MESSAGE_BYTES:
                return b"".join(parts), block[start:]
            else:
                parts.append(OPEN_QUOTE_LINE + b"\n")
                end = next(_LINE.finditer(block, start)).end()
            at = end
        return b"".join(parts), b""

    def _holds_rows(self, row: bytes) -> bool:
        """Whether any line of the row, after its first, could be a row by itself."""
        for line in row.rstrip(b"\r\n").replace(b"\r", b"\n").split(b"\n")[1:]:
            cells = line.split(self.separator)
            if self.time_position is None:
                if len(cells) == self.width:
                    return True
            elif len(cells) >= self.width and DATE.match(cells[self.time_position]):
                return True
        return False


def _next_doubtful_row(
    block: bytes, start: int, separator: int, width: int, most_quoted: int
) -> tuple[int, int, int]:
    """The start, end and state of the next row in doubt, or an empty row at the block's end.

    A _CLOSED row has a later line of `width` cells or more. An _OPEN row's quoted cell runs to the
    end of the block. A _BROKEN row has text after a closing quote, or too many quoted cells.
    """
    at, size = start, len(block)
    quoted = in_doubt = False
    quoted_cells = later_cells = 0  # The second counts the cells of a line after the row's first.
    while at < size:
        byte = block[at]
        at += 1
        if byte == separator:
            later_cells += later_cells > 0
            in_doubt |= later_cells >= width
        elif byte == _QUOTE and not quoted:
            # A quotation mark that does not start a cell is a plain character.
            quoted = at == start + 1 or block[at - 2] == separator
        elif byte == _QUOTE:
            following = block[at] if at < size else _LF
            if following == _QUOTE:
                at += 1
                continue
            quoted, quoted_cells = False, quoted_cells + 1
            if following not in (separator, _CR, _LF) or quoted_cells > most_quoted:
                return start, at, _BROKEN
        elif byte in (_CR, _LF):
            if quoted:
                later_cells = 1
                in_doubt |= later_cells >= width
            elif in_doubt:
                return start, at + (byte == _CR and at < size and block[at] == _LF), _CLOSED
            else:
                start, quoted_cells, later_cells = at, 0, 0
    return (start if quoted or in_doubt else size), size, (_OPEN if quoted else _CLOSED)


@cache
def _compiled_scan() -> Callable[[bytes, int, int, int, int], tuple[int, int, int]]:
    from riftwatch.detectors.compiled import kernel

    return kernel(_next_doubtful_row)
