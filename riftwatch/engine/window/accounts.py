"""Small numbers for the accounts that the window holds. A number is reused once it is free."""

from typing import Self

import numpy as np

from riftwatch.detectors.compiled import kernel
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
        return _acquire(*self.parts, np.ascontiguousarray(pseudonyms))

    def release(self, numbers: Int32s) -> None:
        _release(*self.parts, np.ascontiguousarray(numbers))

    def pseudonyms(self) -> UInt64s:
        """The pseudonym of each number; ABSENT for one that is not in use."""
        return self.rows["key"][: self.extent].copy()

    def parties(self, numbers: Int64s) -> Int64s:
        parties: Int64s = self.rows["party"][numbers].astype(np.int64)
        return parties


@kernel
def _acquire(rows: Records, heads: Int32s, counters: Int64s, pseudonyms: UInt64s) -> Int32s:
    numbers = np.full(len(pseudonyms), NOBODY, np.int32)
    for i, pseudonym in enumerate(pseudonyms):
        fetch_ahead(rows, heads, pseudonyms, i)
        if pseudonym != ABSENT:
            number = find(rows, heads, pseudonym)
            if number == END:
                number = insert(rows, heads, counters, pseudonym)
                rows[number]["party"] = UNALIGNED
            rows[number]["references"] += 1
            numbers[i] = number
    return numbers


@kernel
def _release(rows: Records, heads: Int32s, counters: Int64s, numbers: Int32s) -> None:
    for number in numbers:
        if number != NOBODY:
            rows[number]["references"] -= 1
            if rows[number]["references"] == 0:
                remove(rows, heads, counters, number)
