from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import normalized_mutual_info_score

from riftwatch.cli.examples import simulate as command
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import FIELDS
from riftwatch.schemas.settings.text import load_settings
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.streams.simulator import Campaign, NewsBurst, Outage, Scenario, Shift, simulate
from riftwatch.streams.simulator.activity import Activity

PLAIN = Scenario(seed=5, days=3, reposts_per_hour=400, campaigns=(), news=(), outages=())
SECONDS = pl.col("time").dt.epoch("s")


@pytest.fixture(scope="module")
def demo():
    return simulate(Scenario())


def labelled(election, topic):
    truth = election.truth.filter(topic=topic).drop("topic")
    return (
        election.events.filter(topic=topic)
        .join(truth, left_on="source", right_on="account", how="left")
        .join(truth, left_on="target", right_on="account", how="left", suffix="_of_target")
    )


def between(election, day, hours):
    start = election.start + day * DAY
    return SECONDS.is_between(start, start + hours * HOUR, closed="left")


def crossing(reposts):
    return (reposts["camp"] != reposts["camp_of_target"]).mean()


def test_a_seed_decides_the_election():
    assert simulate(PLAIN).events.equals(simulate(PLAIN).events)
    assert not simulate(PLAIN).events.equals(simulate(replace(PLAIN, seed=6)).events)


def test_events_are_sorted_distinct_and_in_the_past(demo):
    events = demo.events
    assert set(events.columns) <= set(FIELDS)
    assert events["time"].is_sorted()
    assert events["time"].max() < datetime.now(UTC)
    assert events["id"].is_unique().all()
    assert set(events["layer"]) == {"repost", "like", "follow", "mention", "reply"}
    assert {member.account for member in demo.roster.members} <= set(events["target"])


def test_each_day_holds_its_own_events_when_things_run_past_midnight():
    election = simulate(
        replace(
            PLAIN,
            campaigns=(Campaign("swarm", "climate", "A", 0.95),),
            outages=(Outage(1.95, caught_up=True),),
        )
    )
    for number, day in enumerate(election.days()):
        assert day.select(between(election, number, 24).all()).item()


def test_activity_has_a_heavy_tail_and_a_daily_and_weekly_rhythm(demo):
    by_account = demo.events["source"].value_counts()["count"]
    assert by_account.quantile(0.99) > 10 * by_account.median()
    by_hour = dict(demo.events["time"].dt.hour().value_counts().rows())
    assert by_hour[18] > 4 * by_hour[3]
    by_weekday = dict(demo.events["time"].dt.weekday().value_counts().rows())
    assert by_weekday[3] > 1.2 * by_weekday[6]


def test_polarization_rises_to_polling_day_and_then_relaxes(demo):
    reposts = labelled(demo, "economy")
    early, peak, late = (crossing(reposts.filter(between(demo, day, 96))) for day in (0, 60, 80))
    assert peak < 0.6 * min(early, late)


def test_planted_alignment_matches_the_truth_and_is_higher_in_the_elite():
    election = simulate(replace(PLAIN, turnover=0))
    found = {}
    for tier in ("elite", "mass"):
        camps = [
            election.truth.filter(topic=topic, tier=tier)["camp"]
            for topic in ("immigration", "climate")
        ]
        found[tier] = election.alignment("immigration", "climate", tier)
        assert found[tier] == pytest.approx(normalized_mutual_info_score(*camps))
    assert found["elite"] > found["mass"]
    assert election.alignment("immigration", "education", "mass") is None


def test_new_accounts_keep_arriving_and_the_truth_knows_them():
    election = simulate(replace(PLAIN, turnover=0.2))
    assert election.truth["account"].n_unique() == pytest.approx(6140 + 2 * 1200, rel=0.03)
    assert labelled(election, "climate")["camp"].null_count() == 0


@pytest.mark.parametrize(
    ("kind", "lift", "accounts"),
    [("swarm", 3, (900, 9000)), ("repeaters", 3, (20, 36)), ("ramp", 2.5, (200, 900))],
)
def test_a_campaign_multiplies_its_camps_flow_and_changes_nothing_else(kind, lift, accounts):
    calm = simulate(PLAIN)
    planted = simulate(replace(PLAIN, campaigns=(Campaign(kind, "economy", "A", 1.5, 4, 3),)))
    flows = [
        labelled(election, "economy")
        .filter(between(calm, 1.5, 4), pl.col("tier").ne_missing("elite"))
        .filter(camp_of_target="A", tier_of_target="elite")
        for election in (calm, planted)
    ]
    assert len(flows[1]) / len(flows[0]) == pytest.approx(lift, rel=0.1)
    assert len(planted.events) - len(calm.events) == len(flows[1]) - len(flows[0])
    added = flows[1].join(flows[0], on=["time", "source", "target"], how="anti")
    assert accounts[0] <= added["source"].n_unique() <= accounts[1]
    assert added["source"].is_unique().all() == (kind == "swarm")
    assert planted.campaigns[0].start == calm.start + 1.5 * DAY


def test_news_lifts_both_camps_of_its_topic_alone():
    calm = simulate(PLAIN)
    lifted = simulate(replace(PLAIN, news=(NewsBurst(1.5, 3, 5, "climate"),)))
    for topic, lift in [("climate", 5), ("economy", 1)]:
        for camp in "AB":
            before, after = (
                len(labelled(election, topic).filter(between(calm, 1.5, 3), camp=camp))
                for election in (calm, lifted)
            )
            assert after / before == pytest.approx(lift, rel=0.2)


@pytest.mark.parametrize("caught_up", [False, True])
def test_an_outage_is_empty_and_a_catch_up_loses_nothing(caught_up):
    election = simulate(replace(PLAIN, outages=(Outage(1.5, 3, caught_up),)))
    assert election.events.filter(between(election, 1.5, 3)).is_empty()
    assert (len(election.events) == len(simulate(PLAIN).events)) == caught_up


def test_viral_posts_add_their_share_of_reposts():
    calm, viral = (
        len(simulate(replace(PLAIN, viral_share=share)).events.drop_nulls("topic"))
        for share in (0, 0.5)
    )
    assert viral / calm == pytest.approx(1.5, rel=0.05)


def test_a_shift_multiplies_crossing():
    election = simulate(replace(PLAIN, shifts=(Shift(2, 3, "economy"),)))
    reposts = labelled(election, "economy")
    before, after = (crossing(reposts.filter(between(election, day, 24))) for day in (1, 2))
    assert after / before == pytest.approx(3, rel=0.15)


def test_a_nearly_silent_election_still_has_the_columns():
    election = simulate(replace(PLAIN, reposts_per_hour=1e-9))
    assert election.events.schema == simulate(PLAIN).events.schema


def test_a_campaign_in_a_camp_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match="no such camp"):
        Scenario(campaigns=(Campaign("swarm", "education", "B", 9),))


def test_the_command_writes_usable_files_and_overwrites_none(tmp_path):
    arguments = ["--out", str(tmp_path), "--days", "2", "--seed", "3"]
    result = CliRunner().invoke(command, arguments)
    assert "riftwatch replay" in result.output
    written = pl.read_parquet(tmp_path / "events.parquet")
    assert written.equals(simulate(Scenario(days=2, seed=3)).events)
    settings = load_settings(tmp_path / "riftwatch.toml")
    assert len(pl.read_csv(settings.roster)) == 100
    assert "already exists" in str(CliRunner().invoke(command, arguments).exception)


def test_each_camp_drifts_by_itself_and_for_hours():
    scenario = Scenario(days=400, news_noise=0, overdispersion=0, camp_drift=0.2, camp_lag=0)
    activity = Activity(scenario, np.random.default_rng(0))
    quarters = np.arange(0, 400 * 24 * 60, 15)
    first, second = (
        np.log(activity.reposts(scenario.topics[0], camp, quarters)) for camp in (0, 1)
    )
    gap = first - second
    assert gap.std() == pytest.approx(0.2 * np.sqrt(2), rel=0.1)
    assert np.corrcoef(gap[:-24], gap[24:])[0, 1] == pytest.approx(np.exp(-1), abs=0.1)
