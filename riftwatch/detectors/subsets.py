"""Sets of accounts as one bit for each entry of a table, which all of a window's topics share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.matching import places_in
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, UInt64s


class Subset(NamedTuple):
    table: UInt64s  # ascending
    bits: UInt64s

    @classmethod
    def of(cls, table: UInt64s, places: Int32s | Int64s) -> "Subset":
        chosen = np.zeros(-(-len(table) // 64) * 64, np.bool_)
        chosen[places] = True
        return cls(table, np.packbits(chosen).view(np.uint64))

    def size(self) -> int:
        return int(np.bitwise_count(self.bits).sum())

    def places(self) -> Int64s:
        return np.flatnonzero(np.unpackbits(self.bits.view(np.uint8)).view(np.bool_))

    def accounts(self) -> UInt64s:
        """In ascending order."""
        return self.table.take(self.places())

    def only(self, which: Bools) -> "Subset":
        """`which` has a verdict for each of the accounts."""
        return Subset.of(self.table, self.places()[which])


def on_one_table(subsets: Sequence[Subset], *, fresh: bool = False) -> list[Subset]:
    """The same sets on the largest of their tables, or on a `fresh` one with no other account."""
    table = np.empty(0, np.uint64)
    if not fresh:
        table = max((subset.table for subset in subsets), key=len, default=table)
    for subset in [subset for subset in subsets if subset.table is not table]:
        accounts = subset.accounts()
        if len(new := accounts[places_in(table, accounts) < 0]):
            table = np.insert(table, np.searchsorted(table, new), new)
    return [
        subset if subset.table is table else Subset.of(table, places_in(table, subset.accounts()))
        for subset in subsets
    ]
