"""A layer as a sparse matrix: the weight that each account sends to each other account."""

from typing import Any, TypeAlias

import numpy as np

from riftwatch.schemas.arrays import Int32s, Int64s

Layer: TypeAlias = Any  # a square csr_array of int64, with nothing on its diagonal


def layer_of(sources: Int32s, targets: Int32s, size: int, weights: Int64s | None = None) -> Layer:
    """Repeated links add up, and loops are left out."""
    from scipy.sparse import csr_array  # It is slow to import, and the quick measures need none.

    weights = np.ones(len(sources), np.int64) if weights is None else weights
    kept = (sources != targets) & (weights > 0)
    return csr_array((weights[kept], (sources[kept], targets[kept])), shape=(size, size))


def among(layer: Layer, accounts: Int32s | Int64s) -> Layer:
    """The links between these accounts, which are numbered afresh in the order given."""
    return layer[accounts][:, accounts].sorted_indices()


def strengths(layer: Layer) -> Int64s:
    """The weight that each account sends and receives."""
    touching: Int64s = layer.sum(axis=0) + layer.sum(axis=1)
    return touching


def membership(groups: Int64s, count: int) -> Layer:
    """A matrix with a 1 for each account (row) in its group (column)."""
    from scipy.sparse import csr_array

    ones = np.ones(len(groups), np.int64)
    return csr_array((ones, groups, np.arange(len(groups) + 1)), shape=(len(groups), count))


def group_weights(layer: Layer, groups: Int64s, count: int) -> Int64s:
    """The weight that each group sends to each."""
    members = membership(groups, count)
    weights: Int64s = (members.T @ layer @ members).toarray()
    return weights
