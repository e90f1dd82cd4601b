"""One camp's model of its flow for one day, fitted to the days before it.

The flow is compared with what else happens at the same moment, so whatever moves everything (the
hour, the news, an outage) cancels. How far the comparison strays by chance is learnt from the
camp's own history. The input is counts of shape (3, buckets), in whole UTC days.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from riftwatch.detectors.alerts import spike_scores as scores
from riftwatch.detectors.alerts.reposts import PER_DAY, PER_HOUR
from riftwatch.detectors.alerts.spike_extent import STILL_RAISED, onset
from riftwatch.detectors.alerts.spike_threshold import LOWEST_SCORE, Tail
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Floats, Int64s

# The three counts are the camp's flow; the other camp's flow, or with one camp the other topics'
# reposts; and the topic's reposts that belong to neither flow.
OWN, RIVAL, REST = 0, 1, 2
_REFERENCE = [RIVAL, REST]  # The flow is compared with their sum.

READY_DAYS = 7
LEAST_HISTORY = 50  # reposts, in the flow and in its reference
# However unusual it is, a smaller spike is not worth an observer's time.
LEAST_RATIO = 1.5
LEAST_EXCESS = 20.0
# To compare a flow with its usual level for the time of day, that level is treated as a second
# count, scaled up by this much so that it adds no noise.
_CLOCK = 1000.0


class Spike(NamedTuple):
    """The buckets from `start` up to `end`, at which point it can be raised."""

    start: int
    end: int


@dataclass(frozen=True, eq=False)
class SpikeModel:
    """Its methods take counts for the history and the day after it."""

    usual: Floats
    witness: int  # the count that, if it rises too, speaks for news rather than a campaign
    noise: Floats
    tail: Tail

    @property
    def raised_ratio(self) -> float:
        """The multiple of its expectation above which a spike's flow is still raised."""
        wander = self.noise[scores.OWN_TO_REFERENCE, scores.FOUR_HOURS, scores.WANDER]
        return max(STILL_RAISED, math.exp(1.5 * math.sqrt(wander)))

    def expected(self, counts: Floats, rival_is_calm: Bools, span: slice) -> Floats:
        """The flow in each bucket of the span, if it kept its usual ratio to the reference.

        A spike in the rival's flow is no reason to expect more.
        """
        counts, usual = counts[:, span], self.usual[:, span]
        expected: Floats = (
            (counts[RIVAL] + counts[REST]) * usual[OWN] / (usual[RIVAL] + usual[REST])
        )
        without_rival = usual[OWN] * np.maximum(counts[REST] / usual[REST], 1)
        np.minimum(expected, without_rival, out=expected, where=~rival_is_calm[span])
        return expected

    def scores(
        self, counts: Floats, usable: Bools, after: int, until: int
    ) -> tuple[Floats, Int64s]:
        """The best score and its width for each `end` in `after < end <= until`."""
        sums = _running_sums(counts, self.usual, usable, self.witness, after - PER_DAY, until)
        best, widths = scores.best_scores(sums, self.noise, LEAST_RATIO, LEAST_EXCESS, LOWEST_SCORE)
        return best[PER_DAY:], widths[PER_DAY:]

    def first_spike(
        self, counts: Floats, usable: Bools, threshold: float, after: int, until: int
    ) -> Spike | None:
        """The first spike with `after < end <= until`. It depends on no bucket past its end."""
        best, widths = self.scores(counts, usable, after, until)
        passed = np.flatnonzero(best >= threshold)
        if not len(passed):
            return None
        end, width = after + 1 + int(passed[0]), int(widths[passed[0]])
        seen = (
            (counts[OWN] * usable)[:end],
            self.expected(counts, usable, slice(end)) * usable[:end],
        )
        return Spike(onset(*seen, width), end)


def fit_spike_model(counts: Floats, usable: Bools, *, one_camp: bool) -> SpikeModel | None:
    """Fit to the `usable` buckets of a history, or None if too thin."""
    kept = counts * usable
    active = (kept[OWN] + kept[REST]).reshape(-1, PER_DAY).any(axis=1)
    if active.sum() < READY_DAYS or min(kept[OWN].sum(), kept[_REFERENCE].sum()) < LEAST_HISTORY:
        return None
    usable = usable & np.repeat(active, PER_DAY)
    usual = usual_counts(counts, usable)
    witness = REST if one_camp else RIVAL
    sums = _running_sums(counts, usual, usable, witness, 0, len(usable))
    noise = scores.measure_noise(sums)
    history, _ = scores.best_scores(sums, noise, 1.0, 0.0, LOWEST_SCORE)
    return SpikeModel(usual, witness, noise, Tail.of(history, usable.sum() / PER_DAY))


def _running_sums(
    counts: Floats, usual: Floats, usable: Bools, witness: int, start: int, end: int
) -> Floats:
    """The `sums` that spike_scores.py describes, for the buckets from `start` up to `end`."""
    sums = np.empty((5, 3, end - start + 1))
    sums[:, :, 0] = 0
    _accumulate(np.ascontiguousarray(counts), usual, usable, witness, start, sums)
    return sums


@kernel
def _accumulate(
    counts: Floats, usual: Floats, usable: Bools, witness: int, start: int, sums: Floats
) -> None:
    third = RIVAL + REST - witness
    for step in range(sums.shape[2] - 1):
        at, weight = start + step, 1.0 * usable[start + step]
        own, other, rest = counts[OWN, at], counts[witness, at], counts[third, at]
        usual_own, usual_other, usual_rest = usual[OWN, at], usual[witness, at], usual[third, at]
        # Each comparison's two counts, and then their usual values.
        comparisons = (
            (own, other + rest, usual_own, usual_other + usual_rest),
            (own, other, usual_own, usual_other),
            (own, _CLOCK * usual_own, usual_own, _CLOCK * usual_own),
            (other, rest, usual_other, usual_rest),
            (other, _CLOCK * usual_other, usual_other, _CLOCK * usual_other),
        )
        for row in range(5):
            first, second, usual_first, usual_second = comparisons[row]
            mean = (first + second) * usual_first / (usual_first + usual_second)
            sums[row, 0, step + 1] = sums[row, 0, step] + first * weight
            sums[row, 1, step + 1] = sums[row, 1, step] + (first + second) * weight
            sums[row, 2, step + 1] = sums[row, 2, step] + mean * weight


_HALF_LIFE_DAYS = 3
_LATER_DAY_WEIGHT = 0.02  # gives the first days, which have no past, a level too
_SHAPE_PRIOR = 1.5  # reposts in a bucket, over all days, before a count has a shape of its own


def usual_counts(counts: Floats, usable: Bools) -> Floats:
    """Usual counts for each day of the history, and for one day more. All are above 0.

    Each is a level for the day, times a shape for the time of day.
    A day's level comes from the other days, so the history strays from it as a new day would.
    """
    days = counts.shape[1] // PER_DAY
    by_day = (counts * usable).reshape(3, days, PER_DAY)
    active: Bools = by_day.sum(axis=(0, 2)) > 0
    exposure = usable.reshape(days, PER_DAY) * active[:, None]
    shapes = _shapes(by_day.sum(axis=1), exposure.sum(axis=0))

    age = np.arange(days + 1)[:, None] - np.arange(days)
    weights = 0.5 ** (np.abs(age) / _HALF_LIFE_DAYS) * np.where(age > 0, 1, _LATER_DAY_WEIGHT)
    weights *= (age != 0) & active
    weights /= weights.max(axis=1, keepdims=True)
    levels = (by_day.sum(axis=2) @ weights.T + 0.5) / (shapes @ exposure.T @ weights.T)
    usual: Floats = (levels[:, :, None] * shapes[:, None, :]).reshape(3, -1)
    return usual


def _shapes(counts: Floats, exposure: Floats) -> Floats:
    """Each count's daily rhythm, which for a thin one is that of their total."""
    smooth = gaussian_filter1d(np.vstack([counts, exposure]), PER_HOUR, mode="wrap")
    counts, exposure = smooth[:-1], smooth[-1]
    total = counts.sum(axis=0)
    common = (total + 0.01 * total.mean()) / (exposure + 0.01 * exposure.mean())
    in_step = counts.sum(axis=1, keepdims=True) * total / total.sum()
    shapes: Floats = common * (counts + _SHAPE_PRIOR) / (in_step + _SHAPE_PRIOR)
    return shapes
