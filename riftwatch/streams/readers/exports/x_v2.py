"""X's API v2: pages and stream messages with `includes`, and posts that twarc has flattened.

X has renamed its keys from "tweet" to "post". Both spellings are read.
"""

import html
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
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
    reposted_handle,
)

LAYERS = {"retweeted": "repost", "reposted": "repost", "replied_to": "reply", "quoted": "quote"}
REFERENCE_KEYS = ("referenced_tweets", "referenced_posts")
VERSION_KEYS = ("edit_history_tweet_ids", "edit_history_post_ids")
_INCLUDES = {"users", "tweets", "places", "media", "polls"}

# The `data` of a compliance stream's notice has one of these keys.
_NOTICES = {
    *("delete", "tweet_edit", "withheld", "drop", "undrop", "scrub_geo"),
    *("user_delete", "user_undelete", "user_protect", "user_unprotect"),
    *("user_suspend", "user_unsuspend", "user_withheld", "user_profile_modification"),
}


# None of these can be part of a cycle, so the collector may ignore them.
class _User(Account, frozen=True, gc=False):
    handle: str | None = msgspec.field(name="username", default=None)


class _Entities(msgspec.Struct, gc=False):
    mentions: list[_User] | None = None


class _LongText(msgspec.Struct, gc=False):
    text: str = ""
    entities: _Entities | None = None


class _Shown(msgspec.Struct, gc=False):
    """What is read of a post that another refers to. The reference itself has a `type`."""

    type: str = ""
    id: str | None = None
    author_id: str | None = None
    text: str = ""
    username: str | None = None
    author: _User | None = None
    note_tweet: _LongText | None = None
    note_post: _LongText | None = None
    edit_history_tweet_ids: tuple[str, ...] | None = None
    edit_history_post_ids: tuple[str, ...] | None = None


class _Tweet(_Shown, gc=False):
    created_at: str | None = None
    entities: _Entities | None = None
    in_reply_to_user_id: str | None = None
    in_reply_to_user: _User | None = None
    referenced_tweets: list[_Shown] | None = None
    referenced_posts: list[_Shown] | None = None


class _Includes(msgspec.Struct, gc=False):
    users: list[_User] | None = None
    tweets: list[_Shown] | None = None
    posts: list[_Shown] | None = None


class _Change(msgspec.Struct, gc=False):
    event_at: str | None = None
    tweet: _Shown | None = None  # It is absent where a like was deleted.
    post: _Shown | None = None
    edit_tweet_ids: list[str] = []


class _Message(_Tweet, gc=False):
    """A stream's post, or its notice."""

    delete: _Change | None = None
    tweet_edit: _Change | None = None


class _Record(_Tweet, gc=False):
    """A post, or a page of posts (with `data`).

    academictwitteR saves a page's `includes` as a file of their own, with `users` and `tweets`.
    """

    data: list[_Tweet] | _Message | None = None
    includes: _Includes | None = None
    users: list[_User] | None = None
    tweets: list[_Shown] | None = None
    meta: msgspec.Raw = msgspec.Raw()
    errors: msgspec.Raw = msgspec.Raw()


_decode = msgspec.json.Decoder(_Record).decode
_NOTHING = _Includes()


def recognises(record: dict[str, Any]) -> bool:
    if isinstance(meta := record.get("meta"), dict) and meta.get("result_count") == 0:
        return True
    if record.keys() <= _INCLUDES and isinstance(users := record.get("users"), list):
        return all(isinstance(user, dict) and "username" in user for user in users)
    data = record.get("data", record)
    post = data[0] if isinstance(data, list) and data else data
    if not isinstance(post, dict) or "layer" in post:
        return False
    marks = {"author_id", *REFERENCE_KEYS, *VERSION_KEYS}
    return _is_notice(record) or ("id" in post and not marks.isdisjoint(post))


def entries(record: bytes) -> Iterable[Entry]:
    page = _decode(record)
    if page.data is None and page.id is None and (page.meta or page.errors):
        return []  # a page with no results, or a stream's error
    data = page.data
    if data is None and page.id is None and page.users is not None:
        return [*_Page(_Includes(page.users, page.tweets)).originals, *page.users]
    if isinstance(data, _Message) and not data.id and _is_notice(msgspec.json.decode(record)):
        return _changes(data)
    tweets: Sequence[_Tweet] = data if isinstance(data, list) else [data or page]
    known = _Page(page.includes or _NOTHING)
    return [*map(known.post, tweets), *known.originals]


def _is_notice(record: dict[str, Any]) -> bool:
    data = record.get("data")
    return isinstance(data, dict) and len(data) == 1 and data.keys() <= _NOTICES


def _changes(notice: _Message) -> Iterator[Entry]:
    if notice.delete and (gone := notice.delete.tweet or notice.delete.post):
        yield Deletion(gone.id, notice.delete.event_at, Account(gone.author_id))
    if notice.tweet_edit:
        yield Original(None, Account(), "", notice.tweet_edit.edit_tweet_ids)


def _whole_text(shown: _Shown) -> str:
    text = (shown.note_tweet or shown.note_post or shown).text
    return html.unescape(text) if "&" in text else text


class _Page:
    """`originals` has the page's included posts, and gains those that are flattened into a post."""

    def __init__(self, includes: _Includes) -> None:
        self._users = {user.id: user for user in includes.users or ()}
        self._listed_users = includes.users or ()
        self._included = {
            shown.id: self._original(shown) for shown in includes.tweets or includes.posts or ()
        }
        self.originals = list(self._included.values())

    def post(self, tweet: _Tweet) -> Post | str:
        text, is_cut, references, reposted = "", False, [], None
        for link in tweet.referenced_tweets or tweet.referenced_posts or ():
            original = self._included.get(link.id) or self._original(link)
            if link.text:
                is_included = link.id in self._included
                self.originals.append(self._original(link) if is_included else original)
            if (layer := LAYERS.get(link.type)) is None:
                continue
            target = original.author
            is_named = target.id or target.handle
            if layer == "repost":
                text, is_cut = original.text or text, not original.text
                if not is_named:
                    target = self._account(None, Account(None, reposted_handle(tweet.text)))
                reposted = target
            elif layer == "reply" and not is_named:
                target = self._account(tweet.in_reply_to_user_id, tweet.in_reply_to_user)
            references.append(Reference(layer, target, link.id))
        author = self._author(tweet)
        if not (tweet.id and tweet.created_at and (author.id or author.handle)):
            return reasons.NOT_A_POST
        mentions = []
        for part in (tweet, tweet.note_tweet, tweet.note_post):
            if part and part.entities:
                for user in part.entities.mentions or ():
                    if user != reposted:  # `RT @ann` tells nothing that the reference does not.
                        mentions.append(self._account(None, user))
        text = text or _whole_text(tweet)
        versions = tweet.edit_history_tweet_ids or tweet.edit_history_post_ids or ()
        return Post(
            tweet.id, tweet.created_at, author, text, references, mentions, versions, is_cut
        )

    def _original(self, shown: _Shown) -> Original:
        versions = shown.edit_history_tweet_ids or shown.edit_history_post_ids or ()
        return Original(shown.id, self._author(shown), _whole_text(shown), versions)

    def _author(self, shown: _Shown) -> Account:
        if shown.author is None and not shown.username and shown.author_id:
            listed = self._users.get(shown.author_id)
            return _User(shown.author_id) if listed is None else listed
        return self._account(shown.author_id, shown.author or Account(None, shown.username))

    def _account(self, number: str | None, user: Account | None) -> Account:
        """Fill in the name that is missing, if the page has it."""
        user = Account() if user is None else user
        if number := number or user.id:
            return _User(number, user.handle or self._users.get(number, user).handle)
        return _User(self._ids.get((user.handle or "").lower()), user.handle)

    @cached_property
    def _ids(self) -> dict[str, str | None]:
        return {user.handle.lower(): user.id for user in self._listed_users if user.handle}
