"""Who was last in which camp, so that each name stays with its people."""

import math
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.matching import places_in
from riftwatch.schemas.arrays import Int8s, Int32s, Int64s, UInt64s

UNKNOWN = -1
# The correlation below which two splits are very different. Equal camps fall to it when 15% of
# their accounts change sides, and three equal parties to 0.5 when one of them does.
_ALIKE = 0.7


class Memory(NamedTuple):
    """Accounts that have had a camp, ascending, whether or not they are still in the graph."""

    accounts: UInt64s
    camp: Int8s  # in the established split, or UNKNOWN
    former_camp: Int8s  # in the split that it replaced, or UNKNOWN
    seen: Int64s  # the time of the last fit that gave the account a camp


def carry(labels: Int8s, places: Int32s) -> Int8s:
    """The labels at those places, and UNKNOWN at place -1."""
    return np.append(labels, np.int8(UNKNOWN))[places]


def alike(first: Int8s, second: Int8s) -> bool:
    """Whether two splits divide the accounts that both know in much the same way."""
    (a, b), (c, d) = _table(first, second)
    spread = math.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return spread > 0 and abs(a * d - b * c) >= _ALIKE * spread


def named(side: Int8s, known: Int8s) -> Int8s:
    """The sides as camps, with most accounts keeping their known name, or else the larger as A."""
    (a, b), (c, d) = _table(side, known)
    swap = b + c > a + d if b + c != a + d else 2 * np.count_nonzero(side) > len(side)
    return 1 - side if swap else side


def _table(first: Int8s, second: Int8s) -> list[list[int]]:
    counts = np.bincount(3 * first + second + 4, minlength=9)
    return counts.reshape(3, 3)[1:, 1:].tolist()  # type: ignore[no-any-return]


def remember(memory: Memory, present: Memory, room: int) -> Memory:
    """`present`, and up to `room` other accounts of `memory`: those seen most lately."""
    absent = np.flatnonzero(places_in(present.accounts, memory.accounts) < 0)
    if len(absent) > room:
        absent = np.sort(absent[np.argsort(-memory.seen[absent], kind="stable")[:room]])
    if not len(absent):
        return present
    at = np.searchsorted(present.accounts, memory.accounts[absent])
    return Memory(
        np.insert(present.accounts, at, memory.accounts[absent]),
        np.insert(present.camp, at, memory.camp[absent]),
        np.insert(present.former_camp, at, memory.former_camp[absent]),
        np.insert(present.seen, at, memory.seen[absent]),
    )
