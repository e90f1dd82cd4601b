"""What any file of a run says of a post, for the posts that refer to it or are edits of it."""

import re
import sqlite3
import weakref
from collections.abc import Iterable

from riftwatch.streams.readers.exports.posts import (
    REPOST_PREFIX,
    Account,
    Entry,
    Original,
    Post,
    Reference,
)

_CUT_WORD = re.compile(r"(?<=\w)…(?=(?: https?://\S+)?\s*$)")
# This rare letter stands for the rest of a cut word, so "tax…" matches `tax*` but not `tax`.
_REST_OF_WORD = "\u01c2"
_LONGEST = "SELECT author, handle, text FROM posts WHERE id = ? ORDER BY length(text) DESC LIMIT 1"
_UNKNOWN = Original(None, Account(), "")


class Originals:
    """Authors and whole texts wait in a temporary database, which takes disk and not memory."""

    def __init__(self) -> None:
        self._first_versions: dict[str | None, str] = {}
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE posts (id TEXT, author TEXT, handle TEXT, text TEXT)")
        self._is_indexed = False
        weakref.finalize(self, self._database.close)

    def learn(self, entries: Iterable[Entry]) -> None:
        rows = []
        for entry in entries:
            if not isinstance(entry, Post | Original):
                continue
            for later in entry.versions[1:]:
                self._first_versions[later] = entry.versions[0]
            if isinstance(entry, Original):
                rows.append((entry.id, *entry.author[:2], entry.text))
            elif not entry.reposted:
                rows.append((entry.id, *entry.author[:2], "" if entry.may_be_cut else entry.text))
        self._database.executemany("INSERT INTO posts VALUES (?, ?, ?, ?)", dict.fromkeys(rows))

    def first_version(self, post: str | None) -> str | None:
        """The id that stands for all the edits of a post."""
        return self._first_versions.get(post, post)

    def completed(self, post: Post) -> Post:
        """The post with its whole text and the authors that it acts on, where any file has them."""
        if post.may_be_cut:
            whole = self._find(post.reposted.post if post.reposted else post.id).text
            post = post._replace(text=whole or _as_far_as_known(post.text))
        if not all(to.account.id for to in post.references):
            post = post._replace(references=list(map(self._with_author, post.references)))
        return post

    def _with_author(self, to: Reference) -> Reference:
        if not to.account.id and any(author := self._find(to.post).author):
            return to._replace(account=Account(author.id, author.handle or to.account.handle))
        return to

    def _find(self, post: str | None) -> Original:
        if not self._is_indexed:  # Many exports never need the index.
            self._database.execute("CREATE INDEX ids ON posts (id, length(text))")
            self._is_indexed = True
        row = self._database.execute(_LONGEST, (post,)).fetchone()
        return Original(post, Account(*row[:2]), row[2]) if row else _UNKNOWN


def _as_far_as_known(text: str) -> str:
    prefix = REPOST_PREFIX.match(text)
    return _CUT_WORD.sub(_REST_OF_WORD, text[prefix.end() :] if prefix else text)
