"""The search for the allowed split with the least description length.

Moving single nodes cannot move a hub with its audience, so the search is multilevel: an attempt
splits a few large communities and refines the split on ever finer ones. It is then crossed with a
leader, one of the best splits so far. The conditions on size and modularity do not constrain the
moves; they only filter the results.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from riftwatch.detectors.camps.communities import coarsen
from riftwatch.detectors.camps.levels import Level, Rows, contract, fold_leaves, lift, patches
from riftwatch.detectors.camps.names import alike
from riftwatch.detectors.camps.split import Split, anneal, descend
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Float32s, Floats, Int8s, Int64s

_MOST_ATTEMPTS = 48
_LINKS_PER_ATTEMPT = 16  # Tiny graphs have few local optima, so they get few attempts.
_LINK_BUDGET = 1_400_000  # This caps attempts times links, as large graphs have clear optima.
_LEADERS = 2  # Keeping a runner-up lets it improve over several attempts, and perhaps win.
_SMALL = 10  # A camp below this multiple of the minimum share is checked for padding.
_SPECTRAL_EVERY = 6  # attempts
_MOST_RANDOM_NODES = 50_000  # On more, random starts are slow and split hubs from their audience.
_COOLING = np.linspace(1.6, 0.3, 10)


def search(finest: Level, effort: float, min_share: float, seed: int) -> list[Split]:
    """Find the shortest allowed local optima that differ. They may be longer than one block.

    `effort` is the share of a full search to spend. The least is one attempt of each kind.
    """
    random = np.random.default_rng(seed)
    links = len(finest.links.columns) // 2
    attempts = effort * min(_MOST_ATTEMPTS, links / _LINKS_PER_ATTEMPT, _LINK_BUDGET / links)
    level, groups = fold_leaves(finest)
    leaders: list[Split] = []
    for turn in range(max(2, math.floor(attempts))):
        if turn % _SPECTRAL_EVERY == 1:
            found: Split | None = _from_spectrum(level, random)
        else:
            found = _from_communities(level, min_share, random)
        if found and found.allowed(min_share):
            leaders = _admit(level, leaders, found, min_share, random)
    splits = (descend(finest, leader.side[groups]) for leader in leaders)
    return [split for split in splits if split.allowed(min_share)]


def shortest(splits: Iterable[Split | None], min_share: float) -> Split | None:
    """Return the shortest split that is assortative and large enough. The first wins a tie."""
    allowed = (s for s in splits if s and s.allowed(min_share))
    return max(allowed, key=lambda split: split.evidence, default=None)


def cross(level: Level, first: Split, second: Split) -> Split:
    """Improve the shorter split by moving whole connected regions on which the two differ."""
    if first.evidence < second.evidence:
        first, second = second, first
    groups, count = patches(level, 2 * first.side + second.side)
    coarse = descend(contract(level, groups, count), lift(first.side, groups, count))
    return descend(level, coarse.side[groups])


def _admit(
    level: Level, leaders: list[Split], found: Split, min_share: float, random: np.random.Generator
) -> list[Split]:
    """Cross `found` with a leader, and return the new leaders, shortest first."""
    if leaders:
        mate = next((split for split in leaders if alike(split.side, found.side)), leaders[0])
        child = cross(level, mate, found)
        if child.allowed(min_share) and child.evidence > max(mate.evidence, found.evidence):
            found = child
    if len(leaders) == _LEADERS and found.evidence <= leaders[-1].evidence:
        return leaders
    if found.share < _SMALL * min_share and not any(alike(s.side, found.side) for s in leaders):
        # The size filter favours a tiny camp that unrelated nodes have padded to the minimum
        # share. Reworking removes those nodes, and then the split is refused.
        found = _rework(level, found.side, random)
    distinct: list[Split] = []
    for split in sorted([*leaders, found], key=lambda split: -split.evidence):
        if split.allowed(min_share) and not any(alike(s.side, split.side) for s in distinct):
            distinct.append(split)
    return distinct[:_LEADERS]


def _from_spectrum(level: Level, random: np.random.Generator) -> Split:
    """Annealing usually shortens the split, but it can melt a small and faint camp."""
    cold = descend(level, spectral_sides(level, random))
    return max(anneal(level, cold.side, _COOLING, random), cold, key=lambda split: split.evidence)


def _from_communities(level: Level, min_share: float, random: np.random.Generator) -> Split | None:
    """Split at random on the coarsest level where that gives an allowed split, and refine."""
    size = len(level.volumes)
    if coarser := coarsen(level, np.zeros(size, np.int8), random):
        coarse_level, groups = coarser
        if coarse := _from_communities(coarse_level, min_share, random):
            refined = anneal(level, coarse.side[groups], _COOLING, random)
            # Mixed communities can ruin a split here that a finer level would confirm.
            return (
                refined if refined.allowed(min_share) else replace(coarse, side=coarse.side[groups])
            )
    if size > _MOST_RANDOM_NODES:
        return shortest([_from_spectrum(level, random)], min_share)
    return shortest([descend(level, random.integers(2, size=size, dtype=np.int8))], min_share)


def _rework(level: Level, side: Int8s, random: np.random.Generator) -> Split:
    """Find communities within each side, and anneal from the largest down to single nodes."""
    if coarser := coarsen(level, side, random):
        coarse_level, groups = coarser
        coarse_side = lift(side, groups, len(coarse_level.volumes))
        side = _rework(coarse_level, coarse_side, random).side[groups]
    return anneal(level, side, _COOLING, random)


_SWEEPS = 30


def spectral_sides(level: Level, random: np.random.Generator) -> Int8s:
    """The signs of random values that have been smoothed along the links.

    This approaches the second eigenvector of the regularised random walk (Qin and Rohe 2013).
    Updating in place damps the eigenvector that alternates between hubs and their audience.
    """
    # Twice as many values of single precision fit in the processor's cache.
    values = random.standard_normal(len(level.volumes)).astype(np.float32)
    damping = 1 / (level.volumes + level.volumes.mean())
    for _ in range(_SWEEPS):
        _smooth(level.links, level.volumes, damping, values)
    return (values > 0).view(np.int8)


@kernel
def _smooth(links: Rows, volumes: Int64s, damping: Floats, values: Float32s) -> None:
    """Set each value to the damped sum of its neighbours', less what chance would give it."""
    starts, columns, counts = links
    weighted, total, last = 0.0, 0.0, starts[-1] - 1
    for node in range(len(values)):
        weighted += volumes[node] * values[node]
        total += volumes[node]
    for node in range(len(values)):
        around = 0.0
        for entry in range(starts[node], starts[node + 1]):
            prefetch(values, columns[min(entry + 2 * AHEAD, last)])
            around += (counts[entry] if len(counts) else 1) * values[columns[entry]]
        value = (around - volumes[node] * weighted / total) * damping[node]
        weighted += volumes[node] * (value - values[node])
        values[node] = value
