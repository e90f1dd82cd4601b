"""What roster accounts wrote, for the characteristic words. No one else's text is kept."""

import polars as pl

from riftwatch.detectors.multiplex.words import plain_text
from riftwatch.schemas.roster import Roster
from riftwatch.streams.analyses import NO_TEXTS, TEXT_LAYERS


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
