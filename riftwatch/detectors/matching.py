"""Finding the accounts of one fit in another."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Int32s, UInt64s


def places_in(table: UInt64s, accounts: UInt64s) -> Int32s:
    """Each account's index in `table`, or -1. Both ascend."""
    places = np.full(len(accounts), -1, np.int32)
    _merge(table, accounts, places)
    return places


@kernel
def _merge(table: UInt64s, accounts: UInt64s, places: Int32s) -> None:
    place = 0
    for index in range(len(accounts)):
        while place < len(table) and table[place] < accounts[index]:
            place += 1
        if place < len(table) and table[place] == accounts[index]:
            places[index] = place
