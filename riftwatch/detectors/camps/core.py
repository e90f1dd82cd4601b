"""A quick search of a large graph, among its busiest accounts."""

from collections.abc import Iterator, Sequence

import numpy as np

from riftwatch.detectors.camps.levels import Level, finest_level, with_newcomers
from riftwatch.detectors.camps.names import UNKNOWN, alike
from riftwatch.detectors.camps.search import search, spectral_sides
from riftwatch.detectors.camps.split import Split, descend
from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.graph import Graph, topic_graph
from riftwatch.schemas.arrays import Bools, Int32s, Int64s

CORE_LINKS = 20_000


def search_core(
    finest: Level, known: Sequence[Split], effort: float, min_share: float, seed: int
) -> Iterator[Split]:
    """Extend each split of the core to the whole graph, unless it is like a `known` one.

    Diffuse camps show in the whole graph before they show in its core. So while no known split
    beats one block, a spectral split of the whole graph is tried too.
    """
    if all(old.evidence <= 0 for old in known):
        yield descend(finest, spectral_sides(finest, np.random.default_rng(seed)))
    core = busiest_core(finest, CORE_LINKS)
    if len(nodes := core.accounts) < 4:
        return
    for split in search(finest_level(core), effort, min_share, seed):
        if split.evidence > 0 and not any(alike(split.side, old.side[nodes]) for old in known):
            labels = np.full(len(finest.volumes), UNKNOWN, np.int8)
            labels[nodes] = split.side
            yield descend(finest, with_newcomers(finest, labels))


def busiest_core(finest: Level, links: int) -> Graph:
    """The first so many links among the nodes of highest degree. Its accounts are node numbers."""
    starts, neighbours, _ = finest.links
    nodes = np.argsort((-finest.volumes).clip(-(2**15)).astype(np.int16), kind="stable")
    ends = np.empty((2, links), np.int32)
    found = _first_links(starts, neighbours, nodes, np.zeros(len(nodes), np.bool_), ends)
    table, places = np.unique(ends[:, :found], return_inverse=True)
    sources, targets = places.astype(np.int32)
    return topic_graph(sources, targets, table.astype(np.uint64))


@kernel
def _first_links(
    starts: Int64s, neighbours: Int32s, nodes: Int64s, is_taken: Bools, ends: Int32s
) -> int:
    """Take the nodes in order, each with its links to the earlier ones, until `ends` is full."""
    found = 0
    for node in nodes:
        is_taken[node] = True
        for entry in range(starts[node], starts[node + 1]):
            if is_taken[neighbours[entry]]:
                ends[0, found], ends[1, found] = node, neighbours[entry]
                found += 1
                if found == ends.shape[1]:
                    return found
    return found
