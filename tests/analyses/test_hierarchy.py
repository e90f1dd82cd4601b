from collections import Counter
from statistics import mean

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress, t
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import graphs
from benchmarks.analyses import NORMALISED_AEI, configuration_model, sampling_coverage
from riftwatch import measures
from riftwatch.detectors.measures import normalised_aei as normalised
from riftwatch.detectors.measures.normalised_aei import normalised_aei
from tests.analyses import plain
from tests.analyses.plain import ACCOUNTS, LAYERS, PARTIES

CAMPS = st.fixed_dictionaries(dict.fromkeys(ACCOUNTS, st.sampled_from("AB")))
SOME = st.sets(st.sampled_from(ACCOUNTS))


@pytest.mark.parametrize("name", NORMALISED_AEI)
def test_finnish_networks_have_the_authors_normalised_aei_and_their_random_twins_none(shared, name):
    graph = graphs.finnish(shared, name)
    assert normalised_aei(graph, 0).value == pytest.approx(NORMALISED_AEI[name], abs=0.04)
    random = normalised_aei(configuration_model(graph.degrees.tolist(), 0), 0)
    assert random.bisection > 0.35
    assert random.value == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("size", [50, 12_000])
def test_the_real_graph_and_the_random_ones_get_the_same_search(size, monkeypatch):
    tries, bisect = [], normalised._bisect
    monkeypatch.setattr(normalised, "_bisect", lambda g, n, s: tries.append(n) or bisect(g, n, s))
    normalised_aei(graphs.graph_of(graphs.planted((size, size), 12, 0.1, 0)[0]), 0)
    assert len(tries) > 3
    assert len(set(tries)) == 1


def test_a_dense_graph_with_hubs_scores_high_only_if_it_is_divided():
    divided = graphs.graph_of(graphs.planted((3000, 2000), 30, 0.1, 0, hubs=True)[0])
    degrees = divided.degrees.tolist()
    for seed in range(3):
        assert normalised_aei(divided, seed).value > 0.5
        random = normalised_aei(configuration_model(degrees, seed), seed)
        assert random.value == pytest.approx(0, abs=0.02)


def test_two_cliques_on_one_link_are_cut_there():
    result = measures.normalised_aei(nx.barbell_graph(10, 0))
    assert result.bisection == pytest.approx((2 - 2 / 100) / (2 + 2 / 100))
    assert result.value == result.bisection - result.null > 5 * result.error


@pytest.mark.parametrize("graph", [nx.star_graph(200), nx.path_graph(10), nx.complete_graph(12)])
def test_odd_graphs_are_cut_without_noise_on_the_terminal(graph, capfd):
    result = measures.normalised_aei(graph)
    assert np.isfinite(result).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("size", [0, 1, 9])
def test_a_tiny_graph_has_no_normalised_aei(size):
    assert measures.normalised_aei(nx.complete_graph(size)) is None


@given(LAYERS, CAMPS, SOME)
def test_the_aei_the_marginals_and_the_contributions_equal_the_papers_sums(layer, camps, elite):
    graph = nx.Graph(plain.between(layer, ACCOUNTS))
    nx.add_path(graph, ACCOUNTS)
    sides = {camp: [v for v in graph if camps[v] == camp] for camp in "AB"}
    if min(map(len, sides.values())) < 2:
        assert measures.aei(graph, camps, elite) is None
        assert measures.marginal_polarization(graph, camps, elite) == {}
        assert measures.aei_contributions(graph, camps, elite) == {}
        return
    pairs = len(sides["A"]) * len(sides["B"])
    inside = sum(nx.density(graph.subgraph(side)) for side in sides.values())
    across = 2 * nx.cut_size(graph, *sides.values(), weight=None) / pairs
    alpha = inside + across
    assert measures.aei(graph, camps, elite).aei == pytest.approx((inside - across) / alpha)

    def marginal(account):
        own = sum(camps[other] == camps[account] for other in graph[account])
        size = len(sides[camps[account]])
        return 2 * (own / size**2 - (len(graph[account]) - own) / pairs) / alpha

    tiers = {"elite": elite, "mass": set(graph) - elite}
    marginals = {
        (camp, tier): mean(map(marginal, group))
        for tier, accounts in tiers.items()
        for camp in ("A", "B", None)
        if (group := [v for v in accounts if camp in (None, camps[v])])
    }
    assert measures.marginal_polarization(graph, camps, elite) == pytest.approx(marginals)

    shares = {}
    for camp, side in sides.items() if inside else ():
        links, core = graph.subgraph(side).size(), graph.subgraph(elite & set(side)).size()
        for tier, count in (("elite", core), ("mass", links - core)):
            density = count / (len(side) * (len(side) - 1) / 2)
            shares[camp, tier] = pytest.approx((density / inside, len(tiers[tier] & set(side)) / 9))
    assert measures.aei_contributions(graph, camps, elite) == shares


@given(CAMPS, CAMPS, SOME)
def test_alignment_is_the_nmi_of_scikit_learn_and_lies_in_its_interval(camps, other, accounts):
    first, second = [camps[v] for v in accounts], [other[v] for v in accounts]
    result = measures.alignment(camps, other, accounts)
    if min(len(set(first)), len(set(second))) < 2:
        assert result is None
        return
    assert result.value == pytest.approx(normalized_mutual_info_score(first, second))
    assert 0 <= result.low <= result.value <= result.high <= 1
    assert result.low < result.high


@pytest.mark.parametrize(("accounts", "agreement"), [(40, 0.9), (300, 0), (3000, 0.6)])
def test_intervals_cover_the_planted_alignment_about_as_often_as_they_claim(accounts, agreement):
    assert 0.92 <= sampling_coverage(accounts, agreement, 0.6, runs=400) <= 0.99


@pytest.mark.parametrize("pairs", [3, 10])
def test_the_regressions_intervals_are_those_of_students_t(pairs):
    random = np.random.default_rng(pairs)
    elite = random.random(pairs)
    mass = 0.6 * elite - 0.1 + random.normal(0, 0.005, pairs)
    line, result = linregress(elite, mass), measures.alignment_regression(elite, mass)
    for interval, value, error in (
        (result.slope, line.slope, line.stderr),
        (result.intercept, line.intercept, line.intercept_stderr),
    ):
        assert interval == pytest.approx((value, *t.interval(0.95, pairs - 2, value, error)))
    assert result.baseline == pytest.approx(-line.intercept / line.slope)


def test_too_little_gives_no_line_and_a_doubtful_slope_no_baseline():
    assert measures.alignment_regression([0.1, 0.9], [0.1, 0.5]) is None
    assert measures.alignment_regression([1, 1, 1], [0.1, 0.5, 0.6]) is None
    assert measures.alignment_regression([0.4, 0.5, 0.9], [0.2, 0.0, 0.5]).baseline is None


@given(SOME, SOME)
def test_the_roster_ratio_divides_the_elites_share_by_the_masss(elite, roster):
    mass = set(ACCOUNTS) - elite
    result = measures.elite_roster_ratio(dict.fromkeys(ACCOUNTS, "A"), elite, roster)
    if not elite or not mass & roster or roster == set(ACCOUNTS):
        assert result is None
        return
    shares = [len(tier & roster) / len(tier) for tier in (elite, mass)]
    assert result.value == pytest.approx(shares[0] / shares[1])
    assert result.low <= result.value <= result.high


def test_the_roster_ratios_interval_is_close_to_that_of_katz_on_large_counts():
    roster = [*range(300), *range(1000, 1400)]
    result = measures.elite_roster_ratio(dict.fromkeys(range(5000), "A"), range(1000), roster)
    reach = np.exp(1.96 * np.sqrt(1 / 300 - 1 / 1000 + 1 / 400 - 1 / 4000))
    assert result == pytest.approx((3, 3 / reach, 3 * reach), rel=0.01)


@given(LAYERS, CAMPS, SOME)
def test_the_inflow_share_and_its_error_equal_a_count(layer, camps, elite):
    def flow(accounts):
        links = plain.between(layer, accounts).edges(data="weight")
        return [(a, b, weight) for a, b, weight in links if (a in elite) != (b in elite)]

    def measure(accounts):
        total = sum(weight for *_, weight in flow(accounts))
        return sum(w for _, b, w in flow(accounts) if b in elite) / total if total else None

    result = measures.elite_inflow_share(layer, camps, elite)
    for camp, side in nx.utils.groups(camps).items():
        involved = {account for link in flow(side) for account in link[:2]}
        assert result.get(camp) == plain.jackknifed(measure, side, involved)


@given(CAMPS, PARTIES)
def test_a_camps_make_up_counts_its_aligned_accounts(camps, parties):
    result = measures.camp_parties(camps, parties)
    counts = {(camp, party): n for camp, row in result.items() for party, n in row.items() if n}
    assert counts == Counter((camps[v], party) for v, party in parties.items() if party)


@pytest.mark.parametrize(
    ("seats", "name"),
    [
        ({"D": 109}, "D"),
        ({"R": 255, "D": 100, "I": 2}, "mostly R"),
        ({"R": 90, "D": 10}, "R"),
        ({"R": 89, "D": 11}, "mostly R"),
        ({"R": 66, "D": 33}, "mostly R"),
        ({"R": 65, "D": 33}, "D + R"),
        ({"R": 33, "D": 65}, "D + R"),
        ({"Teal": 4, "green": 3, "Red": 2, "Tiny": 1}, "green + Red + Teal"),
        ({"Teal": 40, "Green": 30, "X": 10, "Y": 10, "Z": 10}, "mostly Green + Teal"),
        (dict.fromkeys("WXYZ", 5), None),
        ({"D": 2}, None),
    ],
)
@pytest.mark.parametrize("other_camp", [{"D": 500}, {"R": 1}])
def test_a_camps_name_depends_only_on_who_is_in_it(seats, name, other_camp):
    sides = enumerate((seats, other_camp))
    rows = [(camp, party) for camp, side in sides for party in Counter(side).elements()]
    camps, parties = (dict(enumerate(column)) for column in zip(*rows, strict=True))
    assert measures.camp_names(camps, parties).get(0) == name
