"""What each count usually is: a level for the day, times a shape for the time of day."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from riftwatch.detectors.spikes.buckets import PER_DAY, PER_HOUR
from riftwatch.schemas.arrays import Bools, Floats

_HALF_LIFE_DAYS = 3
_LATER_DAY_WEIGHT = 0.02  # gives the first days, which have no past, a level too
_UNLIKE_DAY_WEIGHT = 0.25  # of a weekend in a workday's level, and the other way round
_SHAPE_PRIOR = 1.5  # reposts in a bucket, over all days, before a count has a shape of its own
_BURST_MULTIPLE, _BURST_MARGIN = 3, 10


def usual_counts(counts: Floats, usable: Bools, first_day: int) -> Floats:
    """Usual counts for each day of the history, and for one day more. All are above 0.

    A day's level comes from the other days, so the history strays from it as a new day would.
    `first_day` counts from 1970.
    """
    days = counts.shape[1] // PER_DAY
    by_day = (counts * usable).reshape(3, days, PER_DAY)
    active: Bools = by_day.sum(axis=(0, 2)) > 0
    exposure = usable.reshape(days, PER_DAY) * active[:, None]
    by_day = by_day * _burst_weights(by_day.sum(axis=0), active)
    shapes = _shapes(by_day.sum(axis=1), exposure.sum(axis=0))

    age = np.arange(days + 1)[:, None] - np.arange(days)
    weights = 0.5 ** (np.abs(age) / _HALF_LIFE_DAYS) * np.where(age > 0, 1, _LATER_DAY_WEIGHT)
    is_workday = np.is_busday(np.arange(first_day, first_day + days + 1).astype("datetime64[D]"))
    weights *= np.where(is_workday[:, None] == is_workday[:-1], 1, _UNLIKE_DAY_WEIGHT)
    weights *= (age != 0) & active
    weights /= weights.max(axis=1, keepdims=True)
    levels = (by_day.sum(axis=2) @ weights.T + 0.5) / (shapes @ exposure.T @ weights.T)
    usual: Floats = (levels[:, :, None] * shapes[:, None, :]).reshape(3, -1)
    return usual


def _burst_weights(totals: Floats, active: Bools) -> Floats:
    """Scale down hours far busier than on other days: one debate must not set the baseline."""
    hourly = totals.reshape(len(totals), -1, PER_HOUR).sum(axis=2)
    most = _BURST_MULTIPLE * np.median(hourly[active], axis=0) + _BURST_MARGIN
    return np.repeat(most / np.maximum(hourly, most), PER_HOUR, axis=1)


def _shapes(counts: Floats, exposure: Floats) -> Floats:
    """Each count's daily rhythm, which for a thin one is that of their total."""
    smooth = gaussian_filter1d(np.vstack([counts, exposure]), PER_HOUR, mode="wrap")
    counts, exposure = smooth[:-1], smooth[-1]
    total = counts.sum(axis=0)
    common = (total + 0.01 * total.mean()) / (exposure + 0.01 * exposure.mean())
    in_step = counts.sum(axis=1, keepdims=True) * total / total.sum()
    shapes: Floats = common * (counts + _SHAPE_PRIOR) / (in_step + _SHAPE_PRIOR)
    return shapes
