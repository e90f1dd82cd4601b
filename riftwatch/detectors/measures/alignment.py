"""Issue alignment: how much an account's camp on one topic tells of its camp on another.

The interval and the regression are those of Salloum et al., Figures 5 and 6.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import entr, stdtrit

from riftwatch.detectors.accounts import Subset, on_one_table
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.uncertainty import TAIL, Interval
from riftwatch.schemas.arrays import Floats, Int64s, UInt64s


def camp_tables(fits: Mapping[str, TopicFit], pairs: Iterable[tuple[str, str]]) -> Iterator[Int64s]:
    """Yield two contingency tables of camps for each pair of fits: the elite's, the mass's."""
    subsets = on_one_table([fit.members for fit in fits.values()])
    groups = dict(zip(fits, map(_groups, fits.values(), subsets), strict=True))
    for topic, other in pairs:
        common = groups[topic][:, :, np.newaxis] & groups[other][:, np.newaxis]
        yield np.bitwise_count(common).sum(axis=-1, dtype=np.int64)


def _groups(fit: TopicFit, members: Subset) -> UInt64s:
    """Return a bitset of accounts for each tier and camp."""
    group = np.full(64 * len(members.bits), -1, np.int8)
    group[members.places()] = fit.groups
    planes = np.packbits(group == np.arange(4, dtype=np.int8)[:, np.newaxis], axis=1)
    return planes.view(np.uint64).reshape(2, 2, len(members.bits)).swapaxes(0, 1)


def normalised_mutual_information(table: Int64s) -> float | None:
    """2 I(X; Y) / (H(X) + H(Y)), from the counts of each (X, Y).

    None where X or Y takes fewer than two values. The formula then gives 0 or 0/0 whatever the
    other does, and a 0 would read as evidence that the two are unrelated.
    """
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    if min(np.count_nonzero(rows), np.count_nonzero(columns)) < 2:
        return None
    apart = _entropy(rows) + _entropy(columns)
    return min(1.0, max(0.0, 2 * (apart - _entropy(table)) / apart))


def _entropy(counts: Int64s) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


_DRAWS = 2000
_JEFFREYS = 0.5


def alignment_interval(table: Int64s, seed: int) -> Interval | None:
    """The Bayesian bootstrap (Rubin 1981) over accounts, whose camps are taken as given.

    Half an account is added to each cell. Without it a small elite that happens to agree fully
    would get an interval of no width. None where alignment is undefined.
    """
    value = normalised_mutual_information(table)
    if value is None:
        return None
    drawn = np.random.default_rng(seed).dirichlet(table.ravel() + _JEFFREYS, _DRAWS)
    aa, ab, ba, bb = drawn.T
    apart = entr(aa + ab) + entr(ba + bb) + entr(aa + ba) + entr(ab + bb)
    nmi = 2 - 2 * entr(drawn).sum(axis=1) / apart
    # The NMI has no sign. Giving each draw its association's sign lets the interval reach 0.
    ends = np.quantile(np.copysign(nmi, aa * bb - ab * ba), [TAIL, 1 - TAIL])
    low = 0.0 if ends[0] <= 0 <= ends[1] else float(np.abs(ends).min())
    return Interval(value, min(low, value), max(float(np.abs(ends).max()), value))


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
