import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import graphs
from benchmarks.fits import LABELLED, one_block_length
from benchmarks.reference import camps_length, count_partitions
from riftwatch.detectors.camps.communities import coarsen
from riftwatch.detectors.camps.length import link_length, log_factorial, log_partitions
from riftwatch.detectors.camps.levels import finest_level, fold_leaves
from riftwatch.detectors.camps.split import _DOUBT, _slopes, anneal, descend, measure


@pytest.mark.parametrize("total", [1, 2, 17, 255, 256, 343, 1001, 3000])
def test_log_partitions_is_close_to_a_count(total):
    for parts in (1, 2, 5, 6, 7, 10, 11, 14, 15, 40, 300, 4000):
        expected = math.log(count_partitions(total, parts))
        tolerance = 1e-9 if total < 256 else 0.05
        assert log_partitions(total, parts) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("n", [0, 1, 5, 32_767, 32_768, 10**8])
def test_log_factorial_is_right_on_both_sides_of_its_table(n):
    assert log_factorial(n) == pytest.approx(math.lgamma(n + 1), rel=1e-13)


@given(st.integers(0, 999), st.floats(0, 0.9))
def test_any_split_measures_as_the_plain_formulas_do(seed, crossing):
    links, camp = graphs.planted((30, 20), 4, crossing, seed, hubs=True)
    graph = graphs.graph_of(links)
    links, side = graphs.links_of(graph), camp[graph.accounts]
    side[:2] = 0, 1
    split = measure(finest_level(graph), side)
    one = camps_length(links, np.zeros_like(side))
    assert one_block_length(graph.degrees) == pytest.approx(one)
    assert split.evidence == pytest.approx(one - camps_length(links, side))
    assert split.share == pytest.approx(min(side.mean(), 1 - side.mean()))
    sides = [np.flatnonzero(side == name) for name in (0, 1)]
    assert split.assortative == (nx.community.modularity(nx.Graph(links.tolist()), sides) > 1e-12)


@pytest.mark.parametrize("name", LABELLED)
def test_graph_tools_splits_have_graph_tools_lengths(shared, name):
    rows = graphs.read_rows(shared / "data/finland-2019/reference.csv")
    row = next(row for row in rows if row["network"] == name)
    graph = graphs.finnish(shared, name)
    camp, _ = graphs.finnish_labels(shared, name, graph)
    one = one_block_length(graph.degrees)
    two = one - measure(finest_level(graph), camp).evidence
    assert one == pytest.approx(float(row["dl_one_block"]), abs=0.5)
    assert two == pytest.approx(float(row["dl_best_of_ten"]), abs=0.5)
    assert two == pytest.approx(camps_length(graphs.links_of(graph), camp), abs=0.05)


@pytest.mark.parametrize(("size", "degree"), [(400, 2), (400, 8), (70_000, 10)])
def test_moves_on_every_coarser_level_keep_the_exact_length(size, degree):
    random = np.random.default_rng(0)
    graph = graphs.graph_of(graphs.planted((size, size), degree, 0.1, 0, hubs=size < 999)[0])
    finest = finest_level(graph)
    level, groups = fold_leaves(finest)
    while True:
        start = (np.arange(len(level.volumes)) % 2).astype(np.int8)
        split = anneal(level, start, np.array([2.0, 1.0]), random)
        assert split.evidence == pytest.approx(measure(finest, split.side[groups]).evidence)
        if not (coarser := coarsen(level, np.zeros_like(start), random)):
            break
        level, groups = coarser[0], coarser[1][groups]
    assert len(level.volumes) < size / 10


@pytest.mark.parametrize("seed", range(4))
def test_by_the_plain_formula_no_single_move_shortens_a_descended_split(seed):
    graph = graphs.graph_of(graphs.planted((50, 40), 3, 0.15, seed, hubs=True)[0])
    links, nodes = graphs.links_of(graph), np.arange(len(graph.accounts))
    side = descend(finest_level(graph), (nodes % 2).astype(np.int8)).side
    length = camps_length(links, side)
    # The moves use q's limit for sparse graphs, which is slightly off.
    assert min(camps_length(links, side ^ (nodes == node)) for node in nodes) > length - 0.1


@pytest.mark.parametrize(
    "totals", [(4000, 3000, 300), (900_000, 40_000, 9000), (10**7,) * 2 + (4 * 10**6,)]
)
def test_the_slopes_price_a_light_move_within_their_doubt_after_any_allowed_drift(totals):
    per_volume, per_cut, light = _slopes(*totals)
    step = int(light) // 2 * 2  # The counts keep their parity.
    assert step > 0
    drifts = [(step, 0), (-step, 0), (0, step), (0, -step)]
    for (more, across), moved, crossing in product(drifts, (step, -step), (step, 0, -step)):
        volume, other, cut = totals[0] + more, totals[1] - more, totals[2] + across
        exact = link_length(volume + moved, other - moved, cut + crossing)
        exact -= link_length(volume, other, cut)
        assert moved * per_volume + crossing * per_cut == pytest.approx(exact, abs=_DOUBT)
