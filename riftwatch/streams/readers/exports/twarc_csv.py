"""The CSV that twarc-csv makes of X's API v2."""

import html
import re
from typing import Any

import polars as pl

from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import refuse_zeroed_ids
from riftwatch.streams.cleaning.columns import Layout, as_text
from riftwatch.streams.readers.exports.posts import Account, Post, Posts, Reference
from riftwatch.streams.readers.exports.x_v2 import reposted_handle

# For each layer, the columns of the post acted on, and of its author's id and handle.
_REFERENCES = {
    "repost": ("referenced_tweets.retweeted.id", "retweeted_user_id", "retweeted_username"),
    "reply": ("referenced_tweets.replied_to.id", "in_reply_to_user_id", "in_reply_to_username"),
    "quote": ("referenced_tweets.quoted.id", "quoted_user_id", "quoted_username"),
}
_REQUIRED = ("created_at", "id", "author_id", _REFERENCES["repost"][0])
_FIELDS = (
    *_REQUIRED[:-1],
    *("author.username", "text", "entities.mentions"),
    *(column for columns in _REFERENCES.values() for column in columns),
)
LAYOUT = Layout(_FIELDS, _REQUIRED)

# A list of "@handle", or in older versions of objects with a "username".
_MENTION = re.compile(r'(?:[\[,] ?"@|"username": ?")(\w+)"')


def posts(frame: pl.DataFrame) -> Posts:
    refuse_zeroed_ids(frame["id"])
    text = frame.with_columns(as_text(frame[name]) for name in _FIELDS if name in frame)
    return [(row[PLACE], row[PROBLEM] or _post(row)) for row in text.iter_rows(named=True)]


def _post(row: dict[str, Any]) -> Post | str:
    author = Account(row["author_id"], row.get("author.username"))
    if not (row["id"] and row["created_at"] and any(author)):
        return reasons.NOT_A_POST
    text = html.unescape(row.get("text") or "").replace("\\n", "\n")  # twarc escapes line ends
    references = []
    for layer, (post, number, handle) in _REFERENCES.items():
        if row.get(post):
            target = Account(row.get(number), row.get(handle))
            if layer == "repost" and not any(target):
                target = Account(handle=reposted_handle(text))
            references.append(Reference(layer, target, row[post]))
    handles = _MENTION.findall(row.get("entities.mentions") or "")
    mentions = [Account(handle=handle) for handle in handles]
    return Post(row["id"], row["created_at"], author, text, references, mentions)
