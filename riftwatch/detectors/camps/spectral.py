"""A start for camps that are too diffuse to show in small communities."""

import numpy as np

from riftwatch.detectors.camps.levels import Level, Rows
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Floats, Int8s, Int64s

_SWEEPS = 30


def spectral_sides(level: Level, random: np.random.Generator) -> Int8s:
    """The signs of random values that have been smoothed along the links.

    This approaches the second eigenvector of the regularised random walk (Qin and Rohe 2013).
    Updating in place damps the eigenvector that alternates between hubs and their audience.
    """
    values = random.standard_normal(len(level.volumes))
    damping = 1 / (level.volumes + level.volumes.mean())
    for _ in range(_SWEEPS):
        _smooth(level.links, level.volumes, damping, values)
    return (values > 0).view(np.int8)


@kernel
def _smooth(links: Rows, volumes: Int64s, damping: Floats, values: Floats) -> None:
    """Set each value to the damped sum of its neighbours', less what chance would give it."""
    starts, columns, counts = links
    weighted, total, last = 0.0, 0.0, starts[-1] - 1
    for node in range(len(values)):
        weighted += volumes[node] * values[node]
        total += volumes[node]
    for node in range(len(values)):
        around = 0.0
        for entry in range(starts[node], starts[node + 1]):
            prefetch(values, columns[min(entry + 2 * AHEAD, last)])
            around += (counts[entry] if len(counts) else 1) * values[columns[entry]]
        value = (around - volumes[node] * weighted / total) * damping[node]
        weighted += volumes[node] * (value - values[node])
        values[node] = value
