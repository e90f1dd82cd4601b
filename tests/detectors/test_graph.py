import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.graphs import graph_of, links_of
from riftwatch.detectors.graph import group_links, link_pairs, pair_graph, topic_graph

LINKS = st.lists(st.tuples(st.integers(0, 24), st.integers(0, 24)), max_size=60)


def build(links, accounts):
    return topic_graph(*np.array(links, np.int32).reshape(-1, 2).T.copy(), accounts)


def largest_component(links, accounts):
    whole = nx.Graph((int(accounts[a]), int(accounts[b])) for a, b in links if a != b)
    parts = sorted(nx.connected_components(whole), key=lambda part: (-len(part), min(part)))
    return whole.subgraph(parts[0] if parts else [])


@given(LINKS, st.integers(0, 99), st.sampled_from([25, 5000]))
def test_any_links_in_any_table_give_the_largest_component_of_networkx(links, seed, table):
    random = np.random.default_rng(seed)
    accounts = random.integers(1 << 64, size=table, dtype=np.uint64)
    places = random.permutation(table)
    links = [(places[a], places[b]) for a, b in links]
    unused = np.setdiff1d(np.arange(table), links)
    accounts[unused] = random.choice(accounts, len(unused))

    graph, expected = build(links, accounts), largest_component(links, accounts)

    assert graph.accounts.tolist() == sorted(expected)
    assert len(graph.starts) == len(expected) + 1
    for node, account in enumerate(graph.accounts.tolist()):
        row = graph.neighbours[graph.starts[node] : graph.starts[node + 1]]
        assert graph.accounts[row].tolist() == sorted(expected[account])


@pytest.mark.parametrize("order", [1, -1])
def test_a_long_path_is_one_component(order):
    path = np.column_stack((np.arange(50_000), np.arange(1, 50_001)))
    assert len(graph_of(path[::order]).accounts) == 50_001


def test_an_empty_table_gives_an_empty_graph():
    assert build([], np.empty(0, np.uint64)).starts.tolist() == [0]


@pytest.mark.parametrize(
    ("table", "used", "links", "bytes_per_link"),
    [(20_000, 20_000, 200_000, 13), (5_000_000, 500, 2000, 200)],
)
def test_memory_follows_the_links_and_not_the_table(table, used, links, bytes_per_link):
    accounts = np.arange(table, dtype=np.uint64)
    sources, targets = np.random.default_rng(0).integers(used, size=(2, links), dtype=np.int32)
    pair_graph(link_pairs(sources, targets), accounts)  # Compiling allocates too.
    tracemalloc.start()
    pair_graph(link_pairs(sources, targets), accounts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_per_link * links


@given(LINKS, st.integers(0, 99))
def test_group_links_equal_a_plain_count(links, seed):
    graph = graph_of(np.array(links, np.int32))
    groups = np.random.default_rng(seed).integers(4, size=len(graph.accounts), dtype=np.int8)
    pairs = [sorted(pair) for pair in groups[links_of(graph)].tolist()]
    expected = [[pairs.count(sorted((a, b))) for b in range(4)] for a in range(4)]
    assert group_links(graph, groups, 4).tolist() == expected
