"""Finds where a stream of events stops, or falls to a trickle, when it is usually busy.

This is Page's CUSUM on the events that are missing. Each bucket adds its usual count to a score,
and each event that does come takes some off. A silence runs from where the score left 0 to its
peak. docs/alerts.md describes the method.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.alerts.reposts import PER_DAY
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats, Int32s, Int64s

REFERENCE_DAYS = 7
# One event outweighs this many missing ones, so a stream is silent below a twentieth of the usual.
_WEIGHT = 20
_LEAST_MISSING = 50
_EVENTS_TO_END = 3  # One stray event does not end a silence.


class Stretch(NamedTuple):
    """The quiet buckets from `start` up to `end`, and the score that they have reached."""

    start: int
    end: int
    score: float = 0.0
    peak: float = 0.0
    is_silence: bool = False


def follow_day(
    stretch: Stretch, counts: Int32s, midnight: int, earlier_days: Sequence[Int32s]
) -> tuple[list[tuple[int, int]], Stretch]:
    """Follow the stream over a day's first buckets, given recent days that were not silent.

    Returns the start and end of each silence that has ended, and the stretch under way.
    """
    usual, least = _usual(earlier_days)
    ended = np.empty((len(counts), 2), np.int64)
    start, end, score, peak, is_silence = stretch
    found, *last = _follow(
        start,
        end,
        float(score),
        float(peak),
        is_silence,
        counts,
        midnight,
        usual,
        float(least),
        ended,
    )
    return [(a, b) for a, b in ended[:found].tolist()], Stretch._make(last)


def _usual(days: Sequence[Int32s]) -> tuple[Floats, float]:
    """The events in each bucket of a quiet day, and how many must be missing from a silence."""
    if not np.any(days):
        return np.zeros(PER_DAY), np.inf
    counts = np.array(days, np.float64)
    totals = counts.sum(axis=1)
    # Real streams are bursty, so the level is a quiet day's, and no day weighs more than another.
    level = np.sort(totals)[(len(days) - 1) // 4]
    shares = counts[totals > 0] / totals[totals > 0, np.newaxis]
    # A stream that comes in batches is silent only once it has missed more than one.
    batch = np.sort(shares.max(axis=1))[len(shares) // 2] * level
    return shares.mean(axis=0) * level, max(_LEAST_MISSING, 2 * float(batch))


@kernel
def _follow(
    start: int,
    end: int,
    score: float,
    peak: float,
    is_silence: bool,
    counts: Int32s,
    midnight: int,
    usual: Floats,
    least: float,
    ended: Int64s,
) -> tuple[int, int, int, float, float, bool]:
    found = 0
    for bucket, count in enumerate(counts):
        score += usual[bucket] - _WEIGHT * count
        if count and (score <= 0 or peak - score > _WEIGHT * (_EVENTS_TO_END - 1)):
            if is_silence:
                ended[found, 0], ended[found, 1] = start, end
                found += 1
            start = end = midnight + bucket + 1
            score, peak, is_silence = 0.0, 0.0, False
        elif score >= peak:
            end, peak = midnight + bucket + 1, score
            is_silence |= peak >= least
    return found, start, end, score, peak, is_silence
