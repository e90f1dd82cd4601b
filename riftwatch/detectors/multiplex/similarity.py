"""How much two layers have in common, link by link (Garcia et al., 3.1). Weights are ignored."""

import numpy as np

from riftwatch.detectors.multiplex.information import explained_share
from riftwatch.detectors.multiplex.layer import Layer, strengths
from riftwatch.detectors.uncertainty import Estimate, jackknife_error, share_of_links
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
    """For each column of `links`: the links of X, of Y and of both."""
    first, second, both = links
    pairs = accounts * (accounts - 1)
    return explained_share(
        np.column_stack((first, pairs - first)),
        np.column_stack((second, pairs - second)),
        np.column_stack((both, first - both, second - both, pairs - first - second + both)),
    )


def _degrees(layer: Layer) -> Int64s:
    return strengths(layer.sign())
