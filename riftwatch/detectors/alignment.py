"""Issue alignment: how much an account's camp on one topic tells of its camp on another."""

import numpy as np

from riftwatch.detectors.matching import places_in
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.arrays import Int64s


def camp_tables(first: TopicFit, second: TopicFit) -> tuple[Int64s, Int64s]:
    """Camp against camp, over the accounts that are elite in both topics, and mass in both."""
    places = places_in(second.accounts, first.accounts)
    here = np.flatnonzero(places >= 0)
    there = places[here]
    tiers = 2 - first.elite[here].astype(np.int64) - second.elite[there]
    cells = np.bincount(4 * tiers + 2 * first.camp[here] + second.camp[there], minlength=12)
    return cells[:4].reshape(2, 2), cells[8:].reshape(2, 2)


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
