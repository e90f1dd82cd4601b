"""How much one party links to another (Garcia et al., E), and whether closeness explains it."""

from collections.abc import Sequence
from itertools import permutations
from math import factorial
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.measures.uncertainty import ratios
from riftwatch.schemas.arrays import Floats, Int64s

_SHUFFLES = 9999
_ROUNDING = 1e-9


class Correlation(NamedTuple):
    """Pearson's r, its two-sided p-value, and the number of parties behind them."""

    value: float
    p: float
    parties: int


def demodularity(weights: Int64s) -> Floats:
    """(W_ft - out_f in_t / m) / out_f, from the weight that each party f sends to each party t.

    The paper divides by an m_f that it leaves undefined; here that is out_f. NaN on the diagonal
    and in the row of a party that sends nothing.

    >>> demodularity(np.array([[3, 1], [1, 3]]))[0, 1].item()
    -0.25
    """
    sent = weights.sum(axis=1, keepdims=True)
    scores = ratios(weights, np.broadcast_to(sent, weights.shape))
    scores -= weights.sum(axis=0) / max(weights.sum(), 1)
    np.fill_diagonal(scores, np.nan)
    return scores


def distance_correlation(
    weights: Int64s, positions: Sequence[tuple[float, ...] | None], seed: int
) -> Correlation | None:
    """Correlate demodularity with Euclidean distance over ordered pairs of parties (Table 6).

    It covers the parties that have a position and a link. Pairs share parties, so the p-value
    comes from permuting the parties' positions (Mantel's test), not from a t-test.
    None with under three parties, or if nothing varies.
    """
    linked = np.flatnonzero(weights.sum(axis=0) + weights.sum(axis=1))
    placed = [party for party in linked.tolist() if positions[party]]
    count = len(placed)
    scores = demodularity(weights)[placed][:, placed]
    senders, receivers = np.nonzero(~np.isnan(scores))
    if count < 3 or len(senders) < 3:
        return None
    places = np.array([positions[party] for party in placed], float)
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    distances /= distances.max() or 1
    observed = _standardised(scores[senders, receivers])
    correlations = np.concatenate(
        [
            _standardised(distances[deals[:, senders], deals[:, receivers]]) @ observed
            for deals in np.array_split(_deals(count, seed), count)
        ]
    )
    value = float(correlations[0])
    if np.isnan(value):
        return None
    as_strong = np.abs(correlations) >= abs(value) - _ROUNDING
    return Correlation(float(np.clip(value, -1, 1)), float(as_strong.mean()), count)


def _deals(count: int, seed: int) -> Int64s:
    """Return all permutations, or a sample if there are too many. The identity comes first."""
    if factorial(count) <= _SHUFFLES:
        return np.array(list(permutations(range(count))))
    deals = np.tile(np.arange(count), (_SHUFFLES + 1, 1))
    deals[1:] = np.random.default_rng(seed).permuted(deals[1:], axis=1)
    return deals


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    standardised: Floats = centred / np.where(length > _ROUNDING, length, np.nan)
    return standardised
