"""A topic's graph: undirected, simple, connected, and the same in whatever order its links come."""

from dataclasses import dataclass

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Int8s, Int32s, Int64s, UInt32s, UInt64s

# With more table entries than this for each link, sorting the links beats a pass over the table.
_SPARSE_TABLE = 16


@dataclass(frozen=True, eq=False)
class Graph:
    """Node v is `accounts[v]`, and its neighbours are `neighbours[starts[v] : starts[v + 1]]`.

    Accounts ascend, and so do each node's neighbours. Every link is stored at both of its ends.
    """

    accounts: UInt64s
    starts: Int64s
    neighbours: Int32s
    outside: int = 0  # accounts that had links only in smaller components

    @property
    def degrees(self) -> Int64s:
        return self.starts[1:] - self.starts[:-1]


def topic_graph(sources: Int32s, targets: Int32s, accounts: UInt64s) -> Graph:
    """The largest component of the links, without direction, loops or repeats.

    `sources` and `targets` index `accounts`, whose other entries are ignored. Of two equally large
    components, the one with the lowest account is taken. The peak is 16 bytes a link.
    """
    if len(accounts) > _SPARSE_TABLE * len(sources):
        used, ends = np.unique(np.concatenate((sources, targets)), return_inverse=True)
        sources, targets = ends.astype(np.int32).reshape(2, -1)
        accounts = accounts[used]
    members, outside = _largest_component(sources, targets, accounts)
    node_of = np.full(len(accounts), -1, np.int32)
    node_of[members] = np.arange(len(members), dtype=np.int32)
    pairs = np.empty(len(sources), np.int64)
    pairs = pairs[: _pack_pairs(sources, targets, node_of, pairs)]
    pairs.sort()
    starts = np.zeros(len(members) + 1, np.int64)
    pairs = pairs[: _drop_repeats(pairs, starts[1:])]
    np.cumsum(starts, out=starts)
    neighbours = np.empty(2 * len(pairs), np.int32)
    _fill_rows(pairs, starts.astype(np.uint32), neighbours)
    return Graph(accounts[members], starts, neighbours, outside)


def group_links(graph: Graph, groups: Int8s, count: int) -> Int64s:
    """Links between each pair of groups: symmetric, with a link inside a group counted once."""
    links = np.zeros((count, count), np.int64)
    _count_links(graph.starts, graph.neighbours, groups, links)
    links += links.T - np.diag(links.diagonal())
    return links


def _largest_component(sources: Int32s, targets: Int32s, accounts: UInt64s) -> tuple[Int64s, int]:
    """Its members' places in the table, in order of account, and the size of all the others."""
    roots = np.arange(len(accounts), dtype=np.int32)
    _join_components(sources, targets, roots)
    sizes = np.bincount(roots)
    largest = sizes.max(initial=0)
    if largest < 2:
        return np.empty(0, np.int64), 0
    members = np.flatnonzero((sizes == largest)[roots])
    members = members[np.argsort(accounts[members])]
    if len(members) > largest:
        members = members[roots[members] == roots[members[0]]]
    return members, int(sizes[sizes > 1].sum() - largest)


@kernel
def _join_components(sources: Int32s, targets: Int32s, roots: Int32s) -> None:
    """Union-find with path halving. Leaves each entry pointing at its component's first."""
    for link in range(len(sources)):
        a, b = roots[sources[link]], roots[targets[link]]
        while a != b:
            if a < b:
                a, b = b, a
            above = roots[a]
            roots[a] = b if above == a else roots[above]
            a = roots[a]
    for entry in range(len(roots)):
        roots[entry] = roots[roots[entry]]


@kernel
def _pack_pairs(sources: Int32s, targets: Int32s, node_of: Int32s, pairs: Int64s) -> int:
    """Write each link of the component as one integer, lower node first. Returns their number."""
    count = 0
    for link in range(len(sources)):
        a, b = node_of[sources[link]], node_of[targets[link]]
        if a != b:  # Both are -1 outside the component.
            pairs[count] = (min(a, b) << 32) | max(a, b)
            count += 1
    return count


@kernel
def _drop_repeats(pairs: Int64s, degrees: Int64s) -> int:
    """Move the distinct sorted pairs to the front and count degrees. Returns their number."""
    count = 0
    for pair in pairs:
        if count == 0 or pair != pairs[count - 1]:
            pairs[count] = pair
            count += 1
            degrees[pair >> 32] += 1
            degrees[pair & 0xFFFFFFFF] += 1
    return count


@kernel
def _fill_rows(pairs: Int64s, free: UInt32s, neighbours: Int32s) -> None:
    """Sorted pairs reach each row in ascending order, so the rows need no sorting."""
    for pair in pairs:
        low, high = pair >> 32, pair & 0xFFFFFFFF
        neighbours[free[low]] = high
        free[low] += 1
        neighbours[free[high]] = low
        free[high] += 1


@kernel
def _count_links(starts: Int64s, neighbours: Int32s, groups: Int8s, links: Int64s) -> None:
    for node in range(len(groups)):
        for entry in range(starts[node], starts[node + 1]):
            if neighbours[entry] > node:
                break
            links[groups[node], groups[neighbours[entry]]] += 1
