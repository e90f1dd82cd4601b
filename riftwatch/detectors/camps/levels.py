"""Coarser views of a graph, whose nodes are groups of accounts that change camp together."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int8s, Int32s, Int64s

_CLUSTER_SWEEPS = 3
_SHRINKAGE = 0.9  # A level that keeps more of the nodes than this is not worth its cost.
_LARGE = 1 << 20  # link ends


class Rows(NamedTuple):
    """A sparse matrix of counts. Where `counts` is empty, every entry is 1."""

    starts: Int64s
    columns: Int32s
    counts: Int32s


class Level(NamedTuple):
    """All that the description length needs to know of each group, so it is exact at any level."""

    links: Rows  # to each other group
    census: Rows  # accounts of each degree, by the degree's rank
    volumes: Int64s  # sums of degrees
    ranks: int  # how many distinct degrees the graph has


def finest_level(graph: Graph) -> Level:
    """Each account as a group of its own."""
    degrees = graph.degrees
    rank, ranks = _renumber(degrees)
    ones = np.empty(0, np.int32)
    census = Rows(np.arange(len(degrees) + 1), rank, ones)
    return Level(Rows(graph.starts, graph.neighbours, ones), census, degrees, ranks)


def _renumber(labels: Int32s | Int64s) -> tuple[Int32s, int]:
    """The labels as 0, 1, 2, ... in the same order, and how many there are."""
    used = np.bincount(labels).nonzero()[0]
    numbers = np.empty(used[-1] + 1, np.int32)
    numbers[used] = np.arange(len(used), dtype=np.int32)
    return numbers[labels], len(used)


def fold_leaves(finest: Level) -> tuple[Level, Int32s]:
    """The level where each account takes in those that link to it alone, and who went where."""
    starts, neighbours, _ = finest.links
    nodes = np.arange(len(finest.volumes), dtype=np.int32)
    groups, count = _renumber(np.where(finest.volumes == 1, neighbours[starts[:-1]], nodes))
    if count > _SHRINKAGE * len(nodes):
        return finest, nodes
    return contract(finest, groups, count), groups


def coarsen(level: Level, side: Int8s, random: np.random.Generator) -> tuple[Level, Int32s] | None:
    """The next level up, of communities within a side, and each node's. None at the top."""
    groups, count = _communities(level, side, random)
    if not 2 <= count <= _SHRINKAGE * len(groups):
        return None
    coarse = contract(level, groups, count)
    # All levels are held at once, so a large one must have shed half of the links below it.
    while len(coarse.links.columns) > max(_LARGE, len(level.links.columns) // 2):
        merged, count = _communities(coarse, lift(side, groups, count), random)
        if not 2 <= count <= _SHRINKAGE * len(merged):
            break
        groups = merged[groups]
        del coarse
        coarse = contract(level, groups, count)
    return coarse, groups


def _communities(level: Level, side: Int8s, random: np.random.Generator) -> tuple[Int32s, int]:
    """Small communities, by one round of the Louvain method (Blondel et al. 2008)."""
    size = len(level.volumes)
    groups = np.arange(size, dtype=np.int32)
    scratch = np.zeros((2, size + 1), np.int32)
    order = random.permutation(size)
    _join_neighbours(
        level.links, level.volumes, side, order, groups, level.volumes.copy(), *scratch
    )
    return _renumber(groups)


def patches(level: Level, colours: Int8s) -> tuple[Int32s, int]:
    """Each connected stretch of one colour."""
    groups = np.full(len(colours), -1, np.int32)
    return groups, _flood(level.links, colours, groups, np.empty_like(groups))


def lift(side: Int8s, groups: Int32s, count: int) -> Int8s:
    """The side of each group, where no group spans both."""
    lifted = np.empty(count, np.int8)
    lifted[groups] = side
    return lifted


def contract(level: Level, groups: Int32s, count: int) -> Level:
    """The level whose nodes are these groups."""
    volumes = np.bincount(groups, level.volumes, count).astype(np.int64)
    ranks = np.arange(level.ranks, dtype=np.int32)
    links = _merged(level.links, groups, count, groups, count, loops=False)
    census = _merged(level.census, groups, count, ranks, level.ranks, loops=True)
    return Level(links, census, volumes, level.ranks)


def _merged(
    rows: Rows, groups: Int32s, count: int, column_groups: Int32s, width: int, *, loops: bool
) -> Rows:
    room = min(len(rows.columns), count * width)
    merged = Rows(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int32))
    first, following = np.full(count, -1, np.int32), np.empty_like(groups)
    places = np.full(width, -1, np.int64)
    _merge_rows(rows, groups, column_groups, loops, merged, first, following, places)
    return merged  # Memory past the last row is never touched, so it costs nothing.


@kernel
def _merge_rows(
    rows: Rows,
    groups: Int32s,
    column_groups: Int32s,
    loops: bool,
    merged: Rows,
    first: Int32s,
    following: Int32s,
    places: Int64s,
) -> None:
    """Sum rows and columns by group. `first` and `following` chain each group's members."""
    starts, columns, counts = rows
    merged_starts, merged_columns, merged_counts = merged
    for row in range(len(groups) - 1, -1, -1):
        following[row] = first[groups[row]]
        first[groups[row]] = row
    end = 0
    for group in range(len(first)):
        start = end
        row = first[group]
        while row >= 0:
            for entry in range(starts[row], starts[row + 1]):
                column = column_groups[columns[entry]]
                count = counts[entry] if len(counts) else 1
                if places[column] >= start:
                    merged_counts[places[column]] += count
                elif loops or column != group:
                    places[column] = end
                    merged_columns[end] = column
                    merged_counts[end] = count
                    end += 1
            row = following[row]
        merged_starts[group + 1] = end


@kernel
def _join_neighbours(
    links: Rows,
    volumes: Int64s,
    side: Int8s,
    order: Int64s,
    groups: Int32s,
    group_volumes: Int64s,
    ties: Int32s,
    touched: Int32s,
) -> None:
    """Move each node in turn to the neighbouring group of its side that raises modularity most.

    A group is numbered after the node that it began with, so it has that node's side.
    """
    starts, columns, counts = links
    total = 0
    for volume in volumes:
        total += volume
    for _ in range(_CLUSTER_SWEEPS):
        for node in order:
            found = 0
            for entry in range(starts[node], starts[node + 1]):
                group = groups[columns[entry]]
                touched[found] = group
                found += ties[group] == 0
                ties[group] += counts[entry] if len(counts) else 1
            best = groups[node]
            group_volumes[best] -= volumes[node]
            share = volumes[node] / total
            best_gain = ties[best] - share * group_volumes[best]
            for index in range(found):
                group = touched[index]
                gain = ties[group] - share * group_volumes[group]
                ties[group] = 0
                if gain > best_gain and side[group] == side[node]:
                    best, best_gain = group, gain
            groups[node] = best
            group_volumes[best] += volumes[node]


@kernel
def _flood(links: Rows, colours: Int8s, groups: Int32s, queue: Int32s) -> int:
    starts, columns, _ = links
    count = head = tail = 0
    for origin in range(len(groups)):
        if groups[origin] >= 0:
            continue
        groups[origin] = count
        queue[tail] = origin
        tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for entry in range(starts[node], starts[node + 1]):
                other = columns[entry]
                if groups[other] < 0 and colours[other] == colours[origin]:
                    groups[other] = count
                    queue[tail] = other
                    tail += 1
        count += 1
    return count
