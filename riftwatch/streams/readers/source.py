"""A file as bytes, gzipped or not."""

import codecs
import errno
import gzip
import re
import shutil
import sqlite3
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_RECORD_BYTES

BLOCK_BYTES = 12 * 1024 * 1024  # some 250,000 plain rows
SMALL_BLOCK_BYTES = 1024 * 1024  # This fits the processor's cache, and so is searched faster.
CHUNK_ROWS = 250_000
# The line that stands for what is missing from a gzip file that ends too soon.
CUT_LINE = b"\0cut"

_HEAD_BYTES = 64 * 1024
_MOST_LINES = 2 * CHUNK_ROWS
_LINE_END = re.compile(rb"\r\n?|\n")


class _NamedError(InputError):
    """Its message starts with the file."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Report whatever makes a whole file unusable as an InputError that names it."""
    try:
        yield
    except _NamedError:
        raise  # Reading one capture can mean reading others.
    except (InputError, sqlite3.OperationalError) as error:
        where = "" if isinstance(error, InputError) else "the temporary folder cannot be used: "
        raise _NamedError(f"{path}: {where}{error}") from None
    except UnicodeDecodeError:
        raise _NamedError(
            f'{path}: the text is not UTF-8: save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'
        ) from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise _NamedError(f"{path}: the gzip file is damaged: copy or export it again") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):  # A reader writes only temporary files.
            folder = f"a temporary file in {tempfile.gettempdir()} (TMPDIR chooses the folder)"
            raise _NamedError(f"{folder}: {error.strerror}") from None
        raise _NamedError(f"{path}: {error.strerror or 'the file is damaged'}") from None


class Part(NamedTuple):
    """Whole lines of a file of plain text, from byte `start` up to `end`."""

    start: int = 0
    end: int = sys.maxsize
    places_before: int = 0  # the lines or rows before `start`


WHOLE = Part()


class InputFile:
    """A file that can be read more than once. `progress` is the share read in the latest pass.

    `head` is always the file's own start, also where only a later `part` is read.
    """

    def __init__(self, path: Path, part: Part = WHOLE) -> None:
        if path.exists() and not path.is_file():
            raise InputError("this is a folder or a pipe: give a file")
        self.path, self.part = path, part
        self.progress = 0.0
        with path.open("rb") as file:
            self.is_gzipped = file.read(2) == b"\x1f\x8b"
        with closing(self._pieces(_HEAD_BYTES, 0)) as pieces:
            self.head = next(pieces)
        if not self.head.strip() and len(self.head) < _HEAD_BYTES - len(codecs.BOM_UTF8):
            raise InputError("the file is empty")

    def pieces(self, size: int) -> Generator[bytes]:
        """The bytes after any byte-order mark, cut anywhere. EOFError follows a cut-off gzip."""
        return self._pieces(size, self.part.start)

    def _pieces(self, size: int, start: int) -> Generator[bytes]:
        with self.path.open("rb") as file:
            left = self.part.end - file.seek(start)
            stream = gzip.GzipFile(fileobj=file) if self.is_gzipped else file
            total = max(self.path.stat().st_size, 1)
            mark, ended = codecs.BOM_UTF8, False
            while not ended:
                piece, cut = _read(stream, min(size, left))
                ended, left = len(piece) < size, left - len(piece)
                self.progress = 1.0 if ended else min(file.tell() / total, 1.0)
                if piece or not cut:
                    yield piece.removeprefix(mark)
                if cut:
                    raise EOFError
                mark = b""

    def blocks(self) -> Iterator[bytes]:
        """Blocks of whole lines. Only the last may lack its line end."""
        for block in self._whole_lines(BLOCK_BYTES):
            yield from _in_few_lines(block)

    def lines(self) -> Iterator[bytes]:
        """Each line without its end. Where lines are long, `find` is far quicker than a split."""
        for block in self._whole_lines(SMALL_BLOCK_BYTES):
            start = 0
            if b"\r" not in block:
                while (end := block.find(b"\n", start)) >= 0:
                    yield block[start:end]
                    start = end + 1
            yield from block[start:].splitlines()

    def _whole_lines(self, size: int) -> Iterator[bytes]:
        before = held = b""  # the start of a line, and the latest piece
        try:
            for piece in self.pieces(size):
                end = _after_last_line(held)
                if end and piece:
                    yield before + memoryview(held)[:end]
                    before, held = held[end:], b""
                elif not end and len(before) + len(held) > MAX_RECORD_BYTES:
                    raise InputError(
                        f"a line is over {MAX_RECORD_BYTES >> 20} MB: write one record a line"
                    )
                held += piece
        except EOFError:
            before, held = b"", before + held
            held = held[: _after_last_line(held)] + CUT_LINE + b"\n"
        yield before + held

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if not self.is_gzipped:
            with self.path.open("rb") as file:
                yield file
            return
        with gzip.open(self.path) as packed, tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(packed, unpacked)
            unpacked.seek(0)
            yield unpacked


def _read(stream: BufferedIOBase, size: int) -> tuple[bytes, bool]:
    """Up to `size` bytes, and whether the file was cut off. `read` would lose them at a cut."""
    parts = []
    try:
        while size and (part := stream.read1(size)):
            parts.append(part)
            size -= len(part)
    except EOFError:
        return b"".join(parts), True
    return b"".join(parts), False


def count_lines(block: bytes) -> int:
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


def _in_few_lines(block: bytes) -> Iterator[bytes]:
    """Split a block of very short lines, since each line costs far more memory than its bytes."""
    codes, start = np.frombuffer(block, np.uint8), 0
    if any(code in block and np.count_nonzero(codes == code) > _MOST_LINES for code in b"\r\n"):
        while (end := _LINE_END.search(block, start + _MOST_LINES)) and end.end() < len(block):
            yield block[start : end.end()]
            start = end.end()
    yield block[start:]


def _after_last_line(data: bytes) -> int:
    return (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)
