"""How unusual the flow is, in standard deviations, over the windows that end at each bucket.

A comparison takes two counts. Given their sum n, the first is taken to be binomial with its usual
share p, and two kinds of extra noise: reposts come in clumps, which multiplies the variance by a,
and the log odds wander with variance t. With r the signed root of the binomial deviance and d the
change in log odds, the score is z = 1 / sqrt(a / r^2 + t / d^2). That is the usual z-score for
large counts, and keeps the likelihood ratio's accuracy for small ones.
"""

import math

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Floats, Int64s

WIDTHS = np.array([3, 6, 12, 24, 48, 96, 288])  # in buckets: from 15 minutes to a day
FOUR_HOURS = 4  # its place in WIDTHS

# `sums` has shape (comparison, 3, buckets + 1): running sums of the first count, of n and of n p.
OWN_TO_REFERENCE, OWN_TO_WITNESS, OWN_TO_CLOCK, WITNESS_TO_OTHERS, WITNESS_TO_CLOCK = range(5)
# `noise` has shape (comparison, width, 3).
OVERDISPERSION, WANDER, FREEDOM = range(3)

_OVERDISPERSION_WIDTH = 6
_LEAST_WANDER = 0.04**2
_BUSY = 0.9  # the quantile of size past which a window gains no more weight
_OUTLIER = 10.0  # a squared residual counts as at most this many variances
_WITNESS_MOVED = 2.0  # standard deviations
_WORTH_SCORING = 1.0  # standard deviations

# Each window's squared Pearson residual and binomial variance, and the variance of a busy one.
Residuals = tuple[Floats, Floats, float]


@kernel
def measure_noise(sums: Floats) -> Floats:
    """Fit a and t, so that a squared Pearson residual has the mean a + t n p (1 - p)."""
    noise = np.empty((len(sums), len(WIDTHS), 3))
    for comparison in range(len(sums)):
        residuals = _residuals(sums[comparison], _OVERDISPERSION_WIDTH)
        overdispersion, wander = 1.0, 0.0
        for _ in range(8):
            overdispersion, wander = _refit_both(residuals, overdispersion, wander)
        for scale, width in enumerate(WIDTHS):
            residuals = _residuals(sums[comparison], width)
            for _ in range(4):
                wander = _refit_wander(residuals, overdispersion, wander)
            # The windows overlap by half.
            noise[comparison, scale] = overdispersion, wander, max(len(residuals[0]) / 2 - 1, 2.0)
        # Short windows of thin data cannot show the wander, which is at least that of longer ones.
        for scale in range(FOUR_HOURS - 1, -1, -1):
            wander = noise[comparison, scale + 1, WANDER]
            noise[comparison, scale, WANDER] = max(noise[comparison, scale, WANDER], wander)
    return noise


@kernel
def best_scores(
    sums: Floats, noise: Floats, least_ratio: float, least_excess: float
) -> tuple[Floats, Int64s]:
    """For each bucket, the highest score of a window that ends with it, and that window's width.

    Only windows whose flow passes both floors are scored. Scores below 1 may be given as 0.
    """
    buckets = sums.shape[2] - 1
    scores, widths = np.zeros(buckets), np.zeros(buckets, np.int64)
    for scale, width in enumerate(WIDTHS):
        overdispersion = noise[OWN_TO_REFERENCE, scale, OVERDISPERSION]
        wander = noise[OWN_TO_REFERENCE, scale, WANDER]
        for end in range(width, buckets + 1):
            own, total, mean = _window(sums, OWN_TO_REFERENCE, end, width)
            if own <= mean or total <= mean:
                continue
            variance = mean * (total - mean) / total
            if (own - mean) ** 2 < _WORTH_SCORING**2 * variance * (
                overdispersion + wander * variance
            ):
                continue
            expected = (total - own) * mean / (total - mean)
            if own < least_ratio * expected or own - expected < least_excess:
                continue
            score = _window_score(sums, noise, scale, end)
            if score > scores[end - 1]:
                scores[end - 1], widths[end - 1] = score, width
    return scores, widths


@kernel
def _window_score(sums: Floats, noise: Floats, scale: int, end: int) -> float:
    """The score against the reference, unless another explanation has support and fits better."""
    own, _, usual = _window(sums, OWN_TO_CLOCK, end, WIDTHS[scale])
    if own <= usual:
        return 0.0
    score = _score(sums, noise, OWN_TO_REFERENCE, scale, end)
    if _score(sums, noise, WITNESS_TO_OTHERS, scale, end) > _WITNESS_MOVED:
        # The witness has risen too, as the other camp does in a debate.
        score = min(score, _score(sums, noise, OWN_TO_WITNESS, scale, end))
    if _score(sums, noise, WITNESS_TO_CLOCK, scale, end) < -_WITNESS_MOVED:
        # The witness has gone quiet, which makes the flow look larger.
        score = min(score, _score(sums, noise, OWN_TO_CLOCK, scale, end))
    return score


@kernel
def _score(sums: Floats, noise: Floats, comparison: int, scale: int, end: int) -> float:
    first, total, mean = _window(sums, comparison, end, WIDTHS[scale])
    if not 0 < mean < total:
        return 0.0
    second, share = total - first, mean / total
    deviance = 2 * (_deviance_term(first, mean) + _deviance_term(second, total - mean))
    change = math.log((first / share + 1) / (second / (1 - share) + 1))
    if deviance <= 0 or change == 0:
        return 0.0
    overdispersion, wander = (
        noise[comparison, scale, OVERDISPERSION],
        noise[comparison, scale, WANDER],
    )
    square = 1 / (overdispersion / deviance + wander / change**2)
    # The noise was measured on few windows, so this is Student's t. Convert it to a normal score.
    freedom = noise[comparison, scale, FREEDOM]
    return math.copysign(math.sqrt((freedom - 0.5) * math.log1p(square / freedom)), change)


@kernel
def _deviance_term(count: float, mean: float) -> float:
    return count * math.log(count / mean) if count > 0 else 0.0


@kernel
def _window(sums: Floats, comparison: int, end: int, width: int) -> tuple[float, float, float]:
    start = end - width
    return (
        sums[comparison, 0, end] - sums[comparison, 0, start],
        sums[comparison, 1, end] - sums[comparison, 1, start],
        sums[comparison, 2, end] - sums[comparison, 2, start],
    )


@kernel
def _residuals(sums: Floats, width: int) -> Residuals:
    """The residuals of the windows that hold any reposts."""
    step = (width + 1) // 2
    squares, variances = np.empty((2, sums.shape[1] // step + 1))
    found = 0
    for end in range(sums.shape[1] - 1, width - 1, -step):
        total, mean = sums[1, end] - sums[1, end - width], sums[2, end] - sums[2, end - width]
        if 0 < mean < total:
            variances[found] = mean * (total - mean) / total
            squares[found] = (sums[0, end] - sums[0, end - width] - mean) ** 2 / variances[found]
            found += 1
    busy = np.quantile(variances[:found], _BUSY) if found else 0.0
    return squares[:found], variances[:found], float(busy)


@kernel
def _moments(
    residuals: Residuals, overdispersion: float, wander: float
) -> tuple[float, float, float, float, float]:
    """The weighted sums of 1, v, v^2, s and s v, for one step of reweighted least squares."""
    squares, variances, busy = residuals
    ones = v = vv = s = sv = 0.0
    for index in range(len(squares)):
        # Both the residual and the weight are capped, so that one burst cannot set the noise.
        variance = min(variances[index], busy)
        fitted = overdispersion + wander * variance
        surprise = squares[index] / (overdispersion + wander * variances[index])
        weight, square = 1 / fitted**2, min(surprise, _OUTLIER) * fitted
        ones += weight
        v += weight * variance
        vv += weight * variance**2
        s += weight * square
        sv += weight * square * variance
    return ones, v, vv, s, sv


@kernel
def _refit_both(residuals: Residuals, overdispersion: float, wander: float) -> tuple[float, float]:
    ones, v, vv, s, sv = _moments(residuals, overdispersion, wander)
    spread = ones * vv - v * v
    if spread > 0:
        overdispersion = max(1.0, min((vv * s - v * sv) / spread, s / ones))
    return overdispersion, _refit_wander(residuals, overdispersion, wander)


@kernel
def _refit_wander(residuals: Residuals, overdispersion: float, wander: float) -> float:
    _, v, vv, _, sv = _moments(residuals, overdispersion, wander)
    return max(_LEAST_WANDER, (sv - overdispersion * v) / vv) if vv > 0 else _LEAST_WANDER
