from functools import partial
from itertools import permutations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from scipy.sparse import csr_array

from benchmarks.analyses import view_of
from riftwatch import Member, Roster, Snapshot, measures
from riftwatch.detectors.measures.communities import _moved_nodes
from riftwatch.engine.analyses import slow_samples
from tests.analyses import plain
from tests.analyses.plain import ACCOUNTS, FULL_PARTIES, LAYERS, PARTIES

# Garcia's Table 2: overlap and NMI in percent, and the step of the last digit printed for each.
TABLE_2 = {
    ("like", "support"): ((18.13, 0.01), (8.5, 0.1)),
    ("support", "like"): ((6.96, 0.01), (3.7, 0.1)),
    ("comment", "support"): ((7.13, 0.01), (2.5, 0.1)),
    ("support", "comment"): ((2.91, 0.01), (1.2, 0.1)),
    ("comment", "like"): ((23.9, 0.1), (15.2, 0.1)),
    ("like", "comment"): ((25.45, 0.01), (16, 1)),
}


def test_layers_with_the_counts_of_politnetz_give_the_twelve_values_of_table_2():
    counts = {("like", "support"): 1158, ("comment", "support"): 485, ("comment", "like"): 1625}
    for layer, links in {"support": 16657, "like": 6386, "comment": 6800}.items():
        counts[(layer,)] = links - sum(count for shared, count in counts.items() if layer in shared)
    pairs = iter(np.random.default_rng(0).choice(3441 * 3440, sum(counts.values()), replace=False))
    rows = []
    for layers, count in counts.items():
        for _ in range(count):
            source, step = divmod(int(next(pairs)), 3440)
            rows += [(str(source), str((source + step + 1) % 3441), layer) for layer in layers]
    events = pl.DataFrame(rows, ["source", "target", "layer"], orient="row")
    roster = Roster(tuple(Member(str(account)) for account in range(3441)))
    view = view_of(events.with_columns(time=pl.lit("2011-10-01T12:00Z")), roster, "2011-10-02")
    snapshot = Snapshot(0, tuple(slow_samples(view, live=False)))

    for (layer, other), row in TABLE_2.items():
        for metric, (printed, step) in zip(("layer_overlap", "layer_nmi"), row, strict=True):
            percent = 100 * snapshot.value(metric, layer=layer, other_layer=other)
            assert abs(round(percent / step) - round(printed / step)) <= 1


@given(LAYERS, LAYERS)
@example(nx.DiGraph(), nx.DiGraph([(0, 1)]))
def test_overlap_and_its_error_equal_those_of_sets(layer, other):
    def measure(accounts):
        links = set(plain.between(layer, accounts).edges)
        return len(links & set(other.edges)) / len(links) if links else None

    expected = plain.jackknifed(measure, ACCOUNTS, plain.linked(plain.between(layer, ACCOUNTS)))
    assert measures.layer_overlap(layer, other) == expected


@given(LAYERS, LAYERS)
@example(nx.DiGraph([(0, 1)]), nx.DiGraph())
@example(nx.complete_graph(ACCOUNTS, nx.DiGraph), nx.DiGraph([(0, 1)]))
def test_link_nmi_and_its_error_equal_those_of_all_ordered_pairs(layer, other):
    def measure(accounts):
        pairs = list(permutations(accounts, 2))
        return plain.explained(*([graph.has_edge(*p) for p in pairs] for graph in (layer, other)))

    has_links = plain.between(other, ACCOUNTS).size()
    expected = plain.jackknifed(measure, ACCOUNTS, ACCOUNTS) if has_links else None
    assert measures.layer_nmi(layer, other, ACCOUNTS) == expected


@given(PARTIES | FULL_PARTIES, PARTIES | FULL_PARTIES)
def test_group_nmi_equals_that_of_the_accounts_with_both_labels(groups, other):
    shared = [account for account in groups if groups[account] and other.get(account)]
    first, second = [groups[v] for v in shared], [other[v] for v in shared]
    expected = plain.explained(first, second) if len(set(second)) > 1 else None
    assert measures.group_nmi(groups, other) == pytest.approx(expected)


@given(LAYERS)
@settings(max_examples=30)
@example(nx.DiGraph())
@example(nx.DiGraph([(0, 1)]))
def test_communities_cover_the_linked_accounts_and_have_the_modularity_of_networkx(layer):
    graph = plain.between(layer, layer)
    found = measures.communities(layer)
    if not graph.size():
        assert found is None
        return
    assert set(found.groups) == set(plain.linked(graph))
    assert found.modularity.value == pytest.approx(plain.modularity(graph, found.groups))


def plain_moves(weights):
    """Move each node to the neighbour's group that raises Q most, with Q computed afresh."""
    total = weights.sum()
    excess = total * weights - np.outer(weights.sum(axis=1), weights.sum(axis=0))
    groups, before = np.arange(len(weights)), None

    def score(node, group):
        trial = np.where(np.arange(len(groups)) == node, group, groups)
        return excess[trial[:, None] == trial].sum()

    while before != groups.tolist():
        before = groups.tolist()
        for node, links in enumerate(weights + weights.T):
            options = [groups[node], *sorted(groups[links > 0])]
            groups[node] = max(options, key=partial(score, node))
    return before, (score(0, groups[0]) - excess.trace()) / total**2


@pytest.mark.parametrize("seed", range(20))
def test_louvain_moves_nodes_as_the_definition_of_modularity_says(seed):
    weights = np.random.default_rng(seed).poisson(0.25, (14, 14))  # Loops stand for merged groups.
    groups, gain = _moved_nodes(csr_array(weights))
    expected_groups, expected_gain = plain_moves(weights)
    assert groups.tolist() == expected_groups
    assert gain == pytest.approx(expected_gain)


def test_planted_communities_are_found_and_numbered_by_size():
    graph = nx.random_partition_graph([20, 40, 30], 0.4, 0.01, seed=1, directed=True)
    expected = {account: (3, 1, 2)[block] for account, block in graph.nodes(data="block")}
    assert measures.communities(graph).groups == expected


def test_communities_of_a_sparse_graph_are_as_modular_as_those_of_networkx():
    graph = nx.gnm_random_graph(400, 1000, 1, directed=True)
    peer = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert measures.communities(graph).modularity.value > peer - 0.01
