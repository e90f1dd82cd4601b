"""A bootstrap interval for alignment (Salloum et al., Figure 5)."""

import numpy as np
from scipy.special import entr

from riftwatch.detectors.alignment import normalised_mutual_information
from riftwatch.detectors.uncertainty import TAIL, Interval
from riftwatch.schemas.arrays import Int64s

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
    # The NMI folds agreement and opposition together. Unfolded, its interval can reach 0.
    ends = np.quantile(np.copysign(nmi, aa * bb - ab * ba), [TAIL, 1 - TAIL])
    low = 0.0 if ends[0] <= 0 <= ends[1] else float(np.abs(ends).min())
    return Interval(value, min(low, value), max(float(np.abs(ends).max()), value))
