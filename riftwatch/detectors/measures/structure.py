"""Hierarchy, reach and resilience inside one party (Garcia et al., D). Weights are ignored."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.measures.layer import Layer
from riftwatch.schemas.arrays import Int64s, UInt64s

# Paths start from a sample of accounts once starts times links would pass this.
_PATH_WORK = 10**9
_FEWEST_STARTS = 512


class Structure(NamedTuple):
    centralization: float
    path_length: float
    core: int
    core_accounts: int


def party_structure(layer: Layer, seed: int) -> Structure | None:
    """From the links among all of a party's accounts. None without any."""
    if not layer.nnz:
        return None
    both = layer + layer.T
    rows, neighbours = both.indptr.astype(np.int64), both.indices.astype(np.int64)
    core, accounts = _innermost_core(rows, neighbours, np.diff(rows), np.empty_like(rows))
    return Structure(_centralization(layer), _path_length(layer, seed), core, accounts)


@kernel
def _innermost_core(
    rows: Int64s, neighbours: Int64s, degrees: Int64s, removed: Int64s
) -> tuple[int, int]:
    """The largest k that has a k-core, and that core's size.

    Round k removes nodes of degree k until none is left, which leaves the (k + 1)-core.
    """
    k, count, before = -1, 0, 0
    while count < len(degrees):
        k, before, done = k + 1, count, count
        for node in range(len(degrees)):
            if degrees[node] == k:
                removed[count] = node
                count += 1
        while done < count:
            for link in range(rows[removed[done]], rows[removed[done] + 1]):
                node = neighbours[link]
                degrees[node] -= 1
                if degrees[node] == k:
                    removed[count] = node
                    count += 1
            done += 1
    return k, count - before


def _centralization(layer: Layer) -> float:
    """sum_i (k_max - k_i) / (n - 1)^2 over in-degrees k; the divisor is a star's sum."""
    size = layer.shape[0]
    return float((size * np.bincount(layer.indices).max() - layer.nnz) / (size - 1) ** 2)


def _path_length(layer: Layer, seed: int) -> float:
    """The mean over the ordered pairs that a directed path joins."""
    starts = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(layer.indptr)))
    starts = starts[: max(_FEWEST_STARTS, _PATH_WORK // layer.nnz)]
    rows, targets = layer.indptr.astype(np.int64), layer.indices.astype(np.int64)
    words, lists = np.zeros((3, len(rows)), np.uint64), np.empty((2, len(rows)), np.int64)
    steps, paths = _walk(rows, targets, starts, *words, *lists)
    return steps / paths


@kernel
def _walk(
    rows: Int64s,
    targets: Int64s,
    starts: Int64s,
    seen: UInt64s,
    front: UInt64s,
    arriving: UInt64s,
    active: Int64s,
    reached: Int64s,
) -> tuple[int, int]:
    """The total length and the number of shortest paths. Each bit of a word is one search."""
    one = np.uint64(1)
    steps = paths = 0
    for first in range(0, len(starts), 64):
        for node in range(len(seen)):
            seen[node] = 0
        count = min(64, len(starts) - first)
        for bit in range(count):
            active[bit] = starts[first + bit]
            seen[active[bit]] = front[active[bit]] = one << np.uint64(bit)
        distance = 0
        while count:
            distance += 1
            found = 0
            for index in range(count):
                node = active[index]
                for link in range(rows[node], rows[node + 1]):
                    target = targets[link]
                    new = front[node] & ~seen[target]
                    if new and not arriving[target]:
                        reached[found] = target
                        found += 1
                    arriving[target] |= new
                    seen[target] |= new
            for index in range(found):
                node = reached[index]
                bits = front[node] = arriving[node]
                arriving[node] = 0
                while bits:
                    bits &= bits - one
                    steps += distance
                    paths += 1
            active, reached, count = reached, active, found
    return steps, paths
