import numpy as np
import pytest

from benchmarks import graphs
from riftwatch.detectors.camps import communities
from riftwatch.detectors.camps.levels import contract, contract_within, finest_level, lift

LEVEL = finest_level(graphs.graph_of(graphs.planted((1500, 1000), 12, 0.1, 0)[0]))
SIDE = (np.arange(len(LEVEL.volumes)) % 2).astype(np.int8)


@pytest.mark.parametrize("seed", range(3))
def test_moving_whole_units_equals_moving_the_nodes_of_their_level(seed):
    random = np.random.default_rng(seed)
    coarse, units = communities.coarsen(LEVEL, SIDE, random)
    count = len(coarse.volumes)
    order = random.permutation(count).astype(np.int32)
    nodes = np.argsort(np.argsort(order)[units], kind="stable").astype(np.int32)

    groups, found = communities._joined(LEVEL, SIDE, units, count, nodes)

    singles = np.arange(count, dtype=np.int32)
    expected, _ = communities._joined(coarse, lift(SIDE, units, count), singles, count, order)
    assert found < count
    assert groups.tolist() == expected[units].tolist()


def test_a_level_is_refused_exactly_when_it_outgrows_its_room():
    groups = (np.arange(len(SIDE)) % 700).astype(np.int32)
    needed = contract(LEVEL, groups, 700).links.starts[-1]
    assert contract_within(LEVEL, groups, 700, needed)
    assert not contract_within(LEVEL, groups, 700, needed - 1)


def test_a_large_level_sheds_most_of_its_links_and_mixes_no_sides(monkeypatch):
    monkeypatch.setattr(communities, "_LARGE", 0)
    coarse, groups = communities.coarsen(LEVEL, SIDE, np.random.default_rng(0))
    assert coarse.links.starts[-1] <= LEVEL.links.starts[-1] / 8
    assert lift(SIDE, groups, len(coarse.volumes))[groups].tolist() == SIDE.tolist()
