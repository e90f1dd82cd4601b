"""Unusual crowds: several posts at once get their reposts from new accounts, or from a keen few.

Each post has a share of such reposts of its own, since a popular one reaches outsiders. Under the
null those shares have the beta distribution of the last days' posts. One post can add only so
much evidence, however large it is. docs/methods.md has the test.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.alerts.recent import Finding, Recent, bisect, rows_from
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.alerts import Pattern
from riftwatch.schemas.arrays import Bools, Floats, Int32s, Int64s
from riftwatch.schemas.times import HOUR, MINUTE

_WIDTHS = np.array([2, 4, 12, 36])  # in buckets
# Over the longest window, the newcomers that news brings would add up to a crowd.
_WIDTHS_OF = {"new_accounts": _WIDTHS[:-1], "few_accounts": _WIDTHS}
_SMALLEST_POST = 3  # reposts in a window
# The least share of a post's reposts. Keen accounts show only from their second visit.
_LEAST_SHARES = {"new_accounts": 0.5, "few_accounts": 0.4}
_FEWEST_POSTS = 3
_LEAST_NATS, _MOST_NATS = 3.0, 10.0  # of one post
_LEAST_CONCENTRATION, _MOST_CONCENTRATION = 2.0, 50.0
_EACH_OF_A_FEW = 1.5
_KEEN_TIMES = 4.0
_KEEN_WITHIN = (20 * MINUTE, HOUR, 3 * HOUR)


class Spread(NamedTuple):
    """The beta distribution of a share among posts. Its parameters add up to `concentration`."""

    mean: float
    concentration: float

    @property
    def shape(self) -> tuple[float, float]:
        return self.mean * self.concentration, (1 - self.mean) * self.concentration


class Crowds:
    """The crowds of the recent posts, for each of the two patterns."""

    def __init__(self, recent: Recent) -> None:
        self._recent = recent

    def spread(self, pattern: Pattern) -> Spread | None:
        """By the method of moments, with every post counting alike. None with too few posts."""
        recent = self._recent
        today = recent.span(recent.start, recent.end)
        sizes = np.bincount(posts := recent.posts[today])
        flagged = np.bincount(posts[self.flags(pattern)[today]], minlength=len(sizes))
        flagged, sizes = flagged[sizes >= _SMALLEST_POST], sizes[sizes >= _SMALLEST_POST]
        if len(sizes) < 10:
            return None
        mean = float((np.sum(flagged / sizes) + 0.5) / (len(sizes) + 1))
        both = np.mean(flagged * (flagged - 1) / (sizes * (sizes - 1)))
        correlation = (both - mean**2) / (mean * (1 - mean))
        concentration = 1 / max(correlation, 1e-9) - 1
        return Spread(
            mean, min(max(float(concentration), _LEAST_CONCENTRATION), _MOST_CONCENTRATION)
        )

    def flags(self, pattern: Pattern) -> Bools:
        """Which reposts are by a new account, or a keen one. A thread in one visit counts once."""
        is_odd = self._recent.past.is_new if pattern == "new_accounts" else self._is_keen
        return is_odd & self._recent.opens_visit

    def odd_posts(self, flags: Bools, widths: Int64s, spread: Spread, least_share: float) -> Floats:
        """The bucket, the window, the log chance and the number of each post with an odd crowd."""
        recent, (order, starts) = self._recent, self._recent.by_post
        flagged = np.flatnonzero(flags.take(order))
        windows = widths, recent.start, recent.end
        by_post = starts, self._buckets, flagged
        return rows_from(_odd_posts, 4, *by_post, *windows, *spread.shape, least_share)

    @cached_property
    def posts_seen(self) -> Int64s:
        """For each bucket from `start` to `end` and each window, the posts large enough to test."""
        recent = self._recent
        changes = np.zeros((recent.end - recent.start + 2, len(_WIDTHS)), np.int64)
        _count_posts(recent.by_post.starts, self._buckets, recent.start, recent.end, changes)
        return changes.cumsum(axis=0)

    def findings(self, pattern: Pattern, spread: Spread, threshold: float) -> Iterator[Finding]:
        recent, flags, widths = self._recent, self.flags(pattern), _WIDTHS_OF[pattern]
        table = self.odd_posts(flags, widths, spread, max(spread.mean, _LEAST_SHARES[pattern]))
        table = table[_most_evidence(table, self.posts_seen, recent.start) >= threshold / 2]
        odd = sorted(
            (int(at), int(scale), log, int(post)) for at, scale, log, post in table.tolist()
        )
        for bucket, in_bucket in groupby(odd, key=lambda each: each[0]):
            nats, rows = 0.0, np.empty(0, np.int32)
            for scale, window in groupby(in_bucket, key=lambda each: each[1]):
                *_, log_chances, posts = zip(*window, strict=True)
                seen = self.posts_seen.item(bucket - recent.start, scale)
                evidence, count = _joint(log_chances, seen)
                if evidence < max(nats, threshold / 2):
                    continue
                within = recent.span(bucket - widths[scale], bucket)
                crowds = [recent.by_post.rows(post, within) for post in posts[:count]]
                if pattern == "new_accounts":
                    evidence = _joint(_against_the_moment(crowds, flags, within, spread), seen)[0]
                if evidence >= nats:
                    nats, rows = evidence, np.sort(np.concatenate(crowds))
            rows = rows[flags[rows]]
            # Keen fans of one cause are many, and each reposts a little. The few come back.
            if nats >= threshold / 2 and (
                pattern != "few_accounts"
                or len(rows) >= _EACH_OF_A_FEW * len(recent.tally(recent.sources, rows).firsts)
            ):
                yield Finding(bucket, rows, pattern, True, is_weak=nats < threshold)

    @cached_property
    def _buckets(self) -> Int32s:
        """The reposts' buckets, in order of post."""
        return self._recent.buckets.take(self._recent.by_post.order)

    @cached_property
    def _is_keen(self) -> Bools:
        """Whether the source has lately made several times its usual share of visits."""
        recent, keen = self._recent, np.zeros(len(self._recent), np.bool_)
        events = recent.times, recent.sources, recent.opens_visit
        for seconds in _KEEN_WITHIN:
            visits = np.zeros(len(recent.accounts), np.int32)
            _mark_keen(*events, recent.past.shares, seconds, visits, keen)
        return keen


def _most_evidence(odd: Floats, posts_seen: Int64s, start: int) -> Floats:
    """For each odd post, an upper bound on `_joint` in its window. Most windows end here."""
    windows = ((odd[:, 0] - start) * posts_seen.shape[1] + odd[:, 1]).astype(np.int64)
    counts = np.bincount(windows)[windows]
    least_cost = np.log((posts_seen.ravel()[windows] - counts + 1) / counts)
    gains = np.maximum(np.minimum(-odd[:, 2], _MOST_NATS) - least_cost, 0)
    return np.where(counts >= _FEWEST_POSTS, np.bincount(windows, gains)[windows] + 1e-9, 0)


def _against_the_moment(
    crowds: list[Int32s], flags: Bools, window: slice, usual: Spread
) -> list[float]:
    """The crowds' log chances, at the other posts' share if that is higher than usual.

    News brings newcomers to every post at once, and a swarm only to its own.
    """
    counts = [int(np.count_nonzero(flags.take(rows))) for rows in crowds]
    others = window.stop - window.start - sum(map(len, crowds))
    share = (np.count_nonzero(flags[window]) - sum(counts)) / (others + 1)
    shape = usual._replace(mean=max(usual.mean, float(share))).shape
    return sorted(_log_tail(n, len(rows), *shape) for n, rows in zip(counts, crowds, strict=True))


def _joint(log_chances: Sequence[float], posts: int) -> tuple[float, int]:
    """The evidence of the oddest posts together, less the ways to pick them; and how many."""
    best, nats = (0.0, 0), 0.0
    for count, log_chance in enumerate(log_chances, 1):
        nats += min(-log_chance, _MOST_NATS) - math.log((posts - count + 1) / count)
        best = max(best, (nats, count)) if count >= _FEWEST_POSTS else best
    return best


@kernel
def _count_posts(starts: Int64s, buckets: Int32s, start: int, end: int, changes: Int64s) -> None:
    """A post is large enough in the windows that hold three of its reposts in a row."""
    for post in range(len(starts) - 1):
        if starts[post + 1] - starts[post] < _SMALLEST_POST:
            continue
        for scale in range(len(_WIDTHS)):
            until = start + 1
            for first in range(starts[post], starts[post + 1] - _SMALLEST_POST + 1):
                since = max(buckets[first + _SMALLEST_POST - 1] + 1, until)
                until = max(min(buckets[first] + _WIDTHS[scale], end) + 1, since)
                if since < until:
                    changes[since - start, scale] += 1
                    changes[until - start, scale] -= 1


@kernel
def _odd_posts(
    starts: Int64s,
    buckets: Int32s,
    flagged: Int64s,
    widths: Int64s,
    start: int,
    end: int,
    alpha: float,
    beta: float,
    least_share: float,
    odd: Floats,
) -> int:
    """The reposts are in order of post, and `flagged` lists places in that order.

    If `least_share` of a window is flagged, some three flagged reposts lie within twice their mean
    spacing. Only the windows with such a three are tested.
    """
    found = known_count = known_size = 0
    log_chance, widest = 0.0, 2 * (_SMALLEST_POST - 1) / least_share
    for scale in range(len(widths)):
        post, tested, width = 0, start, widths[scale]
        for index in range(len(flagged) - _SMALLEST_POST + 1):
            first, last = flagged[index], flagged[index + _SMALLEST_POST - 1]
            if last - first > widest:
                continue
            while starts[post + 1] <= first:
                post, tested = post + 1, start
            if starts[post + 1] <= last:
                continue
            tested = buckets[last] if buckets[last] > tested else tested
            while tested < min(buckets[first] + width, end):
                tested += 1
                low = bisect(buckets, starts[post], first, tested - width)
                high = bisect(buckets, last, starts[post + 1], tested)
                size = high - low
                count = bisect(flagged, index, min(index + size, len(flagged)), high)
                count -= bisect(flagged, max(index - size, 0), index, low)
                if count <= size * least_share:
                    continue
                if count != known_count or size != known_size:
                    log_chance = _log_tail(count, size, alpha, beta)
                    known_count, known_size = count, size
                if log_chance <= -_LEAST_NATS:
                    if found < len(odd):
                        odd[found, 0], odd[found, 1] = tested, scale
                        odd[found, 2], odd[found, 3] = log_chance, post
                    found += 1
    return found


@kernel
def _log_tail(count: int, size: int, alpha: float, beta: float) -> float:
    """The log of the beta-binomial chance of `count` or more in `size`."""
    if size > 100:  # The post's own share decides by then, and the sum stays short.
        count, size = 100 * count // size, 100
    log_all = math.lgamma(size + alpha) - math.lgamma(size + alpha + beta)
    log_all += math.lgamma(alpha + beta) - math.lgamma(alpha)
    term = total = 1.0
    for more in range(size, count, -1):
        term *= more / (size - more + 1) * (size - more + beta) / (more - 1 + alpha)
        total += term
    return log_all + math.log(total)


@kernel
def _mark_keen(
    times: Int64s,
    sources: Int32s,
    opens_visit: Bools,
    shares: Floats,
    seconds: int,
    visits: Int32s,
    keen: Bools,
) -> None:
    """`visits` counts each account's earlier ones in the last `seconds`, as that window slides."""
    oldest = 0
    for row in range(len(times)):
        if row + AHEAD < len(times):
            prefetch(visits, sources[row + AHEAD])
            prefetch(shares, sources[row + AHEAD])
        while times[oldest] < times[row] - seconds:
            visits[sources[oldest]] -= opens_visit[oldest]
            oldest += 1
        source = sources[row]
        keen[row] |= visits[source] > _KEEN_TIMES * (shares[source] * (row - oldest + 1))
        visits[source] += opens_visit[row]
