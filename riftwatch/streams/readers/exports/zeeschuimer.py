"""The posts that X's website loads, as the Zeeschuimer browser extension saves them.

Each wraps a status of API v1.1, and keeps its author, long text and quoted post beside it.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from riftwatch.streams.readers.exports.posts import Entry
from riftwatch.streams.readers.exports.x_v1 import Edits, Entities, Status, User, entries_of


class _Profile(msgspec.Struct, gc=False):
    rest_id: str | None = None
    core: User | None = None
    legacy: User | None = None  # Older captures have the handle here.


class _ProfileResult(msgspec.Struct, gc=False):
    result: _Profile | None = None


class _Core(msgspec.Struct, gc=False):
    user_results: _ProfileResult | None = None


class _Note(msgspec.Struct, gc=False):
    text: str = ""
    entity_set: Entities | None = None


class _NoteResult(msgspec.Struct, gc=False):
    result: _Note | None = None


class _LongText(msgspec.Struct, gc=False):
    note_tweet_results: _NoteResult | None = None


class _EditControl(Edits):
    edit_control_initial: Edits | None = None


class _Legacy(Status):
    retweeted_status_result: "_TweetResult | None" = None


class _Tweet(msgspec.Struct, gc=False):
    rest_id: str | None = None
    legacy: _Legacy | None = None
    core: _Core | None = None
    user: User | None = None
    note_tweet: _LongText | None = None
    edit_control: _EditControl | None = None
    quoted_status_result: "_TweetResult | None" = None
    tweet: "_Tweet | None" = None  # A post with limited visibility lies one level deeper.


class _TweetResult(msgspec.Struct, gc=False):
    result: _Tweet | None = None


class _Item(_Tweet):
    data: _Tweet | None = None  # 4CAT saves the post alone, with the rest under `__import_meta`.


_decode = msgspec.json.Decoder(_Item).decode


def recognises(record: dict[str, Any]) -> bool:
    if "__import_meta" in record:
        return "legacy" in record or "tweet" in record
    return record.get("source_platform") in ("twitter.com", "x.com") and "data" in record


def entries(record: bytes) -> Iterator[Entry]:
    item = _decode(record)
    return entries_of(_status(item.data or item))


def _status(tweet: _Tweet) -> Status:
    tweet = tweet.tweet or tweet
    legacy, edits = tweet.legacy or _Legacy(), tweet.edit_control
    note = ((tweet.note_tweet and tweet.note_tweet.note_tweet_results) or _NoteResult()).result
    return replace(
        legacy,
        id_str=tweet.rest_id or legacy.id_str,
        user=_user(tweet),
        edit_history=(edits.edit_control_initial or edits) if edits else None,
        extended_tweet=Status(full_text=note.text, entities=note.entity_set) if note else None,
        retweeted_status=_inner(legacy.retweeted_status_result) or legacy.retweeted_status,
        quoted_status=_inner(tweet.quoted_status_result) or legacy.quoted_status,
    )


def _inner(wrapped: _TweetResult | None) -> Status | None:
    return _status(wrapped.result) if wrapped and wrapped.result else None


def _user(tweet: _Tweet) -> User | None:
    profile = ((tweet.core and tweet.core.user_results) or _ProfileResult()).result
    if profile is None:
        return tweet.user
    handles = (part.screen_name for part in (profile.core, profile.legacy) if part)
    return User(profile.rest_id, next(filter(None, handles), None))
