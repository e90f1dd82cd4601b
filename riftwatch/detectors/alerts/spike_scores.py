"""How unusual the flow is, in standard deviations, over the windows that end at each bucket.

A comparison takes two counts. Given their sum n, the first is taken to be binomial with its usual
share p, and two kinds of extra noise: reposts come in clumps, which multiplies the variance by a,
and the log odds wander with variance t. With r the signed root of the binomial deviance and d the
change in log odds, the score is z = 1 / sqrt(a / r^2 + t / d^2). That is the usual z-score for
large counts, and keeps the likelihood ratio's accuracy for small ones.
"""

import math
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import kernel, summing_kernel
from riftwatch.schemas.arrays import Floats, Int64s

WIDTHS = np.array([3, 6, 12, 24, 48, 96, 288])  # in buckets: from 15 minutes to a day
FOUR_HOURS = 4  # its place in WIDTHS

# `sums` has shape (comparison, 3, buckets + 1): running sums of the first count, of n and of n p.
OWN_TO_REFERENCE, OWN_TO_WITNESS, OWN_TO_CLOCK, WITNESS_TO_OTHERS, WITNESS_TO_CLOCK = range(5)
# `noise` has shape (comparison, width, 3).
OVERDISPERSION, WANDER, FREEDOM = range(3)

_HALF_AN_HOUR = 1  # the place in WIDTHS at which the overdispersion is fitted
_LEAST_WANDER = 0.04**2
_BUSY = 0.9  # the quantile of size past which a window gains no more weight
_OUTLIER = 10.0  # a squared residual counts as at most this many variances
_WITNESS_MOVED = 2.0  # standard deviations
_WORTH_SCORING = 1.0  # standard deviations


def measure_noise(sums: Floats) -> Floats:
    """Fit a and t, so that a squared Pearson residual has the mean a + t n p (1 - p)."""
    noise = np.empty((len(sums), len(WIDTHS), 3))
    residuals = [_residuals(sums, width) for width in WIDTHS.tolist()]
    # The overdispersion and the wander of each comparison, which each width takes from the last.
    fitted = np.tile([1.0, 0.0], (len(sums), 1))
    _refit(*residuals[_HALF_AN_HOUR], 8, True, fitted)
    for scale, each in enumerate(residuals):
        _refit(*each, 4, False, fitted)
        noise[:, scale, :FREEDOM], noise[:, scale, FREEDOM] = fitted, each.counts
    # The windows overlap by half.
    noise[:, :, FREEDOM] = np.maximum(noise[:, :, FREEDOM] / 2 - 1, 2.0)
    # Short windows of thin data cannot show the wander, which is at least that of longer ones.
    shorter = noise[:, FOUR_HOURS::-1, WANDER]
    shorter[:] = np.maximum.accumulate(shorter, axis=1)
    return noise


def best_scores(
    sums: Floats, noise: Floats, least_ratio: float, least_excess: float, least_score: float
) -> tuple[Floats, Int64s]:
    """For each bucket, the highest score of a window that ends with it, and that window's width.

    Only windows whose flow passes both floors are scored. Scores up to `least_score` become 0.
    """
    buckets = sums.shape[2] - 1
    scores, widths = np.full(buckets, least_score), np.zeros(buckets, np.int64)
    _score_windows(sums, noise, least_ratio, least_excess, scores, widths)
    return scores * (widths > 0), widths


@kernel
def _score_windows(
    sums: Floats,
    noise: Floats,
    least_ratio: float,
    least_excess: float,
    scores: Floats,
    widths: Int64s,
) -> None:
    """Score against the reference, unless another explanation has support and fits better."""
    for scale in range(len(WIDTHS)):
        width = WIDTHS[scale]
        overdispersion = noise[OWN_TO_REFERENCE, scale, OVERDISPERSION]
        wander = noise[OWN_TO_REFERENCE, scale, WANDER]
        for end in range(width, len(scores) + 1):
            own, total, mean = _window(sums, OWN_TO_REFERENCE, end, width)
            if total <= mean:
                continue
            variance = mean * (total - mean) / total
            least = _WORTH_SCORING**2 * variance * (overdispersion + wander * variance)
            if (own <= mean) | ((own - mean) * (own - mean) < least):
                continue
            expected = (total - own) * mean / (total - mean)
            if own < least_ratio * expected or own - expected < least_excess:
                continue
            if own <= _window(sums, OWN_TO_CLOCK, end, width)[2]:
                continue
            best = scores[end - 1]
            score = _score(sums, noise, OWN_TO_REFERENCE, scale, end, best)
            if score <= best:
                continue
            if _score(sums, noise, WITNESS_TO_OTHERS, scale, end, _WITNESS_MOVED) > _WITNESS_MOVED:
                # The witness has risen too, as the other camp does in a debate.
                score = min(score, _score(sums, noise, OWN_TO_WITNESS, scale, end, best))
            if _score(sums, noise, WITNESS_TO_CLOCK, scale, end, _WITNESS_MOVED) < -_WITNESS_MOVED:
                # The witness has gone quiet, which makes the flow look larger.
                score = min(score, _score(sums, noise, OWN_TO_CLOCK, scale, end, best))
            if score > best:
                scores[end - 1], widths[end - 1] = score, width


@kernel
def _score(
    sums: Floats, noise: Floats, comparison: int, scale: int, end: int, least: float
) -> float:
    """A score that is within `least` of 0 may be given as 0, which saves logarithms."""
    first, total, mean = _window(sums, comparison, end, WIDTHS[scale])
    if not 0 < mean < total:
        return 0.0
    overdispersion = noise[comparison, scale, OVERDISPERSION]
    second, share = total - first, mean / total
    change = math.log((first / share + 1) / (second / (1 - share) + 1))
    drift = noise[comparison, scale, WANDER] / (change * change) if change else math.inf
    if drift * least * least >= 1:
        return 0.0
    deviance = 2 * first * math.log(first / mean) if first > 0 else 0.0
    deviance += 2 * second * math.log(second / (total - mean)) if second > 0 else 0.0
    square = 1 / (overdispersion / deviance + drift) if deviance > 0 else 0.0
    if square <= least * least:
        return 0.0
    # The noise was measured on few windows, so this is Student's t. Convert it to a normal score.
    freedom = noise[comparison, scale, FREEDOM]
    return math.copysign(math.sqrt((freedom - 0.5) * math.log1p(square / freedom)), change)


@kernel
def _window(sums: Floats, comparison: int, end: int, width: int) -> tuple[float, float, float]:
    last, first = np.uint64(end), np.uint64(end - width)
    return (
        sums[comparison, 0, last] - sums[comparison, 0, first],
        sums[comparison, 1, last] - sums[comparison, 1, first],
        sums[comparison, 2, last] - sums[comparison, 2, first],
    )


class _Residuals(NamedTuple):
    """A row for each comparison, which begins with `counts` windows: those with any reposts."""

    squares: Floats  # of Pearson residuals
    variances: Floats  # binomial
    counts: Int64s
    ascending: Floats  # the variances


def _residuals(sums: Floats, width: int) -> _Residuals:
    shape = len(sums), sums.shape[2] // ((width + 1) // 2) + 1
    squares, variances, counts = np.empty(shape), np.full(shape, np.inf), np.zeros(shape[0], int)
    _list_residuals(sums, width, squares, variances, counts)
    return _Residuals(squares, variances, counts, np.sort(variances))


@kernel
def _list_residuals(
    sums: Floats, width: int, squares: Floats, variances: Floats, counts: Int64s
) -> None:
    for row in range(len(sums)):
        found = 0
        for end in range(sums.shape[2] - 1, width - 1, -((width + 1) // 2)):
            first, total, mean = _window(sums, row, end, width)
            if 0 < mean < total:
                variances[row, found] = variance = mean * (total - mean) / total
                squares[row, found] = (first - mean) * (first - mean) / variance
                found += 1
        counts[row] = found


@summing_kernel
def _refit(
    squares: Floats,
    variances: Floats,
    counts: Int64s,
    ascending: Floats,
    rounds: int,
    fits_both: bool,
    fitted: Floats,
) -> None:
    """Reweighted least squares for the wander, in turn with the overdispersion if `fits_both`."""
    for row in range(len(counts)):
        count, busy = counts[row], 0.0
        if count:
            place = _BUSY * (count - 1)
            below = ascending[row, int(place)]
            busy = below + (place - int(place)) * (ascending[row, math.ceil(place)] - below)
        overdispersion, wander = fitted[row, 0], fitted[row, 1]
        for step in range(rounds * (1 + fits_both)):
            ones = v = vv = s = sv = 0.0  # the weighted sums of 1, v, v^2, s and s v
            for index in range(count):
                # Both the residual and the weight are capped, so one burst cannot set the noise.
                whole = variances[row, index]
                surprise = squares[row, index] / (overdispersion + wander * whole)
                variance = whole if whole < busy else busy
                mean = overdispersion + wander * variance
                weight = 1 / (mean * mean)
                square = (surprise if surprise < _OUTLIER else _OUTLIER) * mean
                ones += weight
                v += weight * variance
                vv += weight * variance * variance
                s += weight * square
                sv += weight * square * variance
            spread = ones * vv - v * v
            if not fits_both or step % 2:
                wander = max(_LEAST_WANDER, (sv - overdispersion * v) / vv if vv > 0 else 0.0)
            elif spread > 0:
                overdispersion = max(1.0, min((vv * s - v * sv) / spread, s / ones))
        fitted[row, 0], fitted[row, 1] = overdispersion, wander
