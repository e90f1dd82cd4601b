"""q(e, n): the number of ways to write e as a sum of at most n positive integers."""

import math
from functools import cache

import numpy as np

from riftwatch.schemas.arrays import Floats

_COUNTED = 256


def log_partitions(total: int, parts: int) -> float:
    """ln q(total, parts): exact for small totals, and within 0.05 nats for the others."""
    parts = min(parts, total)
    if total < _COUNTED:
        return math.log(_counts()[parts, total])
    if parts**3 < total:
        # So few parts are seldom equal: count them in order, and divide by the orders.
        ordered = (parts - 1) * math.log(total + parts * (parts + 1) / 4) - math.lgamma(parts)
        return ordered - math.lgamma(parts + 1)
    root = math.sqrt(total)
    u, log_f, g = _szekeres()
    at = parts / root
    return float(np.interp(at, u, log_f) + root * np.interp(at, u, g)) - math.log(total)


@cache
def _counts() -> Floats:
    """q(e, n) = q(e, n - 1) + q(e - n, n), at [n, e]."""
    counts = np.zeros((_COUNTED, _COUNTED))
    counts[0, 0] = 1
    for parts in range(1, _COUNTED):
        counts[parts] = counts[parts - 1]
        for start in range(parts, _COUNTED, parts):
            stretch = counts[parts, start : start + parts]
            stretch += counts[parts, start - parts :][: len(stretch)]
    return counts


@cache
def _szekeres() -> tuple[Floats, Floats, Floats]:
    """Tables of u, ln f and g in q(e, n) ~ f(u) exp(g(u) sqrt e) / e, where u = n / sqrt e.

    Szekeres (1953) gives them through v, with v^2 / u^2 the integral of t / (e^t - 1) from 0 to v.
    """
    v = np.geomspace(1e-4, 50, 1 << 15)
    middles = (v[1:] + v[:-1]) / 2
    steps = np.diff(v) * middles / np.expm1(middles)
    u = v / np.sqrt(np.cumsum(np.concatenate(([v[0] - v[0] ** 2 / 4], steps))))
    rest = -np.expm1(-v)
    f = v / (2**1.5 * math.pi * u * np.sqrt(rest - u**2 / 2 * np.exp(-v)))
    return u, np.log(f), 2 * v / u - u * np.log(rest)
