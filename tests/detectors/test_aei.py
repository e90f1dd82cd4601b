from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fits import fit
from benchmarks.graphs import graph_of, links_of, planted
from riftwatch.detectors.measures.aei import aei_spectrum


def test_a_hand_worked_case_gives_its_fractions():
    # Densities: 3/3 inside A, 3/6 inside B and 1/12 across, so alpha is 5/3.
    links = np.array([[0, 2, 0, 1], [2, 1, 0, 0], [0, 0, 1, 2], [1, 0, 2, 0]])
    spectrum = aei_spectrum(links, np.array([1, 2, 2, 2]))
    assert (spectrum.aei, spectrum.bridge) == pytest.approx((4 / 5, 1 / 10))
    assert spectrum.elite_cohesion == pytest.approx((0, 1 / 10))
    assert spectrum.mass_amplification == pytest.approx((2 / 5, 1 / 5))
    assert spectrum.mass_cohesion == pytest.approx((1 / 5, 0))


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(40, 120), st.booleans())
def test_a_fit_has_the_spectrum_of_the_plain_formulas(seed, smaller, hubs):
    graph = graph_of(planted((120, smaller), 8, 0.03, seed, hubs=hubs)[0])
    result, plain = fit(graph), nx.Graph(links_of(graph).tolist())
    a, b = ([node for node in plain if result.camp[node] == camp] for camp in (0, 1))

    def density(pairs, elite_ends=(0, 1, 2)):
        pairs = list(pairs)
        linked = [pair for pair in pairs if plain.has_edge(*pair)]
        return sum(result.elite[list(pair)].sum() in elite_ends for pair in linked) / len(pairs)

    inside = density(combinations(a, 2)) + density(combinations(b, 2))
    across = density(product(a, b))
    alpha = inside + 2 * across

    spectrum = aei_spectrum(result.links, result.sizes)
    assert spectrum.aei == pytest.approx((inside - 2 * across) / alpha)
    assert spectrum.bridge == pytest.approx(2 * across / alpha)
    parts = (spectrum.mass_cohesion, spectrum.mass_amplification, spectrum.elite_cohesion)
    for elite_ends, part in enumerate(parts):
        expected = [density(combinations(camp, 2), [elite_ends]) / alpha for camp in (a, b)]
        assert part == pytest.approx(expected)
    assert np.sum(parts) + spectrum.bridge == pytest.approx(1)


@pytest.mark.parametrize(
    ("links", "sizes"), [(1, [2, 9, 0, 0]), (1, [2, 9, 0, 1]), (0, [0, 0, 0, 0]), (0, [2, 2, 2, 2])]
)
def test_without_two_densities_or_any_link_there_is_no_spectrum(links, sizes):
    assert aei_spectrum(np.full((4, 4), links), np.array(sizes)) is None
