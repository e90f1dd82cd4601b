"""How each platform's accounts are written, so that one name on two platforms is two people."""

import re
from typing import NamedTuple

import polars as pl

# This starts a handle that is only a display name, which several accounts may share.
DISPLAY_NAME = "name:"


class Platform(NamedTuple):
    name: str
    prefix: str = ""  # of its accounts and posts in events
    in_roster: str = ""  # a pattern for other ways to list an account, with a group for its name
    before_id: str = ""  # a pattern for what some tools write before an account's id
    is_like_x: bool = (
        False  # A repost may start with `RT @`, and a reply with its thread's handles.
    )
    has_local_ids: bool = False  # Each server numbers the accounts in its own way.

    def prefixed(self, names: pl.Series) -> pl.Series:
        return self.prefix + names if self.prefix else names

    def own_name(self, listed: str) -> str | None:
        """The id or handle that a roster's account has here, or None if it is of another platform.

        >>> [TELEGRAM.own_name(each) for each in ("t.me/ann", "telegram:channel70001", "ann")]
        ['ann', '70001', None]
        """
        name = listed.removeprefix(f"{self.name}:").lstrip("@ ") if self.name else listed
        if self.in_roster and (match := re.fullmatch(self.in_roster, name)):
            return match[match.lastindex or 0]
        return None if self.prefix and not listed.startswith(self.prefix) else name


# The names of these three cannot be taken for each other's, and stored pseudonyms are made of
# them, so they have no prefix. rtweet writes an x before each id.
X = Platform("x", in_roster="twitter:@?(.+)", before_id="x", is_like_x=True)
BLUESKY = Platform("bluesky")
MASTODON = Platform("mastodon", is_like_x=True, has_local_ids=True)
# Only some tools say whether a number is a user's or a channel's, so the number alone is the id.
TELEGRAM = Platform(
    "telegram",
    "telegram:",
    r"(?:https?://)?(?:t|telegram)\.me/(?:s/)?(\w+)/?|(?:channel|user|chat|-100)([0-9]{5,})",
    "(?:channel|user|chat|-100)",
)
YOUTUBE = Platform(
    "youtube",
    "youtube:",
    r"(?:https?://)?(?:www\.|m\.)?youtube\.com/(?:@|channel/)([^/?]+).*|(uc[\w-]{22})",
)
PLATFORMS = {each.name: each for each in (X, BLUESKY, MASTODON, TELEGRAM, YOUTUBE)} | {"twitter": X}


def platform_named(written: str) -> Platform:
    """Any other name is a platform too. With none, accounts stay as they are written."""
    name = written.lower()
    return PLATFORMS.get(name) or Platform(name, name and f"{name}:")
