from fractions import Fraction

import numpy as np
import pytest

from benchmarks import graphs
from benchmarks.fits import LABELLED
from benchmarks.reference import elite_length, tier_blocks
from riftwatch.detectors.camps.elite import find_elite


def hub_and_spoke(size, core, densities, seed):
    a, b = np.triu_indices(size, 1)
    chance = np.array(densities)[(a >= core).astype(int) + (b >= core)]
    return np.column_stack((a, b))[np.random.default_rng(seed).random(len(a)) < chance]


def one_camp(graph):
    return np.zeros(len(graph.accounts), np.int8)


def in_order(links, members, elite):
    _, spokes, mass = tier_blocks(links, members, elite)
    return spokes[1] > 0 and Fraction(*spokes) > Fraction(*mass)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_core_is_the_elite(seed):
    graph = graphs.graph_of(hub_and_spoke(500, 20, (0.5, 0.08, 0.003), seed))
    assert graph.accounts[find_elite(graph, one_camp(graph))].tolist() == list(range(20))


@pytest.mark.parametrize("density", [0.005, 0.02, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_an_erdos_renyi_camp_has_no_elite_beside_a_camp_that_has_one(density, seed):
    flat = hub_and_spoke(600, 0, [density] * 3, seed) + 500
    # Links across must not make an elite of the accounts that have them.
    across = [(a, b) for a in range(100, 200) for b in range(500, 505)]
    cored = hub_and_spoke(500, 20, (0.5, 0.08, 0.003), seed)
    graph = graphs.graph_of(np.concatenate((cored, flat, across)))
    elite = find_elite(graph, (graph.accounts >= 500).astype(np.int8))
    assert graph.accounts[elite].tolist() == list(range(20))


def test_the_hub_of_a_star_is_its_only_elite():
    graph = graphs.graph_of(np.array([(7, leaf) for leaf in range(40)]))
    assert graph.accounts[find_elite(graph, one_camp(graph))].tolist() == [7]


def test_hubs_that_never_link_to_each_other_are_the_elite():
    links = np.random.default_rng(0).integers((50, 0), (2000, 50), size=(5000, 2))
    graph = graphs.graph_of(links)
    assert graph.accounts[find_elite(graph, one_camp(graph))].tolist() == list(range(50))


@pytest.mark.parametrize("seed", range(6))
def test_by_the_plain_formula_no_single_move_shortens_the_elite(seed):
    graph = graphs.graph_of(graphs.planted((100, 60), 4, 0.1, seed, hubs=True)[0])
    camp, links = (graph.accounts >= 100).astype(np.int8), graphs.links_of(graph)
    elite, members = find_elite(graph, camp), camp == 0
    length = elite_length(links, members, elite)
    assert in_order(links, members, elite)
    assert length < elite_length(links, members, np.zeros_like(elite))
    for node in np.flatnonzero(members):
        moved = elite ^ (np.arange(len(elite)) == node)
        if in_order(links, members, moved):
            assert elite_length(links, members, moved) > length - 1e-6


@pytest.mark.parametrize("name", LABELLED)
def test_our_elite_is_no_longer_than_the_reference_samplers(shared, name):
    graph = graphs.finnish(shared, name)
    camp, theirs = graphs.finnish_labels(shared, name, graph)
    ours, links = find_elite(graph, camp), graphs.links_of(graph)
    for members in (camp == 0, camp == 1):
        assert in_order(links, members, ours)
        assert elite_length(links, members, ours) <= elite_length(links, members, theirs)
