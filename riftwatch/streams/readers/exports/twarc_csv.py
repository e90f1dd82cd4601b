"""The CSV that twarc-csv makes of X's API v2."""

import html
import re
from typing import Any

import polars as pl

from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import refuse_zeroed_ids
from riftwatch.streams.cleaning.columns import Layout, as_text
from riftwatch.streams.readers.exports.posts import (
    REPOST_PREFIX,
    Account,
    Entries,
    Post,
    Reference,
    reposted_handle,
)
from riftwatch.streams.readers.exports.x_v2 import LAYERS, REFERENCE_KEYS, VERSION_KEYS

# The layer of each column that names a post acted on, in either of X's spellings.
_POSTS = {f"{key}.{kind}.id": layer for key in REFERENCE_KEYS for kind, layer in LAYERS.items()}
# For each layer, how the columns of the target's id and handle may start.
_TARGETS = {"repost": ("retweeted", "reposted"), "reply": ("in_reply_to",), "quote": ("quoted",)}
_NOTES = ("note_tweet.text", "note_post.text")
_FIELDS = (
    *("created_at", "id", "author_id", "author.username", "text", "entities.mentions"),
    *(*_POSTS, *_NOTES, *VERSION_KEYS),
    *(
        f"{start}_{end}"
        for both in _TARGETS.values()
        for start in both
        for end in ("user_id", "username")
    ),
)
LAYOUTS = [
    Layout(_FIELDS, ("created_at", "id", "author_id", column), name="twarc's CSV")
    for column, layer in _POSTS.items()
    if layer == "repost"
]

# A list of "@handle", or in older versions of objects with a "username".
_MENTION = re.compile(r'(?:[\[,] ?"@|"username": ?")(\w+)"')


def entries(frame: pl.DataFrame) -> Entries:
    refuse_zeroed_ids(frame["id"])
    text = frame.with_columns(as_text(frame[name]) for name in _FIELDS if name in frame)
    text = text.with_columns(
        _either(text, "text", *_NOTES, "text"),
        _either(text, "versions", *VERSION_KEYS),
        *(_either(text, layer, *(c for c in _POSTS if _POSTS[c] == layer)) for layer in _TARGETS),
        *(
            _either(text, f"{layer} {end}", *(f"{start}_{end}" for start in starts))
            for layer, starts in _TARGETS.items()
            for end in ("user_id", "username")
        ),
    )
    return ((row[PLACE], row[PROBLEM] or _post(row)) for row in text.iter_rows(named=True))


def _either(frame: pl.DataFrame, name: str, *columns: str) -> pl.Expr:
    """The first of these columns that has a value. R writes a blank as NA."""
    present = (pl.col(column).replace(["NA", ""], None) for column in columns if column in frame)
    return pl.coalesce(*present, pl.lit(None, pl.String)).alias(name)


def _post(row: dict[str, Any]) -> Post | str:
    author = Account(row["author_id"], row.get("author.username"))
    if not (row["id"] and row["created_at"] and author):
        return reasons.NOT_A_POST
    text = html.unescape(row["text"] or "").replace("\\n", "\n")  # twarc escapes line ends
    references = []
    for layer in _TARGETS:
        if row[layer]:
            target = Account(row[f"{layer} user_id"], row[f"{layer} username"])
            if layer == "repost" and not target:
                target = Account(handle=reposted_handle(text))
            references.append(Reference(layer, target, row[layer]))
    handles = _MENTION.findall(row.get("entities.mentions") or "")
    mentions = [Account(handle=handle) for handle in handles]
    versions = re.findall("[0-9]+", row["versions"]) if row["versions"] else ()
    # twarc puts the original's text in place of a repost's own, where it has the original.
    is_cut = bool(row["repost"]) and (not text or REPOST_PREFIX.match(text) is not None)
    return Post(row["id"], row["created_at"], author, text, references, mentions, versions, is_cut)
