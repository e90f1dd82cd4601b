"""The Bayesian regression of mass on elite alignment (Salloum et al., Figure 6)."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from riftwatch.detectors.uncertainty import TAIL, Interval
from riftwatch.schemas.arrays import Floats

_ROUNDING = 1e-12


class Regression(NamedTuple):
    """`baseline` is the elite's alignment where the line puts the mass's at 0.

    It is None unless the slope is credibly above 0 and the line crosses between 0 and 1.
    """

    slope: Interval
    intercept: Interval
    baseline: float | None
    pairs: int


def alignment_regression(elite: Floats, mass: Floats) -> Regression | None:
    """mass = intercept + slope * elite + normal noise, with the reference prior 1 / sigma^2.

    Each coefficient's posterior is then Student's t around its least-squares value, with n - 2
    degrees of freedom. None with under three pairs, or if the elite's alignment does not vary.
    """
    count = len(elite)
    if count < 3 or np.ptp(elite) < _ROUNDING:
        return None
    centred = elite - elite.mean()
    spread = centred @ centred
    slope = centred @ mass / spread
    intercept = mass.mean() - slope * elite.mean()
    residuals = mass - intercept - slope * elite
    reach = stdtrit(count - 2, 1 - TAIL) * np.sqrt(residuals @ residuals / (count - 2))
    slopes = _around(slope, reach / np.sqrt(spread))
    intercepts = _around(intercept, reach * np.sqrt(1 / count + elite.mean() ** 2 / spread))
    crosses = slopes.low > 0 and 0 <= -intercept <= slope
    return Regression(slopes, intercepts, float(-intercept / slope) if crosses else None, count)


def _around(value: float, reach: float) -> Interval:
    return Interval(float(value), float(value - reach), float(value + reach))
