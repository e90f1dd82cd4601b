"""How much a layer stays inside groups, with jackknife errors (Garcia et al., 3.2 and B.1)."""

import numpy as np

from riftwatch.detectors.multiplex.layer import Layer, membership, strengths
from riftwatch.detectors.uncertainty import Estimate, jackknife_error, ratios, share_of_links
from riftwatch.schemas.arrays import Int64s


def modularity(layer: Layer, groups: Int64s) -> Estimate | None:
    """Q = (m inside - sum_c out_c in_c) / m^2, for any number of groups. None without links.

    Leaving out account v takes a_vc from each out_c and b_vc from each in_c. The sum then becomes
    out.in - a_v.in - b_v.out + a_v.b_v, so sparse products give every such Q in one pass.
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
