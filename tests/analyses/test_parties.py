from itertools import permutations
from math import dist
from statistics import mean

import networkx as nx
import numpy as np
import pytest
from hypothesis import example, given, settings
from scipy.stats import pearsonr

from riftwatch import measures
from riftwatch.detectors.measures import structure
from tests.analyses import plain
from tests.analyses.plain import FULL_PARTIES, LAYERS, PARTIES

RING = nx.cycle_graph(4, nx.DiGraph)


def corner_cases(test):
    """An empty layer, one party, and parties of one member."""
    test = example(nx.DiGraph(), {0: "red", 1: "blue"})(test)
    test = example(RING, dict.fromkeys(RING, "red"))(test)
    return example(RING, dict(enumerate("abcd")))(test)


@given(LAYERS, PARTIES | FULL_PARTIES)
@corner_cases
def test_modularity_and_its_error_equal_networkx_with_each_account_left_out(layer, parties):
    def measure(accounts):
        return plain.modularity(plain.between(layer, accounts), parties)

    for unaligned in (False, True):
        graph = plain.between(layer, layer) if unaligned else plain.aligned(layer, parties)
        expected = plain.jackknifed(measure, set(graph), plain.linked(graph))
        assert measures.party_modularity(layer, parties, unaligned=unaligned) == expected


@given(LAYERS, PARTIES | FULL_PARTIES)
@corner_cases
def test_the_inside_share_and_its_error_equal_a_count(layer, parties):
    def measure(accounts):
        links = list(plain.between(layer, accounts).edges(data="weight", default=1))
        inside = sum(weight for a, b, weight in links if parties[a] == parties[b])
        return inside / sum(weight for *_, weight in links) if links else None

    graph = plain.aligned(layer, parties)
    expected = plain.jackknifed(measure, set(graph), plain.linked(graph))
    assert measures.party_inside_share(layer, parties) == expected


@given(LAYERS, PARTIES | FULL_PARTIES)
@corner_cases
def test_demodularity_equals_the_sum_over_pairs_of_accounts(layer, parties):
    graph = plain.aligned(layer, parties)
    members = nx.utils.groups({account: parties[account] for account in graph})
    sent, received = graph.out_degree(weight="weight"), graph.in_degree(weight="weight")
    total = graph.size("weight")
    expected = {
        (first, second): sum(
            graph[i].get(j, {"weight": 0}).get("weight", 1) - sent[i] * received[j] / total
            for i in members[first]
            for j in members[second]
        )
        / leaving
        for first, second in permutations(members, 2)
        if (leaving := sum(sent[i] for i in members[first]))
    }
    assert measures.demodularity(layer, parties) == pytest.approx(expected)


@given(LAYERS, FULL_PARTIES)
@settings(max_examples=40)
@corner_cases
def test_the_correlation_is_pearsons_and_its_p_counts_every_deal(layer, parties):
    positions = {"a": (0, 1), "b": (2, 0), "c": (5, 5), "d": (-1, 3)}
    present = {parties[v] for v in plain.linked(plain.aligned(layer, parties))} & set(positions)
    scores = {k: v for k, v in measures.demodularity(layer, parties).items() if set(k) <= present}

    def correlation(places):
        distances = [dist(places[first], places[second]) for first, second in scores]
        return pearsonr(list(scores.values()), distances).statistic

    result = measures.demodularity_correlation(layer, parties, positions)
    if len(present) < 3 or len(scores) < 3 or np.ptp(list(scores.values())) < 1e-9:
        assert result is None
        return
    value = correlation(positions)
    deals = permutations(positions[party] for party in present)
    others = [correlation(dict(zip(present, deal, strict=True))) for deal in deals]
    p = np.mean(np.abs(others) >= abs(value) - 1e-9)
    assert result == pytest.approx((value, p, len(present)))


def test_many_parties_that_link_to_their_neighbours_correlate_beyond_chance():
    chain = nx.Graph((a, b, {"weight": 12 - abs(a - b)}) for a, b in permutations(range(12), 2))
    positions = {party: (party,) for party in chain}
    result = measures.demodularity_correlation(chain, {v: v for v in chain}, positions)
    assert result.value < -0.8
    assert 0 < result.p < 0.001


def test_parties_at_one_position_have_no_correlation():
    positions = dict.fromkeys(RING, (1, 1))
    assert measures.demodularity_correlation(RING, {v: v for v in RING}, positions) is None


def plain_structure(graph):
    degrees = [degree for _, degree in graph.in_degree]
    lengths = [n for _, row in nx.all_pairs_shortest_path_length(graph) for n in row.values() if n]
    cores = list(nx.core_number(nx.Graph(graph)).values())
    centralization = sum(max(degrees) - degree for degree in degrees) / (len(graph) - 1) ** 2
    return pytest.approx((centralization, mean(lengths), max(cores), cores.count(max(cores))))


@given(LAYERS, PARTIES | FULL_PARTIES)
@corner_cases
@example(nx.gnm_random_graph(300, 700, 1, directed=True), dict.fromkeys(range(300), "red"))
@example(nx.gnm_random_graph(90, 900, 2, directed=True), dict.fromkeys(range(90), "red"))
@example(nx.DiGraph(nx.scale_free_graph(400, seed=3)), dict.fromkeys(range(400), "red"))
def test_structure_inside_parties_equals_networkx(layer, parties):
    members = nx.utils.groups({account: party for account, party in parties.items() if party})
    graphs = {party: plain.between(layer, accounts) for party, accounts in members.items()}
    expected = {party: plain_structure(graph) for party, graph in graphs.items() if graph.size()}
    assert measures.party_structure(layer, parties) == expected


def test_a_star_is_fully_centralized():
    star = nx.DiGraph((follower, 0) for follower in range(1, 6))
    assert measures.party_structure(star, dict.fromkeys(star, "red")) == {"red": (1, 1, 1, 6)}


def test_paths_from_a_sample_of_a_large_party_are_close_to_all_paths(monkeypatch):
    graph = nx.gnm_random_graph(3000, 9000, 1, directed=True)
    exact = measures.party_structure(graph, dict.fromkeys(graph, "red"))["red"].path_length
    monkeypatch.setattr(structure, "_PATH_WORK", 0)
    sampled = measures.party_structure(graph, dict.fromkeys(graph, "red"))["red"].path_length
    assert sampled != exact
    assert sampled == pytest.approx(exact, rel=0.02)
