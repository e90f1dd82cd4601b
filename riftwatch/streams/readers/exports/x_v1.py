"""X's API v1.1: statuses, pages of search results, and a stream's notices."""

import html
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports.posts import (
    Account,
    Deletion,
    Entry,
    Original,
    Post,
    Reference,
)

# A notice is an object with one of these keys.
_NOTICES = {
    *("delete", "tweet_edit", "limit", "disconnect", "warning", "control", "scrub_geo"),
    *("friends", "friends_str", "status_withheld", "user_withheld", "drop", "undrop"),
    *("user_delete", "user_undelete", "user_protect", "user_unprotect"),
    *("user_suspend", "user_unsuspend"),
}
_AUTHOR_IN_LINK = re.compile(r"https?://[^/]+/(\w{2,})/status/")


class User(msgspec.Struct, gc=False):
    # Only the `_str` ids are read: any tool written in JavaScript rounds the numbers.
    id_str: str | None = None
    screen_name: str | None = None


class Entities(msgspec.Struct, gc=False):
    user_mentions: list[User] = []


class Edits(msgspec.Struct, gc=False):
    edit_tweet_ids: list[str] = []


class _Link(msgspec.Struct, gc=False):
    expanded: str = ""


class Status(msgspec.Struct, gc=False):
    """A status, or a page of `statuses`."""

    id_str: str | None = None
    created_at: str | None = None
    user: User | None = None
    user_id_str: str | None = None
    text: str = ""
    full_text: str = ""
    truncated: bool | None = None
    entities: Entities | None = None
    edit_history: Edits | None = None
    extended_tweet: "Status | None" = None
    retweeted_status: "Status | None" = None
    quoted_status: "Status | None" = None
    quoted_status_id_str: str | None = None
    quoted_status_permalink: _Link | None = None
    in_reply_to_status_id_str: str | None = None
    in_reply_to_user_id_str: str | None = None
    in_reply_to_screen_name: str | None = None
    statuses: "list[Status] | None" = None


class _Deleted(msgspec.Struct, gc=False):
    status: Status | None = None  # It is absent where a like was deleted.
    timestamp_ms: str | int | None = None


class _Notice(msgspec.Struct, gc=False):
    delete: _Deleted | None = None
    tweet_edit: Edits | None = None


_decode = msgspec.json.Decoder(Status).decode
_decode_notice = msgspec.json.Decoder(_Notice).decode
_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def recognises(record: dict[str, Any]) -> bool:
    keys = record.keys()
    return (
        keys >= {"id_str", "user", "created_at"}
        or keys >= {"statuses", "search_metadata"}
        or (len(keys) == 1 and keys <= _NOTICES)
    )


def entries(record: bytes) -> Iterator[Entry]:
    page = _decode(record)
    if page.id_str or page.statuses is not None:
        for status in [page] if page.statuses is None else page.statuses:
            yield from entries_of(status)
    elif _NOTICES.isdisjoint(keys := _decode_keys(record)) and "search_metadata" not in keys:
        yield reasons.NOT_A_POST
    elif (notice := _decode_notice(record)).tweet_edit:
        yield Original(None, Account(), "", notice.tweet_edit.edit_tweet_ids)
    elif notice.delete and (gone := notice.delete.status):
        time = notice.delete.timestamp_ms
        yield Deletion(gone.id_str, str(time) if time else None, _author(gone))


def entries_of(status: Status) -> Iterator[Entry]:
    yield _post(status)
    for shown in filter(None, (status.retweeted_status, status.quoted_status)):
        text = "" if _is_cut(shown) else _text(shown)
        yield Original(shown.id_str, _author(shown), text, _versions(shown))


def _post(status: Status) -> Post | str:
    author = _author(status)
    if not (status.id_str and status.created_at and author):
        return reasons.NOT_A_POST
    references = []
    if original := status.retweeted_status:
        references.append(Reference("repost", _author(original), original.id_str))
    if status.in_reply_to_status_id_str:
        replied_to = Account(status.in_reply_to_user_id_str, status.in_reply_to_screen_name)
        references.append(Reference("reply", replied_to, status.in_reply_to_status_id_str))
    if status.quoted_status or status.quoted_status_id_str:
        references.append(_quote(status))
    mentions = [
        Account(user.id_str, user.screen_name)
        for part in (status, status.extended_tweet)
        if part and part.entities
        for user in part.entities.user_mentions
    ]
    shown = original or status
    text, is_cut = _text(shown), _is_cut(shown)
    if not text:
        text, is_cut = _text(status), bool(original)
    return Post(
        status.id_str,
        status.created_at,
        author,
        text,
        references,
        mentions,
        _versions(status),
        is_cut,
    )


def _quote(status: Status) -> Reference:
    quoted = status.quoted_status or Status()
    author, link = _author(quoted), status.quoted_status_permalink
    if not author and link and (match := _AUTHOR_IN_LINK.match(link.expanded)):
        author = Account(handle=match[1])
    return Reference("quote", author, quoted.id_str or status.quoted_status_id_str)


def _author(status: Status) -> Account:
    user = status.user or User()
    return Account(user.id_str or status.user_id_str, user.screen_name)


def _text(status: Status) -> str:
    body = status.extended_tweet or status
    return html.unescape(body.full_text or body.text)


def _is_cut(status: Status) -> bool:
    return bool(status.truncated) and not status.extended_tweet


def _versions(status: Status) -> list[str]:
    return status.edit_history.edit_tweet_ids if status.edit_history else []
