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

from riftwatch.detectors.alerts.recent import FEWEST_ACCOUNTS, LOOKBACK, Finding, Grouped, Recent
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Int64s

SEVERAL = 3  # posts
_MEMORY = LOOKBACK // 2  # Two reposts are joined, and joins are counted, over this many buckets.
_LAST_FEW = 8
_FEWEST_SHARED = 10
# The accounts that two posts share, as a multiple of chance and as a share of their strangers.
_TIMES_CHANCE, _LEAST_SHARE, _ENOUGH_SHARE = 5.0, 0.25, 0.6
_GROUP_SHARE = 0.25
_FEWEST_RETURNING, _RETURNING_SHARE = 20, 0.1


class Joins:
    """Each time that an account, as a stranger, took up one post after another."""

    def __init__(self, recent: Recent) -> None:
        self._recent = recent
        self._counted = is_stranger = recent.past.is_stranger & recent.opens_visit
        self._strangers = Grouped.of(np.where(is_stranger, recent.posts, -1))
        self._rows, self._pairs = _joins(
            *recent.by_source, recent.buckets, recent.posts, is_stranger
        )

    def chance(self) -> float | None:
        """The chance that two strangers' reposts, close in time, are by the same account."""
        recent = self._recent
        buckets = recent.buckets[self._counted]
        earlier = np.arange(len(buckets)) - np.searchsorted(buckets, buckets - _MEMORY, "right")
        couples = earlier[buckets >= recent.start].sum()
        joins = np.count_nonzero(recent.buckets[self._rows] >= recent.start)
        return float(joins / couples) if couples else None

    def findings(self, chance: float) -> Iterator[Finding]:
        recent = self._recent
        order = np.argsort(self._pairs, kind="stable")
        valid = _validated(
            self._pairs[order],
            self._rows[order],
            *self._strangers,
            recent.buckets,
            recent.targets,
            (recent.start, recent.end),
            chance,
        )
        for bucket, pairs in groupby(sorted(valid), key=lambda each: each[0]):
            posts, ends = np.unique([pair[1:] for pair in pairs], return_inverse=True)
            links = coo_array((np.ones(len(ends)), tuple(ends.T)), (len(posts), len(posts)))
            count, components = connected_components(links, directed=False)
            for component in range(count):
                yield from self._group(bucket, posts[components == component])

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
def _joins(
    order: Int64s, starts: Int64s, buckets: Int64s, posts: Int64s, is_stranger: Bools
) -> tuple[Int64s, Int64s]:
    """The later row and the two posts of each join. A first return to a post joins it to itself."""
    rows, pairs = [0 for _ in range(0)], [0 for _ in range(0)]
    for account in np.flatnonzero(np.diff(starts) > 1):
        own = order[starts[account] : starts[account + 1]]
        own = own[is_stranger[own]]
        for index, row in enumerate(own):
            first, post = index, posts[row]
            while (
                first > max(index - _LAST_FEW, 0)
                and buckets[own[first - 1]] > buckets[row] - _MEMORY
            ):
                first -= 1
            repeats = 0
            for earlier in range(first, index):
                repeats += posts[own[earlier]] == post
            for earlier in range(first, index):
                other = posts[own[earlier]]
                is_first = True
                for before in range(first, earlier):
                    is_first &= posts[own[before]] != other
                if is_first and repeats == (other == post):
                    rows.append(row)
                    pairs.append(min(post, other) << 32 | max(post, other))
    return np.array(rows, np.int64), np.array(pairs, np.int64)


@kernel
def _validated(
    pairs: Int64s,
    rows: Int64s,
    order: Int64s,
    starts: Int64s,
    buckets: Int64s,
    targets: Int64s,
    span: tuple[int, int],
    chance: float,
) -> list[tuple[int, int, int]]:
    """Each bucket at which two posts share too many strangers, with those posts."""
    valid, first = [(0, 0, 0) for _ in range(0)], 0
    for last in range(1, len(pairs) + 1):
        if last < len(pairs) and pairs[last] == pairs[first]:
            continue
        if last - first >= _FEWEST_SHARED:
            joined, (one, other) = np.sort(buckets[rows[first:last]]), divmod(pairs[first], 1 << 32)
            ones = order[starts[one] : starts[one + 1]]
            others = order[starts[other] : starts[other + 1]]
            by_one_author = targets[ones[0]] == targets[others[0]]
            ones, others = buckets[ones], buckets[others]
            for now in range(max(joined[0], span[0]) + 1, min(joined[-1] + _MEMORY, span[1]) + 1):
                sizes = _within(ones, now - LOOKBACK, now), _within(others, now - LOOKBACK, now)
                least = _least_shared(min(sizes), max(sizes), chance, by_one_author, one == other)
                if _within(joined, now - _MEMORY, now) >= max(least, _FEWEST_SHARED):
                    valid.append((now, one, other))
        first = last
    return valid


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
def _within(buckets: Int64s, start: int, end: int) -> int:
    return np.searchsorted(buckets, end) - np.searchsorted(buckets, start)  # type: ignore[return-value]
