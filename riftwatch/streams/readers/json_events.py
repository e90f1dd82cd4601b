"""Events in our own schema, one JSON object each: lines of a file, or Kafka messages."""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.schemas.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.columns import Layout, no_text
from riftwatch.streams.readers.source import CUT_LINE

Record = dict[str, Any]
Problems = dict[int, str]  # by position in the batch

# Numbers with a point or exponent stay as they were written, so that rounded ids show.
_decode = msgspec.json.Decoder(Record, float_hook=str).decode


def decode_events(
    messages: Sequence[bytes | None],
    places: Sequence[int],
    renamed: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """A row of text for each message, with a `problem` where it cannot be decoded.

    Only the fields that some message has become columns. `renamed` holds a file's own keys.
    """
    problems: Problems = {}
    records = _records([message or b"" for message in messages], problems)
    keys = Layout.of_events(renamed or {}).meanings(set().union(*records))
    if len(set(keys.values())) < len(keys):
        records = [_in_our_keys(record, keys, at, problems) for at, record in enumerate(records)]
        keys = {field: field for field in keys.values()}
    columns = {
        field: _column(field, list(map(dict.get, records, repeat(key))), problems)
        for key, field in sorted(keys.items())
    }
    columns[PLACE] = pl.Series(np.fromiter(places, np.int64, len(places)))
    columns[PROBLEM] = no_text(len(records))
    if problems:
        failed = sorted(problems)
        columns[PROBLEM].scatter(failed, [problems[at] for at in failed])
    return pl.DataFrame(columns)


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


def _records(messages: list[bytes], problems: Problems) -> list[Record]:
    if max(map(len, messages), default=0) > MAX_MESSAGE_BYTES:
        large = [at for at, message in enumerate(messages) if len(message) > MAX_MESSAGE_BYTES]
        for at in large:
            messages[at], problems[at] = b"{}", reasons.TOO_LARGE
    records: list[Record] = []
    decoded = map(_decode, messages)
    while len(records) < len(messages):
        try:
            records.extend(decoded)  # goes on after the message that failed
        except (ValueError, RecursionError) as error:
            records.append(_second_look(messages[len(records)], error, len(records), problems))
    _refuse_deep(messages, records, problems)
    return records


def _second_look(message: bytes, error: Exception, at: int, problems: Problems) -> Record:
    """Files that were joined keep their byte-order marks."""
    if message.startswith(codecs.BOM_UTF8):
        with suppress(ValueError, RecursionError):
            return _decode(message.removeprefix(codecs.BOM_UTF8))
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
    """For a batch whose messages spell one field in several ways."""
    pairs = [(keys[key], value) for key, value in record.items() if key in keys]
    if len(ours := dict(pairs)) < len(pairs):
        problems[at] = reasons.REPEATED_FIELD
    return ours


def _column(field: str, values: list[Any], problems: Problems) -> pl.Series:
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
