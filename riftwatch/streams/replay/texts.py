"""What roster accounts wrote, for the characteristic words, and the names to keep out of those.

No one else's text is kept.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import polars as pl

from riftwatch.detectors.measures.words import handles_in, plain_text
from riftwatch.engine.analyses import NO_TEXTS, TEXT_LAYERS
from riftwatch.engine.pseudonyms import pseudonyms
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.roster import Roster


class RosterTexts:
    def __init__(self, roster: Roster) -> None:
        accounts = pl.Series([member.account for member in roster.members], dtype=pl.String)
        self._members = accounts.to_frame("source").with_row_index("member")
        self._written: list[pl.DataFrame] = []
        self._deleted: list[pl.DataFrame] = []

    def add(self, events: pl.DataFrame) -> None:
        """Take cleaned events that still have their `text`."""
        has_words = pl.col("text").is_not_null() & pl.col("layer").is_in(TEXT_LAYERS)
        written = events.filter(has_words & ~pl.col("deleted"))
        self._written.append(written.join(self._members, on="source"))
        self._deleted.append(events.filter("deleted").join(self._members, on="source"))

    def words(self) -> pl.Series:
        """Each word of any of the texts, once."""
        texts = pl.concat(written["text"] for written in self._written)
        return plain_text(texts).str.extract_all(r"\w+").explode().drop_nulls().unique()

    def between(self, start: int, end: int) -> pl.DataFrame:
        """The texts of the window that covers this time, in the form of NO_TEXTS."""
        deleted = pl.concat(self._deleted).filter(pl.col("time") < end)
        return (
            pl.concat(self._written)
            .filter(pl.col("time").is_between(start, end, closed="left"))
            .join(deleted, on=("source", "id"), how="anti")
            .select(pl.col(name).cast(dtype) for name, dtype in NO_TEXTS.schema.items())
        )


_MOST_PIECES = 32


class CitizenNames:
    """Every @handle in any text, and the `jane` of jane.example or jane@server, as pseudonyms."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._names: list[UInt64s] = []

    def add(self, events: pl.DataFrame) -> None:
        """Take cleaned events that still have their `text`."""
        texts = events["text"].drop_nulls()
        self._keep(handles_in(plain_text(texts.filter(texts.str.contains("[@\uff20]")))))
        for accounts in (events["source"], events["target"]):
            self.add_accounts(accounts.filter(accounts.str.contains_any([".", "@"])))

    def add_accounts(self, accounts: pl.Series) -> None:
        self._keep(plain_text(accounts.unique()).str.extract(r"^(\w+)(?:[.@]|$)"))

    def among(self, words: pl.Series, accounts: Iterable[UInt64s], members: UInt64s) -> list[str]:
        """The words that are such a name or one of the `accounts`, and no member's id."""
        hashes = pl.Series(pseudonyms(words, self._key))
        is_name = pl.repeat(False, len(words), eager=True)
        for names in chain(self._names, accounts):
            is_name |= hashes.is_in(pl.Series(names).implode())
        return words.filter(is_name & ~hashes.is_in(pl.Series(members).implode())).to_list()

    def add_pseudonyms(self, names: UInt64s) -> None:
        self._names.append(names)
        if len(self._names) > _MOST_PIECES:
            self._names = [np.unique(np.concatenate(self._names))]

    def _keep(self, names: pl.Series) -> None:
        if len(names):
            self.add_pseudonyms(pseudonyms(names.unique(), self._key))
