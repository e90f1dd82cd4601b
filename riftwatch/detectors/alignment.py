"""Issue alignment: how much an account's camp on one topic tells of its camp on another."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from riftwatch.detectors.subsets import Subset, on_one_table
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.arrays import Int64s, UInt64s


def camp_tables(fits: Mapping[str, TopicFit]) -> Iterator[tuple[str, str, Int64s]]:
    """For each pair of topics, camp against camp among those elite in both, and mass in both."""
    subsets = on_one_table([fit.members for fit in fits.values()])
    groups = dict(zip(fits, map(_groups, fits.values(), subsets), strict=True))
    for topic, other in combinations(fits, 2):
        common = groups[topic][:, :, np.newaxis] & groups[other][:, np.newaxis]
        yield topic, other, np.bitwise_count(common).sum(axis=-1, dtype=np.int64)


def _groups(fit: TopicFit, members: Subset) -> UInt64s:
    """The bits of each tier's accounts in each camp."""
    group = np.full(64 * len(members.bits), -1, np.int8)
    group[members.places()] = fit.camp + np.int8(2) * ~fit.elite
    planes = np.packbits(group == np.arange(4, dtype=np.int8)[:, np.newaxis], axis=1)
    return planes.view(np.uint64).reshape(2, 2, len(members.bits))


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
