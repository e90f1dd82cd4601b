"""A split of a level's nodes into two sides, and the moves that shorten its description."""

import math
from dataclasses import dataclass

import numpy as np

from riftwatch.detectors.camps.length import (
    block_length,
    link_length,
    log_factorial,
    split_length,
)
from riftwatch.detectors.camps.levels import Level, Rows
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats, Int8s, Int32s, Int64s

_ROUNDING = 1e-6  # A move must save more nats than this, or rounding errors could cause a loop.
_MAX_DESCENT = 100  # sweeps
_HOPELESS = 12  # A move that costs this many temperatures has under one chance in 100,000.
# A light node's move is priced by the slopes of the length. They are off by under _DOUBT nats
# while the square of its volume, and of the drift since they were taken, is below _LIGHT of the
# least count of links.
_LIGHT, _DOUBT = 0.02, 0.2
_MEMO = 64  # Refused moves are cached for accounts below this degree.


@dataclass(frozen=True, eq=False)
class Split:
    side: Int8s  # 0 or 1 for each node
    evidence: float  # nats saved against one block; -inf where a side is empty
    share: float  # of the accounts, on the smaller side
    assortative: bool  # whether modularity is above 0

    def allowed(self, min_share: float) -> bool:
        return self.assortative and self.share >= min_share


def measure(level: Level, side: Int8s) -> Split:
    """Evaluate the split without moving any node."""
    return _run(level, side, np.empty(0), 0)


def descend(level: Level, side: Int8s) -> Split:
    """Move single nodes until no move shortens the description."""
    return _run(level, side, np.zeros(_MAX_DESCENT), 0)


def anneal(level: Level, side: Int8s, temperatures: Floats, random: np.random.Generator) -> Split:
    """One Metropolis sweep at each temperature, in nats, and then a descent."""
    schedule = np.concatenate((temperatures, np.zeros(_MAX_DESCENT)))
    return _run(level, side, schedule, int(random.integers(1 << 62)))


def _run(level: Level, side: Int8s, temperatures: Floats, seed: int) -> Split:
    side = side.copy()
    pull = np.empty(len(side), np.int32)
    census = np.zeros((2, level.ranks), np.int64)
    totals = np.zeros(3, np.int64)
    state = (level.links, level.census, level.volumes, side, pull, census, totals)
    _tally(*state)
    _sweep(*state, np.zeros((2, _MEMO, _MEMO), np.int32), temperatures, seed)
    volume, other_volume, cut = totals.tolist()
    size, other_size = census.sum(axis=1).tolist()
    if not size or not other_size:
        return Split(side, -math.inf, 0.0, assortative=False)
    accounts, ends = size + other_size, volume + other_volume
    evidence = (
        block_length(accounts, ends, 0, census[0] + census[1])
        - block_length(size, volume, cut, census[0])
        - block_length(other_size, other_volume, cut, census[1])
        - split_length(accounts, ends // 2, cut)
    )
    assortative = cut * ends < volume * other_volume
    return Split(side, evidence, min(size, other_size) / accounts, assortative)


@kernel
def _tally(
    links: Rows,
    members: Rows,
    volumes: Int64s,
    side: Int8s,
    pull: Int32s,
    census: Int64s,
    totals: Int64s,
) -> None:
    """Fill `pull` (a node's links across less those to its own side), each side's `census` of
    degrees, and `totals`: the two sums of degrees and the links across."""
    starts, columns, counts = links
    member_starts, ranks, member_counts = members
    for node in range(len(side)):
        own = side[node]
        across = every = 0
        for entry in range(starts[node], starts[node + 1]):
            count = counts[entry] if len(counts) else 1
            every += count
            across += count * (side[columns[entry]] ^ own)
        pull[node] = 2 * across - every
        totals[own] += volumes[node]
        totals[2] += across * own
        for entry in range(member_starts[node], member_starts[node + 1]):
            census[own, ranks[entry]] += member_counts[entry] if len(member_counts) else 1


@kernel
def _sweep(
    links: Rows,
    members: Rows,
    volumes: Int64s,
    side: Int8s,
    pull: Int32s,
    census: Int64s,
    totals: Int64s,
    refused: Int32s,
    temperatures: Floats,
    seed: int,
) -> None:
    """Make one Metropolis sweep at each temperature, until a sweep at 0 moves no node.

    Accounts with the same side, degree and links across gain equally from a move, so a sweep at
    temperature 0 that has refused one of them skips the rest.
    """
    starts, columns, counts = links
    member_starts, ranks, member_counts = members
    if totals[0] == 0 or totals[1] == 0:
        return
    length = per_volume = per_cut = light = 0.0
    sloped_volume = sloped_cut = 0
    is_stale = True
    for sweep in range(1, len(temperatures) + 1):
        temperature, moved = temperatures[sweep - 1], False
        memo = temperature == 0 and not len(member_counts)
        for node in range(len(side)):
            own, other = side[node], 1 - side[node]
            volume, across = volumes[node], (volumes[node] + pull[node]) >> 1
            if memo and volume < _MEMO and refused[own, volume, across] == sweep:
                continue
            left, joined = totals[own] - volume, totals[other] + volume
            if left == 0:
                continue
            if is_stale:
                per_volume, per_cut, light = _slopes(totals[0], totals[1], totals[2])
                sloped_volume, sloped_cut, is_stale = totals[0], totals[2], False
            census_change = 0.0
            for entry in range(member_starts[node], member_starts[node + 1]):
                count = member_counts[entry] if len(member_counts) else 1
                here, there = census[own, ranks[entry]], census[other, ranks[entry]]
                census_change += log_factorial(here) - log_factorial(here - count)
                census_change += log_factorial(there) - log_factorial(there + count)
            change = census_change + (own - other) * volume * per_volume - pull[node] * per_cut
            new_length = 0.0  # This stands for a length that has not been worked out.
            if volume >= light or (temperature == 0 and change < _DOUBT):
                length = length or link_length(totals[0], totals[1], totals[2])
                new_length = link_length(left, joined, totals[2] - pull[node])
                change = census_change + new_length - length
            if change > -_ROUNDING:
                if memo and volume < _MEMO:
                    refused[own, volume, across] = sweep
                if change >= _HOPELESS * temperature or temperature == 0:
                    continue
                seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's generator
                if ((seed >> 33) & 0x7FFFFFFF) >= 2**31 * math.exp(-change / temperature):
                    continue
            moved = True
            length = new_length
            totals[own], totals[other] = left, joined
            totals[2] -= pull[node]
            drift = abs(totals[0] - sloped_volume) + abs(totals[2] - sloped_cut)
            is_stale = drift > light
            side[node] = other
            pull[node] = -pull[node]
            for entry in range(starts[node], starts[node + 1]):
                count = counts[entry] if len(counts) else 1
                pull[columns[entry]] += 2 * count * (1 - 2 * (side[columns[entry]] ^ own))
            for entry in range(member_starts[node], member_starts[node + 1]):
                count = member_counts[entry] if len(member_counts) else 1
                census[own, ranks[entry]] -= count
                census[other, ranks[entry]] += count
        if temperature == 0 and not moved:
            return


@kernel
def _slopes(volume: int, other_volume: int, cut: int) -> tuple[float, float, float]:
    """The slopes of `link_length` in the first volume and the cut, and how far they hold."""
    inside, other_inside = (volume - cut) / 2, (other_volume - cut) / 2
    light = math.sqrt(_LIGHT * min(cut, inside, other_inside))
    if light <= 1:
        return 0.0, 0.0, 0.0
    per_volume = math.log(volume / other_volume * math.sqrt(other_inside / inside))
    per_volume += math.pi / math.sqrt(6) * (1 / math.sqrt(volume) - 1 / math.sqrt(other_volume))
    return per_volume, math.log(2 * math.sqrt(inside * other_inside) / cut), light
