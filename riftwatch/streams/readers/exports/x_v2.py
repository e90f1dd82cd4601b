"""X's API v2: pages and stream messages with `includes`, and posts that twarc has flattened."""

import html
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from riftwatch.streams.cleaning import reasons
from riftwatch.streams.readers.exports.posts import Account, Post, Reference

LAYERS = {"retweeted": "repost", "replied_to": "reply", "quoted": "quote"}


class _User(msgspec.Struct):
    id: str | None = None
    username: str | None = None


class _Entities(msgspec.Struct):
    mentions: list[_User] = []


class _LongText(msgspec.Struct):
    text: str = ""
    entities: _Entities | None = None


class _Includes(msgspec.Struct):
    users: list[_User] = []
    tweets: list["_Tweet"] = []


class _Tweet(_LongText):
    """A post, a reference to one (with a `type`), or a page of posts (with `data`)."""

    id: str | None = None
    type: str = ""
    created_at: str | None = None
    author_id: str | None = None
    author: _User | None = None
    in_reply_to_user_id: str | None = None
    in_reply_to_user: _User | None = None
    referenced_tweets: list["_Tweet"] = []
    note_tweet: _LongText | None = None
    data: "list[_Tweet] | _Tweet | None" = None
    includes: _Includes | None = None
    meta: msgspec.Raw = msgspec.Raw()
    errors: msgspec.Raw = msgspec.Raw()


_decode = msgspec.json.Decoder(_Tweet).decode


def recognises(record: dict[str, Any]) -> bool:
    if isinstance(meta := record.get("meta"), dict) and meta.get("result_count") == 0:
        return True
    data = record.get("data", record)
    post = data[0] if isinstance(data, list) and data else data
    if not isinstance(post, dict) or "layer" in post:
        return False
    return "id" in post and bool({"author_id", "edit_history_tweet_ids"} & post.keys())


def posts(record: bytes) -> Iterator[Post | str]:
    page = _decode(record)
    if page.data is None and page.id is None and (page.meta or page.errors):
        return  # a page with no results
    includes = page.includes or _Includes()
    users = {user.id: user for user in includes.users}
    users |= {f"@{user.username.lower()}": user for user in includes.users if user.username}
    originals = {tweet.id: tweet for tweet in includes.tweets}
    for tweet in page.data if isinstance(page.data, list) else [page.data or page]:
        yield _post(tweet, users, originals)


def reposted_handle(text: str) -> str | None:
    """The author that a repost's own text names, for when the original has been deleted."""
    match = re.match(r"RT @(\w+):", text)
    return match[1] if match else None


def _post(
    tweet: _Tweet, users: dict[str | None, _User], originals: dict[str | None, _Tweet]
) -> Post | str:
    def account(number: str | None, user: _User | None) -> Account:
        user = user or _User()
        included = users.get(number or user.id or f"@{(user.username or '').lower()}", user)
        return Account(number or user.id or included.id, user.username or included.username)

    author = account(tweet.author_id, tweet.author)
    if not (tweet.id and tweet.created_at and any(author)):
        return reasons.NOT_A_POST
    text, references = (tweet.note_tweet or tweet).text, []
    for link in tweet.referenced_tweets:
        original = originals.get(link.id, link)
        target = account(original.author_id, original.author)
        if link.type == "retweeted":
            text = (original.note_tweet or original).text or text
            target = (
                target if any(target) else account(None, _User(None, reposted_handle(tweet.text)))
            )
        elif link.type == "replied_to" and not any(target):
            target = account(tweet.in_reply_to_user_id, tweet.in_reply_to_user)
        if link.type in LAYERS:
            references.append(Reference(LAYERS[link.type], target, link.id))
    mentions = [
        account(None, user)
        for part in (tweet, tweet.note_tweet)
        if part and part.entities
        for user in part.entities.mentions
    ]
    return Post(tweet.id, tweet.created_at, author, html.unescape(text), references, mentions)
