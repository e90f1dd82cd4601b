"""The search for the shortest allowed split."""

import numpy as np

from riftwatch.detectors.camps.levels import (
    Level,
    communities,
    contract,
    finest_level,
    leaf_groups,
    patches,
)
from riftwatch.detectors.camps.split import Split, anneal, descend
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int8s, Int32s

_STARTS = 8
_COOLING = np.linspace(1.0, 0.3, 10)


def search(graph: Graph, attempts: int, min_share: float, seed: int) -> Split | None:
    """The shortest allowed local optimum found, whether or not it beats one block."""
    if len(graph.accounts) < 4:
        return None
    random = np.random.default_rng(seed)
    finest = finest_level(graph)
    groups, count = leaf_groups(graph)
    level = contract(finest, groups, count)
    best = None
    for _ in range(attempts):
        found = _attempt(level, min_share, random)
        if found and best:
            found = _best([best, found, _cross(level, best, found)], min_share)
        best = found or best
    return best and _best([descend(finest, best.side[groups])], min_share)


def _best(splits: list[Split], min_share: float) -> Split | None:
    allowed = (split for split in splits if split.allowed(min_share))
    return max(allowed, key=lambda split: split.evidence, default=None)


def _attempt(level: Level, min_share: float, random: np.random.Generator) -> Split | None:
    groups, count = communities(level, random)
    coarse = None
    if 2 <= count < 0.9 * len(groups):
        coarse = _attempt(contract(level, groups, count), min_share, random)
    if coarse:
        return _best([anneal(level, coarse.side[groups], _COOLING, random)], min_share)
    starts = [(random.random(len(groups)) < 0.5).view(np.int8) for _ in range(_STARTS)]
    return _best([descend(level, side) for side in starts], min_share)


def _cross(level: Level, first: Split, second: Split) -> Split:
    if first.evidence < second.evidence:
        first, second = second, first
    groups, count = patches(level, 2 * first.side + second.side)
    child = descend(contract(level, groups, count), _lift(first.side, groups, count))
    return descend(level, child.side[groups])


def _lift(side: Int8s, groups: Int32s, count: int) -> Int8s:
    lifted = np.empty(count, np.int8)
    lifted[groups] = side
    return lifted
