"""Statuses from Mastodon's API."""

import html
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from riftwatch.streams.readers.exports.posts import Account, Entry, LocalHandle, Post, Reference

_BREAK = re.compile(r"</p>|<br ?/?>")
_TAG = re.compile(r"<[^<>]*>")
_SERVER = re.compile(r"https?://([^/]+)")

Id = str | int  # early servers, and Mastodon.py, give numbers


class _Account(msgspec.Struct):
    id: Id
    acct: str
    url: str | None = None


class _Quote(msgspec.Struct):
    quoted_status: "_Status | None" = None
    # Other servers of the fediverse put the quoted status itself here.
    id: Id | None = None
    account: _Account | None = None


class _Status(msgspec.Struct):
    id: Id
    created_at: str
    account: _Account
    uri: str | None = None  # unlike the id, it is the same on every server
    content: str | None = None
    spoiler_text: str | None = None
    mentions: list[_Account] = []
    in_reply_to_id: Id | None = None
    in_reply_to_account_id: Id | None = None
    reblog: "_Status | None" = None
    quote: _Quote | None = None


_decode = msgspec.json.Decoder(_Status).decode


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("account"), dict) and "acct" in record["account"]


def entries(record: bytes) -> Iterator[Entry]:
    status = _decode(record)
    references, named = [], [status.account, *status.mentions]
    if original := status.reblog:
        references.append(Reference("repost", _account(original.account), _name(original)))
        named.append(original.account)
    if status.in_reply_to_id is not None:
        replied_to = Account(_id(status.in_reply_to_account_id))
        references.append(Reference("reply", replied_to, str(status.in_reply_to_id)))
    if status.quote:
        quoted = status.quote.quoted_status or status.quote
        references.append(Reference("quote", _account(quoted.account), _id(quoted.id)))
        named += filter(None, [quoted.account])
    mentions = [_account(account) for account in status.mentions]
    author, text = _account(status.account), _text(original or status)
    yield Post(_name(status), status.created_at, author, text, references, mentions)
    for each in named:
        if (account := _account(each)).handle != each.acct:
            yield LocalHandle(account, each.acct)


def _name(status: _Status) -> str:
    return status.uri or str(status.id)


def _id(number: Id | None) -> str | None:
    return None if number is None else str(number)


def _account(account: _Account | None) -> Account:
    """Make a handle unique by adding the server's name, which it omits for its own accounts."""
    if account is None:
        return Account()
    if "@" not in account.acct and (server := _SERVER.match(account.url or "")):
        return Account(str(account.id), f"{account.acct}@{server[1]}")
    return Account(str(account.id), account.acct)


def _text(status: _Status) -> str:
    content = html.unescape(_TAG.sub("", _BREAK.sub(" ", status.content or "")))
    return f"{content} {status.spoiler_text or ''}".strip()
