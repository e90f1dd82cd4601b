"""The statistical test for a shift in a daily measure of a sliding window.

Neighbouring values share all but a day of their events, but their differences do not: each is
about (the day that entered - the day that left) / the days in the window. So differences times
that number of days, here called steps, are close to independent and keep one scale while the
window fills. A lasting change in behaviour pushes every step the same way for a whole window.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from riftwatch.schemas.arrays import Bools, Floats

SPANS = (3, 7, 14, 21)  # days over which steps are averaged
_LEAST_BASELINE, _MOST_BASELINE = 11, 56  # steps before the span
READY_VALUES = SPANS[0] + _LEAST_BASELINE + 1
# A step counts as at most this many deviations, so that one refit's jump proves nothing.
_LARGEST_STEP = 4.0
_CALM_DAYS = 7


class Trend(NamedTuple):
    days: int  # it began this many values before the last
    direction: int  # 1 or -1
    strength: float  # the score as a multiple of the threshold


def values_needed(window_days: int) -> int:
    return max(window_days, _MOST_BASELINE) + SPANS[-1] + 1


def find_shift(
    values: Floats,
    days: Floats,
    window_days: int,
    least_change: float,
    false_per_day: float,
    *,
    excused: Bools | None = None,
    blind: Bools | None = None,
    drifts: bool = False,
) -> Trend | None:
    """The clearest shift that ends with the last value. `days` is the data behind each value.

    The move to an `excused` value has a known cause, and the move to a `blind` one comes from
    missing events, so it is also kept out of the baseline. A measure `drifts` if it is no average
    over the window but grows with it. Its steps would seem to speed up, so its differences must
    too.
    """
    found = []
    seen = np.ones(len(values) - 1, bool) if blind is None else ~blind[1:]
    for span in SPANS:
        differences = np.diff(values) * seen
        if np.count_nonzero(seen[:-span]) < _LEAST_BASELINE:
            break
        if excused is not None:
            differences[-span:][excused[-span:]] = 0
        direction = 1 if differences[-span:].sum() > 0 else -1
        differences *= direction
        change, jump = differences[-span:].sum(), differences[-span:].max()
        if change - jump < max(least_change, jump):
            continue
        scales = (days[1:], 1) if drifts else (days[1:],)
        scores = [_score(differences * scale, seen, span, window_days) for scale in scales]
        score, freedom = min(scores)
        limit = -stdtrit(freedom, min(false_per_day / (2 * len(SPANS)), 0.1))
        if score >= limit:
            found.append(Trend(span, direction, score / limit))
    return max(found, key=lambda shift: shift.strength, default=None)


def has_levelled_off(values: Floats, direction: int, least_change: float) -> bool:
    """Whether a shift's last week has added next to nothing. `values` begin at its start."""
    if len(values) <= _CALM_DAYS:
        return False
    return bool(direction * (values[-1] - values[-1 - _CALM_DAYS]) < least_change / 4)


def _score(steps: Floats, seen: Bools, span: int, window_days: int) -> tuple[float, float]:
    """Student's t for the last steps being above all that is innocent, and its freedom."""
    baseline, recent = steps[:-span][seen[:-span]][-_MOST_BASELINE:], steps[-span:]
    trend = baseline.mean()
    residuals = baseline - trend
    deviation = baseline.std(ddof=1)
    if deviation == 0:
        deviation = np.finfo(float).eps
    # Steps are autocorrelated, which leaves fewer independent ones than there seem to be.
    correlation = np.clip(residuals[1:] @ residuals[:-1] / (len(residuals) * deviation**2), 0, 0.8)
    lags = np.arange(1, span)
    inflation = 1 + 2 * ((1 - lags / span) * correlation**lags).sum()
    leaving = steps[: max(len(steps) - window_days, 0)][-span:]
    # Three things are no shift: standing still, the drift so far, and an old movement that is
    # undone as it leaves the window. Drift is never undone. Each is a mean step and its variance,
    # in units of one step's.
    innocent = [(0.0, 0.0), (trend, 1 / len(baseline)), ((trend - leaving).sum() / span, 0.0)]
    scores = []
    for mean, variance in innocent:
        excess = recent - mean
        # Cap each day's excess at the larger of 4 deviations and twice the median, so that one day
        # cannot raise a shift.
        excess = np.minimum(excess, max(_LARGEST_STEP * deviation, 2 * np.median(excess)))
        scores.append(excess.mean() / (deviation * np.sqrt(inflation * (1 / span + variance))))
    return float(min(scores)), len(baseline) - 1.0
