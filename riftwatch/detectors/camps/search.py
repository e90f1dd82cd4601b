"""The search for the shortest allowed split.

Single moves cannot shift a hub with its audience, so each attempt splits a few large communities
first and refines the split on ever finer ones. The best split so far then takes over whichever
stretches of the new attempt shorten it. No move heeds the conditions on size and modularity: they
only sift the results, so no split is padded to meet them.
"""

import math
from collections.abc import Iterable

import numpy as np

from riftwatch.detectors.camps.levels import Level, coarsen, contract, fold_leaves, patches
from riftwatch.detectors.camps.spectral import spectral_sides
from riftwatch.detectors.camps.split import Split, anneal, descend
from riftwatch.schemas.arrays import Int8s

_MOST_ATTEMPTS = 24
_LINK_BUDGET = 1_200_000  # attempts x links; large graphs have clearer optima and need fewer
_SPECTRAL_EVERY = 6
_RANDOM_STARTS = 3  # More would lead every attempt to the same coarse split.
_COOLING = np.linspace(1.6, 0.3, 10)


def search(finest: Level, effort: float, min_share: float, seed: int) -> Split | None:
    """The shortest allowed local optimum found, whether or not it beats one block.

    `effort` is the share of a full search to spend.
    """
    random = np.random.default_rng(seed)
    links = len(finest.links.columns) // 2
    attempts = math.ceil(effort * min(_MOST_ATTEMPTS, links / 16, _LINK_BUDGET / links))
    level, groups = fold_leaves(finest)
    best = None
    for attempt in range(max(attempts, 2)):
        if attempt % _SPECTRAL_EVERY == 1:
            start = spectral_sides(level, random)
            found = shortest([anneal(level, start, _COOLING, random)], min_share)
        else:
            found = _from_communities(level, min_share, random)
        if found and best:
            found = shortest([best, found, cross(level, best, found)], min_share)
        best = found or best
    return best and shortest([descend(finest, best.side[groups])], min_share)


def shortest(splits: Iterable[Split | None], min_share: float) -> Split | None:
    """The shortest of those that meet both conditions; of equals, the first."""
    allowed = (s for s in splits if s and s.assortative and s.share >= min_share)
    return max(allowed, key=lambda split: split.evidence, default=None)


def cross(level: Level, first: Split, second: Split) -> Split:
    """The shorter split, improved by moving whole stretches on which the two differ."""
    if first.evidence < second.evidence:
        first, second = second, first
    groups, count = patches(level, 2 * first.side + second.side)
    side = np.empty(count, np.int8)
    side[groups] = first.side
    return descend(level, descend(contract(level, groups, count), side).side[groups])


def _from_communities(level: Level, min_share: float, random: np.random.Generator) -> Split | None:
    if coarser := coarsen(level, random):
        coarse_level, groups = coarser
        if coarse := _from_communities(coarse_level, min_share, random):
            return shortest([anneal(level, coarse.side[groups], _COOLING, random)], min_share)
    starts: Int8s = random.integers(2, size=(_RANDOM_STARTS, len(level.volumes)), dtype=np.int8)
    return shortest((descend(level, side) for side in starts), min_share)
