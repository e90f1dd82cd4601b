"""Coarser views of a graph, whose nodes are groups of accounts that change camp together."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int8s, Int32s, Int64s

SHRINKAGE = 0.9  # A level that keeps more of the nodes than this is not worth its cost.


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
    rank, ranks = renumber(degrees)
    ones = np.empty(0, np.int32)
    census = Rows(np.arange(len(degrees) + 1), rank, ones)
    return Level(Rows(graph.starts, graph.neighbours, ones), census, degrees, ranks)


def renumber(labels: Int32s | Int64s) -> tuple[Int32s, int]:
    """The labels as 0, 1, 2, ... in the same order, and how many there are."""
    used = np.bincount(labels).nonzero()[0]
    numbers = np.empty(used[-1] + 1, np.int32)
    numbers[used] = np.arange(len(used), dtype=np.int32)
    return numbers[labels], len(used)


def fold_leaves(finest: Level) -> tuple[Level, Int32s]:
    """The level where each account takes in those that link to it alone, and who went where."""
    starts, neighbours, _ = finest.links
    nodes = np.arange(len(finest.volumes), dtype=np.int32)
    groups, count = renumber(np.where(finest.volumes == 1, neighbours[starts[:-1]], nodes))
    if count > SHRINKAGE * len(nodes):
        return finest, nodes
    return contract(finest, groups, count), groups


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
    coarse = contract_within(level, groups, count, len(level.links.columns))
    assert coarse
    return coarse


def contract_within(level: Level, groups: Int32s, count: int, room: int) -> Level | None:
    """The same, or None if its links would take more than `room` entries."""
    links = _merged(level.links, groups, count, groups, count, room, loops=False)
    if links is None:
        return None
    ranks, room = np.arange(level.ranks, dtype=np.int32), len(level.census.columns)
    census = _merged(level.census, groups, count, ranks, level.ranks, room, loops=True)
    assert census
    return Level(links, census, group_volumes(level, groups, count), level.ranks)


def group_volumes(level: Level, groups: Int32s, count: int) -> Int64s:
    volumes = np.zeros(count, np.int64)
    np.add.at(volumes, groups, level.volumes)
    return volumes


def _merged(
    rows: Rows,
    groups: Int32s,
    count: int,
    column_groups: Int32s,
    width: int,
    room: int,
    *,
    loops: bool,
) -> Rows | None:
    room = min(room, count * width)
    merged = Rows(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int32))
    first, following = np.full(count, -1, np.int32), np.empty_like(groups)
    places = np.full(width, -1, np.int64)
    fits = _merge_rows(rows, groups, column_groups, loops, merged, first, following, places)
    return merged if fits else None  # Memory past the last row is never touched, and costs nothing.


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
) -> bool:
    """Sum rows and columns by group, if there is room. `first` and `following` chain members."""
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
                    if end == len(merged_columns):
                        return False
                    places[column] = end
                    merged_columns[end] = column
                    merged_counts[end] = count
                    end += 1
            row = following[row]
        merged_starts[group + 1] = end
    return True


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
