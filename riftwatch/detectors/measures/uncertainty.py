"""Values with their uncertainty, and the jackknife over accounts."""

from typing import NamedTuple

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s

TAIL = 0.025  # the probability on each side of a 95% interval


class Estimate(NamedTuple):
    """A value and its standard error, which is None where the data cannot give one."""

    value: float
    error: float | None


class Interval(NamedTuple):
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def jackknife_error(left_out: Floats) -> float | None:
    """sqrt((n - 1) / n * sum (x_i - mean)^2), where x_i is the value without account i.

    None if any of those values is undefined, which NaN marks.
    """
    if len(left_out) < 2 or np.isnan(left_out).any():
        return None
    # Sorting makes the rounding the same however the accounts are numbered.
    return float(np.sqrt((len(left_out) - 1) * np.sort(left_out).var()))


def ratios(above: Floats | Int64s, below: Floats | Int64s) -> Floats:
    """above / below, and NaN where that is undefined."""
    result = np.full(np.shape(below), np.nan)
    np.divide(above, below, out=result, where=below > 0)
    return result


def share_of_links(part: Int64s, whole: Int64s) -> Estimate | None:
    """Estimate a share of links, given each account's degree in the part and in the whole."""
    part, whole = part[whole > 0], whole[whole > 0]
    if not len(whole):
        return None
    hits, total = int(part.sum()) // 2, int(whole.sum()) // 2
    return Estimate(hits / total, jackknife_error(ratios(hits - part, total - whole)))
