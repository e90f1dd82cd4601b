"""Chains of fits, as a replay or a live worker makes them."""

from dataclasses import asdict
from itertools import product

import networkx as nx
import numpy as np
import pytest

from benchmarks import graphs
from riftwatch.detectors.camps.core import busiest_core
from riftwatch.detectors.camps.fit import fit_topic
from riftwatch.detectors.camps.levels import finest_level
from riftwatch.detectors.camps.split import measure
from riftwatch.engine.alerting import AlertState
from riftwatch.engine.fits import TopicFits
from riftwatch.engine.state import State
from tests.stored import read_state

DAY = 86400
NOTHING = np.empty((0, 2), np.int64)
LINKS, CAMP = graphs.planted((600, 400), 6, 0.05, 0, hubs=True)
HUBS_OF_BOTH = [0, 1, 2, 3, 600, 601, 602, 603]
SHUFFLE = np.random.default_rng(0).permutation(1000)


@pytest.fixture
def small_core(monkeypatch):
    for module in ("core", "fit"):
        monkeypatch.setattr(f"riftwatch.detectors.camps.{module}.CORE_LINKS", 1000)


def replay(windows, step=DAY, previous=None):
    fits = []
    for index, links in enumerate(windows):
        graph = graphs.graph_of(links)
        previous = fit_topic(
            graph, previous, index * step, seed=0, min_camp_share=0.02, patience=3 * DAY
        )
        fits.append(previous)
    return fits


def kept(first, second):
    """The share of their common accounts that have the same camp in both fits."""
    _, here, there = np.intersect1d(first.accounts, second.accounts, return_indices=True)
    return np.mean(first.camp[here] == second.camp[there])


def changes(fits):
    return [index for index, fit in enumerate(fits) if fit.camps_changed]


def with_campaign(links, hubs, accounts=40, first=100_000):
    campaign = [(first + account, hub) for account in range(accounts) for hub in hubs]
    return np.concatenate((links, campaign))


def test_daily_refits_of_the_midterms_keep_their_names_and_reach_the_clusters(shared):
    links, times, cluster = graphs.midterms(shared)
    midnights = range((times.min() // DAY + 1) * DAY, times.max() + DAY, DAY)
    fits = replay(links[times < midnight] for midnight in midnights)
    assert not changes(fits)
    assert min(kept(fit, fits[-1]) for fit in fits[1:]) > 0.9
    assert graphs.agreement(fits[-1].camp, cluster[fits[-1].accounts]) >= 0.94


def test_names_stay_when_the_smaller_camp_overtakes():
    links, camp = graphs.planted((600, 1500), 14, 0.03, 0)
    fits = replay(links[(links < last).all(axis=1)] for last in range(1000, 2101, 100))
    assert fits[0].camp.mean() < 0.5 < fits[-1].camp.mean()
    assert min(np.mean(fit.camp == camp[fit.accounts]) for fit in fits) > 0.97
    assert not changes(fits)


@pytest.mark.parametrize(
    "spell",
    [
        [NOTHING] * 5,
        [np.random.default_rng(0).integers(1000, size=(3000, 2))] * 5,
        [LINKS[(CAMP[LINKS] == side).all(axis=1)] for side in (0, 1, 0, 1, 1)],
    ],
    ids=["empty", "mixed", "the largest component flips"],
)
def test_names_outlast_a_spell_with_one_camp(spell):
    b_is_larger = with_campaign(LINKS, [600], accounts=500)
    fits = replay([LINKS, *spell, b_is_larger])
    assert [fit.camps for fit in fits] == [2, 1, 1, 1, 1, 1, 2]
    assert fits[-1].camp.mean() > 0.5
    assert kept(fits[0], fits[-1]) > 0.97
    assert not changes(fits)


@pytest.mark.parametrize("name", ["SDP_p2", "CENTRE_p2", "politiikka_p3"])
def test_forty_accounts_reposting_eight_hubs_are_the_shorter_split_but_must_wait(shared, name):
    graph = graphs.finnish(shared, name)
    links = graphs.links_of(graph)
    first = replay([links])[0]
    hubs = np.flatnonzero(first.elite & (first.camp == 0))
    attacked = with_campaign(links, hubs[np.argsort(graph.degrees[hubs])[:8]])
    assert replay([attacked])[0].camp.sum() < 120

    fits = replay([links] * 4 + [attacked] * 3)
    assert all(fit.camps == 2 and kept(first, fit) > 0.95 for fit in fits)
    assert not changes(fits)


def test_camps_that_were_replaced_get_their_names_back_though_b_is_the_larger():
    links, camp = graphs.planted((600, 1500), 14, 0.03, 0)
    other = np.random.default_rng(0).permutation(2100)[links]
    fits = replay([links[(links < 1000).all(axis=1)]] * 5 + [other] * 7 + [links] * 4)
    assert len(changes(fits)) == 2
    assert np.mean(fits[-1].camp == camp[fits[-1].accounts]) > 0.97


def test_a_swarm_that_joins_a_small_camp_does_not_become_that_camp():
    links, _ = graphs.planted((3000, 300), 6, 0.05, 0, hubs=True)
    growing = [with_campaign(links, range(3000, 3008), size) for size in (50, 200, 800, 3000, 3000)]
    fits = replay([links] * 8 + growing, step=DAY // 2)
    old_b = fits[0].accounts[fits[0].camp == 1]
    for fit in fits:
        assert fit.camp[np.isin(fit.accounts, old_b)].mean() > 0.97


@pytest.mark.parametrize(
    ("hubs", "swarm"),
    [*product([[600], range(600, 608)], [40, 500, 5000]), *product([HUBS_OF_BOTH], [40, 500])],
)
def test_a_swarm_of_new_accounts_leaves_the_camps_alone_while_patience_lasts(hubs, swarm):
    growing = [with_campaign(LINKS, hubs, swarm * part // 4) for part in (1, 2, 3, 4, 4)]
    fits = replay([LINKS] * 8 + growing, step=DAY // 2)
    assert not changes(fits)
    assert all(fit.camps == 2 and kept(fits[0], fit) > 0.95 for fit in fits)


def test_a_huge_swarm_on_both_camps_hides_them_until_it_leaves_and_gets_no_camp_of_its_own():
    growing = [with_campaign(LINKS, HUBS_OF_BOTH, size) for size in (1250, 2500, 3750, 5000, 5000)]
    for graph in map(graphs.graph_of, growing):
        # Whichever camp takes the swarm, the true camps are no longer an acceptable split.
        for swarm_camp in (0, 1):
            camp = np.append(CAMP, np.int8(swarm_camp))[np.minimum(graph.accounts, len(CAMP))]
            split = measure(finest_level(graph), camp)
            assert not (split.assortative and split.evidence > 0)
    fits = replay([LINKS] * 8 + growing + [LINKS], step=DAY // 2)
    assert [fit.camps for fit in fits] == [2] * 8 + [1] * 5 + [2]
    assert [fit.camp_evidence for fit in fits[8:13]] == [None] * 5
    assert not changes(fits)
    assert kept(fits[0], fits[-1]) == 1


@pytest.mark.parametrize("step", [DAY, DAY // 8])
def test_camps_that_really_change_are_followed_once_patience_runs_out(step):
    per_day = DAY // step
    dense = graphs.planted((600, 400), 30, 0.02, 2)[0]
    stronger = SHUFFLE[graphs.planted((500, 500), 36, 0.02, 3)[0]]
    fits = replay([dense] * 4 * per_day + [np.concatenate((dense, stronger))] * 5 * per_day, step)
    assert changes(fits) == [7 * per_day]
    assert kept(fits[0], fits[7 * per_day - 1]) > 0.97
    assert graphs.agreement(fits[-1].camp[SHUFFLE], np.arange(1000) >= 500) > 0.97


@pytest.mark.parametrize("camps", [1, 2])
def test_a_swarm_that_reposts_once_each_never_becomes_a_camp(camps):
    links = LINKS if camps == 2 else graphs.planted((500, 500), 6, 0.5, 0, hubs=True)[0]
    swarm = [(100_000 + account, account % 3) for account in range(12_000)]
    swarmed = np.concatenate((links, swarm, [(0, 1), (1, 2)]))
    assert replay([swarmed])[0].camp_evidence > replay([links])[0].camp_evidence
    fits = replay([links] + [swarmed] * 9)
    assert (changes(fits), fits[-1].camps) == ([], camps)
    assert kept(fits[0], fits[-1]) > 0.95


def test_a_rival_that_falls_behind_starts_its_wait_again():
    dense = graphs.planted((600, 400), 30, 0.02, 2)[0]
    rivalled = np.concatenate((dense, SHUFFLE[graphs.planted((500, 500), 36, 0.02, 3)[0]]))
    assert changes(replay([dense] * 4 + [rivalled] * 3 + [dense] + [rivalled] * 4)) == [11]


def test_camps_that_fall_are_not_published_and_their_successor_waits():
    fits = replay([LINKS] * 5 + [SHUFFLE[LINKS]] * 4)
    assert [fit.camps for fit in fits[4:]] == [2, 1, 1, 2, 2]
    assert fits[5].camp_evidence is None
    assert changes(fits) == [7]


def test_a_first_split_that_falls_at_once_gives_way_at_once():
    thin = SHUFFLE[graphs.planted((30, 30), 8, 0.02, 0)[0]]
    fits = replay([thin, np.concatenate((thin, LINKS))])
    assert (fits[0].camps, changes(fits)) == (2, [1])
    assert graphs.agreement(fits[1].camp, CAMP[fits[1].accounts]) > 0.97


def test_a_slow_realignment_is_followed_though_each_step_is_small():
    other = SHUFFLE[graphs.planted((600, 400), 6, 0.05, 1, hubs=True)[0]]
    turn = np.random.default_rng(0).random((len(LINKS), 1))
    fits = replay(np.where(turn < day / 100, other, LINKS) for day in range(101))
    truth = CAMP[np.argsort(SHUFFLE)]
    assert graphs.agreement(fits[90].camp, truth[fits[90].accounts]) > 0.9


@pytest.mark.parametrize("hubs", [True, False])
def test_a_graph_far_larger_than_its_core_still_follows_new_camps(small_core, hubs):
    old, new = (graphs.planted((600, 400), 12, 0.05, seed, hubs=hubs)[0] for seed in (0, 1))
    turn = np.random.default_rng(0).random((len(old), 1))
    fits = replay(np.where(turn < day / 60, SHUFFLE[new], old) for day in range(46))
    truth = CAMP[np.argsort(SHUFFLE)]
    assert graphs.agreement(fits[45].camp, truth[fits[45].accounts]) > 0.9


def test_a_search_of_the_core_alone_finds_camps_that_appear(small_core, monkeypatch):
    monkeypatch.setattr("riftwatch.detectors.camps.fit._WHOLE_TURNOVER", 1.0)
    mixed = graphs.planted((500, 500), 20, 0.5, 0, hubs=True)[0]
    divided, camp = graphs.planted((500, 500), 20, 0.05, 1, hubs=True)
    before, after = replay([mixed, np.concatenate((mixed[::4], divided))])
    assert (before.camps, before.core_turnover, after.camps) == (1, 0, 2)
    assert after.core_turnover > 0
    assert graphs.agreement(after.camp, camp[after.accounts]) > 0.97


@pytest.mark.parametrize("links", [10, 500, 10_000])
def test_the_core_is_the_first_links_among_the_busiest_accounts(links):
    graph = graphs.graph_of(LINKS)
    rank = np.argsort(np.argsort(-graph.degrees, kind="stable"))
    later_first = [sorted(link, key=lambda node: -rank[node]) for link in graphs.links_of(graph)]
    first = sorted(later_first, key=lambda link: (rank[link[0]], link[1]))[:links]
    core, expected = busiest_core(finest_level(graph), links), graphs.graph_of(first)
    assert core.accounts.tolist() == expected.accounts.tolist()
    assert core.neighbours.tolist() == expected.neighbours.tolist()


def test_a_large_topic_that_returns_with_few_of_its_people_has_the_same_camps(monkeypatch):
    monkeypatch.setattr("riftwatch.detectors.camps.fit._MORE_ABSENT", 10)
    few, camp = graphs.planted((30, 40), 8, 0.02, 0)
    people = np.r_[570:640]
    fits = replay([LINKS] * 5 + [NOTHING, NOTHING, people[few]])
    assert (changes(fits), fits[-1].camps) == ([], 2)
    assert fits[-1].camp.tolist() == camp.tolist()


def test_a_large_topic_that_keeps_its_size_remembers_few_of_the_absent(monkeypatch):
    monkeypatch.setattr("riftwatch.detectors.camps.fit._MORE_ABSENT", 10)
    owners = [np.arange(1000) + 1000 * ((day + np.arange(1000) % 5) // 5) for day in range(12)]
    fits = replay(owner[LINKS] for owner in owners)
    assert len(fits[-1].known.absent.accounts) == 10
    assert not changes(fits)


def test_memory_stays_bounded_and_names_hold_while_every_account_is_replaced():
    links, camp = graphs.planted((200, 150), 8, 0.03, 0)
    # Each day a different fifth of the places passes to new accounts.
    owners = [np.arange(350) + 350 * ((day + np.arange(350) % 5) // 5) for day in range(60)]
    fits = replay(owner[links] for owner in owners)
    assert len(fits[-1].known.absent.accounts) <= 350
    assert np.mean(fits[-1].camp == camp[fits[-1].accounts % 350]) > 0.97
    assert not changes(fits)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_follows_whatever_a_published_split_meets_the_conditions(seed):
    random = np.random.default_rng(seed)
    windows = [
        graphs.planted(
            random.integers(20, 300, 2), *random.uniform((0, 0), (8, 0.1)), day, hubs=True
        )[0]
        for day in range(40)
    ]
    windows[20] = with_campaign(windows[19], [0], accounts=20_000)
    fits = replay(windows)
    assert {fit.camps for fit in fits} == {1, 2}
    for links, fit in zip(windows, fits, strict=True):
        assert (fit.camps == 2) == fit.camp.any() == ((fit.camp_evidence or 0) > 0)
        if fit.camps == 2:
            plain = nx.Graph(graphs.links_of(graphs.graph_of(links)).tolist())
            camps = [np.flatnonzero(fit.camp == camp) for camp in (0, 1)]
            assert nx.community.modularity(plain, camps) > 0
            assert min(map(len, camps)) >= 0.02 * len(plain)


def test_a_fit_is_plain_data_that_a_refit_leaves_untouched():
    first = replay([LINKS, SHUFFLE[LINKS]])[-1]
    fields, state = (
        asdict(first),
        State(first.accounts[:0], TopicFits({"tax": first}), AlertState()),
    )
    loaded = read_state(state.to_bytes()).fits.daily["tax"]
    refits = [replay([LINKS], previous=old)[0] for old in (first, loaded)]
    np.testing.assert_equal(asdict(first), fields)
    np.testing.assert_equal(*map(asdict, refits))
