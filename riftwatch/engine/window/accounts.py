"""Small numbers for the accounts that the window holds. A number is reused once it is free."""

from typing import Self

import numpy as np

from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.engine.window.slots import END, SlotTable, fetch_ahead, find, insert, remove
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT

NOBODY = 0  # the number of an absent or erased account
UNALIGNED = 0  # the party of an account that has none


class Accounts(SlotTable):
    """Each account's pseudonym (the key), its party, and how many references keep it here."""

    COLUMNS = (("references", "i4"), ("party", "i2"))

    @classmethod
    def empty(cls) -> Self:
        accounts = super().empty()
        insert(*accounts.parts, np.uint64(ABSENT))  # This takes the number NOBODY.
        return accounts

    def acquire(self, pseudonyms: UInt64s) -> Int32s:
        """Number these accounts, adding one reference for each mention."""
        self.reserve(len(pseudonyms))
        numbers = np.full(len(pseudonyms), NOBODY, np.int32)
        _acquire(self.rows, *self.parts, pseudonyms.copy(), numbers)
        return numbers

    def release(self, numbers: Int32s) -> None:
        _release(self.rows, *self.parts, np.ascontiguousarray(numbers))

    def pseudonyms(self) -> UInt64s:
        """The pseudonym of each number; ABSENT for one that is not in use."""
        return self.rows["key"][: self.extent].copy()

    def parties(self, numbers: Int64s) -> Int64s:
        parties: Int64s = self.rows["party"][numbers].astype(np.int64)
        return parties


@kernel
def _acquire(
    rows: Records,
    chains: Records,
    heads: Int32s,
    counters: Int64s,
    pseudonyms: UInt64s,
    numbers: Int32s,
) -> None:
    for i in range(len(pseudonyms)):
        fetch_ahead(chains, heads, pseudonyms, i)
        if pseudonyms[i] != ABSENT:
            numbers[i] = find(chains, heads, pseudonyms[i])
            if numbers[i] == END:
                numbers[i] = insert(chains, heads, counters, pseudonyms[i])
                rows[numbers[i]]["party"] = UNALIGNED
            rows[numbers[i]]["references"] += 1


@kernel
def _release(
    rows: Records, chains: Records, heads: Int32s, counters: Int64s, numbers: Int32s
) -> None:
    for i in range(len(numbers)):
        if i + AHEAD < len(numbers):
            prefetch(rows, numbers[i + AHEAD])
        if numbers[i] != NOBODY:
            rows[numbers[i]]["references"] -= 1
            if rows[numbers[i]]["references"] == 0:
                remove(chains, heads, counters, numbers[i])
