"""The score that a camp's own history says chance will pass at the rate asked for.

This is the peaks-over-threshold method. For normal scores, half the square of a high peak has an
exponential tail with mean 1. A bursty stream has a larger mean, which is estimated from its peaks.
"""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d

from riftwatch.detectors.spikes.buckets import PER_HOUR
from riftwatch.schemas.arrays import Floats

_PEAKS_APART = 3 * PER_HOUR
_PEAKS_A_DAY = 1.5
_LOWEST_BASE = 1.5**2 / 2


def threshold(scores: Floats, days: float, episodes: int, false_per_week: float) -> float:
    """`scores` cover `days`, from which a number of `episodes` have been cut out.

    An episode counts as a peak known only to have passed the threshold. A real campaign then
    raises it a little, whatever its size, and a stream that keeps raising alerts raises it a lot.
    """
    is_peak = (scores == maximum_filter1d(scores, 2 * _PEAKS_APART + 1)) & (scores > 0)
    wanted = round(_PEAKS_A_DAY * days)
    peaks = np.sort(np.append(np.zeros(wanted + 1), scores[is_peak] ** 2 / 2))[-wanted - 1 :]
    base = max(peaks[0], _LOWEST_BASE)
    excess = np.maximum(peaks[1:] - base, 0).sum()
    rarity = max(math.log((wanted + episodes) / (days / 7 * false_per_week)), 0.0)
    # The tail is taken to be normal until it is heavier by more than its standard error.
    mean = max((excess + episodes * rarity - math.sqrt(wanted)) / wanted, 1.0)
    return math.sqrt(2 * (base + mean * rarity))
