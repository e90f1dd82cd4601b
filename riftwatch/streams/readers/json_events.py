"""JSON input: the records of a file, and the events in those records or in Kafka's messages.

A file holds one record a line, an array of records, or indented records one after another.
"""

import codecs
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, repeat
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.schemas.limits import (
    MAX_MESSAGE_BYTES,
    MAX_NESTING,
    MAX_RECORD_BYTES,
    MAX_RECORD_OBJECTS,
)
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.columns import TOPIC_LIST_MARK, Layout, no_text
from riftwatch.streams.readers.source import (
    BLOCK_BYTES,
    CHUNK_ROWS,
    CUT_LINE,
    InputFile,
    count_lines,
)

# Both give first the line on which each record starts.
JsonRecords = tuple[Sequence[int], Sequence[bytes]]
NumberedRecords = Iterator[tuple[int, bytes]]
Record = dict[str, Any]
Problems = dict[int, str]  # by position in the batch

_BETWEEN = re.compile(r"[\s,\[\]]*")
_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_INDENTED = re.compile(rb"\s*\{\s*?\n\s*\"")
# An escaped backslash and a whole surrogate pair are matched only so that they are passed over.
_HALF_CHARACTER = re.compile(
    rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_NOT_A_NUMBER = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)
_REPLACEMENT = "\ufffd"
_end_of_value = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
# Numbers with a point or exponent stay as they were written, so that rounded ids show.
_decode = msgspec.json.Decoder(Record, float_hook=str).decode


def is_json(source: InputFile) -> bool:
    named = {".json", ".jsonl", ".ndjson"} & {
        suffix.lower() for suffix in source.path.suffixes[-2:]
    }
    starts = re.match(rb"\s*\{", source.head) or _ARRAY.match(source.head)
    return bool(starts or (named and b'\n{"' in source.head))


def read_records(source: InputFile) -> Iterator[JsonRecords]:
    """The records in large lists, to be decoded together."""
    if has_a_record_a_line(source):
        yield from _lines(source.blocks(), source.part.places_before + 1)
        return
    for batch in in_batches(_items(source), BLOCK_BYTES):
        lines, records = [], []
        for line, record in batch:
            lines.append(line)
            records.append(record)
        yield lines, records


def numbered_records(source: InputFile) -> NumberedRecords:
    """The records one by one."""
    if has_a_record_a_line(source):
        lines = enumerate(source.lines(), source.part.places_before + 1)
        return ((number, line) for number, line in lines if line.strip())
    return _items(source)


def in_batches(records: NumberedRecords, most_bytes: int) -> Iterator[NumberedRecords]:
    """Nothing is held, so each batch must be read before the next is asked for."""

    def batch(first: tuple[int, bytes]) -> NumberedRecords:
        size = 0
        for numbered in islice(chain([first], records), CHUNK_ROWS):
            yield numbered
            if (size := size + len(numbered[1])) >= most_bytes:
                return

    return map(batch, records)


def has_a_record_a_line(source: InputFile) -> bool:
    return not (_ARRAY.match(source.head) or _INDENTED.match(source.head))


def _lines(blocks: Iterator[bytes], first: int) -> Iterator[JsonRecords]:
    for block in blocks:
        if block.isspace():
            first += count_lines(block)
            continue
        lines = block.splitlines()
        places: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(map(bytes.strip, lines)):
            places = [place for place, line in zip(places, lines, strict=True) if line.strip()]
            lines = [line for line in lines if line.strip()]
        if lines:
            yield places, lines


def _items(source: InputFile) -> NumberedRecords:
    """Split an array or indented records. With no line to resume at, a syntax error is fatal."""
    decode = codecs.getincrementaldecoder("utf-8")().decode
    text, line, unclosed = "", 1, 0
    with suppress(EOFError):
        for piece in source.pieces(BLOCK_BYTES):
            text, at = text + decode(piece), 0
            while True:
                gap = _BETWEEN.match(text, at)[0]  # type: ignore[index]  # it matches ""
                at += len(gap)
                if gap != ",":
                    line += gap.count("\n")
                    unclosed += gap.count("[") - gap.count("]")
                if (end := _item_end(text, at, line)) is None:
                    break
                yield line, text[at:end].encode()
                at, line = end, line + text.count("\n", at, end)
            text = text[at:]
        if not text and not unclosed:
            return
    yield line, CUT_LINE


def _item_end(text: str, start: int, line: int) -> int | None:
    """Where the item ends, or None if the text ends first."""
    try:
        return _end_of_value(text, start)[1]
    except json.JSONDecodeError as error:
        ran_out = error.msg.startswith("Unterminated") or len(text) - error.pos < len(
            "\\ud83d\\ude00"
        )
        objects = text.count("{", start) + text.count("[", start)
        if ran_out and len(text) - start <= MAX_RECORD_BYTES and objects <= MAX_RECORD_OBJECTS:
            return None
    except RecursionError:
        pass
    raise InputError(
        f"the record that starts on line {line} is not valid JSON, or is too large or deep: "
        "mend it, or write one record a line"
    )


def decode_events(
    messages: Sequence[bytes | None],
    places: Sequence[int],
    renamed: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """A row of text for each message, with a `problem` where it cannot be decoded.

    Only the fields that some message has become columns. `renamed` holds a file's own keys.
    """
    problems: Problems = {}
    retried: list[int] = []
    records = _records([message or b"" for message in messages], problems, retried)
    keys = Layout.of_events(renamed or {}).meanings(set().union(*records))
    if len(set(keys.values())) < len(keys):
        records = [_in_our_keys(record, keys, at, problems) for at, record in enumerate(records)]
        keys = {field: field for field in keys.values()}
    columns = {
        field: _column(field, list(map(dict.get, records, repeat(key))), problems)
        for key, field in sorted(keys.items())
    }
    for name in columns.keys() & {"source", "target", "id", "post"} if retried else ():
        for at in compress(retried, columns[name].gather(retried).str.contains(_REPLACEMENT)):
            problems.setdefault(at, reasons.HALF_CHARACTER)
    columns[PLACE] = pl.Series(np.fromiter(places, np.int64, len(places)))
    columns[PROBLEM] = no_text(len(records))
    if problems:
        failed = sorted(problems)
        columns[PROBLEM].scatter(failed, [problems[at] for at in failed])
    return pl.DataFrame(columns)


def mended(record: bytes) -> bytes:
    """The record without what strict JSON forbids and ordinary programs write.

    Joined files have a byte-order mark in the middle, a text that was cut can end in half an
    emoji, and Python writes a blank number as NaN.
    """
    record = record.removeprefix(codecs.BOM_UTF8)
    if b"NaN" in record:
        record = _NOT_A_NUMBER.sub(lambda match: match[1] or b"null", record)
    return _HALF_CHARACTER.sub(lambda match: match[1] or _REPLACEMENT.encode(), record)


def is_crowded(record: bytes) -> bool:
    """Whether the record has so many objects and lists that decoding it would fill memory."""
    return len(record) > MAX_RECORD_OBJECTS and _brackets(record) > MAX_RECORD_OBJECTS


def why_undecodable(message: bytes, error: Exception) -> str:
    if message == CUT_LINE:
        return reasons.CUT_OFF
    if isinstance(error, RecursionError):
        return reasons.TOO_DEEP
    try:
        codecs.getincrementaldecoder("utf-8")().decode(message)  # allows a cut inside a character
    except UnicodeDecodeError:
        return reasons.NOT_UTF8
    return reasons.NOT_JSON


def _records(messages: list[bytes], problems: Problems, retried: list[int]) -> list[Record]:
    if max(map(len, messages), default=0) > MAX_MESSAGE_BYTES:
        large = [at for at, message in enumerate(messages) if len(message) > MAX_MESSAGE_BYTES]
        for at in large:
            messages[at], problems[at] = b"{}", reasons.TOO_LARGE
    records: list[Record] = []
    decoded = map(_decode, messages)
    while len(records) < len(messages):
        try:
            records.extend(decoded)  # goes on after the message that failed
        except (ValueError, RecursionError):
            retried.append(len(records))
            records.append(_second_look(messages[len(records)], len(records), problems))
    _refuse_deep(messages, records, problems)
    return records


def _second_look(message: bytes, at: int, problems: Problems) -> Record:
    try:
        return _decode(mended(message))
    except (ValueError, RecursionError) as error:
        problems[at] = why_undecodable(message, error)
        return {}


def _refuse_deep(messages: list[bytes], records: list[Record], problems: Problems) -> None:
    if _brackets(b"".join(messages)) - (len(messages) - len(problems)) < MAX_NESTING:
        return
    for at, message in enumerate(messages):
        if _brackets(message) > MAX_NESTING and _is_too_deep(records[at]):
            records[at], problems[at] = {}, reasons.TOO_DEEP


def _brackets(text: bytes) -> int:
    return text.count(b"{") + (text.count(b"[") if b"[" in text else 0)


def _is_too_deep(record: Record) -> bool:
    level: list[Any] = [record]
    for _ in range(MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def _in_our_keys(record: Record, keys: dict[str, str], at: int, problems: Problems) -> Record:
    """Rename a record's keys, for a batch whose messages spell one field in several ways."""
    pairs = [(keys[key], value) for key, value in record.items() if key in keys]
    if len(ours := dict(pairs)) < len(pairs):
        problems[at] = reasons.REPEATED_FIELD
    return ours


def _listed_topics(value: Any) -> Any:
    if isinstance(value, list) and set(map(type, value)) <= {str, int, NoneType}:
        return TOPIC_LIST_MARK.join(str(topic) for topic in value if topic is not None) or None
    return value


def _column(field: str, values: list[Any], problems: Problems) -> pl.Series:
    kinds = set(map(type, values)) - {NoneType}
    if field == "topic" and list in kinds:
        values = list(map(_listed_topics, values))
        kinds = set(map(type, values)) - {NoneType}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    usable = {str, int, bool} if field == "deleted" else {str, int}
    if not kinds <= usable:
        for at, value in enumerate(values):
            if value is not None and type(value) not in usable:
                values[at] = None
                problems.setdefault(at, reasons.NOT_A_VALUE)
    elif kinds == {int}:
        with suppress(OverflowError, TypeError):
            return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
