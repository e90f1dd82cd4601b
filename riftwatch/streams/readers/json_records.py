"""The records of a JSON file: one a line, the items of an array, or indented objects."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_RECORD_BYTES
from riftwatch.streams.readers.source import BLOCK_BYTES, CUT_LINE, Source

Records = tuple[list[bytes], Sequence[int]]  # with the line on which each starts

_BETWEEN = re.compile(r"[\s,\[\]]*")
_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_INDENTED = re.compile(rb"\s*\{\s*?\n\s*\"")
_end_of_value = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def is_json(source: Source) -> bool:
    named = {".json", ".jsonl", ".ndjson"} & {
        suffix.lower() for suffix in source.path.suffixes[-2:]
    }
    starts = re.match(rb"\s*\{", source.head) or _ARRAY.match(source.head)
    return bool(starts or (named and b'\n{"' in source.head))


def read_records(source: Source) -> Iterator[Records]:
    if _ARRAY.match(source.head) or _INDENTED.match(source.head):
        return _batched(_items(source))
    return _lines(source)


def _batched(items: Iterator[tuple[bytes, int]]) -> Iterator[Records]:
    records, lines, size = [], [], 0
    for record, line in items:
        records.append(record)
        lines.append(line)
        size += len(record)
        if size >= BLOCK_BYTES:
            yield records, lines
            records, lines, size = [], [], 0
    if records:
        yield records, lines


def _lines(source: Source) -> Iterator[Records]:
    first = 1
    for block in source.blocks():
        lines = block.splitlines()
        places: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(map(bytes.strip, lines)):
            places = [place for place, line in zip(places, lines, strict=True) if line.strip()]
            lines = [line for line in lines if line.strip()]
        if lines:
            yield lines, places


def _items(source: Source) -> Iterator[tuple[bytes, int]]:
    """Without lines to go by, nothing after a syntax error can be trusted."""
    decode = codecs.getincrementaldecoder("utf-8")().decode
    text, line, unclosed = "", 1, 0
    with suppress(EOFError):
        for piece in source.pieces(BLOCK_BYTES):
            text, at = text + decode(piece), 0
            while True:
                gap = _BETWEEN.match(text, at)[0]  # type: ignore[index]  # it matches ""
                at, line = at + len(gap), line + gap.count("\n")
                unclosed += gap.count("[") - gap.count("]")
                if (end := _item_end(text, at, line)) is None:
                    break
                yield text[at:end].encode(), line
                at, line = end, line + text.count("\n", at, end)
            text = text[at:]
        if not text and not unclosed:
            return
    yield CUT_LINE, line


def _item_end(text: str, start: int, line: int) -> int | None:
    """Where the item ends, or None if the text ends first."""
    try:
        return _end_of_value(text, start)[1]
    except json.JSONDecodeError as error:
        ran_out = error.msg.startswith("Unterminated") or len(text) - error.pos < len(
            "\\ud83d\\ude00"
        )
        if ran_out and len(text) - start <= MAX_RECORD_BYTES:
            return None
    except RecursionError:
        pass
    raise InputError(
        f"the record that starts on line {line} is not valid JSON, or is too large or deep: "
        "mend it, or write one record a line"
    )
