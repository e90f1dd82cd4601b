"""Communities by the Louvain method (Blondel et al. 2008), and coarser levels made of them."""

import numpy as np

from riftwatch.detectors.camps.levels import (
    SHRINKAGE,
    Level,
    Rows,
    by_group,
    contract,
    contract_within,
    fetch_rows_ahead,
    group_volumes,
    lift,
    renumber,
)
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s

_SWEEPS = 3
_LARGE = 1 << 20  # link ends


def louvain(level: Level, random: np.random.Generator) -> Int32s:
    """Each node's community. Every level is settled again on the way back from the coarsest."""
    size = len(level.volumes)
    groups = np.arange(size, dtype=np.int32)
    if coarser := coarsen(level, np.zeros(size, np.int8), random):
        coarse_level, coarse_nodes = coarser
        groups = louvain(coarse_level, random)[coarse_nodes]
    return settle(level, groups)


def settle(level: Level, groups: Int32s, sweeps: int = _SWEEPS) -> Int32s:
    """Move single nodes between these groups to raise modularity, and number the groups anew."""
    groups, size = renumber(groups)[0], len(groups)
    nodes, sides = np.arange(size, dtype=np.int32), np.zeros(size, np.int8)
    totals = group_volumes(level, groups, size)
    _join_neighbours(
        level.links, level.volumes, sides, nodes, nodes, groups, totals, sweeps, *_scratch(size)
    )
    return renumber(groups)[0]


def coarsen(level: Level, side: Int8s, random: np.random.Generator) -> tuple[Level, Int32s] | None:
    """Return the level of communities within each side, and each node's community, or None."""
    size = len(side)
    nodes = np.arange(size, dtype=np.int32)
    groups, count = _joined(level, side, nodes, size, random.permutation(nodes))
    if not 2 <= count <= SHRINKAGE * size:
        return None
    # All levels are in memory at once, so a large level may keep only an eighth of the links.
    room = max(_LARGE, int(level.links.starts[-1]) // 8)
    while not (coarse := contract_within(level, groups, count, room)):
        order = by_group(random.permutation(nodes[:count])[groups], count).columns
        merged, fewer = _joined(level, side, groups, count, order)
        if not 2 <= fewer <= SHRINKAGE * count:
            return contract(level, groups, count), groups
        groups, count = merged, fewer
    return coarse, groups


def _joined(
    level: Level, side: Int8s, units: Int32s, count: int, order: Int32s
) -> tuple[Int32s, int]:
    """Run one Louvain round. A unit's nodes move together, and are adjacent in `order`."""
    groups, volumes = units.copy(), group_volumes(level, units, count)
    scratch = _scratch(len(units))
    sides, totals = lift(side, units, count), volumes.copy()
    _join_neighbours(
        level.links, volumes, sides, units[order], order, groups, totals, _SWEEPS, *scratch
    )
    return renumber(groups)


def _scratch(size: int) -> tuple[Int32s, Int32s, Int32s, Bools]:
    ties, touched, seen = np.zeros((3, size + 1), np.int32)
    return ties, touched, seen, np.ones(size, np.bool_)


@kernel
def _join_neighbours(
    links: Rows,
    volumes: Int64s,
    side: Int8s,
    units: Int32s,
    order: Int32s,
    groups: Int32s,
    totals: Int64s,
    sweeps: int,
    ties: Int32s,
    touched: Int32s,
    seen: Int32s,
    is_due: Bools,
) -> None:
    """Move each unit in turn to the neighbouring group of its side that raises modularity most.

    A group is numbered after the unit that it began with, so it has that unit's side. `totals`
    has the volume of each group. A unit is looked at again only once a neighbour has moved, as in
    the Leiden method (Traag et al. 2019).
    """
    starts, columns, counts = links
    whole, moving, last = 0, len(volumes), len(order) - 1
    for volume in volumes:
        whole += volume
    for sweep in range(1, sweeps + 1):
        end, has_moved = 0, False
        while end <= last:
            prefetch(volumes, units[min(end + AHEAD, last)])
            prefetch(totals, groups[order[min(end + AHEAD // 2, last)]])
            first, unit, own = end, units[end], groups[order[end]]
            due = False
            while end <= last and units[end] == unit:
                due |= is_due[order[end]]
                end += 1
            if not due:
                continue
            for index in range(first, end):
                groups[order[index]] = moving
            found, ties[moving] = 0, 1  # Links inside the unit tie it to no group.
            for index in range(first, end):
                prefetch(groups, order[min(index + AHEAD, last)])
                fetch_rows_ahead(starts, columns, groups, order, index)
                prefetch(counts, starts[order[min(index + AHEAD // 2, last)]])
                row = range(starts[order[index]], starts[order[index] + 1])
                for entry in row:
                    seen[entry - row.start] = group = groups[columns[entry]]
                    prefetch(ties, group)
                    prefetch(totals, group)
                for entry in row:
                    group = seen[entry - row.start]
                    touched[found] = group
                    found += ties[group] == 0
                    ties[group] += counts[entry] if len(counts) else 1
            totals[own] -= volumes[unit]
            share, best = volumes[unit] / whole, own
            best_gain = ties[best] - share * totals[best]
            for index in range(found):
                group = touched[index]
                gain = ties[group] - share * totals[group]
                ties[group] = 0
                if gain > best_gain and side[group] == side[unit]:
                    best, best_gain, has_moved = group, gain, True
            totals[best] += volumes[unit]
            for index in range(first, end):
                if best != own and sweep < sweeps:
                    for entry in range(starts[order[index]], starts[order[index] + 1]):
                        is_due[columns[entry]] = True
            for index in range(first, end):
                groups[order[index]], is_due[order[index]] = best, False
        if not has_moved:
            return
