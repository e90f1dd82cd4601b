"""First fits. Those that follow an earlier fit are in test_refits.py."""

from dataclasses import asdict

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import graphs
from benchmarks.fits import fit
from benchmarks.reference import camps_length
from riftwatch.detectors.camps.fit import fit_topic
from riftwatch.detectors.camps.levels import finest_level
from riftwatch.detectors.camps.split import descend
from riftwatch.detectors.graph import topic_graph


@pytest.mark.parametrize("hubs", [False, True])
@pytest.mark.parametrize("ratio", [1, 2, 5, 10])
def test_planted_camps_are_recovered_and_the_larger_is_a(ratio, hubs):
    links, camp = graphs.planted((400 * ratio + 40, 400), 6, 0.05, ratio, hubs=hubs)
    result = fit(graphs.graph_of(links))
    assert (result.camps, result.camps_changed) == (2, False)
    assert graphs.jaccard(result.camp, camp[result.accounts]) > 0.95


def test_a_camp_of_one_to_forty_is_found():
    links, camp = graphs.planted((4878, 122), 6, 0.05, 0)
    result = fit(graphs.graph_of(links))
    assert graphs.jaccard(result.camp, camp[result.accounts]) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_camps_too_diffuse_for_small_communities_are_found(seed):
    links, camp = graphs.planted((2500, 2500), 6, 0.15, seed)
    result = fit(graphs.graph_of(links))
    assert graphs.agreement(result.camp, camp[result.accounts]) > 0.9


def test_a_small_camp_with_half_of_its_links_scrambled_is_not_melted_by_annealing():
    links, camp = graphs.planted((37_000, 3000), 10, 0.05, 81, hubs=True)
    random = np.random.default_rng(81)
    others = random.permutation(links[:, 1])
    links[:, 1] = np.where(random.random(len(links)) < 29 / 60, links[:, 1], others)
    result = fit(graphs.graph_of(links))
    assert graphs.jaccard(result.camp, camp[result.accounts]) > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_camp_below_the_least_share_is_refused_and_not_padded(seed):
    graph = graphs.graph_of(graphs.planted((3000, 45), 6, 0.05, seed, hubs=seed > 1)[0])
    assert fit(graph).camps == 1
    lenient = fit_topic(graph, None, 0, seed=0, min_camp_share=0.01, patience=0)
    assert lenient.camp.sum() == pytest.approx(45, abs=2)


def random_graph(random):
    return random.integers(2000, size=(random.integers(2000, 8000), 2))


def configuration_model(random):
    return random.permutation(graphs.planted((1200, 800), 5, 0.05, 0, hubs=True)[0].ravel())


def one_audience(random):
    return np.column_stack((random.integers(50, 2000, 5000), 50 * random.random(5000) ** 2))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("null", [random_graph, configuration_model, one_audience])
def test_a_graph_without_camps_gets_one(null, seed):
    result = fit(graphs.graph_of(null(np.random.default_rng(seed)).astype(int)))
    assert result.camps == 1
    assert not result.camp.any()
    assert result.camp_evidence is None or result.camp_evidence <= 0


@pytest.mark.parametrize("name", ["CLIMATE_p2", "ilmastovaalit_p1", "turpo_p3"])
def test_hubs_against_their_audience_is_shorter_but_refused(shared, name):
    graph = graphs.finnish(shared, name)
    trap = descend(finest_level(graph), (graph.degrees > 10).astype(np.int8))
    result = fit(graph)
    assert trap.evidence > result.camp_evidence > 0
    camps = [np.flatnonzero(result.camp == camp) for camp in (0, 1)]
    assert nx.community.modularity(nx.Graph(graphs.links_of(graph).tolist()), camps) > 0.1


def test_the_midterms_camps_agree_with_the_published_clusters(shared):
    links, _, cluster = graphs.midterms(shared)
    result = fit(graphs.graph_of(links))
    assert np.mean(result.camp == cluster[result.accounts]) >= 0.94


def test_the_evidence_is_the_nats_saved_by_the_plain_formula():
    graph = graphs.graph_of(graphs.planted((150, 100), 6, 0.05, 0, hubs=True)[0])
    result, links = fit(graph), graphs.links_of(graph)
    saved = camps_length(links, np.zeros_like(result.camp)) - camps_length(links, result.camp)
    assert result.camp_evidence == pytest.approx(saved, abs=0.05)


def test_the_order_of_links_and_of_the_table_changes_nothing():
    random = np.random.default_rng(0)
    links = graphs.planted((500, 300), 3, 0.1, 0, hubs=True)[0]
    accounts = random.integers(1 << 64, size=800, dtype=np.uint64)
    fits = []
    for _ in range(2):
        places = random.permutation(800).astype(np.int32)
        shuffled = places[random.permuted(random.permutation(links), axis=1)]
        fits.append(fit(topic_graph(*shuffled.T.copy(), accounts[np.argsort(places)])))
    np.testing.assert_equal(*map(asdict, fits))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=12))
def test_empty_and_tiny_graphs_get_one_camp_and_consistent_counts(links):
    graph = graphs.graph_of(np.array(links, np.int32))
    result = fit(graph)
    assert result.camps == 1
    assert result.sizes.sum() == len(result.camp) == len(result.elite) == len(graph.accounts)
    assert np.triu(result.links).sum() == len(graphs.links_of(graph))
