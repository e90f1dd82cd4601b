"""The same group: many accounts take up several of the same posts, of authors who are new to them.

This is a statistically validated network of posts (Tumminello et al. 2011). An author's regular
audience is left out, and each repost is joined only to the account's last few, so the cost does
not grow with the square of a post's reposts. docs/methods.md has the test.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from riftwatch.detectors.alerts.recent import (
    FEWEST_ACCOUNTS,
    LOOKBACK,
    Finding,
    Grouped,
    Recent,
    bisect,
    rows_from,
)
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats, Int32s, Int64s

SEVERAL = 3  # posts
_MEMORY = LOOKBACK // 2  # Two reposts are joined, and joins are counted, over this many buckets.
_LAST_FEW = 8
_FEWEST_SHARED = 10
# The accounts that two posts share, as a multiple of chance and as a share of their strangers.
_TIMES_CHANCE, _LEAST_SHARE, _ENOUGH_SHARE = 5.0, 0.25, 0.6
_GROUP_SHARE = 0.25
_FEWEST_RETURNING, _RETURNING_SHARE = 20, 0.1
# A join is one number: its two posts, and then its bucket counted from the origin of Recent.
_POST_BITS, _BUCKET_BITS = 27, 9


class Joins:
    """Each time that an account, as a stranger, took up one post after another."""

    def __init__(self, recent: Recent) -> None:
        self._recent = recent
        self._counted = recent.past.is_stranger & recent.opens_visit
        order, starts = Grouped.of(np.where(self._counted, recent.sources, -1))
        joins = np.empty(_LAST_FEW * len(order), np.int64)  # Only what is filled takes memory.
        buckets, posts = recent.buckets.take(order) - recent.origin, recent.posts.take(order)
        count = _join(starts, buckets, posts, joins)
        del order, starts, buckets, posts
        self._joins = joins[:count]
        self._joins.sort()
        self._strangers = Grouped.of(np.where(self._counted, recent.posts, -1))

    def chance(self) -> float | None:
        """The chance that two strangers' reposts, close in time, are by the same account."""
        counts = np.diff(np.flatnonzero(self._counted).searchsorted(self._recent.edges))
        so_far = counts.cumsum()
        earlier = (so_far - counts)[LOOKBACK:] - so_far[LOOKBACK - _MEMORY : -_MEMORY]
        counts = counts[LOOKBACK:]
        couples = (counts * earlier + counts * (counts - 1) // 2).sum()
        joins = np.count_nonzero(self._joins.astype(np.uint16) % (1 << _BUCKET_BITS) >= LOOKBACK)
        return float(joins / couples) if couples else None

    def findings(self, chance: float) -> Iterator[Finding]:
        recent = self._recent
        strangers = *self._strangers, recent.edges, recent.targets
        valid = rows_from(_validate, 3, self._joins, *strangers, chance)
        for bucket, pairs in groupby(sorted(valid.astype(int).tolist()), key=lambda each: each[0]):
            posts, ends = np.unique([pair[1:] for pair in pairs], return_inverse=True)
            links = coo_array((np.ones(len(ends)), tuple(ends.T)), (len(posts), len(posts)))
            count, components = connected_components(links, directed=False)
            for component in range(count):
                yield from self._group(recent.origin + bucket, posts[components == component])

    def _group(self, bucket: int, posts: Int64s) -> Iterator[Finding]:
        recent = self._recent
        window = recent.span(bucket - LOOKBACK, bucket)
        rows = np.sort(np.concatenate([self._strangers.rows(post, window) for post in posts]))
        _, account, taken = np.unique(recent.sources[rows], return_inverse=True, return_counts=True)
        # Without ids of posts, all that shows is that accounts come back to one author.
        least, fewest = (2, _FEWEST_RETURNING) if len(posts) == 1 else (SEVERAL, FEWEST_ACCOUNTS)
        # Keen fans take up several popular posts too, but are a small part of their crowd.
        is_large = taken[taken >= least].sum() >= _GROUP_SHARE * len(rows)
        if np.count_nonzero(taken >= least) >= fewest and is_large:
            yield Finding(bucket, rows[taken[account] >= least], "same_group", is_warning=True)


@kernel
def _join(starts: Int64s, buckets: Int32s, posts: Int32s, joins: Int64s) -> int:
    """From the reposts in order of account. A first return to a post joins it to itself."""
    count = 0
    for account in range(len(starts) - 1):
        first = starts[account]
        for row in range(first + 1, starts[account + 1]):
            while first < row - _LAST_FEW or buckets[first] <= buckets[row] - _MEMORY:
                first += 1
            post, repeats = np.int64(posts[row]), 0
            for earlier in range(first, row):
                repeats += posts[earlier] == post
            for earlier in range(first, row):
                other, before = np.int64(posts[earlier]), first
                while posts[before] != other:
                    before += 1
                if before == earlier and repeats == (other == post):
                    pair = min(post, other) << _POST_BITS | max(post, other)
                    joins[count] = pair << _BUCKET_BITS | buckets[row]
                    count += 1
    return count


@kernel
def _validate(
    joins: Int64s,
    order: Int32s,
    starts: Int64s,
    edges: Int64s,
    targets: Int32s,
    chance: float,
    valid: Floats,
) -> int:
    """Each bucket at which two posts share too many strangers, with those posts."""
    count = last = 0
    while last < len(joins):
        first, pair = last, joins[last] >> _BUCKET_BITS
        while last < len(joins) and joins[last] >> _BUCKET_BITS == pair:
            last += 1
        if last - first < _FEWEST_SHARED:
            continue
        one, other, base = pair >> _POST_BITS, pair & (1 << _POST_BITS) - 1, pair << _BUCKET_BITS
        by_one_author = targets[order[starts[one]]] == targets[order[starts[other]]]
        earliest, latest = joins[first] - base, joins[last - 1] - base
        for now in range(max(earliest, LOOKBACK) + 1, min(latest + _MEMORY + 1, len(edges))):
            shared = _within(joins, first, last, base + now - _MEMORY, base + now)
            if shared < _FEWEST_SHARED:
                continue
            a = _within(order, starts[one], starts[one + 1], edges[now - LOOKBACK], edges[now])
            b = _within(order, starts[other], starts[other + 1], edges[now - LOOKBACK], edges[now])
            if shared >= _least_shared(min(a, b), max(a, b), chance, by_one_author, one == other):
                if count < len(valid):
                    valid[count, 0], valid[count, 1], valid[count, 2] = now, one, other
                count += 1
    return count


@kernel
def _least_shared(
    smaller: int, larger: int, chance: float, by_one_author: bool, is_one_post: bool
) -> float:
    beyond_chance = _TIMES_CHANCE * chance * smaller * larger
    if is_one_post:
        return min(max(beyond_chance / 2, _RETURNING_SHARE * smaller), _ENOUGH_SHARE * smaller)
    if by_one_author:  # Many who find an author through one post go on to repost another.
        return _ENOUGH_SHARE * larger
    return min(max(beyond_chance, _LEAST_SHARE * smaller), _ENOUGH_SHARE * smaller)


@kernel
def _within(values: Int32s | Int64s, low: int, high: int, start: int, end: int) -> int:
    return bisect(values, low, high, end) - bisect(values, low, high, start)
