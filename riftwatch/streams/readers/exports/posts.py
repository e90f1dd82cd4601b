"""What an export from any platform holds."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

# X starts a repost's own text with this, and cuts the rest to fit 140 characters.
REPOST_PREFIX = re.compile(r"RT @(\w+):?")


# These are made millions of times. None can be part of a cycle, so the collector may ignore them.
class Account(Struct, frozen=True, gc=False):
    """The names that an export gives an account. A handle has no @ before it."""

    id: str | None = None
    handle: str | None = None
    local_handle: str | None = None  # on Mastodon, the handle without its own server

    def __bool__(self) -> bool:
        return bool(self.id or self.handle)


class Reference(Struct, frozen=True, gc=False):
    layer: str
    account: Account
    post: str | None


class Post(Struct, frozen=True, gc=False):
    id: str
    time: str
    author: Account
    text: str  # of a repost, the original's
    references: Sequence[Reference]
    mentions: Sequence[Account]
    versions: Sequence[str] = ()  # the ids of its edits, oldest first
    may_be_cut: bool = False

    @property
    def reposted(self) -> Reference | None:
        for reference in self.references:
            if reference.layer == "repost":
                return reference
        return None


class Original(Struct, frozen=True, gc=False):
    """A post that an export gives only because another refers to it. It is no event itself."""

    id: str | None
    author: Account
    text: str  # empty unless it is whole
    versions: Sequence[str] = ()


class Deletion(Struct, frozen=True, gc=False):
    id: str | None
    time: str | None
    author: Account


Entry = Post | Original | Deletion | str  # An unreadable post is replaced by the reason.
Entries = Iterable[tuple[int, Entry]]  # each with its place in the file


def reposted_handle(text: str) -> str | None:
    """The author that a repost's own text names, for when the original is not at hand."""
    match = REPOST_PREFIX.match(text)
    return match[1] if match else None
