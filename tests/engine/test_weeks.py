"""This week against last, beside a plain recount of the events."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from math import sqrt

import numpy as np
import polars as pl
import pytest

from riftwatch import Monitor, Settings
from riftwatch.detectors.measures.crossing import WeekPart, crossing
from riftwatch.schemas.times import DAY, HOUR, WEEK, unix_time
from riftwatch.streams.simulator import CALM, Outage, Scenario, Shift, Topic, simulate

STEADY = Scenario(
    days=15,
    accounts=600,
    topics=(Topic("tax", crossing=0.08), Topic("war", crossing=0.08)),
    reposts_per_hour=25,
    growth=1,
    polarization_rise=0,
    news_noise=0,
    campaigns=(),
    news=(),
    outages=(),
    **CALM,
)
START = unix_time(STEADY.start)
END = START + 15 * DAY
SECONDS = pl.col("time").dt.epoch("s")


def measured(events, roster, end=END, **settings):
    monitor = Monitor(Settings(**settings), roster)
    monitor.add_frame(events)
    return monitor.measure(end)


def pair(snapshot, **labels):
    def value(metric):
        samples = [each for each in snapshot.select(metric) if each.labels == labels]
        return samples[0].value if samples else None

    return value("last_week_reposts"), value("week_reposts")


def plain_crossing(reposts, camp):
    by_source = defaultdict(lambda: ([], []))
    for source, target, week in reposts:
        by_source[source][week].append(target)
    shares, total, of_sources, of_authors = [0, 0], 0, Counter(), Counter()
    panel = {source: weeks for source, weeks in by_source.items() if all(weeks)}
    for source, weeks in panel.items():
        lean = np.mean([camp[target] for target in weeks[0] + weeks[1]])
        crosses = [0.5 if lean == 0.5 else float(side != round(lean)) for side in camp]
        mean = np.mean([crosses[target] for target in weeks[0] + weeks[1]])
        weight = 1 / (1 / len(weeks[0]) + 1 / len(weeks[1]))
        total += weight
        for week, targets in enumerate(weeks):
            for target in targets:
                shares[week] += weight * crosses[target] / len(targets)
                part = (-1, 1)[week] * weight * (crosses[target] - mean) / len(targets)
                of_sources[source] += part
                of_authors[target] += part
    variance = max(sum(x * x for x in each.values()) for each in (of_sources, of_authors))
    return shares[0] / total, shares[1] / total, 2.576 * sqrt(variance) / total, len(panel)


@pytest.mark.parametrize("seed", range(8))
def test_crossing_equals_its_plain_definition(seed):
    draw = random.Random(seed).randrange
    camp = [draw(2) for _ in range(60)]
    reposts = [(draw(60), draw((3, 60)[seed % 2]), draw(3) > 0) for _ in range(300)]
    sources, targets, weeks = np.array(reposts, np.int32).T.copy()
    # Account 60 is in the table but has no camp, and account 61 is in neither.
    sources = np.append(sources, np.int32([60, 61, 0, 1] * 2))
    targets = np.append(targets, np.int32([0, 1, 60, 61] * 2))
    weeks, places = np.append(weeks, [0] * 4 + [1] * 4), np.int32([*range(61), -1])
    parts = [WeekPart(week, sources, targets, weeks == week, places) for week in (0, 1)]
    found = crossing(parts, 61, np.arange(60), np.array(camp, np.int8))
    assert found[:4] == pytest.approx(plain_crossing(reposts, camp))


@pytest.fixture(scope="module")
def steady():
    return simulate(STEADY)


def test_the_counts_are_those_of_the_events(steady):
    last = measured(steady.events, steady.roster)
    members = {each.account: each for each in steady.roster.members}
    reposts = steady.events.filter(pl.col("source") != pl.col("target"), layer="repost")
    counts = Counter()
    for time, target, topic in reposts.select(SECONDS, "target", "topic").iter_rows():
        week, member = (END - 1 - time) // WEEK, members.get(target)
        for who in ("all", topic, target, member and member.party):
            counts[who, week] += 1
    for week, metric in enumerate(("week_reposts", "last_week_reposts")):
        samples = last.select(metric)
        assert 3 + 5 + 5 <= len(samples) <= 3 + 5 + 15
        for _, (topic, party, account, _), value in samples:
            assert value == counts[topic or account or party, week]
    named = {each.labels.get("account") for each in last.select("week_reposts")}
    gains = {account: counts[account, 0] - counts[account, 1] for account in members}
    assert {max(gains, key=gains.get), min(gains, key=gains.get)} <= named
    days = reposts.filter(topic="tax").group_by(SECONDS // DAY).len().sort("time")["len"]
    assert last.value("day_reposts", topic="tax") == days[-1]
    assert last.value("usual_day_reposts", topic="tax") == days[:-1].median()
    party = {account: member.party for account, member in members.items()}
    ends = [(party.get(a), party.get(b)) for a, b in reposts.select("source", "target").iter_rows()]
    for _, (own, other), value in last.select("party_reposts"):
        assert value == sum(a == own and b is not None and other in (b, "") for a, b in ends)
    assert len(last.select("party_reposts")) > 10


@pytest.mark.parametrize("caught_up", [False, True])
@pytest.mark.parametrize("day", [4.3, 11.3])
def test_an_outage_in_either_week_is_no_change(day, caught_up):
    election = simulate(replace(STEADY, outages=(Outage(day, 30, caught_up),)))
    last = measured(election.events, election.roster)
    assert last.value("week_compared") == pytest.approx(1 - 31 / 168, abs=0.01)
    before, now = pair(last, topic="all")
    assert now == pytest.approx(before, rel=0.06)


@pytest.mark.parametrize("days", [3, 10])
def test_a_week_that_is_only_partly_covered_is_not_compared(steady, days):
    last = measured(steady.events, steady.roster, START + days * DAY)
    assert last.value("week_watched") == pytest.approx(min(days / 7, 1), abs=0.01)
    assert pair(last, topic="all")[1] > 0
    assert not last.select("last_week_reposts") + last.select("week_crossing")


def test_input_that_ends_at_dawn_is_compared_up_to_dawn(steady):
    monitor = Monitor(Settings(), steady.roster)
    monitor.add_frame(steady.events.filter(SECONDS < END - 18 * HOUR))
    monitor.end_input(END - 18 * HOUR - 1)
    last = monitor.measure(END)
    before, now = pair(last, topic="all")
    assert now == pytest.approx(before, rel=0.06)
    assert not last.select("day_reposts")


def test_a_topic_that_is_no_longer_collected_is_not_said_to_lose_attention(steady):
    is_lost = pl.col("topic").eq_missing("war") & (SECONDS > END - 3 * DAY)
    last = measured(steady.events.filter(~is_lost), steady.roster)
    assert pair(last, topic="war")[0] is None
    assert pair(last, topic="tax")[0] > 0
    assert not last.select("week_crossing", topic="war")


def test_only_the_topic_that_changed_has_a_trend_and_only_under_a_long_window():
    election = simulate(replace(STEADY, shifts=(Shift(8, 0.4, "tax"),)))
    last = measured(election.events, election.roster)
    assert [last.value("crossing_trend", topic=topic) for topic in ("tax", "war")] == [-1, 0]
    short = measured(election.events, election.roster, window="7d")
    assert not short.select("week_crossing")
    assert pair(short, topic="tax") == pair(last, topic="tax")


def test_late_events_and_erasures_are_counted_at_once(steady):
    is_late = pl.int_range(pl.len()) % 10 == 0
    monitor = Monitor(Settings(), steady.roster)
    monitor.add_frame(steady.events.filter(~is_late))
    early = pair(monitor.measure(END), topic="all")
    monitor.add_frame(steady.events.filter(is_late))
    whole = monitor.measure(END)
    assert early < pair(whole, topic="all") == pair(measured(steady.events, None), topic="all")
    account = whole.select("week_reposts")[-1].labels["account"]
    members = monitor._alerting.context.members
    number = [each.account for each in steady.roster.members].index(account)
    monitor.forget(members.pseudonyms[[number]])
    assert not monitor.measure(END).select("week_reposts", account=account)
