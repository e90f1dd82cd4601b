import msgspec
import numpy as np
import pytest

from riftwatch.schemas.alerts import Alert, AmplifiedPost
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from tests.alerts.world import (
    MASS,
    RAIL,
    START,
    TARGETS,
    A,
    at,
    background,
    campaign,
    during,
    fit,
    new_alerting,
    streamed,
    untagged,
    values,
    watched,
)

CALM = background()


def test_a_swarm_is_one_episode_with_its_evidence():
    swarm = campaign(9.5, hours=3, reposts=900)
    (alert,) = watched(CALM, swarm).alerts()
    assert (alert.kind, alert.topic, alert.camp) == ("mass_amplification", "tax", "A")
    assert 0 < alert.time.timestamp() - at(9.5) <= 20 * MINUTE
    assert alert.started.timestamp() == pytest.approx(at(9.5), abs=15 * MINUTE)
    assert alert.ended.timestamp() == pytest.approx(at(9.5) + 3 * HOUR, abs=15 * MINUTE)
    assert alert.started <= alert.peak < alert.ended

    rows = np.concatenate([CALM, swarm])
    inside = (rows["time"] >= alert.started.timestamp()) & (rows["time"] < alert.ended.timestamp())
    flow = rows[inside & (rows["target"] == 1)]
    sources, evidence = set(flow["source"].tolist()), alert.evidence
    assert alert.observed == len(flow)
    assert alert.expected == pytest.approx(len(flow) - 900, rel=0.2)
    assert evidence.accounts == len(sources)
    assert evidence.new_account_share == pytest.approx(len(sources - set(MASS)) / len(sources))
    assert evidence.usual_new_account_share == 0
    assert evidence.top_targets_share > 0.8 > evidence.usual_top_targets_share
    assert evidence.amplified_posts[0] == AmplifiedPost(
        post="post_of_1", account="member_1", reposts=(flow["target"] == 1).sum()
    )
    assert (alert.severity, alert.party, alert.account) == ("warning", "Green", "member_1")
    assert evidence.parties == {"Green": len(flow)}
    assert evidence.camp_parties == {"Green": 3, "Teal": 1}
    assert alert.summary.startswith("Unusual amplification of camp A's elite on tax")
    assert msgspec.json.decode(msgspec.json.encode(alert), type=Alert) == alert


def test_a_few_dozen_repeaters_show_as_concentration():
    (alert,) = watched(CALM, campaign(sources=MASS[:30], target=11)).alerts()
    assert alert.camp == "B"
    assert alert.evidence.new_account_share == 0
    assert alert.evidence.top_sources_share > 0.7 > 2 * alert.evidence.usual_top_sources_share


def test_established_accounts_that_ramp_up_over_hours_are_caught_on_the_way():
    def ramp(day, kind):
        return np.where((kind == A) & (day > 9.4) & (day < 9.9), 1 + 4 * (day - 9.4), 1)

    (alert,) = watched(background(lift=ramp)).alerts()
    assert at(9.4) < alert.time.timestamp() < at(9.7)


def test_a_topic_with_one_camp_is_watched_and_says_that_the_evidence_is_weaker():
    only_flow = background(lift=lambda day, kind: kind == A)
    (alert,) = watched(
        only_flow,
        background(seed=1, topic=RAIL),
        campaign(sources=MASS, target=np.arange(900) % 6 + 1),
        fits=lambda day: {"tax": fit(camps=1), "all": fit()},
    ).alerts()
    assert alert.topic == "tax"
    assert alert.evidence.one_camp
    assert "weaker" in alert.summary


@pytest.mark.parametrize(("share", "topics"), [(0, {"tax"}), (0.5, {"tax", "all"}), (1, {"all"})])
def test_a_campaign_is_one_episode_however_much_of_it_is_tagged(share, topics):
    swarm = untagged(campaign(hours=6, reposts=6000), share)
    (alert,) = watched(CALM, untagged(background(seed=2)), swarm).alerts()
    assert alert.topic in topics


def test_campaigns_on_following_days_are_each_caught():
    swarms = [campaign(day + 0.5) for day in range(7, 16)]
    alerts = watched(background(16), *swarms).alerts()
    assert [int(alert.time.timestamp() - START) // DAY for alert in alerts] == [*range(7, 16)]
    assert len({alert.id for alert in alerts}) == 9


def test_one_huge_burst_does_not_hide_the_next_campaign():
    huge = campaign(8.5, hours=0.3, reposts=50_000)
    assert len(watched(CALM, huge, campaign(10.5)).alerts()) == 2


def test_an_episode_in_a_stream_that_wanders_widely_still_ends_with_its_campaign():
    def moods(day, kind):
        return np.repeat(np.random.default_rng(kind).lognormal(0, 0.6, 14 * 6), 16)

    (alert,) = watched(background(14, 20, moods), campaign(reposts=3000)).alerts()
    assert alert.ended.timestamp() == pytest.approx(at(9.5) + 3 * HOUR, abs=HOUR / 2)


def test_a_larger_campaign_for_the_other_camp_does_not_split_an_episode():
    rival = campaign(9.55, hours=1, reposts=2500, target=11)
    alerts = watched(CALM, campaign(9.5, hours=5, reposts=1500), rival).alerts()
    assert [alert.camp for alert in alerts] == ["A", "B"]


def test_a_spike_of_four_days_does_not_become_its_own_baseline():
    (alert,) = watched(background(14, lift=during(8.5, 96, 3, (A,)))).alerts()
    assert alert.ended.timestamp() == pytest.approx(at(12.5), abs=HOUR)
    assert alert.observed / alert.expected == pytest.approx(3, rel=0.1)


def test_a_spike_that_never_ends_is_one_episode_and_then_the_new_normal():
    (alert,) = watched(background(20, lift=during(8.5, 999, 3, (A,)))).alerts()
    assert alert.ended.timestamp() == pytest.approx(at(16), abs=HOUR)


def test_a_refit_during_an_episode_does_not_change_the_labels_that_measure_it():
    def fits(day):
        return dict.fromkeys(["tax", "all"], fit(elite_a=TARGETS[A][int(day >= 10) :]))

    (alert,) = watched(CALM, campaign(9.875, hours=6, reposts=1500), fits=fits).alerts()
    assert alert.ended.timestamp() == pytest.approx(at(10.125), abs=20 * MINUTE)


@pytest.mark.parametrize(("sources", "alerts"), [(MASS[:30], 2), (TARGETS[A][1:], 0)])
def test_busy_reposters_in_the_elite_still_count_but_its_voices_do_not(sources, alerts):
    def fits(day):
        return dict.fromkeys(["tax", "all"], fit(elite_a=[*TARGETS[A], *MASS[: 30 * (day > 8)]]))

    campaigns = [campaign(day, sources=sources) for day in (8.5, 10.5)]
    spikes = watched(CALM, *campaigns, fits=fits).state.surges.flows.episodes
    assert sum(not spike.is_echo for spike in spikes) == alerts


def test_the_flow_is_ready_after_a_week_and_says_so_until_then():
    early = watched(CALM, campaign(5.5), until=at(7) - 1)
    assert early.state.surges.flows.episodes == []
    assert values(early, "spike_ready")["tax", "A"] == 0
    assert values(early, "flow_observed")
    assert not values(early, "flow_expected")
    assert values(watched(CALM, until=at(7)), "spike_ready")["tax", "A"] == 1


def test_the_flow_table_has_every_hour_and_expects_what_a_calm_stream_brings():
    flow = watched(CALM).flow().filter(topic="tax", camp="A")
    assert flow["time"].to_list() == [*range(at(1) + HOUR, at(12) + 1, HOUR)]
    in_flow = np.isin(CALM["target"], TARGETS[A]) & (CALM["time"] >= at(1))
    assert flow["observed"].sum() == in_flow.sum()
    ready = flow.drop_nulls()
    assert len(ready) == 5 * 24
    assert ready["expected"].sum() == pytest.approx(ready["observed"].sum(), rel=0.03)


def test_an_episode_is_active_for_one_unbroken_stretch_and_leaves_after_a_day():
    alerting, rows = new_alerting(), np.concatenate([CALM, campaign(hours=0.2, reposts=300)])
    firing, listed = [], []
    for now in streamed(alerting, rows, [START, *range(at(9.4), at(11), 15 * MINUTE)]):
        active = values(alerting, "alert_active_seconds").values()
        firing.append(any(now - time < 900 for time in active))
        listed.append(len(active))
    assert np.abs(np.diff(np.array(firing, int))).sum() == 2
    assert (max(listed), listed[-1]) == (1, 0)
