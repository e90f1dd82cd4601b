"""The groups of greatest modularity, whatever the parties (Garcia et al., B.2)."""

import numpy as np
from scipy.sparse import csr_matrix
from sknetwork.clustering import Louvain

from riftwatch.detectors.measures.layer import Layer, among, strengths
from riftwatch.detectors.measures.modularity import modularity
from riftwatch.detectors.measures.uncertainty import Estimate
from riftwatch.schemas.arrays import Int64s

_MOST_RUNS = 10
_LINKS_IN_ALL_RUNS = 60_000
_LEAST_GAIN = 1e-4


def find_communities(layer: Layer, seed: int) -> tuple[Int64s, Estimate] | None:
    """Each account's community, and their directed modularity. None without links.

    It is the best of up to ten runs of the directed Louvain method (Dugué and Perez 2015).
    Communities are numbered from 0 by size, and an account without links has -1.
    """
    linked = np.flatnonzero(strengths(layer))
    links = among(layer, linked)
    random = np.random.default_rng(seed)
    runs = np.clip(_LINKS_IN_ALL_RUNS // max(links.nnz, 1), 1, _MOST_RUNS) if links.nnz else 0
    found = [_louvain(links, random) for _ in range(runs)]
    scored = [(groups, score) for groups in found if (score := modularity(links, groups))]
    if not scored:
        return None
    groups, score = max(scored, key=lambda run: run[1].value)
    communities = np.full(layer.shape[0], -1)
    communities[linked] = _by_size(groups)
    return communities, score


def _louvain(links: Layer, random: np.random.Generator) -> Int64s:
    search = Louvain(
        modularity="dugue",
        tol_optimization=_LEAST_GAIN,
        tol_aggregation=_LEAST_GAIN,
        shuffle_nodes=True,
        random_state=int(random.integers(2**31)),
        return_probs=False,
        return_aggregate=False,
    )
    return np.asarray(search.fit_predict(csr_matrix(links, dtype=float)), np.int64)


def _by_size(groups: Int64s) -> Int64s:
    _, first, places, sizes = np.unique_all(groups)
    numbers: Int64s = np.argsort(np.lexsort((first, -sizes)))[places]
    return numbers
