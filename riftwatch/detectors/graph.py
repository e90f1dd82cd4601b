"""A topic's graph: undirected, simple, connected, and the same in whatever order its links come."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riftwatch.detectors.accounts import Lookup, Subset
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s, UInt32s, UInt64s

# With more table entries than this for each link, sorting the links beats a pass over the table.
_SPARSE_TABLE = 16
_LOW_BITS = (1 << 32) - 1
# An entry's two values share a row of one array, so that one cache miss fetches both.
_ROOT, _LOWER = 0, 1
_NODE, _FREE = 0, 1


@dataclass(frozen=True, eq=False)
class Graph:
    """Node v is `accounts[v]`, and its neighbours are `neighbours[starts[v] : starts[v + 1]]`.

    Accounts ascend, and so do each node's neighbours. Every link is stored at both of its ends.
    """

    members: Subset
    starts: Int64s
    neighbours: Int32s
    outside: int = 0  # accounts that had links only in smaller components

    @cached_property
    def accounts(self) -> UInt64s:
        return self.members.accounts()

    @property
    def degrees(self) -> Int64s:
        return self.starts[1:] - self.starts[:-1]


def topic_graph(sources: Int32s, targets: Int32s, accounts: UInt64s) -> Graph:
    """`pair_graph` for links whose ends index `accounts`, which may be in any order."""
    table, ranks = ranked(accounts)
    rank_pairs(pairs := link_pairs(sources, targets), ranks)
    return pair_graph(pairs, table)


def ranked(accounts: UInt64s) -> tuple[UInt64s, Int32s]:
    """The accounts in ascending order, and the rank that each one has there."""
    table = np.sort(accounts)
    return table, Lookup(table).places(accounts)


def link_pairs(sources: Int32s, targets: Int32s) -> Int64s:
    pairs = sources.astype(np.int64)
    pairs <<= 32
    pairs |= targets
    return pairs


@kernel
def rank_pairs(pairs: Int64s, ranks: Int32s) -> None:
    """Replace the two halves of each integer by their ranks, with the lower rank first."""
    for link in range(len(pairs)):
        coming = pairs[min(link + AHEAD, len(pairs) - 1)]
        prefetch(ranks, coming >> 32)
        prefetch(ranks, coming & _LOW_BITS)
        a, b = np.int64(ranks[pairs[link] >> 32]), np.int64(ranks[pairs[link] & _LOW_BITS])
        pairs[link] = (min(a, b) << 32) | max(a, b)


def pair_graph(pairs: Int64s, table: UInt64s) -> Graph:
    """The largest component of the links, without direction, loops or repeats.

    `pairs` come from `rank_pairs`, and `table` ascends. Of two equally large components, the one
    with the lowest account is taken. The graph reuses the buffer of `pairs`, which must have
    no other view. This keeps peak memory near 8 bytes a link.
    """
    if len(table) > _SPARSE_TABLE * len(pairs):
        used, ends = np.unique(np.append(pairs >> 32, pairs & _LOW_BITS), return_inverse=True)
        pairs, table = (ends[: len(pairs)] << 32) | ends[len(pairs) :], table[used]
    pairs.sort()
    entries = np.zeros((len(table), 2), np.uint32)
    sizes = np.zeros(len(table), np.int32)
    distinct = _join_components(pairs, entries, sizes)
    is_member, outside = _largest_component(entries[:, _ROOT], sizes)
    places, higher = np.flatnonzero(is_member), sizes
    higher[:] = 0
    links = _keep_higher_ends(pairs[:distinct], is_member, pairs.view(np.int32), higher)
    pairs.resize(links, refcheck=False)
    starts, neighbours = np.zeros(len(places) + 1, np.int64), pairs.view(np.int32)
    _spread_rows(places, higher, entries, starts, neighbours)
    return Graph(Subset.of(table, places), starts, neighbours, outside)


def group_links(graph: Graph, groups: Int8s, count: int) -> Int64s:
    """Links between each pair of groups: symmetric, with a link inside a group counted once."""
    links = np.zeros((count, count), np.int64)
    _count_links(graph.starts, graph.neighbours, groups, links)
    links += links.T - np.diag(links.diagonal())
    return links


def _largest_component(roots: UInt32s, sizes: Int32s) -> tuple[Bools, int]:
    """Return a mask of the largest component, and the number of accounts in the other ones."""
    if not sizes.any():
        return np.zeros(len(roots), np.bool_), 0
    largest = int(sizes.argmax())
    return roots == largest, int(sizes.sum() + np.count_nonzero(sizes) - sizes[largest] - 1)


@kernel
def _join_components(pairs: Int64s, entries: UInt32s, sizes: Int32s) -> int:
    """Move the distinct sorted pairs to the front, and return their number.

    Each entry gets its count of lower neighbours and its component's first entry, by union-find
    with path halving. `sizes` gets, at that first entry, the number of the component's others.
    """
    for entry in range(len(entries)):
        entries[entry, _ROOT] = entry
    count = 0
    for link in range(len(pairs)):
        prefetch(entries, pairs[min(link + AHEAD, len(pairs) - 1)] & _LOW_BITS)
        pair = pairs[link]
        low, high = pair >> 32, pair & _LOW_BITS
        if low == high or (count and pair == pairs[count - 1]):
            continue
        pairs[count] = pair
        count += 1
        entries[high, _LOWER] += 1
        a, b = entries[low, _ROOT], entries[high, _ROOT]
        while a != b:
            if a < b:
                a, b = b, a
            above = entries[a, _ROOT]
            entries[a, _ROOT] = b if above == a else entries[above, _ROOT]
            a = entries[a, _ROOT]
        entries[low, _ROOT] = entries[high, _ROOT] = a
    for entry in range(len(entries)):
        entries[entry, _ROOT] = root = entries[entries[entry, _ROOT], _ROOT]
        sizes[root] += root != entry
    return count


@kernel
def _keep_higher_ends(pairs: Int64s, is_member: Bools, ends: Int32s, higher: Int32s) -> int:
    """List the higher end of each of the component's links, and count them at the lower."""
    count = 0
    for pair in pairs:
        if is_member[pair >> 32]:
            ends[count] = pair & _LOW_BITS
            higher[pair >> 32] += 1
            count += 1
    return count


@kernel
def _spread_rows(
    places: Int64s, higher: Int32s, entries: UInt32s, starts: Int64s, neighbours: Int32s
) -> None:
    """Turn the list of higher ends, in the first half of `neighbours`, into whole rows.

    It works backwards, so it overwrites nothing unread and each row comes out sorted.
    """
    for node, place in enumerate(places):
        free = starts[node] + entries[place, _LOWER]
        entries[place, _NODE], entries[place, _FREE] = node, free
        starts[node + 1] = free + higher[place]
    link = len(neighbours) // 2
    for node in range(len(places) - 1, -1, -1):
        end = starts[node + 1]
        for entry in range(end - 1, end - 1 - higher[places[node]], -1):
            link -= 1
            prefetch(entries, neighbours[max(link - 2 * AHEAD, 0)])
            prefetch(neighbours, entries[neighbours[max(link - AHEAD, 0)], _FREE])
            other = neighbours[link]
            neighbours[entry] = entries[other, _NODE]
            entries[other, _FREE] -= 1
            neighbours[entries[other, _FREE]] = node


@kernel
def _count_links(starts: Int64s, neighbours: Int32s, groups: Int8s, links: Int64s) -> None:
    for node in range(len(groups)):
        for entry in range(starts[node], starts[node + 1]):
            if neighbours[entry] > node:
                break
            links[groups[node], groups[neighbours[entry]]] += 1
