"""How much a layer stays inside parties or other groups (Garcia et al., 3.2 and B.1)."""

import numpy as np

from riftwatch.detectors.measures.layer import Layer, membership, strengths
from riftwatch.detectors.measures.uncertainty import (
    Estimate,
    jackknife_error,
    ratios,
    share_of_links,
)
from riftwatch.schemas.arrays import Int64s


def party_modularity(weights: Int64s) -> float | None:
    """Directed, weighted modularity, from the weight that each party sends to each.

    Q = (1/m) sum_ij (A_ij - k_i^out k_j^in / m) delta(c_i, c_j), which by party is
    Q = (m trace(W) - sum_c out_c in_c) / m^2. Undefined without links.

    >>> import numpy as np
    >>> party_modularity(np.array([[3, 1], [1, 3]]))
    0.25
    """
    total = int(weights.sum())
    if total == 0:
        return None
    sent, received = weights.sum(axis=1).tolist(), weights.sum(axis=0).tolist()
    # Python's integers keep this exact until the one division.
    expected: int = sum(out * into for out, into in zip(sent, received, strict=True))
    return (total * int(weights.trace()) - expected) / total**2


def modularity(layer: Layer, groups: Int64s) -> Estimate | None:
    """Q = (m inside - sum_c out_c in_c) / m^2, for any number of groups. None without links.

    Leaving out account v takes a_vc from each out_c and b_vc from each in_c. The sum then becomes
    out.in - a_v.in - b_v.out + a_v.b_v, so sparse products give the whole jackknife in one pass.
    """
    if not layer.nnz:
        return None
    members = membership(groups, int(groups.max()) + 1)
    sent, received = layer.sum(axis=1), layer.sum(axis=0)
    group_sent, group_received = sent @ members, received @ members
    lost_sent = layer.T @ members + members * sent[:, None]
    lost_received = layer @ members + members * received[:, None]

    total, expected = int(sent.sum()), int(group_sent @ group_received)
    touching_inside = _inside(layer, groups)
    inside = int(touching_inside.sum()) // 2
    total_without = total - sent - received
    expected_without = (
        expected
        - lost_sent @ group_received
        - lost_received @ group_sent
        + (lost_sent * lost_received).sum(axis=1)
    )
    without = ratios(
        total_without * (inside - touching_inside) - expected_without, total_without**2
    )
    return Estimate(
        (total * inside - expected) / total**2, jackknife_error(without[sent + received > 0])
    )


def inside_share(layer: Layer, groups: Int64s) -> Estimate | None:
    """The share of the weight that stays inside a group. None without links."""
    return share_of_links(_inside(layer, groups), strengths(layer))


def _inside(layer: Layer, groups: Int64s) -> Int64s:
    """The weight that each account exchanges with its own group."""
    inside = layer.copy()
    inside.data *= np.repeat(groups, np.diff(layer.indptr)) == groups[layer.indices]
    return strengths(inside)
