"""Coarser views of a graph, whose nodes are groups of accounts that change camp together."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.camps.names import UNKNOWN
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s

SHRINKAGE = 0.9  # Coarsening stops when a level would keep more than this share of the nodes.


class Rows(NamedTuple):
    """A sparse matrix of counts. Where `counts` is empty, every entry is 1."""

    starts: Int64s
    columns: Int32s
    counts: Int32s


class Level(NamedTuple):
    """A coarsened graph. It keeps each group's degrees, so description lengths stay exact."""

    links: Rows  # the number of links to each other group
    census: Rows  # each group's degree histogram, with a column for each distinct degree
    volumes: Int64s  # sums of degrees
    ranks: int  # how many distinct degrees the graph has


def finest_level(graph: Graph) -> Level:
    """Make the level in which each account is a group of its own."""
    degrees = graph.degrees
    rank, ranks = renumber(degrees)
    ones = np.empty(0, np.int32)
    census = Rows(np.arange(len(degrees) + 1), rank, ones)
    return Level(Rows(graph.starts, graph.neighbours, ones), census, degrees, ranks)


def renumber(labels: Int32s | Int64s) -> tuple[Int32s, int]:
    """The labels as 0, 1, 2, ... in the same order, and how many there are."""
    is_used = np.zeros(labels.max() + 1, np.bool_)
    is_used[labels] = True
    used, numbers = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
    numbers[used] = np.arange(len(used), dtype=np.int32)
    return numbers.take(labels), len(used)


def fold_leaves(finest: Level) -> tuple[Level, Int32s]:
    """Merge each leaf into its only neighbour. Return that level and each account's group."""
    starts, neighbours, _ = finest.links
    nodes = np.arange(len(finest.volumes), dtype=np.int32)
    groups, count = renumber(np.where(finest.volumes == 1, neighbours[starts[:-1]], nodes))
    if count > SHRINKAGE * len(nodes):
        return finest, nodes
    return contract(finest, groups, count), groups


def patches(level: Level, colours: Int8s) -> tuple[Int32s, int]:
    """Label the connected components of nodes that share a colour, and count them."""
    groups = np.full(len(colours), -1, np.int32)
    return groups, _flood(level.links, colours, groups, np.zeros_like(groups))


def with_newcomers(finest: Level, known: Int8s) -> Int8s:
    """Give each UNKNOWN account its neighbours' commonest label, breadth-first from known ones."""
    labels, newcomers = known.copy(), np.flatnonzero(known == UNKNOWN)
    queue, queued = np.empty_like(newcomers), np.zeros(len(labels), np.bool_)
    votes = np.zeros(known.max() + 1, np.int64)
    starts, neighbours, _ = finest.links
    _place_newcomers(starts, neighbours, labels, newcomers, queue, queued, votes)
    return labels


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
    """Like `contract`, but return None if the links would take more than `room` entries."""
    members = by_group(groups, count)
    links = _merged(level.links, members, groups, count, room, loops=False)
    if links is None:
        return None
    ranks, room = np.arange(level.ranks, dtype=np.int32), len(level.census.columns)
    census = _merged(level.census, members, ranks, level.ranks, room, loops=True)
    assert census
    return Level(links, census, group_volumes(level, groups, count), level.ranks)


def group_volumes(level: Level, groups: Int32s, count: int) -> Int64s:
    volumes = np.zeros(count, np.int64)
    np.add.at(volumes, groups, level.volumes)
    return volumes


def by_group(groups: Int32s, count: int) -> Rows:
    """The nodes of each group, ascending."""
    members = Rows(np.zeros(count + 1, np.int64), np.empty_like(groups), np.empty(0, np.int32))
    _sort_members(groups, members.starts, members.columns)
    return members


@kernel
def fetch_rows_ahead(
    starts: Int64s, columns: Int32s, labels: Int32s, order: Int32s, now: int
) -> None:
    """Start fetching the rows that come soon after `order[now]`, and their columns' labels."""
    last = len(order) - 1
    prefetch(starts, order[min(now + AHEAD, last)])
    prefetch(columns, starts[order[min(now + AHEAD // 2, last)]])
    coming = order[min(now + AHEAD // 6, last)]
    for entry in range(starts[coming], min(starts[coming + 1], starts[coming] + AHEAD)):
        prefetch(labels, columns[entry])


def _merged(
    rows: Rows, members: Rows, column_groups: Int32s, width: int, room: int, *, loops: bool
) -> Rows | None:
    room = min(room, (len(members.starts) - 1) * width)
    merged = Rows(np.zeros_like(members.starts), np.empty(room, np.int32), np.empty(room, np.int32))
    fits = _merge_rows(rows, members, column_groups, loops, merged, np.full(width, -1, np.int32))
    return merged if fits else None  # The unused tail is never touched, so it takes no memory.


@kernel
def _sort_members(groups: Int32s, starts: Int64s, nodes: Int32s) -> None:
    for group in groups:
        starts[group] += 1
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    for node in range(len(groups) - 1, -1, -1):
        starts[groups[node]] -= 1
        nodes[starts[groups[node]]] = node


@kernel
def _merge_rows(
    rows: Rows, members: Rows, column_groups: Int32s, loops: bool, merged: Rows, places: Int32s
) -> bool:
    """Sum rows and columns by group, if there is room."""
    starts, columns, counts = rows
    member_starts, order, _ = members
    merged_starts, merged_columns, merged_counts = merged
    end = 0
    for group in range(len(member_starts) - 1):
        start = end
        for index in range(member_starts[group], member_starts[group + 1]):
            fetch_rows_ahead(starts, columns, column_groups, order, index)
            prefetch(counts, starts[order[min(index + AHEAD // 2, len(order) - 1)]])
            for entry in range(starts[order[index]], starts[order[index] + 1]):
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
            fetch_rows_ahead(starts, columns, groups, queue, head)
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


@kernel
def _place_newcomers(
    starts: Int64s,
    neighbours: Int32s,
    labels: Int8s,
    newcomers: Int64s,
    queue: Int64s,
    queued: Bools,
    votes: Int64s,
) -> None:
    head = tail = 0
    for node in newcomers:
        for entry in range(starts[node], starts[node + 1]):
            if labels[neighbours[entry]] != UNKNOWN:
                queue[tail], queued[node] = node, True
                tail += 1
                break
    while head < tail:
        node = queue[head]
        head += 1
        vote = 3  # A tie goes to the first neighbour, so that it favours no name.
        for entry in range(starts[node], starts[node + 1]):
            other = neighbours[entry]
            if labels[other] != UNKNOWN:
                votes[labels[other]] += vote
                vote = 2
            elif not queued[other]:
                queue[tail], queued[other] = other, True
                tail += 1
        labels[node] = 0
        for label in range(1, len(votes)):
            if votes[label] > votes[labels[node]]:
                labels[node] = label
        for label in range(len(votes)):
            votes[label] = 0
