"""Events in our own schema, one JSON object each: lines of a file, or Kafka messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

from riftwatch.schemas.events import FIELDS, PLACE, PROBLEM
from riftwatch.streams.cleaning import reasons

_decode = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def decode_events(
    messages: Sequence[bytes | None], places: Sequence[int], columns: Mapping[str, str] = {}
) -> pl.DataFrame:
    """A row for each message, with a `problem` where it cannot be decoded."""
    records, problems = [], []
    for message in messages:
        try:
            record, problem = _decode(message or b""), None
        except (ValueError, RecursionError):
            record, problem = {}, reasons.NOT_JSON
        records.append(record)
        problems.append(problem)
    fields = {
        field: [
            None if (v := r.get(columns.get(field, field))) is None else str(v) for r in records
        ]
        for field in FIELDS
    }
    schema = dict.fromkeys((*FIELDS, PROBLEM), pl.String) | {PLACE: pl.Int64}
    return pl.DataFrame(fields | {PROBLEM: problems, PLACE: list(places)}, schema=schema)
