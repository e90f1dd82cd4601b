"""Posts as platforms export them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports import mastodon, x_v1, x_v2
from riftwatch.streams.readers.exports.posts import Post, Posts
from riftwatch.streams.readers.json_events import JsonRecords, read_records, why_undecodable
from riftwatch.streams.readers.source import InputFile


class JsonFormat(NamedTuple):
    recognises: Callable[[dict[str, Any]], bool]
    posts_in: Callable[[bytes], Iterable[Post | str]]
    has_local_ids: bool = False  # each server numbers the accounts in its own way

    def batches(self, source: InputFile) -> Iterator[Posts]:
        return map(self._posts, read_records(source))

    def _posts(self, records: JsonRecords) -> Posts:
        for record, place in zip(*records, strict=True):
            try:
                for post in self.posts_in(record):
                    yield place, post
            except msgspec.ValidationError:
                yield place, reasons.NOT_A_POST
            except (ValueError, RecursionError) as error:
                yield place, why_undecodable(record, error)


JSON_FORMATS = (
    JsonFormat(x_v2.recognises, x_v2.posts),
    JsonFormat(x_v1.recognises, x_v1.posts),
    JsonFormat(mastodon.recognises, mastodon.posts, has_local_ids=True),
)
