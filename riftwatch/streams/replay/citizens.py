"""The names by which a text could point at someone who is not on the roster."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import polars as pl

from riftwatch.detectors.multiplex.words import handles_in, plain_text
from riftwatch.schemas.arrays import UInt64s
from riftwatch.streams.pseudonyms import pseudonyms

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

    def _keep(self, names: pl.Series) -> None:
        if len(names):
            self._names.append(pseudonyms(names.unique(), self._key))
        if len(self._names) > _MOST_PIECES:
            self._names = [np.unique(np.concatenate(self._names))]
