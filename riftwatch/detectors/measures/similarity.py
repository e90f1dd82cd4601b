"""How much two layers, or two groupings, have in common (Garcia et al., 3.1 and A.2).

Weights are ignored. Mutual information has the Miller-Madow correction.
"""

import numpy as np

from riftwatch.detectors.measures.layer import Layer, strengths
from riftwatch.detectors.measures.uncertainty import (
    Estimate,
    jackknife_error,
    ratios,
    share_of_links,
)
from riftwatch.schemas.arrays import Floats, Int64s


def layer_overlap(layer: Layer, other: Layer) -> Estimate | None:
    """|X and Y| / |X|. None if X has no link."""
    return share_of_links(_degrees(layer * other), _degrees(layer))


def layer_nmi(layer: Layer, other: Layer) -> Estimate | None:
    """I(X; Y) / H(X), where X and Y say whether an ordered pair of accounts is linked.

    None if either layer has no link, or X has every link.
    """
    if not layer.nnz or not other.nnz:
        return None
    size = layer.shape[0]
    degrees = np.array([_degrees(links) for links in (layer, other, layer * other)])
    totals = degrees.sum(axis=1, keepdims=True) // 2
    (value,) = _nmi(totals, size).tolist()
    if np.isnan(value):
        return None
    return Estimate(value, jackknife_error(_nmi(totals - degrees, size - 1)))


def _nmi(links: Int64s, accounts: int) -> Floats:
    """Compute the NMI for each column of `links`, whose rows count the links of X, Y and both."""
    first, second, both = links
    pairs = accounts * (accounts - 1)
    return explained_share(
        np.column_stack((first, pairs - first)),
        np.column_stack((second, pairs - second)),
        np.column_stack((both, first - both, second - both, pairs - first - second + both)),
    )


def _degrees(layer: Layer) -> Int64s:
    return strengths(layer.sign())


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
