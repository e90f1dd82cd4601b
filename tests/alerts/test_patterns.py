"""Arranged amplification is warned of and named, and what only looks like it is not."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom

from riftwatch.detectors.alerts.crowds import _WIDTHS, Crowds, Spread, _log_tail
from riftwatch.detectors.alerts.groups import Joins
from riftwatch.detectors.alerts.recent import Recent
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY
from riftwatch.engine.history import History
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from tests.alerts.world import (
    MASS,
    START,
    at,
    background,
    batch,
    move,
    new_alerting,
    rows_of,
    values,
)

NOON, END = at(3.5), at(4)
SMALL_PARTY, OUTSIDERS = np.arange(100, 140), np.arange(200, 206)
CALM = background(4, per_hour=60)
NEW = np.arange(10**8, 10**8 + 2000)


def reposts(times, sources, targets, posts):
    rows = rows_of(np.asarray(times, int), sources, targets, -1)
    rows["post"] = posts
    return rows


def spread(seconds, count, start=NOON, seed=0):
    return start + np.random.default_rng(seed).integers(seconds, size=count)


def ring(authors, accounts=MASS[:30], start=NOON):
    """Everyone reposts six posts, one every five minutes."""
    number = np.repeat(np.arange(6), len(accounts))
    times = spread(5 * MINUTE, len(number), start) + 5 * MINUTE * number
    return reposts(times, np.tile(accounts, 6), np.resize(authors, 6)[number], 7000 + number)


def cascade(accounts, author=100, start=NOON):
    delays = np.random.default_rng(1).lognormal(math.log(HOUR), 1.5, len(accounts))
    return reposts(start + delays, accounts, author, 7000)


def burst(count=150, seconds=10, author=200, start=NOON + 7):
    return reposts(spread(seconds, count, start), MASS[:count], author, 7000)


def judged(*parts, replies=None, cuts=(END,)):
    alerting = new_alerting()
    members = [Member(f"small_{n}", "Small") for n in SMALL_PARTY] + [Member("big", "Big")]
    alerting.set_roster(Roster(tuple(members)), np.append(SMALL_PARTY, 1).astype(np.uint64))
    alerting.history.add(batch(np.concatenate(parts)))
    if replies is not None:
        alerting.replies.add(batch(replies))
    for since, until in zip((START, *cuts), cuts, strict=False):
        move(alerting, since, until, lambda day: {})
    return alerting


def one_warning(*parts, **more):
    (alert,) = judged(*parts, **more).alerts()
    assert alert.severity == "warning"
    assert alert.innocent
    return alert


def span(alert):
    return tuple((each.timestamp() - NOON) / MINUTE for each in (alert.started, alert.ended))


def severities(*parts):
    return [alert.severity for alert in judged(*parts).alerts()]


@pytest.mark.parametrize("authors", [OUTSIDERS, OUTSIDERS[:1]], ids=["six authors", "one author"])
def test_a_ring_is_one_warning_with_its_group_and_its_true_span(authors):
    alert = one_warning(CALM, ring(authors))
    assert (alert.kind, alert.party) == ("coordination", None)
    assert "same_group" in alert.patterns
    assert (alert.evidence.group_accounts, alert.evidence.group_posts) == (30, 6)
    assert span(alert) == (0, 30)
    assert alert.time.timestamp() <= NOON + 15 * MINUTE
    assert [sum(curve.counts) for curve in alert.evidence.curves] == [30] * 3
    assert {(curve.account, curve.post) for curve in alert.evidence.curves} == {(None, None)}


def test_a_ring_is_found_on_the_first_day():
    assert "same_group" in one_warning(CALM, ring(OUTSIDERS, start=at(0.5))).patterns


def test_a_ring_is_found_without_ids_of_posts():
    rows = np.concatenate([CALM, ring(OUTSIDERS[:1])])
    rows["post"] = 0
    evidence = one_warning(rows).evidence
    assert (evidence.group_accounts, evidence.group_posts) == (30, None)


def test_an_authors_regular_audience_is_no_ring():
    earlier = reposts(spread(DAY, 30, at(1)), MASS[:30], 200, 6000)
    assert "warning" not in severities(CALM, earlier, ring(OUTSIDERS[:1]))


def test_nor_are_strangers_who_each_repost_a_thread_in_one_visit():
    arrivals, number = np.tile(cascade(MASS[:100])["time"], 5), np.repeat(np.arange(5), 100)
    thread = reposts(arrivals + 15 * number, np.tile(MASS[:100], 5), 200, 7000 + number)
    assert severities(CALM, thread) == []


def test_a_burst_in_lockstep_shows_its_ten_seconds_against_the_usual():
    alert = one_warning(CALM, burst())
    assert alert.patterns == ("lockstep",)
    assert (alert.evidence.busiest_ten_seconds, alert.evidence.usual_busiest_ten_seconds) == (
        150,
        1,
    )
    assert "150 in ten seconds" in alert.summary
    assert span(alert) == (0, 5)


@pytest.mark.parametrize("unit", [1, MINUTE, HOUR])
def test_a_popular_post_is_a_notice_however_its_times_are_rounded(unit):
    rows = np.concatenate([CALM, cascade(MASS)])
    rows["time"] -= rows["time"] % unit
    alerts = judged(rows).alerts()
    assert {(alert.severity, alert.account) for alert in alerts} == {("notice", "small_100")}
    assert alerts[0].patterns == ("popular_post",)


@pytest.mark.parametrize("minute", [0, 1])
def test_a_burst_is_still_found_where_times_are_rounded_to_the_minute(minute):
    rows = np.concatenate([CALM, burst(start=NOON + minute * MINUTE)])
    rows["time"] -= rows["time"] % MINUTE
    alert = one_warning(rows)
    assert (alert.patterns, alert.evidence.busiest_ten_seconds) == (("lockstep",), None)


@pytest.mark.parametrize("per_hour", [60, 3])
@pytest.mark.parametrize("wait", [4 * MINUTE, 20 * MINUTE, 3 * HOUR])
def test_a_backlog_that_is_stamped_all_at_once_is_no_lockstep(wait, per_hour):
    rows = np.concatenate([background(4, per_hour=per_hour), cascade(MASS, author=200)])
    rows["time"][(rows["time"] >= NOON) & (rows["time"] < NOON + wait + 17)] = NOON + wait + 17
    assert severities(rows) == []


def test_a_swarm_on_a_minor_candidate_names_the_candidate():
    swarm = reposts(
        spread(2 * HOUR, 2000), np.tile(NEW[:500], 4), 100, 7000 + np.arange(2000) // 500
    )
    alert = one_warning(CALM, swarm)
    assert (alert.kind, alert.party, alert.account) == (
        "roster_amplification",
        "Small",
        "small_100",
    )
    assert "new_accounts" in alert.patterns
    assert (alert.observed, span(alert)) == (2000, (0, 120))
    assert alert.time.timestamp() <= NOON + 15 * MINUTE


@pytest.mark.parametrize("visit", [30, HOUR], ids=["in one visit", "scattered"])
def test_established_strangers_who_take_up_a_candidates_posts_are_a_warning(visit):
    rng = np.random.default_rng(2)
    posts = np.concatenate([rng.choice(8, 2, replace=False) for _ in range(200)])
    times = np.repeat(spread(HOUR, 200), 2) + rng.integers(visit, size=400)
    alert = one_warning(CALM, reposts(times, np.repeat(MASS[:200], 2), 100, 7000 + posts))
    assert (alert.account, alert.observed) == ("small_100", pytest.approx(400, abs=5))


def test_a_thread_that_strangers_enter_at_its_first_post_is_a_notice():
    arrivals, number = np.tile(cascade(MASS[:300])["time"], 5), np.repeat(np.arange(5), 300)
    thread = reposts(arrivals + 15 * number, np.tile(MASS[:300], 5), 100, 7000 + number)
    assert set(severities(CALM, thread)) == {"notice"}


def test_a_push_spread_over_a_party_names_the_party():
    targets = np.resize(SMALL_PARTY, 2000)
    alert = one_warning(CALM, reposts(spread(2 * HOUR, 2000), MASS, targets, 7000 + targets))
    assert (alert.kind, alert.party, alert.account) == ("roster_amplification", "Small", None)
    assert "broad" in alert.patterns
    assert alert.evidence.parties == {"Small": 2000}


def test_replies_piled_on_a_candidate_are_a_warning_about_replies():
    alert = one_warning(CALM, replies=reposts(spread(2 * HOUR, 2000), MASS, 101, 7000))
    assert (alert.kind, alert.layer, alert.account) == (
        "roster_amplification",
        "reply",
        "small_101",
    )
    assert "2,000 replies" in alert.summary


def test_replies_that_one_candidate_gets_from_the_start_are_no_pile_on():
    steady = reposts(spread(4 * DAY, 4000, START), np.resize(MASS, 4000), 101, 7000)
    assert judged(CALM, replies=steady).alerts() == judged(CALM).alerts()


def test_a_party_is_named_only_if_it_got_most_of_the_reposts():
    rows = ring([100, 1, 200, 101, 201, 1])
    alert = one_warning(CALM[CALM["target"] != 1], rows)
    assert (alert.kind, alert.party) == ("roster_amplification", None)
    assert "of roster accounts:" in alert.summary


@pytest.mark.parametrize(
    ("hours", "post", "severity"), [(1.5, 0, "notice"), (3, 0, "warning"), (3, 7000, "notice")]
)
def test_a_long_even_pace_is_a_warning_unless_one_post_explains_it(hours, post, severity):
    even = reposts(np.linspace(NOON, NOON + hours * HOUR, 900), MASS[:900], 100, post)
    assert severities(CALM, even) == [severity]


def test_strangers_who_spread_over_an_authors_posts_need_no_roster():
    posts = 7000 + np.arange(400) % 8
    alert = one_warning(CALM, reposts(spread(HOUR, 400), MASS[:400], 200, posts))
    assert (alert.kind, alert.account, alert.patterns) == ("coordination", None, ("broad",))


def test_those_whom_a_popular_post_brought_are_no_strangers_hours_later():
    earlier = reposts(spread(HOUR, 30, NOON - 8 * HOUR), MASS[:30], 200, 6000)
    assert "warning" not in severities(CALM, earlier, ring(OUTSIDERS[:1]))


def test_a_cascade_that_takes_off_at_once_and_fades_is_no_lockstep():
    delays = np.random.default_rng(3).pareto(0.7, 900) * 30
    rows = reposts(NOON + delays, MASS[:900], 200, 7000)
    assert severities(CALM, rows[delays < HOUR]) == []


def test_a_burst_that_rounding_splits_over_two_minutes_is_found():
    rows = np.concatenate([CALM, burst(seconds=20, start=NOON + 50)])
    rows["time"] -= rows["time"] % MINUTE
    assert one_warning(rows).patterns == ("lockstep",)


@pytest.mark.parametrize(("elsewhere", "severity"), [(0, ["warning"]), (400, [])])
def test_newcomers_on_a_few_posts_are_no_swarm_if_they_came_to_all_posts(elsewhere, severity):
    def newcomers(count, first, authors):
        targets = np.resize(authors, count)
        times = spread(HOUR, count, seed=first)
        return reposts(times, NEW[first : first + count], targets, 7000 + targets)

    parts = newcomers(48, 0, OUTSIDERS), newcomers(elsewhere, 100, MASS)
    assert severities(background(4, per_hour=200), *parts) == severity


def test_a_slow_pile_on_is_a_warning_within_a_quarter_of_an_hour():
    replies = reposts(np.linspace(NOON, NOON + 2 * HOUR, 600), MASS[:600], 101, 7000)
    assert one_warning(CALM, replies=replies).time.timestamp() <= NOON + 15 * MINUTE


def test_a_notice_rises_to_a_warning_under_its_id():
    parts = CALM, cascade(MASS[200:]), burst(200, author=100, start=NOON + 30 * MINUTE + 7)
    (notice,) = judged(*parts, cuts=(NOON + 25 * MINUTE,)).alerts()
    warning = judged(*parts).alerts()[0]
    assert (notice.severity, warning.severity, warning.id) == ("notice", "warning", notice.id)
    assert warning.time.timestamp() == NOON + 35 * MINUTE


def test_a_campaign_hours_into_a_popular_post_is_a_happening_of_its_own():
    late = burst(200, author=100, start=NOON + 2 * HOUR + 7)
    notice, warning = judged(CALM, cascade(MASS[200:]), late).alerts()[:2]
    assert (notice.severity, warning.severity) == ("notice", "warning")
    assert span(notice)[1] <= span(warning)[0] == 120


@pytest.mark.parametrize("step", [5 * MINUTE, 35 * MINUTE])
def test_a_live_monitor_gives_a_replays_alerts_and_evidence(step):
    parts = CALM, ring(OUTSIDERS, start=at(2.995)), cascade(MASS, start=at(3.2)), burst()
    live = judged(*parts, cuts=(*range(at(2.9), at(3.9), step), at(4)))
    assert len(live.alerts()) >= 3
    assert live.alerts() == judged(*parts).alerts()
    assert [*live.samples()] == [*judged(*parts).samples()]


def test_attention_is_published_for_a_bounded_few_against_their_usual_share():
    targets = np.resize(SMALL_PARTY, 400)
    alerting = judged(CALM, reposts(spread(HOUR, 400), MASS[:400], targets, 0))
    observed, expected = (
        values(alerting, f"attention_{each}") for each in ("observed", "expected")
    )
    assert observed["repost", "Small", ""] == 400
    assert expected["repost", "Small", ""] < 1
    assert (
        observed["repost", "Big", "big"] == ((CALM["target"] == 1) & (CALM["time"] >= at(3))).sum()
    )
    assert len(observed) == 2 + 10


small_streams = st.lists(
    st.tuples(st.integers(0, 50 * HOUR), st.integers(1, 3), st.integers(4, 5), st.integers(1, 2)),
    min_size=1,
    max_size=8,
    unique_by=lambda each: each[0],
)


@given(small_streams)
def test_strangers_and_their_joins_equal_a_plain_search(events):
    events = sorted((START + 21 * HOUR + time // 9, *rest) for time, *rest in events)
    history, today = History(), START // DAY + 1
    history.add(batch(reposts([START], 1, 4, 9)))
    history.add(batch(reposts(*map(np.array, zip(*events, strict=True)))))
    history.turn_to(today)
    recent = Recent(history, today * PER_DAY, (today + 1) * PER_DAY)
    rows = list(
        zip(
            recent.times.tolist(),
            recent.accounts[recent.sources].tolist(),
            recent.accounts[recent.targets].tolist(),
            recent.posts.tolist(),
            strict=True,
        )
    )
    first_links = {(1, 4): START}
    for time, source, target, _ in events:
        first_links.setdefault((source, target), time)
    is_stranger = [
        time // BUCKET - first_links[source, target] // BUCKET < 36
        for time, source, target, _ in rows
    ]
    assert recent.past.is_stranger.tolist() == is_stranger

    counted = [row for row, ok in zip(rows, is_stranger & recent.opens_visit, strict=True) if ok]
    joins = 0
    for index, (time, source, *post) in enumerate(counted):
        near = (each for each in counted[:index] if each[0] // BUCKET > time // BUCKET - 36)
        earlier = [tuple(each[2:]) for each in near if each[1] == source]
        repeats = earlier.count(tuple(post))
        joins += len(set(earlier)) if repeats == 0 else repeats == 1
    assert len(Joins(recent)._joins) == joins


@given(small_streams)
def test_keen_visits_equal_a_plain_count(events):
    events = sorted((START + DAY + time // 12, *rest) for time, *rest in events)
    history, today = History(), START // DAY + 1
    history.add(batch(reposts(spread(HOUR, 20, START), [1] * 2 + [9] * 18, 4, 9)))
    history.add(batch(reposts(*map(np.array, zip(*events, strict=True)))))
    history.turn_to(today)
    recent = Recent(history, today * PER_DAY, (today + 1) * PER_DAY)
    times, sources, visits = recent.times, recent.accounts[recent.sources], recent.opens_visit

    def is_keen(row, seconds):
        near = [each for each in range(row) if times[each] >= times[row] - seconds]
        usual = (3 if sources[row] == 1 else 1) / 21 * (len(near) + 1)
        return sum(visits[each] and sources[each] == sources[row] for each in near) > 4 * usual

    assert Crowds(recent).flags("few_accounts").tolist() == [
        bool(visits[row]) and any(is_keen(row, each) for each in (20 * MINUTE, HOUR, 3 * HOUR))
        for row in range(len(recent))
    ]


@pytest.mark.parametrize("seed", range(8))
def test_odd_posts_equal_a_test_of_every_post_in_every_window(seed):
    rng, today = np.random.default_rng(seed), START // DAY + 1
    posts, least_share = rng.zipf(1.4, 600) % 12, rng.choice([0.4, 0.5, 0.7])
    times = START + DAY + rng.integers(-3 * HOUR, 4 * HOUR, len(posts))
    history = History()
    history.add(batch(reposts(times, MASS[: len(posts)], 4, 1 + posts)))
    history.turn_to(today)
    recent = Recent(history, today * PER_DAY + seed, today * PER_DAY + 40)
    flags = rng.random(len(recent)) < rng.uniform(0.2, 0.8, 12)[recent.posts]
    usual, crowds, odd = Spread(0.1, 10), Crowds(recent), []
    seen = np.zeros((recent.end - recent.start + 2, len(_WIDTHS)), int)
    buckets = range(recent.start + 1, recent.end + 1)
    for now, (scale, width), post in product(buckets, enumerate(_WIDTHS), range(12)):
        own = flags[(recent.posts == post) & np.isin(recent.buckets, range(now - width, now))]
        seen[now - recent.start, scale] += len(own) >= 3
        if own.sum() >= 3 and own.sum() > least_share * len(own):
            odd.append([now, scale, _log_tail(own.sum(), len(own), *usual.shape), post])
    odd = sorted(each for each in odd if each[2] <= -3)
    assert odd
    assert sorted(crowds.odd_posts(flags, _WIDTHS, usual, least_share).tolist()) == odd
    assert crowds.posts_seen.tolist() == seen.tolist()


def test_the_reposts_of_one_second_have_one_order_however_they_came():
    rng, today = np.random.default_rng(0), START // DAY + 1
    rows = reposts([START + DAY] * 20_000, *rng.integers(1, 2**63, (3, 20_000)))
    orders = []
    for arrival in (rows, rows[::-1]):
        history = History()
        history.add(batch(arrival))
        history.turn_to(today)
        recent = Recent(history, today * PER_DAY, today * PER_DAY + 1)
        orders.append(recent.accounts[recent.sources].tolist())
    assert orders[0] == orders[1]
    assert sorted(orders[0]) == sorted(rows["source"].tolist())


@given(st.integers(1, 100), st.floats(0, 1), st.floats(0.1, 15), st.floats(0.1, 15))
def test_the_tail_of_a_crowd_equals_scipys(size, share, alpha, beta):
    count = round(share * size)
    plain = betabinom.pmf(np.arange(count, size + 1), size, alpha, beta).sum()
    assert _log_tail(count, size, alpha, beta) == pytest.approx(math.log(plain), abs=1e-6)
