"""X's API v1.1: statuses, and pages of search results."""

import html
from collections.abc import Iterator
from typing import Any

import msgspec

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports.posts import Account, Post, Reference


class _User(msgspec.Struct):
    # Only the `_str` ids are read: any tool written in JavaScript rounds the numbers.
    id_str: str | None = None
    screen_name: str | None = None


class _Entities(msgspec.Struct):
    user_mentions: list[_User] = []


class _Status(msgspec.Struct):
    """A status, a page of `statuses`, or a stream's notice that it has hit its `limit`."""

    id_str: str | None = None
    created_at: str | None = None
    user: _User | None = None
    text: str = ""
    full_text: str = ""
    entities: _Entities | None = None
    extended_tweet: "_Status | None" = None
    retweeted_status: "_Status | None" = None
    quoted_status: "_Status | None" = None
    quoted_status_id_str: str | None = None
    in_reply_to_status_id_str: str | None = None
    in_reply_to_user_id_str: str | None = None
    in_reply_to_screen_name: str | None = None
    statuses: "list[_Status] | None" = None
    limit: msgspec.Raw = msgspec.Raw()


_decode = msgspec.json.Decoder(_Status).decode


def recognises(record: dict[str, Any]) -> bool:
    keys = record.keys()
    return keys >= {"id_str", "user", "created_at"} or keys >= {"statuses", "search_metadata"}


def posts(record: bytes) -> Iterator[Post | str]:
    page = _decode(record)
    if not page.limit:
        yield from map(_post, [page] if page.statuses is None else page.statuses)


def _account(user: _User | None) -> Account:
    return Account(user.id_str, user.screen_name) if user else Account()


def _post(status: _Status) -> Post | str:
    author = _account(status.user)
    if not (status.id_str and status.created_at and any(author)):
        return reasons.NOT_A_POST
    references = []
    if original := status.retweeted_status:
        references.append(Reference("repost", _account(original.user), original.id_str))
    if status.in_reply_to_status_id_str:
        replied_to = Account(status.in_reply_to_user_id_str, status.in_reply_to_screen_name)
        references.append(Reference("reply", replied_to, status.in_reply_to_status_id_str))
    if status.quoted_status or status.quoted_status_id_str:
        quoted = status.quoted_status or _Status(status.quoted_status_id_str)
        references.append(Reference("quote", _account(quoted.user), quoted.id_str))
    shown = original or status
    body = shown.extended_tweet or shown
    mentions = [
        _account(user)
        for part in (status, status.extended_tweet)
        if part and part.entities
        for user in part.entities.user_mentions
    ]
    text = html.unescape(body.full_text or body.text)
    return Post(status.id_str, status.created_at, author, text, references, mentions)
