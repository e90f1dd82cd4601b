"""Small versions of benchmarks/alerts.py, through the real Monitor."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import alerts_peers
from benchmarks.alerts import STEPS
from benchmarks.alerts_trials import (
    judged_scenario,
    mark,
    most_false_alerts,
    plant,
    real_stream,
    run,
)
from riftwatch import Monitor, Replay, Roster
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.streams.simulator import Campaign, simulate
from tests.grafana.elections import TOPIC, small_election
from tests.stored import reloaded


@pytest.fixture(scope="module")
def case():
    scenario = replace(judged_scenario(2000, STEPS, days=24), accounts=2000)
    election = simulate(scenario)
    return alerts_peers.Case.of(election, run(election.events, election.roster))


def test_simulated_campaigns_are_caught_soon_and_little_else(case):
    figures = mark(case.trial, case.election.campaigns).figures()
    assert figures["campaigns"] == 6
    assert figures["caught"] >= 0.9
    assert figures["median_delay_minutes"] <= 45
    assert figures["false_alerts"] <= most_false_alerts(figures["topic_weeks"])


@pytest.mark.parametrize("forms", [["count", "log count"], ["log ratio"]], ids=["counts", "ratio"])
def test_bands_miss_more_than_twice_as_many_at_as_few_false_alerts(case, forms):
    ours = mark(case.trial, case.election.campaigns).figures()
    bands = alerts_peers.variants(forms)["promql_bands"]
    theirs = alerts_peers.best([case], bands, ours["false_alerts"])
    assert 2 * ours["misses"] < theirs["misses"]


def test_the_midterms_are_quiet_but_for_planted_campaigns(shared):
    events, roster = real_stream(shared / "data" / "us-midterms-2010")
    start = events["time"].dt.epoch("s").min() // DAY * DAY + 15 * HOUR
    plans = [("tea_party", 20, "swarm"), ("all", 30, "repeaters"), ("lgbt_dadt", 40, "established")]
    rng = np.random.default_rng(0)
    rows, truth = zip(
        *(plant(events, topic, start + day * DAY, 1000, kind, rng) for topic, day, kind in plans),
        strict=True,
    )
    figures = mark(run(pl.concat([events, *rows]), roster), truth).figures()
    assert figures["caught"] == 1
    assert figures["topic_weeks"] > 30
    assert figures["false_alerts"] <= most_false_alerts(figures["topic_weeks"])


def test_the_fivefold_growth_of_the_congress_stream_raises_no_spike(shared):
    events, roster = real_stream(shared / "data" / "us-congress-2016")
    trial = run(events.filter(pl.col("time") >= pl.date(2015, 11, 1)), roster)
    assert trial.weeks(with_all=True) > 15
    assert trial.spikes == []


def test_a_spike_that_the_end_of_the_data_cuts_short_stays_open():
    campaign = Campaign("swarm", TOPIC, "B", day=10.4, hours=6, factor=8)
    election = small_election(days=11, campaigns=(campaign,))
    end = election.start + 10.5 * DAY
    replay = Replay(election.events.filter(pl.col("time").dt.epoch("s") < end))
    *_, last = replay
    assert [(alert.topic, alert.ended) for alert in last.alerts] == [(TOPIC, None)]
    assert replay.monitor.flow()["time"].max().timestamp() == end


def test_an_account_that_leaves_the_roster_leaves_the_evidence():
    campaign = Campaign("swarm", TOPIC, "B", day=9.4, hours=3, factor=8)
    election = small_election(days=10, campaigns=(campaign,))
    replay = Replay(election.events, roster=election.roster)
    *_, last = replay
    named = last.alerts[0].evidence.amplified_accounts[0].account
    others = Roster(tuple(each for each in election.roster.members if each.account != named))
    successor = Monitor(roster=others)
    successor.take_over(reloaded(replay.monitor))
    replay.monitor.set_roster(others)
    for monitor in (replay.monitor, successor):
        (alert,) = monitor.snapshot().alerts
        assert named not in [each.account for each in alert.evidence.amplified_accounts]
        assert named not in [each.account for each in alert.evidence.amplified_posts]
