import numpy as np
import pytest

from benchmarks.graphs import graph_of, links_of, planted
from riftwatch.detectors.camps.turnover import link_sketch, turnover


@pytest.mark.parametrize("size", [50, 5000])
@pytest.mark.parametrize("changed", [0, 0.05, 0.3, 1])
def test_turnover_is_close_to_the_share_of_links_not_in_both_graphs(size, changed):
    before, others = (planted((size, size), 5, 0.1, seed)[0] for seed in (0, 1))
    after = np.where(np.random.default_rng(2).random((len(before), 1)) < changed, others, before)
    graphs = graph_of(before), graph_of(after)
    first, second = (set(map(tuple, g.accounts[links_of(g)].tolist())) for g in graphs)
    expected = len(first ^ second) / len(first | second)
    assert turnover(*map(link_sketch, graphs)) == pytest.approx(expected, abs=0.04 * bool(changed))
