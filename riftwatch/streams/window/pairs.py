"""How many events in the window join each pair of accounts, within a layer."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt8s
from riftwatch.streams.window.slots import END, SlotTable, find, insert, remove

# A key packs the group into 8 bits and each account's number into 28.
_BITS = 28
_MASK = (1 << _BITS) - 1


class Pairs(SlotTable):
    def __init__(self) -> None:
        super().__init__([("events", "i4")])

    def count(self, groups: UInt8s, sources: Int32s, targets: Int32s, change: int) -> Bools:
        """Add (+1) or take away (-1) events. Marks those that made a pair appear or vanish."""
        self.reserve(len(groups) if change > 0 else 0)
        return _count(*self.parts, groups, sources, targets, change)

    def listed(self) -> tuple[Int64s, Int64s, Int64s]:
        """Every pair's group, source and target."""
        keys = self.rows["key"][self.rows["events"] != 0].astype(np.int64)
        return keys >> 2 * _BITS, keys >> _BITS & _MASK, keys & _MASK


@kernel
def _count(
    rows: Records,
    heads: Int32s,
    counters: Int64s,
    groups: UInt8s,
    sources: Int32s,
    targets: Int32s,
    change: int,
) -> Bools:
    flipped = np.zeros(len(groups), np.bool_)
    for i in range(len(groups)):
        key = np.uint64((np.int64(groups[i]) << _BITS | sources[i]) << _BITS | targets[i])
        slot = find(rows, heads, key)
        if slot == END:
            slot = insert(rows, heads, counters, key)
            flipped[i] = True
        rows[slot]["events"] += change
        if rows[slot]["events"] == 0:
            remove(rows, heads, counters, slot)
            flipped[i] = True
    return flipped
