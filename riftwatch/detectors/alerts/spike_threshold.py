"""The threshold on scores that gives the allowed rate of false alerts, from the camp's history.

This is the peaks-over-threshold method, on half the square of the score. For normal scores the
high peaks then have an exponential tail of scale 1. Where posts go viral the tail is heavier, and
is fitted as a generalised Pareto distribution. One camp's three weeks say little about its shape,
so the camps of an election estimate that together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from riftwatch.detectors.alerts.reposts import PER_HOUR
from riftwatch.schemas.arrays import Floats

_PEAKS_APART = 3 * PER_HOUR
_PEAKS_A_DAY = 1.5
LOWEST_SCORE = 1.5  # Lower peaks have no say.
_LOWEST_BASE = LOWEST_SCORE**2 / 2
# Higher peaks are censored at this excess, so that one huge spike cannot raise the threshold.
_CENSORED_AT = 20.0
_SHAPES = np.linspace(1e-6, 0.5, 21)
_SCALES = np.geomspace(0.4, 6, 48)
# The lightest tail is chosen whose log-likelihood is this close to the best.
_SCALE_MARGIN, _SHARED_SHAPE_MARGIN, _OWN_SHAPE_MARGIN = 0.5, 1.0, 2.0


@dataclass(frozen=True, eq=False)
class Tail:
    """The peaks of one camp's scores above `base`."""

    base: float
    peaks_per_week: float
    log_likelihood: Floats  # by shape and scale

    @classmethod
    def of(cls, scores: Floats, days: float) -> "Tail":
        is_peak = scores == maximum_filter1d(scores, 2 * _PEAKS_APART + 1)
        wanted = round(_PEAKS_A_DAY * days)
        peaks = np.sort(scores[is_peak] ** 2 / 2)[-wanted - 1 :]
        base = max(peaks[0] if len(peaks) > wanted else 0.0, _LOWEST_BASE)
        excesses = peaks[(peaks > base) & (peaks < base + _CENSORED_AT)] - base
        censored = np.full((peaks >= base + _CENSORED_AT).sum(), _CENSORED_AT)

        shape = _SHAPES[:, None]
        seen, cut = (
            np.log1p((shape / _SCALES)[:, :, None] * each).sum(axis=2)
            for each in (excesses, censored)
        )
        log_likelihood = -len(excesses) * np.log(_SCALES) - seen - (seen + cut) / shape
        return cls(base, 7 * max(len(excesses) + len(censored), 1) / days, log_likelihood)

    def threshold(self, shared_shape: int, false_per_week: float) -> float:
        index = max(shared_shape, _lightest(self.log_likelihood.max(axis=1), _OWN_SHAPE_MARGIN))
        shape, scale = _SHAPES[index], _SCALES[_lightest(self.log_likelihood[index], _SCALE_MARGIN)]
        rarity = max(math.log(self.peaks_per_week / false_per_week), 0.0)
        # Never below the threshold for normal scores.
        return math.sqrt(2 * (self.base + max(scale * math.expm1(shape * rarity) / shape, rarity)))


def shared_shape(tails: Sequence[Tail]) -> int:
    """The number of the shape that fits all of these tails, each at its own scale."""
    total = sum((tail.log_likelihood.max(axis=1) for tail in tails), np.zeros(len(_SHAPES)))
    return _lightest(total, _SHARED_SHAPE_MARGIN)


def _lightest(log_likelihood: Floats, margin: float) -> int:
    return int(np.argmax(log_likelihood >= log_likelihood.max() - margin))
