"""Lockstep: many accounts repost one post within seconds, far above that post's own curve.

Under the null a post's reposts are spread over a short window and the two minutes beside it as
the clock is, or as the rest of the stream is if that is more bunched. The busier side is taken,
so a cascade that starts abruptly and then decays is no burst. docs/methods.md has the test.
"""

import math
from collections.abc import Iterator

import numpy as np

from riftwatch.detectors.alerts.recent import FEWEST_ACCOUNTS, Finding, Recent, bisect, rows_from
from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats, Int64s
from riftwatch.schemas.times import MINUTE

FLANK = 120  # seconds
_WIDTHS = np.array([10, 30, 60])
_ROUNDED_WIDTHS = np.array([60, 120])  # Rounding to the minute can split a burst in two.
# Real cascades are uneven, so a burst must stand out against this many times the post's rate.
_UNEVEN = 3.0
# A cascade that takes off at once fades slowly. A burst adds at most this share to the next window.
_LONGEST_TAIL = 0.125


def lockstep_findings(recent: Recent, threshold: float) -> Iterator[Finding]:
    order, starts = recent.by_post
    span = recent.start * BUCKET, recent.end * BUCKET
    posts = np.flatnonzero(np.diff(starts) >= FEWEST_ACCOUNTS)
    by_post = recent.times.take(order), starts, posts
    bursts = rows_from(_bursts, 3, *by_post, recent.times, *span, threshold)
    for bucket, first, last in bursts.astype(np.int64).tolist():
        yield Finding(bucket, order[first:last], "lockstep", is_warning=True)


@kernel
def _bursts(
    own: Int64s,
    starts: Int64s,
    posts: Int64s,
    times: Int64s,
    after: int,
    until: int,
    threshold: float,
    found: Floats,
) -> int:
    """The bucket at which each burst can be judged, and its span of `own`: the times by post."""
    count = 0
    for post in posts:
        low, high = starts[post], starts[post + 1]
        best, best_bucket = 0.0, -1
        for first in range(low, high - FEWEST_ACCOUNTS + 1):
            begin = own[first]
            if first > low and own[first - 1] == begin:
                continue
            rounded = 0
            while rounded < FEWEST_ACCOUNTS and own[first + rounded] % MINUTE == 0:
                rounded += 1
            widths = _ROUNDED_WIDTHS if rounded == FEWEST_ACCOUNTS else _WIDTHS
            bucket = (begin + widths[-1] + FLANK - 1) // BUCKET + 1
            for width in widths:
                is_full = own[first + FEWEST_ACCOUNTS - 1] < begin + width
                if not (is_full and after < bucket * BUCKET <= until):
                    continue
                last = bisect(own, first, high, begin + width)
                nats = _surprise(own, low, first, last, high, times, width)
                if nats >= threshold and (bucket != best_bucket or nats > best):
                    count += bucket != best_bucket
                    if count <= len(found):
                        row = count - 1
                        found[row, 0], found[row, 1], found[row, 2] = bucket, first, last
                    best, best_bucket = nats, bucket
    return count


@kernel
def _surprise(
    own: Int64s, low: int, first: int, last: int, high: int, times: Int64s, width: int
) -> float:
    """The log likelihood ratio of the burst from `first` up to `last`, against its busier side.

    The post's times are those from `low` up to `high`.
    """
    begin, inside = own[first], last - first
    end = begin + width
    before = first - bisect(own, low, first, begin - width)
    if bisect(own, last, high, end + width) - last - before > _LONGEST_TAIL * inside:
        return 0.0
    left = first - bisect(own, low, first, begin - FLANK)
    right = bisect(own, last, high, end + FLANK) - last
    if inside * FLANK < _UNEVEN * width * (left if left > right else right):
        return 0.0  # This saves the searches of the whole stream, which can only raise the odds.
    opens, closes = bisect(times, 0, len(times), begin), bisect(times, 0, len(times), end)
    others_left = opens - bisect(times, 0, opens, begin - FLANK) - left
    others_right = bisect(times, closes, len(times), end + FLANK) - closes - right
    if own[first + inside // 2] == begin:
        # Reposts that share a stamp may have waited since the last one, or been rounded.
        wait = begin - times[opens - 1] if opens else 0
        if wait >= BUCKET or wait == 0:
            return 0.0
        width = max(width, wait)
    nats = math.inf
    for beside, others in ((left, others_left), (right, others_right)):
        # A backlog that is stamped all at once bunches the other posts too.
        odds = _UNEVEN * max(width / FLANK, (closes - opens - inside - 1) / (others + 1))
        share, total = odds / (1 + odds), inside + beside
        if inside <= share * total:
            return 0.0
        ratio = inside * math.log(inside / (share * total))
        if beside:
            ratio += beside * math.log(beside / ((1 - share) * total))
        nats = min(nats, ratio)
    return nats
