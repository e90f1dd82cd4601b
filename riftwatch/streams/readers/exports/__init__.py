"""Posts as platforms export them."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports import bluesky, mastodon, x_v1, x_v2, zeeschuimer
from riftwatch.streams.readers.exports.platforms import BLUESKY, MASTODON, Platform, X
from riftwatch.streams.readers.exports.posts import Entries, Entry, Posts, as_posts
from riftwatch.streams.readers.json_events import (
    NumberedRecords,
    in_batches,
    is_crowded,
    mended,
    numbered_records,
    why_undecodable,
)
from riftwatch.streams.readers.source import InputFile

_BYTES_AT_ONCE = 3 * 1024 * 1024  # What is decoded from this much stays in the processor's cache.


class JsonFormat(NamedTuple):
    name: str
    recognises: Callable[[dict[str, Any]], bool]
    entries_in: Callable[[bytes], Iterable[Entry]]
    platform: Platform = X

    def batches(self, source: InputFile) -> Iterator[Posts]:
        parts = in_batches(numbered_records(source), _BYTES_AT_ONCE)
        return as_posts(map(self._entries, parts))

    def _entries(self, records: NumberedRecords) -> Entries:
        for place, record in records:
            yield place, [reasons.TOO_LARGE] if is_crowded(record) else self._decoded(record)

    def _decoded(self, record: bytes) -> list[Entry]:
        try:
            return list(self.entries_in(record))
        except (ValueError, RecursionError):
            return self._second_look(record)

    def _second_look(self, record: bytes) -> list[Entry]:
        try:
            tidy = json.loads(mended(record).decode(), object_hook=_without_blanks)
            return list(self.entries_in(msgspec.json.encode(tidy)))
        except msgspec.ValidationError:
            return [reasons.NOT_A_POST]
        except (ValueError, RecursionError) as error:
            return [why_undecodable(record, error)]


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    """R writes an absent list as {}, X's SDK as null, and PHP writes an absent object as []."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


JSON_FORMATS = (
    JsonFormat("Zeeschuimer's captures of X", zeeschuimer.recognises, zeeschuimer.entries),
    JsonFormat("X API v2 (also from twarc and academictwitteR)", x_v2.recognises, x_v2.entries),
    JsonFormat("X API v1.1", x_v1.recognises, x_v1.entries),
    JsonFormat("Mastodon statuses", mastodon.recognises, mastodon.entries, MASTODON),
    JsonFormat("pages of Bluesky's API", bluesky.recognises, bluesky.entries, BLUESKY),
)
