"""What an export from any platform holds: one by one as JSON gives it, and as columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct

from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning.columns import no_text
from riftwatch.streams.readers.ahead import one_ahead
from riftwatch.streams.readers.source import BLOCK_BYTES

# X starts a repost's own text with this, and cuts the rest to fit 140 characters.
STARTS_AS_REPOST = r"^RT @(\w+):?"
# Bluesky gives this to every account whose handle it cannot verify.
INVALID_HANDLE = "handle.invalid"


# These are made millions of times. None can be part of a cycle, so the collector may ignore them.
class Account(Struct, frozen=True, gc=False):
    """The names that an export gives an account. A handle has no @ before it."""

    id: str | None = None
    handle: str | None = None

    def __bool__(self) -> bool:
        return bool(self.id or self.handle)


class LocalHandle(Struct, frozen=True, gc=False):
    """On Mastodon, an account's handle without its own server."""

    account: Account
    handle: str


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


# An account alone pairs its id and handle. An unreadable post is replaced by the reason.
Entry = Post | Original | Deletion | Account | LocalHandle | str
Entries = Iterable[tuple[int, Iterable[Entry]]]  # those of each record, with its place in the file


def reposted_handle(text: str) -> str | None:
    """The author that a repost's own text names, for when the original is not at hand."""
    match = re.match(STARTS_AS_REPOST, text)
    return match[1] if match else None


POST, DELETION = "post", "deletion"
_ACCOUNT = {"account": pl.String, "handle": pl.String}
ROW_SCHEMA: dict[str, Any] = {
    PLACE: pl.Int64,
    **dict.fromkeys((PROBLEM, "kind", "id", "time"), pl.String),
    **_ACCOUNT,
    "text": pl.String,
    "may_be_cut": pl.Boolean,
}
SHOWN_SCHEMA: dict[str, Any] = {"id": pl.String, **_ACCOUNT, "text": pl.String}
PASSED_ON = ("topic", "election", "weight")  # These go from a table's row to its events.
ACT_SCHEMA: dict[str, Any] = {"row": pl.UInt32, "layer": pl.String, **_ACCOUNT, "post": pl.String}


NO_ORIGINALS = pl.DataFrame(schema=SHOWN_SCHEMA)
_POST_SCHEMA = {name: kind for name, kind in ROW_SCHEMA.items() if name not in (PROBLEM, "kind")}


class Posts(NamedTuple):
    """A batch of entries as columns. An `account` is an id: a row's author, or an act's target."""

    rows: pl.DataFrame  # ROW_SCHEMA, and any of PASSED_ON. A problem has no kind.
    acts: pl.DataFrame  # ACT_SCHEMA
    versions: Sequence[Sequence[str]] = ()  # of each post that was edited
    originals: pl.DataFrame = NO_ORIGINALS
    local_handles: Sequence[LocalHandle] = ()


def as_posts(parts: Iterable[Entries]) -> Iterator[Posts]:
    """Another thread decodes the next batch while the caller works on these columns."""
    return map(_Batch.posts, one_ahead(_batches(parts)))


def _batches(parts: Iterable[Entries]) -> Iterator["_Batch"]:
    """Join the parts into large batches, since each step on a column has a fixed cost."""
    batch = _Batch()
    for entries in parts:
        batch.add(entries)
        if batch.size >= 2 * BLOCK_BYTES:
            yield batch
            batch = _Batch()
    if batch.size:
        yield batch


class _Columns:
    """Rows go into one flat list of `cells`, which is the quickest form to fill and to cut up."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.cells: list[Any] = []
        self.frame = pl.DataFrame(schema=schema)

    def pack(self) -> None:
        """Move the cells into the frame, where they take less memory."""
        schema, width = self.frame.schema, self.frame.width
        columns = [
            pl.Series(name, self.cells[at::width], kind)
            for at, (name, kind) in enumerate(schema.items())
        ]
        self.frame.vstack(pl.DataFrame(columns), in_place=True)
        self.cells.clear()

    def finished(self) -> pl.DataFrame:
        names = pl.col("account", "handle").str.to_lowercase()
        return self.frame.rechunk().with_columns(pl.when(names != "").then(names))


class _Batch:
    def __init__(self) -> None:
        self._tables = _Columns(_POST_SCHEMA), _Columns(ACT_SCHEMA), _Columns(SHOWN_SCHEMA)
        self._problems: dict[int, str] = {}  # by row
        self._deletions: list[int] = []
        self._versions: list[Sequence[str]] = []
        self._local_handles: dict[LocalHandle, None] = {}

    @property
    def size(self) -> float:
        """In bytes, roughly."""
        return sum(table.frame.estimated_size() for table in self._tables) + len(self._versions)

    def add(self, entries: Entries) -> None:
        rows, acts, originals = (table.cells for table in self._tables)
        row = len(self._tables[0].frame)
        for place, of_record in entries:
            for entry in of_record:
                if type(entry) is Post:
                    by, text = entry.author, entry.text
                    rows += place, entry.id, entry.time, by.id, by.handle, text, entry.may_be_cut
                    for to in entry.references:
                        acts += row, to.layer, to.account.id, to.account.handle, to.post
                    for named in entry.mentions:
                        acts += row, "mention", named.id, named.handle, None
                    row += 1
                elif type(entry) is Original:
                    originals += entry.id, entry.author.id, entry.author.handle, entry.text
                else:
                    row += self._add_rare(entry, place, row)
                    continue
                if len(entry.versions) > 1:
                    self._versions.append(entry.versions)
        for table in self._tables:
            table.pack()

    def _add_rare(self, entry: Entry, place: int, row: int) -> bool:
        """Return whether the entry took the row."""
        rows, _, originals = (table.cells for table in self._tables)
        if isinstance(entry, Account):
            originals += None, entry.id, entry.handle, None
        elif isinstance(entry, LocalHandle):
            self._local_handles[entry] = None
        elif isinstance(entry, Deletion):
            rows += place, entry.id, entry.time, entry.author.id, entry.author.handle, None, False
            self._deletions.append(row)
        elif isinstance(entry, str):
            rows += place, None, None, None, None, None, False
            self._problems[row] = entry
        return isinstance(entry, Deletion | str)

    def posts(self) -> Posts:
        rows, acts, originals = (table.finished() for table in self._tables)
        problems, kinds = no_text(len(rows)), pl.repeat(POST, len(rows), eager=True)
        if self._problems:
            problems.scatter(list(self._problems), list(self._problems.values()))
            kinds.scatter(list(self._problems), None)
        if self._deletions:
            kinds.scatter(self._deletions, DELETION)
        rows = rows.with_columns(problems.alias(PROBLEM), kind=kinds).select(*ROW_SCHEMA)
        return Posts(rows, acts, self._versions, originals, list(self._local_handles))


def looked_up(keys: pl.Series, table: dict[str, str]) -> pl.Series:
    """The value of each key, or null. Unlike a join, its cost does not grow with the table."""
    old = list(table) if len(table) < keys.count() else keys.drop_nulls().unique().to_list()
    if not old:
        return no_text(len(keys))
    found = pl.DataFrame(
        [old, list(map(table.get, old))], dict.fromkeys("kv", pl.String), orient="col"
    )
    return keys.to_frame("k").join(found, on="k", how="left", maintain_order="left")["v"]
