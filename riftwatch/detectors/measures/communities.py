"""The groups of greatest modularity, whatever the parties (Garcia et al., B.2)."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.measures.layer import Layer, among, membership, strengths
from riftwatch.detectors.measures.modularity import modularity
from riftwatch.detectors.measures.uncertainty import Estimate
from riftwatch.schemas.arrays import Int64s

_MOST_RUNS = 10
_LINKS_IN_ALL_RUNS = 60_000
_LEAST_GAIN = 1e-4


def find_communities(layer: Layer, seed: int) -> tuple[Int64s, Estimate] | None:
    """Each account's community, and their directed modularity. None without links.

    It is the best of up to ten runs of the directed Louvain method (Dugué and Perez 2015).
    Communities are numbered from 0 by size, and an account without links has -1.
    """
    linked = np.flatnonzero(strengths(layer))
    links = among(layer, linked)
    random = np.random.default_rng(seed)
    runs = np.clip(_LINKS_IN_ALL_RUNS // max(links.nnz, 1), 1, _MOST_RUNS) if links.nnz else 0
    found = [_louvain(links, random) for _ in range(runs)]
    scored = [(groups, score) for groups in found if (score := modularity(links, groups))]
    if not scored:
        return None
    groups, score = max(scored, key=lambda run: run[1].value)
    communities = np.full(layer.shape[0], -1)
    communities[linked] = _by_size(groups)
    return communities, score


def _louvain(links: Layer, random: np.random.Generator) -> Int64s:
    """Move nodes between groups, make each group a node, and repeat while Q grows."""
    order = np.random.RandomState(random.integers(2**31)).permutation(links.shape[0])
    links, groups, gain = among(links, order), np.argsort(order), 1.0
    while gain > _LEAST_GAIN:
        moved, gain = _moved_nodes(links)
        names, moved = np.unique(moved, return_inverse=True)
        members = membership(moved, len(names))
        links, groups = (members.T @ links @ members).tocsr(), moved[groups]
    return groups


def _moved_nodes(links: Layer) -> tuple[Int64s, float]:
    """Each node's group after one round of moves, and the gain in Q."""
    both = links + links.T
    rows, neighbours = both.indptr.astype(np.int64), both.indices.astype(np.int64)
    groups, sent, received = np.arange(len(rows) - 1), links.sum(axis=1), links.sum(axis=0)
    totals = np.stack([sent, received, np.zeros_like(sent)])
    gain = _move_nodes(rows, neighbours, both.data, sent, received, sent.sum(), groups, *totals)
    return groups, gain


@kernel
def _move_nodes(
    rows: Int64s,
    neighbours: Int64s,
    weights: Int64s,
    sent: Int64s,
    received: Int64s,
    total: int,
    groups: Int64s,
    group_sent: Int64s,
    group_received: Int64s,
    shared: Int64s,
) -> float:
    """Change `groups`, and return the gain in Q. `weights` counts the links in both directions.

    Node i adds (m w_ic - out_i in_c - in_i out_c) / m^2 to Q by joining group c, where w_ic is the
    weight between them. The numerator is an integer, so every platform makes the same moves.
    """
    gain, sweep_gain = 0.0, 1.0
    while sweep_gain > _LEAST_GAIN:
        sweep_gain = 0.0
        for node in range(len(groups)):
            own, out, into = groups[node], sent[node], received[node]
            group_sent[own] -= out
            group_received[own] -= into
            for link in range(rows[node], rows[node + 1]):
                if neighbours[link] != node:
                    shared[groups[neighbours[link]]] += weights[link]
            stay = total * shared[own] - out * group_received[own] - into * group_sent[own]
            best, most = own, stay
            for link in range(rows[node], rows[node + 1]):
                group = groups[neighbours[link]]
                join = (
                    total * shared[group] - out * group_received[group] - into * group_sent[group]
                )
                if join > most or (join == most > stay and group < best):
                    best, most = group, join
                shared[group] = 0
            groups[node] = best
            group_sent[best] += out
            group_received[best] += into
            sweep_gain += (most - stay) / (total * total)
        gain += sweep_gain
    return gain


def _by_size(groups: Int64s) -> Int64s:
    _, first, places, sizes = np.unique_all(groups)
    numbers: Int64s = np.argsort(np.lexsort((first, -sizes)))[places]
    return numbers
