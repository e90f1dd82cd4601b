"""What any file of a run says of a post, for the posts that refer to it or are edits of it."""

import sqlite3
import weakref
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import polars as pl

from riftwatch.streams.readers.exports.posts import looked_up
from riftwatch.streams.readers.exports.spool import FrameSpool, Position

# Each query takes a JSON list of posts.
_ANSWERS = "SELECT asked.value, {} FROM json_each(?) AS asked JOIN posts ON posts.id = asked.value "
WHOLE_TEXT = _ANSWERS.format("text, max(length(text))") + "WHERE text > '' GROUP BY asked.key"
AUTHOR = (
    _ANSWERS.format("author, handle, min(author IS NULL)")
    + "WHERE coalesce(author, handle) > '' GROUP BY asked.key"
)
_TABLE = """
    CREATE TABLE posts (number INTEGER PRIMARY KEY, id TEXT, author TEXT, handle TEXT, text TEXT);
    CREATE INDEX ids ON posts (id);
"""
_INSERT = "INSERT OR IGNORE INTO posts VALUES (?, ?, ?, ?, ?)"
_COLUMNS = {WHOLE_TEXT: ("whole_text",), AUTHOR: ("author", "author_handle")}


class Originals:
    """Authors and whole texts wait on disk, and memory holds only a hash of each post's id.

    A temporary database answers the queries. It is slow to fill, and most posts are never asked
    for, so a batch enters it only when one of its posts is.
    """

    def __init__(self) -> None:
        self._first_versions: dict[str, str] = {}
        self._spool, self._posts = FrameSpool(), 0
        self._waiting: dict[int, Position] = {}  # by the number of the batch's first post
        self._index = pl.DataFrame(schema={"hash": pl.UInt64, "batch": pl.UInt32})
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_TABLE)
        weakref.finalize(self, self._database.close)

    def learn(self, posts: pl.DataFrame, versions: Iterable[Sequence[str]]) -> None:
        """Take each post's id, author's id, author's handle, and whole text or null."""
        for first, *later in versions:
            self._first_versions |= dict.fromkeys(later, first)
        posts = posts.filter(posts["id"].is_not_null() & posts.hash_rows().is_first_distinct())
        if len(posts):
            self._waiting[self._posts] = self._spool.add(posts)
            hashes = posts.select(hash=pl.col("id").hash(), batch=pl.lit(self._posts, pl.UInt32))
            self._index = pl.concat([self._index, hashes])
            self._posts += len(posts)

    def first_versions(self, posts: pl.Series) -> pl.Series:
        """The id that stands for all the edits of each post."""
        if not self._first_versions:
            return posts
        return looked_up(posts, self._first_versions).fill_null(posts)

    def answers(self, query: str, posts: pl.Series) -> pl.DataFrame:
        """A row for each post, which is null if no file has answered the query."""
        names, rows = ("post", *_COLUMNS[query]), []
        if len(asked := posts.drop_nulls().unique()):
            self._load(asked)
            found = self._database.execute(query, (msgspec.json.encode(asked.to_list()).decode(),))
            rows = [row[: len(names)] for row in found]
        answers = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
        return posts.to_frame("post").join(answers, on="post", how="left", maintain_order="left")

    def _load(self, asked: pl.Series) -> None:
        """Put the batches that have any of these posts into the database."""
        self._index = self._index.sort("hash")  # This is free if it is sorted already.
        known, hashes = self._index["hash"].to_numpy(), asked.hash().to_numpy()
        starts, ends = (np.searchsorted(known, hashes, side) for side in ("left", "right"))
        places = pl.int_ranges(pl.Series(starts), pl.Series(ends), eager=True).explode()
        for batch in self._index["batch"].gather(places.drop_nulls()).unique():
            if batch in self._waiting:
                posts = self._spool.frame(self._waiting[batch]).with_row_index(offset=batch)
                self._database.executemany(_INSERT, posts.iter_rows())
                del self._waiting[batch]
