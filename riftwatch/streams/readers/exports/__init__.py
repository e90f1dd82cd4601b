"""Posts as platforms export them, and the events that they imply."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import polars as pl

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports import mastodon, x_v1, x_v2
from riftwatch.streams.readers.exports.posts import Directory, Post, Posts, events_frame
from riftwatch.streams.readers.json_events import why_undecodable
from riftwatch.streams.readers.json_records import Records, read_records
from riftwatch.streams.readers.source import Source


class JsonFormat(NamedTuple):
    recognises: Callable[[dict[str, Any]], bool]
    posts_in: Callable[[bytes], Iterable[Post | str]]
    accounts: str  # the name that is safer to go by: X's handles change, Mastodon's ids are local

    def batches(self, source: Source) -> Iterator[Posts]:
        return map(self._posts, read_records(source))

    def _posts(self, records: Records) -> Posts:
        for record, place in zip(*records, strict=True):
            try:
                for post in self.posts_in(record):
                    yield place, post
            except msgspec.ValidationError:
                yield place, reasons.NOT_A_POST
            except (ValueError, RecursionError) as error:
                yield place, why_undecodable(record, error)


JSON_FORMATS = (
    JsonFormat(x_v2.recognises, x_v2.posts, "id"),
    JsonFormat(x_v1.recognises, x_v1.posts, "id"),
    JsonFormat(mastodon.recognises, mastodon.posts, "handle"),
)


def read_export(
    batches: Callable[[], Iterable[Posts]], directory: Directory
) -> Iterator[pl.DataFrame]:
    """Goes through the posts twice: first for the accounts' names, then for the events."""
    for posts in batches():
        directory.learn(posts)
    for posts in batches():
        yield events_frame(posts, directory)
