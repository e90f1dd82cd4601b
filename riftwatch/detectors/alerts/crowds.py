"""Unusual crowds: several posts at once get their reposts from new accounts, or from a keen few.

Each post has a share of such reposts of its own, since a popular one reaches outsiders. Under the
null those shares have the beta distribution of the last days' posts. One post can add only so
much evidence, however large it is. docs/methods.md has the test.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from riftwatch.detectors.alerts.recent import Finding, Recent, rows_from
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.alerts import Pattern
from riftwatch.schemas.arrays import Bools, Floats, Int32s, Int64s
from riftwatch.schemas.times import HOUR, MINUTE

# In buckets. Over longer windows, the newcomers that news brings would add up to a crowd.
_WIDTHS = {"new_accounts": np.array([2, 4, 12]), "few_accounts": np.array([2, 4, 12, 36])}
_SMALLEST_POST = 3  # reposts in a window
# The least share of a post's reposts. Keen accounts show only from their second visit.
_LEAST_SHARES = {"new_accounts": 0.5, "few_accounts": 0.4}
_FEWEST_POSTS = 3
_LEAST_NATS, _MOST_NATS = 3.0, 10.0  # of one post
_LEAST_CONCENTRATION, _MOST_CONCENTRATION = 2.0, 50.0
_EACH_OF_A_FEW = 1.5
_KEEN_TIMES = 4.0
_KEEN_WITHIN = (20 * MINUTE, HOUR, 3 * HOUR)

# A replay tests a day, and then learns from the same day.
_keen_flags: WeakKeyDictionary[Recent, Bools] = WeakKeyDictionary()


class Spread(NamedTuple):
    """The beta distribution of a share among posts. Its parameters add up to `concentration`."""

    mean: float
    concentration: float

    @property
    def shape(self) -> tuple[float, float]:
        return self.mean * self.concentration, (1 - self.mean) * self.concentration

    @classmethod
    def of(cls, recent: Recent, flags: Bools) -> "Spread | None":
        """By the method of moments, with every post counting alike. None with too few posts."""
        today = recent.span(recent.start, recent.end)
        sizes = np.bincount(recent.posts[today])
        flagged = np.bincount(recent.posts[today], flags[today])[sizes >= _SMALLEST_POST]
        if len(sizes := sizes[sizes >= _SMALLEST_POST]) < 10:
            return None
        mean = float((np.sum(flagged / sizes) + 0.5) / (len(sizes) + 1))
        both = np.mean(flagged * (flagged - 1) / (sizes * (sizes - 1)))
        correlation = (both - mean**2) / (mean * (1 - mean))
        concentration = 1 / max(correlation, 1e-9) - 1
        return cls(mean, float(np.clip(concentration, _LEAST_CONCENTRATION, _MOST_CONCENTRATION)))


def new_flags(recent: Recent) -> Bools:
    """Which reposts are by a new account. A thread that it reposts in one visit counts once."""
    return recent.past.is_new & recent.opens_visit


def keen_flags(recent: Recent) -> Bools:
    """Which visits are by an account that has lately made several times its usual share."""
    if recent in _keen_flags:
        return _keen_flags[recent]
    keen = _keen_flags[recent] = np.zeros(len(recent), np.bool_)
    events = recent.times, recent.sources, recent.opens_visit
    for seconds in _KEEN_WITHIN:
        visits = np.zeros(len(recent.accounts), np.int32)
        _mark_keen(*events, recent.past.shares, seconds, visits, keen)
    keen &= recent.opens_visit
    return keen


def crowd_findings(
    recent: Recent, flags: Bools, spread: Spread, pattern: Pattern, threshold: float
) -> Iterator[Finding]:
    widths, least = _WIDTHS[pattern], max(spread.mean, _LEAST_SHARES[pattern])
    order, starts = recent.by_post
    flagged = np.zeros(len(order) + 1, np.int32)
    np.cumsum(flags[order], dtype=np.int32, out=flagged[1:])
    by_post, span = (starts, recent.buckets[order], flagged), (recent.start, recent.end)
    changes = np.empty((recent.end - recent.start + 2, len(widths)), np.int64)
    table = rows_from(_odd_posts, 4, *by_post, widths, *span, *spread.shape, least, changes)
    posts_seen = changes.cumsum(axis=0)
    table = table[_most_evidence(table, posts_seen, recent.start) >= threshold / 2]
    odd = sorted((int(now), int(scale), log, int(post)) for now, scale, log, post in table.tolist())
    for bucket, in_bucket in groupby(odd, key=lambda each: each[0]):
        nats, rows = 0.0, np.empty(0, np.int32)
        for scale, window in groupby(in_bucket, key=lambda each: each[1]):
            *_, log_chances, posts = zip(*window, strict=True)
            seen = posts_seen.item(bucket - recent.start, scale)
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
def _odd_posts(
    starts: Int64s,
    buckets: Int32s,
    flagged: Int32s,
    widths: Int64s,
    start: int,
    end: int,
    alpha: float,
    beta: float,
    least_share: float,
    changes: Int64s,
    odd: Floats,
) -> int:
    """The bucket, the window, the log chance and the number of each post with an odd crowd.

    The reposts are in order of post, and `flagged` is a running count. `changes` gets, by bucket
    and window, the change in the number of posts that are large enough to be tested.
    """
    found = 0
    for scale in range(len(widths)):
        width = widths[scale]
        for row in range(len(changes)):
            changes[row, scale] = 0
        for post in range(len(starts) - 1):
            first, last, stop = starts[post], starts[post], starts[post + 1]
            bucket = start + 1
            while bucket <= end and stop - first >= _SMALLEST_POST:
                while last < stop and buckets[last] < bucket:
                    last += 1
                while first < last and buckets[first] < bucket - width:
                    first += 1
                # The window's reposts stay the same until one enters or leaves it.
                until, size = end + 1, last - first
                if last < stop:
                    until = min(until, buckets[last] + 1)
                if size >= _SMALLEST_POST:
                    until = min(until, buckets[first] + width + 1)
                    changes[bucket - start, scale] += 1
                    changes[until - start, scale] -= 1
                count = np.int64(flagged[last] - flagged[first])
                if count >= _SMALLEST_POST and count > size * least_share:
                    log_chance = _log_tail(int(count), size, alpha, beta)
                    while log_chance <= -_LEAST_NATS and bucket < until:
                        if found < len(odd):
                            odd[found, 0], odd[found, 1] = bucket, scale
                            odd[found, 2], odd[found, 3] = log_chance, post
                        found, bucket = found + 1, bucket + 1
                bucket = until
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
