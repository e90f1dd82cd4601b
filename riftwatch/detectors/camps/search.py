"""The search for the shortest allowed split.

Single moves cannot shift a hub with its audience, so an attempt splits a few large communities
first and refines the split on ever finer ones. The best split so far then takes over whichever
stretches of the attempt shorten it. No move heeds the conditions on size and modularity: they only
sift the results.
"""

import math
from collections.abc import Iterable

import numpy as np

from riftwatch.detectors.camps.levels import Level, coarsen, contract, fold_leaves, lift, patches
from riftwatch.detectors.camps.names import alike
from riftwatch.detectors.camps.spectral import spectral_sides
from riftwatch.detectors.camps.split import Split, anneal, descend
from riftwatch.schemas.arrays import Int8s

_MOST_ROUNDS = 48
_LINKS_PER_ROUND = 16  # Tiny graphs have few optima,
_LINK_BUDGET = 2_000_000  # and large ones clear optima. This is rounds times links.
_SPECTRAL_EVERY = 6
_RANDOM_STARTS = 3  # More would lead every attempt to the same coarse split.
_COOLING = np.linspace(1.6, 0.3, 10)


def search(finest: Level, effort: float, min_share: float, seed: int) -> Split | None:
    """The shortest allowed local optimum found, whether or not it beats one block.

    `effort` is the share of a full search to spend. Two thirds of it go to fresh attempts, and the
    rest to reworking the best.
    """
    random = np.random.default_rng(seed)
    links = len(finest.links.columns) // 2
    rounds = effort * min(_MOST_ROUNDS, links / _LINKS_PER_ROUND, _LINK_BUDGET / links)
    level, groups = fold_leaves(finest)
    best = None
    for attempt in range(max(2, math.floor(2 * rounds / 3))):
        if attempt % _SPECTRAL_EVERY == 1:
            start = spectral_sides(level, random)
            found = shortest([anneal(level, start, _COOLING, random)], min_share)
        else:
            found = _from_communities(level, min_share, random)
        best = _absorb(level, best, found, min_share, random)
    for _ in range(math.floor(rounds / 3)):
        if best:
            found = shortest([_rework(level, best.side, random)], min_share)
            best = _absorb(level, best, found, min_share, random)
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
    coarse = descend(contract(level, groups, count), lift(first.side, groups, count))
    return descend(level, coarse.side[groups])


def _absorb(
    level: Level,
    best: Split | None,
    found: Split | None,
    min_share: float,
    random: np.random.Generator,
) -> Split | None:
    """The best split, once it has taken what it can from an attempt."""
    if best and found:
        found = shortest([best, found, cross(level, best, found)], min_share)
    if found and not (best and alike(found.side, best.side)):
        # Sifting favours a tiny camp that chance has padded to the least share. Reworking sheds
        # the padding, and then the split is refused.
        found = _rework(level, found.side, random)
    return shortest([best, found], min_share)


def _from_communities(level: Level, min_share: float, random: np.random.Generator) -> Split | None:
    """Split at random on the coarsest level where that gives an allowed split, and refine."""
    size = len(level.volumes)
    if coarser := coarsen(level, np.zeros(size, np.int8), random):
        coarse_level, groups = coarser
        if coarse := _from_communities(coarse_level, min_share, random):
            return shortest([anneal(level, coarse.side[groups], _COOLING, random)], min_share)
    starts = random.integers(2, size=(_RANDOM_STARTS, size), dtype=np.int8)
    return shortest((descend(level, side) for side in starts), min_share)


def _rework(level: Level, side: Int8s, random: np.random.Generator) -> Split:
    """Find communities within each side, and anneal from the largest down to single nodes."""
    if coarser := coarsen(level, side, random):
        coarse_level, groups = coarser
        coarse_side = lift(side, groups, len(coarse_level.volumes))
        side = _rework(coarse_level, coarse_side, random).side[groups]
    return anneal(level, side, _COOLING, random)
