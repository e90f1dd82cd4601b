"""Bringing an earlier split up to date with today's graph."""

import numpy as np

from riftwatch.detectors.camps.levels import Level
from riftwatch.detectors.camps.names import UNKNOWN, alike
from riftwatch.detectors.camps.split import Split, descend, measure
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s


def refit(finest: Level, known: Int8s, settled: Int8s) -> Split | None:
    """The local optimum next to the known labels, or None unless both sides still have accounts.

    Where the descent runs off to a split unlike `settled`, the labels stay as they were: only a
    rival that has waited its turn may replace them.
    """
    if not ((known == 0).any() and (known == 1).any()):
        return None
    side = known.copy()
    newcomers = np.flatnonzero(known == UNKNOWN)
    queue, queued = np.empty_like(newcomers), np.zeros(len(side), np.bool_)
    _place_newcomers(finest.links.starts, finest.links.columns, side, newcomers, queue, queued)
    split = descend(finest, side)
    return split if alike(split.side, settled) else measure(finest, side)


@kernel
def _place_newcomers(
    starts: Int64s, neighbours: Int32s, side: Int8s, newcomers: Int64s, queue: Int64s, queued: Bools
) -> None:
    """Outwards from the known accounts, give each newcomer the side of most of its neighbours."""
    head = tail = 0
    for node in newcomers:
        for entry in range(starts[node], starts[node + 1]):
            if side[neighbours[entry]] != UNKNOWN:
                queue[tail], queued[node] = node, True
                tail += 1
                break
    while head < tail:
        node = queue[head]
        head += 1
        votes = 0
        for entry in range(starts[node], starts[node + 1]):
            other = neighbours[entry]
            if side[other] != UNKNOWN:
                # A tie goes to the first neighbour, so that it favours neither name.
                votes += (2 * side[other] - 1) * (2 if votes else 3)
            elif not queued[other]:
                queue[tail], queued[other] = other, True
                tail += 1
        side[node] = votes > 0
