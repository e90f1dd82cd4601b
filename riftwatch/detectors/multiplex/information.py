"""Mutual information with the Miller-Madow correction (Garcia et al., A.2)."""

import numpy as np

from riftwatch.detectors.uncertainty import ratios
from riftwatch.schemas.arrays import Floats, Int64s


def explained_share(first: Int64s, second: Int64s, joint: Int64s) -> Floats:
    """I(X; Y) / H(X), from the counts of X, of Y and of both along the last axis.

    Each entropy, in nats, gains (outcomes seen - 1) / 2n. NaN where X never varies.
    """
    entropy = _entropy(first)
    return ratios(entropy + _entropy(second) - _entropy(joint), entropy)


def group_nmi(groups: Int64s, other_groups: Int64s) -> float | None:
    """The share of the information in one grouping that the other holds too (Table 4).

    Accounts whose group is -1 in either are left out. None unless each has two groups or more.
    """
    known = (groups >= 0) & (other_groups >= 0)
    groups, other_groups = groups[known], other_groups[known]
    first, second, joint = (
        np.sort(np.unique_counts(labels).counts)
        for labels in (groups, other_groups, (groups << 32) | other_groups)
    )
    if min(len(first), len(second)) < 2:
        return None
    return float(explained_share(first, second, joint))


def _entropy(counts: Int64s) -> Floats:
    total = np.maximum(counts.sum(axis=-1), 1)
    shares = counts / total[..., None]
    plain = -(shares * np.log(np.where(counts > 0, shares, 1))).sum(axis=-1)
    entropy: Floats = plain + (np.count_nonzero(counts, axis=-1) - 1) / (2 * total)
    return entropy
