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
from riftwatch.streams.simulator import CALM, Campaign, NewsBurst, Outage, Scenario, Shift, simulate
from riftwatch.streams.simulator.activity import Activity
from riftwatch.streams.simulator.files import write_election

BURSTY = Scenario(seed=5, days=3, reposts_per_hour=400, campaigns=(), news=(), outages=())
PLAIN = replace(BURSTY, **CALM)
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


def added(before, after):
    """The events that a change of scenario adds. It must leave all the others as they were."""
    old, new = (simulate(scenario).events.drop("id") for scenario in (before, after))
    extra = new.join(old, on=old.columns, how="anti", nulls_equal=True)
    assert old.join(new, on=old.columns, how="anti", nulls_equal=True).is_empty()
    return extra.with_columns(SECONDS)


def planted(kind, **fields):
    scenario = replace(BURSTY, campaigns=(Campaign(kind, "economy", "A", 1.5, 2, **fields),))
    election = simulate(scenario)
    rows, (truth,) = added(BURSTY, scenario), election.campaigns
    assert rows["time"].is_between(truth.start, truth.end, closed="left").all()
    assert set(rows["target"]) == set(truth.targets)
    assert set(rows["layer"]) == {truth.layer}
    assert rows["source"].n_unique() == truth.accounts
    camps = election.truth.filter(topic="economy").select(source="account", camp="camp")
    return rows.join(camps, on="source", how="left"), truth


@pytest.fixture(scope="module")
def viral():
    calm = replace(PLAIN, days=40, reposts_per_hour=80, growth=1)
    return calm, added(calm, replace(calm, viral_share=1))


def crossing(reposts):
    return (reposts["camp"] != reposts["camp_of_target"]).mean()


def test_a_seed_decides_the_election():
    assert simulate(BURSTY).events.equals(simulate(BURSTY).events)
    assert not simulate(BURSTY).events.equals(simulate(replace(BURSTY, seed=6)).events)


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
            BURSTY,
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
    lifted = simulate(replace(PLAIN, campaigns=(Campaign(kind, "economy", "A", 1.5, 4, 3),)))
    flows = [
        labelled(election, "economy")
        .filter(between(calm, 1.5, 4), pl.col("tier").ne_missing("elite"))
        .filter(camp_of_target="A", tier_of_target="elite")
        for election in (calm, lifted)
    ]
    assert len(flows[1]) / len(flows[0]) == pytest.approx(lift, rel=0.1)
    assert len(lifted.events) - len(calm.events) == len(flows[1]) - len(flows[0])
    extra = flows[1].join(flows[0], on=["time", "source", "target"], how="anti")
    assert accounts[0] <= extra["source"].n_unique() <= accounts[1]
    assert extra["source"].is_unique().all() == (kind == "swarm")
    assert lifted.campaigns[0].start == calm.start + 1.5 * DAY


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


def test_viral_posts_add_their_share_of_reposts_with_a_heavy_tail(viral):
    calm, reposts = viral
    ordinary = len(simulate(calm).events.drop_nulls("topic"))
    assert len(reposts) / ordinary == pytest.approx(1, rel=0.1)
    sizes = reposts["post"].value_counts()["count"]
    assert (sizes >= 100).mean() == pytest.approx(10**-1.1, rel=0.2)
    assert sizes.max() > 50 * sizes.median()
    assert reposts.select("source", "post").is_unique().all()
    assert reposts["post"].str.replace(r"/\d+$", "").equals(reposts["target"])


def test_viral_posts_reach_some_new_accounts_whom_the_truth_knows(viral):
    calm, reposts = viral
    is_new = ~reposts["source"].is_in(simulate(calm).truth["account"].implode())
    assert is_new.mean() == pytest.approx(1 / 7, rel=0.1)
    assert reposts["source"].filter(is_new).is_unique().all()
    assert labelled(simulate(BURSTY), "climate")["camp"].null_count() == 0


def test_viral_posts_have_the_shapes_of_real_cascades(viral, shared):
    def shapes(cascades):
        seconds = pl.col("seconds").sort()
        in_ten_seconds = seconds.search_sorted(seconds + 10) - pl.int_range(pl.len())
        posts = cascades.filter(pl.len().over("post").is_between(300, 1000)).group_by("post")
        quantiles = [(seconds - seconds.min()).quantile(q).alias(str(q)) for q in (0.25, 0.5, 0.75)]
        return np.array(posts.agg(*quantiles, in_ten_seconds.max()).drop("post").median().row(0))

    real = pl.read_parquet(shared / "data/bursty-streams/weibo-cascades.parquet")
    ratios = shapes(viral[1].rename({"time": "seconds"})) / shapes(real)
    assert np.all((ratios > 0.6) & (ratios < 1.6)), ratios


def test_loyal_accounts_return_to_a_few_authors_and_cross_no_less():
    def habits(loyalty):
        reposts = labelled(simulate(replace(PLAIN, loyalty=loyalty)), "economy")
        inside = reposts.filter(camp="A", camp_of_target="A", tier_of_target="elite")
        return inside.group_by("source").agg(pl.col("target").n_unique())["target"], reposts

    (fickle, before), (loyal, after) = habits(0), habits(1)
    assert loyal.quantile(0.99) <= 6 < fickle.quantile(0.99) / 3
    assert crossing(after) == pytest.approx(crossing(before), rel=0.1)


def test_a_thread_is_reposted_post_by_post_by_its_authors_audience():
    before = replace(PLAIN, days=10, loyalty=1)
    reposts = added(before, replace(before, thread_share=0.3))
    ordinary = simulate(before).events
    # Some authors have fewer followers in their camp than a thread could have readers.
    assert 0.22 < len(reposts) / len(ordinary.drop_nulls("topic")) < 0.3
    readers = reposts.group_by("source", "target").agg(
        posts=pl.len(), seconds=pl.col("time").max() - pl.col("time").min()
    )
    assert 3 <= readers["posts"].median() <= 5
    assert readers["seconds"].median() < 180
    assert len(readers.join(ordinary, on=["source", "target"], how="semi")) > 0.8 * len(readers)


def test_a_ring_takes_up_the_same_posts_one_after_another():
    rows, truth = planted("ring", accounts=40, posts=5, seconds=300)
    posts = rows.group_by("post").agg(pl.col("source").n_unique(), pl.col("time").sort())
    assert posts["source"].to_list() == [40] * 5
    assert all(250 < times[-1] - times[0] < 300 for times in posts["time"])
    assert (truth.accounts, len(truth.targets), set(rows["camp"])) == (40, 5, {"A"})


def test_a_lockstep_is_over_in_ten_seconds():
    rows, truth = planted("lockstep")
    assert (len(rows), truth.accounts, rows["post"].n_unique()) == (150, 150, 1)
    assert truth.end - truth.start == 10


def test_a_candidate_swarm_is_new_accounts_on_a_minor_candidate():
    rows, truth = planted("candidate_swarm", accounts=500)
    assert (len(rows), rows["camp"].null_count(), rows["post"].n_unique()) == (2000, 2000, 4)
    usual = dict(simulate(PLAIN).events["target"].value_counts().rows())
    (target,) = truth.targets
    assert usual[target] < np.quantile([n for name, n in usual.items() if "cand" in name], 0.2)
    assert target.startswith(truth.party.lower())


def test_a_push_is_spread_over_all_of_one_party():
    rows, truth = planted("party_push")
    assert set(truth.targets) == {f"{truth.party.lower()}_candidate_{n + 1}" for n in range(20)}
    assert rows["target"].value_counts()["count"].max() < 0.1 * len(rows)


def test_a_pile_on_is_the_other_camps_replies_to_one_candidate():
    rows, truth = planted("pile_on")
    assert (truth.layer, len(truth.targets), set(rows["camp"])) == ("reply", 1, {"B"})
    assert (truth.accounts, truth.factor) == (250, None)


@pytest.mark.parametrize("kind", ["swarm", "repeaters", "ramp"])
def test_viral_posts_make_a_multiplying_campaign_no_stronger(kind):
    campaigns = (Campaign(kind, "economy", "A", 1.5),)
    calm, bursty = (added(each, replace(each, campaigns=campaigns)) for each in (PLAIN, BURSTY))
    columns = ["time", "source", "target"]
    assert len(calm.join(bursty, on=columns, how="semi")) == pytest.approx(len(calm), abs=5)
    assert len(bursty) == pytest.approx(len(calm), abs=5)


def test_the_file_of_campaigns_says_what_each_aimed_at(tmp_path):
    campaigns = tuple(Campaign(kind, "economy", "A", 0.5) for kind in ("swarm", "party_push"))
    election = simulate(replace(PLAIN, days=1, campaigns=campaigns))
    write_election(election, tmp_path)
    swarm, push = pl.read_csv(tmp_path / "campaigns.csv").to_dicts()
    assert (swarm["factor"], swarm["start"], push["factor"]) == (3, "2025-02-03T12:00:00Z", None)
    assert (push["party"], push["accounts"]) == (election.campaigns[1].party, 250)
    assert push["targets"].split() == list(election.campaigns[1].targets)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"campaigns": (Campaign("flood", "climate", "A", 9),)}, "no such kind"),
        ({"campaigns": (Campaign("ring", "climate", "A", 9, accounts=0),)}, "adds nothing"),
        ({"loyalty": 2}, "loyalty"),
        ({"viral_share": -1}, "negative"),
    ],
)
def test_an_impossible_scenario_is_refused(fields, complaint):
    with pytest.raises(InputError, match=complaint):
        Scenario(**fields)


def test_a_shift_multiplies_crossing():
    election = simulate(replace(PLAIN, shifts=(Shift(2, 3, "economy"),)))
    reposts = labelled(election, "economy")
    before, after = (crossing(reposts.filter(between(election, day, 24))) for day in (1, 2))
    assert after / before == pytest.approx(3, rel=0.15)


def test_a_nearly_silent_election_still_has_the_columns():
    election = simulate(replace(BURSTY, reposts_per_hour=1e-9))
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
