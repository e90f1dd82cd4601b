"""Sets of accounts, as sorted arrays or as bitsets over a table that all topics share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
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
        """Return the accounts in ascending order."""
        return self.table.take(self.places())

    def find(self, accounts: UInt64s) -> Int64s:
        """Each account's index in `accounts()`, or -1. These may come in any order."""
        if not len(self.table):
            return np.full(len(accounts), -1)
        places = self.table.searchsorted(accounts).clip(max=len(self.table) - 1)
        words = self.bits.view(">u8")  # A word's first account is then its highest bit.
        up_to = words[places >> 6] >> (63 - places % 64).astype(np.uint64)
        sizes = np.bitwise_count(self.bits).astype(np.int64)
        index = (sizes.cumsum() - sizes)[places >> 6] + np.bitwise_count(up_to) - 1
        return np.where((self.table[places] == accounts) & (up_to % 2 == 1), index, -1)

    def only(self, which: Bools) -> "Subset":
        """Keep the accounts for which the mask `which` is true."""
        return Subset.of(self.table, self.places()[which])


def on_one_table(subsets: Sequence[Subset], *, fresh: bool = False) -> list[Subset]:
    """Rebase the sets on one table: the largest of theirs, or if `fresh` just their union."""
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


def places_in(table: UInt64s, accounts: UInt64s) -> Int32s:
    """Each account's index in `table`, or -1. Both ascend."""
    places = np.empty(len(accounts), np.int32)
    _merge(table, accounts, places)
    return places


def is_among(table: UInt64s, accounts: UInt64s) -> Bools:
    """For each entry of `table`, whether it is one of the accounts. Both ascend."""
    is_there = np.zeros(len(table) + 1, np.bool_)  # The last entry serves those that it lacks.
    is_there[places_in(table, accounts)] = True
    return is_there[:-1]


def distinct(values: UInt64s) -> UInt64s:
    """Each value once, ascending. `np.unique` hashes, which is many times slower."""
    values = np.sort(values)
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    return values.compress(is_first)


def numbered(values: UInt64s) -> tuple[UInt64s, Int32s]:
    """The distinct values, and each value's index among them."""
    table = distinct(values)
    return table, Lookup(table).places(values)


class Lookup:
    """Finds values, in any order, in an ascending table. Their leading bits say where to look."""

    def __init__(self, table: UInt64s) -> None:
        self._table, bits = table, len(table).bit_length()
        self._shift = np.uint64(max(int(table.max(initial=0)).bit_length() - bits, 0))
        self._starts = np.zeros((1 << bits) + 1, np.int32)
        np.add.at(self._starts[1:], (table >> self._shift).view(np.int64), np.int32(1))
        np.cumsum(self._starts, out=self._starts)

    def places(self, values: UInt64s) -> Int32s:
        """Each value's index in the table, or -1."""
        places = np.full(len(values), -1, np.int32)
        if len(self._table):
            _look_up(self._table, self._starts, self._shift, np.ascontiguousarray(values), places)
        return places


@kernel
def _look_up(
    table: UInt64s, starts: Int32s, shift: np.uint64, values: UInt64s, places: Int32s
) -> None:
    last = np.uint64(len(starts) - 2)
    for index in range(len(values)):
        if index + 2 * AHEAD < len(values):
            prefetch(starts, values[index + 2 * AHEAD] >> shift)
            prefetch(table, starts[values[index + AHEAD] >> shift & last])
        value = values[index]
        slot = np.int64(value >> shift & last)
        low, size = np.int64(starts[slot]), np.int64(starts[slot + 1] - starts[slot])
        while size > 3:
            half = size >> 1
            low += half * (table[low + half] <= value)
            size -= half
        # Few slots hold more than three, and these steps need no branch that the CPU must guess.
        place = -1
        for step in range(3):
            near = min(int(low + step), len(table) - 1)
            place = near if table[np.uint64(near)] == value else place
        places[index] = place


@kernel
def _merge(table: UInt64s, accounts: UInt64s, places: Int32s) -> None:
    place = 0
    for index in range(len(accounts)):
        account = accounts[index]
        # Long strides keep a few accounts from costing as much as the whole table.
        while place + 256 < len(table) and table[place + 256] < account:
            place += 256
        while place + 8 < len(table) and table[place + 8] < account:
            place += 8
        if place + 8 < len(table):
            # Counting is quicker than a branch that the CPU cannot foresee.
            smaller = 0
            for step in range(8):
                smaller += table[np.uint64(place + step)] < account
            place += smaller
        else:
            while place < len(table) and table[place] < account:
                place += 1
        is_there = place < len(table) and table[place] == account
        places[index] = place if is_there else -1
