"""When a spike started, peaked and ended. Arrays hold the flow in each bucket.

Start and end are change points in the sense of Page's CUSUM: the stretch over which the flow's
running surplus over a multiple of its expectation is greatest.
"""

import numpy as np

from riftwatch.detectors.alerts.reposts import LONGEST_SPIKE_DAYS, PER_DAY, PER_HOUR
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats

STILL_RAISED = 1.4  # about midway, in ratio, between no spike and a doubling
# A spike is over after this long and this much expected flow with no new surplus, or after a day.
_CALM_BUCKETS, _CALM_REPOSTS = 2 * PER_HOUR, 20
_PEAK_BUCKETS = 3


def onset(observed: Floats, expected: Floats, width: int) -> int:
    """The first bucket of a spike that the last `width` buckets have shown."""
    ratio = observed[-width:].sum() / (expected[-width:].sum() + 1)
    reach = min(4 * width, PER_DAY)
    surplus = (observed - max(np.sqrt(ratio), STILL_RAISED) * expected)[-reach:]
    # The spike must hold most of the reposts that revealed it.
    is_long_enough = np.cumsum(observed[::-1][:reach]) > observed[-width:].sum() / 2
    gains = np.where(is_long_enough, np.cumsum(surplus[::-1]), -np.inf)
    return len(observed) - 1 - int(np.argmax(gains))


def follow(
    observed: Floats, expected: Floats, ratio: float, calm_reposts: int = _CALM_REPOSTS
) -> tuple[int, int | None]:
    """Follow a spike on from its end. Gives the buckets that it gains, and when it closes."""
    gained, over = _follow(observed - ratio * expected, expected, calm_reposts)
    return gained, over or None


@kernel
def _follow(surpluses: Floats, expected: Floats, calm_reposts: int) -> tuple[int, int]:
    surplus = record = due = due_at_end = 0.0
    end = 0
    for passed in range(1, len(surpluses) + 1):
        surplus += surpluses[passed - 1]
        due += expected[passed - 1]
        if surplus > record:
            record, end, due_at_end = surplus, passed, due
        is_calm = passed - end >= _CALM_BUCKETS and due - due_at_end >= calm_reposts
        if is_calm or passed - end >= PER_DAY:
            return end, passed
    return end, 0


def deadline(raised: int) -> int:
    """A spike that lasts to this midnight is closed, and becomes the new normal."""
    return (raised // PER_DAY + 1 + LONGEST_SPIKE_DAYS) * PER_DAY


def peak(observed: Floats, expected: Floats) -> int:
    """The busiest bucket of the quarter of an hour with the greatest excess."""
    excess = observed - expected
    last = int(np.argmax(np.convolve(excess, np.ones(_PEAK_BUCKETS))[: len(excess)]))
    first = max(last + 1 - _PEAK_BUCKETS, 0)
    return first + int(np.argmax(excess[first : last + 1]))
