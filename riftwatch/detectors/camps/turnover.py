"""Estimates how much of a graph has changed, from a one-permutation MinHash of its links."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int32s, Int64s, UInt32s

_BUCKET_BITS = 10
_EMPTY = np.iinfo(np.uint32).max
EMPTY_SKETCH = np.full(1 << _BUCKET_BITS, _EMPTY, np.uint32)


def link_sketch(graph: Graph) -> UInt32s:
    """The least hash of a link in each of 1,024 buckets."""
    sketch = EMPTY_SKETCH.copy()
    hashes = ((graph.accounts * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)).astype(np.uint32)
    _keep_least(graph.starts, graph.neighbours, hashes, sketch)
    return sketch


def turnover(first: UInt32s, second: UInt32s) -> float:
    """Estimate the Jaccard distance between two graphs' sets of links."""
    used = int(np.count_nonzero(np.minimum(first, second) != _EMPTY))
    return int(np.count_nonzero(first != second)) / max(used, 1)


@kernel
def _keep_least(starts: Int64s, neighbours: Int32s, hashes: UInt32s, sketch: UInt32s) -> None:
    for node in range(len(hashes)):
        for entry in range(starts[node], starts[node + 1]):
            if neighbours[entry] > node:
                break
            mixed = (
                (np.int64(hashes[node]) << 32) | hashes[neighbours[entry]]
            ) * 0x2545F4914F6CDD1D
            mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D
            bucket = (mixed >> 50) & (len(sketch) - 1)
            sketch[bucket] = min(sketch[bucket], (mixed >> 16) & 0x7FFFFFFF)
