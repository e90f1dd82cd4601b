"""A post from any platform, and the events in it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.schemas.roster import Roster
from riftwatch.streams.cleaning import reasons

_LEADING_HANDLES = re.compile(r"\s*(?:@[\w.@-]+\s+)*")
_TEXT_COLUMNS = ("time", "source", "target", "layer", "id", "post", "text", PROBLEM)
_SCHEMA = {PLACE: pl.Int64} | dict.fromkeys(_TEXT_COLUMNS, pl.String)


class Account(NamedTuple):
    """The names that an export gives an account. A handle has no @ before it."""

    id: str | None = None
    handle: str | None = None
    local_handle: str | None = None  # on Mastodon, the handle without its own server


class Reference(NamedTuple):
    layer: str
    account: Account
    post: str | None


class Post(NamedTuple):
    id: str
    time: str
    author: Account
    text: str  # of a repost, the original's
    references: Sequence[Reference]
    mentions: Sequence[Account]


# Each post comes with its place in the file. An unreadable post is replaced by the reason.
Posts = Iterable[tuple[int, Post | str]]


class Directory:
    """Gives each account one name: the roster's if it is listed, by id or by handle."""

    def __init__(self, roster: Roster, by_handle: bool) -> None:
        self._parties = {member.account: member.party for member in roster.members}
        self._by_handle = by_handle
        self._listed: dict[str, str] = {}  # the roster's name, by id
        self._ids: dict[str, str] = {}
        self._handles: dict[str, str] = {}

    @property
    def handles(self) -> Iterable[str]:
        return self._ids

    def learn(self, posts: Posts) -> None:
        """Pair ids with handles, since an export often gives only one of them elsewhere."""
        accounts = dict.fromkeys(
            account
            for _, post in posts
            if isinstance(post, Post)
            for account in (post.author, *post.mentions, *(to.account for to in post.references))
        )
        for account in accounts:
            # An id such as 9.06e+17 has been rounded, and is shared by many people.
            if account.id and account.handle and account.id.isalnum():
                self._ids.setdefault(account.handle.lower(), account.id)
                self._handles.setdefault(account.id, account.handle)
                for handle in self._listed_handles(account):
                    self._list(account.id, handle)

    def name(self, account: Account) -> str | None:
        handle = account.handle or self._handles.get(account.id or "")
        number = account.id or self._ids.get((handle or "").lower())
        if number in self._parties:
            return number
        if listed := self._listed.get(number or "") or min(
            self._listed_handles(account), default=None
        ):
            return listed
        if handle and (self._by_handle or not number):
            # The prefix keeps a handle of only digits from being taken for an id.
            return f"handle:{handle}" if handle.isdigit() else handle
        return number

    def _listed_handles(self, account: Account) -> list[str]:
        handles = (name.lower() for name in (account.handle, account.local_handle) if name)
        return [handle for handle in handles if handle in self._parties and not handle.isdigit()]

    def _list(self, number: str, handle: str) -> None:
        first = self._listed.setdefault(number, number if number in self._parties else handle)
        if self._parties[first] != self._parties[handle]:
            raise InputError(
                f"{first!r} and {handle!r} are one account, which the roster has under two "
                "parties: keep one"
            )


def events_frame(posts: Posts, directory: Directory) -> pl.DataFrame:
    name = cache(directory.name)
    rows: list[tuple[int | str | None, ...]] = []
    for place, post in posts:
        if isinstance(post, str):
            rows.append((place, *[None] * (len(_TEXT_COLUMNS) - 1), post))
            continue
        source = name(post.author)
        for layer, target, acted_on in _interactions(post, name):
            problem = None if target else reasons.TARGET_GONE
            rows.append(
                (place, post.time, source, target, layer, post.id, acted_on, post.text, problem)
            )
    columns = zip(*rows, strict=True) if rows else [()] * len(_SCHEMA)
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA)


def _interactions(
    post: Post, name: Callable[[Account], str | None]
) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield each layer, target and post. A repost's mentions and quotes belong to its original."""
    acts = {to.layer: (to.layer, name(to.account), to.post) for to in post.references}
    if "repost" in acts:
        yield acts["repost"]
        return
    yield from acts.values()
    mentions, implied = post.mentions, None
    if "reply" in acts:
        # The handles at the start of a reply are those of the thread, put there by the platform.
        thread = _LEADING_HANDLES.findall(post.text.lower())[0].replace("@", " ").split()
        mentions = [to for to in mentions if (to.handle or "").lower().split("@")[0] not in thread]
        implied = acts["reply"][1]
    for target in dict.fromkeys(map(name, mentions)):
        if target and target != implied:
            yield "mention", target, None
