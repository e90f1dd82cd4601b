"""How many events in the window join each pair of accounts, within a layer."""

from itertools import pairwise

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt8s
from riftwatch.streams.window.slots import END, SlotTable, find, insert, remove

# A key packs the group into 8 bits and each account's number into 28.
GROUPS = 256
_BITS = 28
_MASK = (1 << _BITS) - 1


class Pairs(SlotTable):
    def __init__(self) -> None:
        super().__init__([("events", "i4")])

    def count(self, groups: UInt8s, sources: Int32s, targets: Int32s, change: int) -> Bools:
        """Add (+1) or take away (-1) events. Marks those that made a pair appear or vanish."""
        self.reserve(len(groups) if change > 0 else 0)
        return _count(*self.parts, groups, sources, targets, change)

    def listed(self) -> tuple[Int32s, Int32s, dict[int, slice]]:
        """A copy of every pair's source and target, and where in them each group lies."""
        sources, targets, bounds = _list_by_group(self.rows[: self.extent], len(self))
        spans = enumerate(pairwise(bounds.tolist()))
        return sources, targets, {group: slice(a, b) for group, (a, b) in spans if a < b}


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


@kernel
def _list_by_group(rows: Records, size: int) -> tuple[Int32s, Int32s, Int64s]:
    bounds = np.zeros(GROUPS + 2, np.int64)
    for row in rows:
        if row["events"]:
            bounds[np.int64(row["key"] >> np.uint64(2 * _BITS)) + 2] += 1
    for group in range(GROUPS):
        bounds[group + 2] += bounds[group + 1]
    # bounds[group + 1] now runs from the group's start to its end as the group fills.
    sources, targets = np.empty(size, np.int32), np.empty(size, np.int32)
    for row in rows:
        if row["events"]:
            cursor = np.int64(row["key"] >> np.uint64(2 * _BITS)) + 1
            sources[bounds[cursor]] = np.int64(row["key"]) >> _BITS & _MASK
            targets[bounds[cursor]] = np.int64(row["key"]) & _MASK
            bounds[cursor] += 1
    return sources, targets, bounds[:-1]
