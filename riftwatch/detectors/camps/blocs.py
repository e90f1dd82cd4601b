"""Blocs: communities of high modularity, merged until every two of them are divided.

Modularity alone finds groups in random graphs, and the shortest description cuts parties into
pieces. So modularity proposes the groups, and description length only merges or refuses them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.camps.communities import louvain, settle
from riftwatch.detectors.camps.length import block_length, split_length
from riftwatch.detectors.camps.levels import Level, contract, finest_level, renumber, with_newcomers
from riftwatch.detectors.camps.names import UNKNOWN
from riftwatch.detectors.graph import Graph, group_links
from riftwatch.schemas.arrays import Int8s, Int32s, Int64s, UInt8s
from riftwatch.schemas.limits import MAX_BLOCS

# The figures of a smaller bloc would come close to describing single people.
_FEWEST_ACCOUNTS = 10
_LEAST_SHARE = 0.02
_MOST_TABLED = 64  # groups; more than can each have _LEAST_SHARE
_MOST_ROUNDS = 4  # of settling and merging
_SEARCH_TURNOVER = 1 / 3
# New blocs replace the known ones only if they save this many more nats, and this share more.
_MARGIN_NATS, _MARGIN_SHARE = 10, 0.02
_DIGITS = np.arange(MAX_BLOCS.bit_length(), dtype=np.int8)[:, None]


class Blocs(NamedTuple):
    """A bloc's number is its name, so some numbers may be unused. A lone bloc has the number 0."""

    # Each account's number, as a row of bits for each binary digit. While there is only one bloc
    # these are the earlier blocs' numbers, so that they can return to the same people.
    labels: UInt8s
    links: Int64s  # between the blocs. A link inside one counts once, on the diagonal.
    sizes: Int64s
    turnover: float  # of the links since the last fresh search, as a sum of Jaccard distances

    def known(self, accounts: int) -> Int8s:
        """Each account's last bloc among several, or UNKNOWN."""
        digits = np.unpackbits(self.labels, axis=1, count=accounts).view(np.int8)
        numbers: Int8s = (digits << _DIGITS).sum(axis=0, dtype=np.int8) + UNKNOWN
        return numbers

    def numbers(self) -> list[int]:
        used: list[int] = np.flatnonzero(self.sizes).tolist()
        return used


class _Partition(NamedTuple):
    groups: Int32s
    ends: Int64s  # links between the groups. A link inside one counts twice.
    evidence: float  # nats saved against one block


def find_blocs(
    graph: Graph, known: Int8s, camp: Int8s, turnover: float, *, may_move: bool, seed: int
) -> Blocs:
    """Start from the `known` blocs, and after enough `turnover` also from nothing.

    Known accounts are looked at again only if they `may_move`. Where neither start leads to several
    blocs, the camps are tried.
    """
    level = finest_level(graph)
    best = _Partition(np.zeros(len(known), np.int32), np.array([[len(graph.neighbours)]]), 0.0)

    def better(start: Int32s, margin: float = 0) -> _Partition:
        found = _refined(graph, level, start)
        return found if found.evidence > best.evidence + margin else best

    if known.max() != UNKNOWN:
        groups = with_newcomers(level, known).astype(np.int32)
        best = better(settle(level, groups, sweeps=1) if may_move else renumber(groups)[0])
    if turnover >= _SEARCH_TURNOVER:
        margin = _MARGIN_NATS + _MARGIN_SHARE * best.evidence if best.evidence else 0
        best, turnover = better(louvain(level, np.random.default_rng(seed)), margin), 0.0
    if not best.evidence and camp.any():
        best = better(camp.astype(np.int32))
    links = best.ends - np.diag(best.ends.diagonal() // 2)
    if len(links) == 1:
        return Blocs(packed_blocs(known), links, np.array([len(known)]), turnover)
    return named_blocs(best.groups.astype(np.int8), links, known, turnover)


def named_blocs(groups: Int8s, links: Int64s, known: Int8s, turnover: float) -> Blocs:
    """Give each group the number of the known bloc that it continues, or else a free one.

    A group continues a bloc if they share most of the smaller one's accounts. The largest overlaps
    choose first. New blocs are numbered by size, and avoid a number that has just ended.
    """
    cells = groups.astype(np.int16) * (MAX_BLOCS + 1) + (known - UNKNOWN)
    counts = np.bincount(cells, minlength=len(links) * (MAX_BLOCS + 1)).reshape(len(links), -1)
    sizes, shared = counts.sum(axis=1), counts[:, 1:]
    continues = 2 * shared > np.minimum.outer(shared.sum(axis=1), shared.sum(axis=0))
    numbers = np.full(len(links), UNKNOWN, np.int8)
    for group, bloc in np.argwhere(continues)[np.argsort(-shared[continues], kind="stable")]:
        if numbers[group] == UNKNOWN and bloc not in numbers:
            numbers[group] = bloc
    free = (n for n in np.argsort(shared.any(axis=0), kind="stable") if n not in numbers)
    for group in np.argsort(-sizes, kind="stable"):
        if numbers[group] == UNKNOWN:
            numbers[group] = next(free)
    table = np.zeros((MAX_BLOCS, MAX_BLOCS), np.int64)
    table[np.ix_(numbers, numbers)] = links
    sizes, labels = np.bincount(numbers, sizes).astype(np.int64), packed_blocs(numbers.take(groups))
    return Blocs(labels, table[: len(sizes), : len(sizes)].copy(), sizes, turnover)


def packed_blocs(known: Int8s) -> UInt8s:
    return np.packbits(((known - UNKNOWN) >> _DIGITS) & 1, axis=1)


def evidence(ends: Int64s, census: Int64s) -> float:
    """The nats that these groups save against one block, on the links among them alone.

    `census` counts each group's accounts by their degree in the whole graph.
    """
    if len(ends) == 1:
        return 0.0
    volumes, sizes = ends.sum(axis=1).tolist(), census.sum(axis=1).tolist()
    cuts = (volumes - ends.diagonal()).tolist()
    apart = sum(map(block_length, sizes, volumes, cuts, census))
    apart += split_length(sum(sizes), sum(volumes) // 2, sum(cuts) // 2, len(ends))
    return block_length(sum(sizes), sum(volumes), 0, census.sum(axis=0)) - apart


def _refined(graph: Graph, level: Level, groups: Int32s) -> _Partition:
    """Merge the groups and settle the accounts in turn, until nothing more merges."""
    merged = _merged(graph, level, groups)
    for _ in range(_MOST_ROUNDS):
        if len(merged.ends) in (1, groups.max() + 1):
            break
        merged = _merged(graph, level, groups := settle(level, merged.groups))
    return merged


def _merged(graph: Graph, level: Level, groups: Int32s) -> _Partition:
    """Merge pairs of groups, the most tightly linked first, until all that are left are blocs."""
    groups, count = _fewer(level, groups)
    ends = group_links(graph, groups.astype(np.int8), count)
    ends += np.diag(ends.diagonal())
    cells = groups * level.ranks + level.census.columns
    census = np.bincount(cells, minlength=count * level.ranks).reshape(count, -1)
    sizes, into = census.sum(axis=1), np.arange(count, dtype=np.int32)
    fewest = max(_FEWEST_ACCOUNTS, _LEAST_SHARE * len(groups))

    @cache
    def are_divided(first: int, second: int, *both_sizes: int) -> bool:
        """A merger changes a group's size, so the sizes tell when an answer is out of date."""
        pair = [first, second]
        if min(both_sizes) < fewest:
            return False
        table = ends[pair][:, pair]
        is_assortative = int(table[0, 0]) * int(table[1, 1]) > int(table[0, 1]) ** 2
        return is_assortative and evidence(table, census[pair]) > 0

    while pairs := _tightest_first(ends):
        undivided = ((a, b) for a, b in pairs if not are_divided(a, b, sizes[a], sizes[b]))
        if not (pair := next(undivided, np.count_nonzero(sizes) > MAX_BLOCS and pairs[0])):
            break
        kept, gone = pair
        for table in (ends, ends.T, census, sizes):
            table[kept] += table[gone]
            table[gone] = 0
        into[into == gone] = kept
    left = np.flatnonzero(sizes)
    ends = ends[left][:, left]
    return _Partition(renumber(into)[0][groups], ends, evidence(ends, census[left]))


def _tightest_first(ends: Int64s) -> list[tuple[int, int]]:
    """The linked pairs of groups, by their links over the product of their sums of degrees."""
    first, second = ends.nonzero()
    once = first < second
    first, second, volumes = first[once], second[once], ends.sum(axis=1)
    order = np.argsort(-ends[first, second] / volumes[first] / volumes[second], kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _fewer(level: Level, groups: Int32s) -> tuple[Int32s, int]:
    """Join the smallest groups to others until a table can hold them all, and count the rest."""
    hosts, count = groups, int(groups.max()) + 1
    while count > _MOST_TABLED:
        level = contract(level, hosts, count)
        hosts, count = renumber(_hosts(level, np.bincount(groups)))
        groups = hosts[groups]
    return groups, count


def _hosts(level: Level, sizes: Int64s) -> Int32s:
    """Join each node of the smaller half to the larger one that it is most tightly linked to."""
    starts, columns, counts = level.links
    rank = np.argsort(np.argsort(sizes, kind="stable"))
    own = np.repeat(np.arange(len(sizes)), np.diff(starts))
    upward = np.flatnonzero(rank[own] < np.minimum(len(sizes) // 2, rank[columns[: len(own)]]))
    own, other = own[upward], columns[upward]
    order = np.lexsort((-counts[upward] / level.volumes[other], own))
    tightest = order[np.unique(own[order], return_index=True)[1]]
    hosts = np.arange(len(sizes), dtype=np.int32)
    hosts[own[tightest]] = other[tightest]
    while (hosts != hosts[hosts]).any():
        hosts = hosts[hosts]
    return hosts
