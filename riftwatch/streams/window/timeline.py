"""Where the ledger's earliest events lie, so that taking them costs about what is taken."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Arrays, Int32s, Int64s, Records, UInt32s
from riftwatch.streams.window.ledger import FREE, Ledger

# Events that arrive together lie together. At worst, each one taken costs a look at a block.
_BLOCK = 128  # slots
_NEVER = np.iinfo(np.uint32).max


class Timeline:
    """For each block of the ledger's slots, the earliest time that has not been taken."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._earliest: UInt32s = np.empty(0, np.uint32)

    def earliest(self) -> int | None:
        time = int(self._earliest.min(initial=_NEVER))
        return None if time == _NEVER else time

    def add(self, slots: Int32s, times: UInt32s) -> None:
        if (missing := len(self._ledger.rows) // _BLOCK + 1 - len(self._earliest)) > 0:
            self._earliest = np.append(self._earliest, np.full(missing, _NEVER, np.uint32))
        np.minimum.at(self._earliest, slots // _BLOCK, times)

    def take(self, start: int, end: int) -> Int32s:
        """The slots of the events in [start, end). All earlier ones must have been taken."""
        blocks = np.flatnonzero(self._earliest < min(end, _NEVER))
        return _take(self._ledger.rows, blocks, self._earliest, start, end)

    def state(self) -> Arrays:
        return {"earliest": self._earliest}

    def load_state(self, state: Arrays) -> None:
        self._earliest = state["earliest"].copy()


@kernel
def _take(rows: Records, blocks: Int64s, earliest: UInt32s, start: int, end: int) -> Int32s:
    taken, count = np.empty(len(blocks) * _BLOCK, np.int32), 0
    for block in blocks:
        earliest[block] = _NEVER
        for slot in range(block * _BLOCK, min((block + 1) * _BLOCK, len(rows))):
            time = rows[slot]["time"]
            if rows[slot]["state"] == FREE or time < start:
                continue
            if time < end:
                taken[count] = slot
                count += 1
            else:
                earliest[block] = min(earliest[block], time)
    return taken[:count]
