"""An outage must never look like calm, and a quiet night must never look like an outage."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch import (
    AnalysisSettings,
    CampSettings,
    Monitor,
    Replay,
    Scenario,
    Settings,
    Silence,
    simulate,
)
from riftwatch.detectors.silence import Stretch, follow_day
from riftwatch.engine.traffic import Traffic
from riftwatch.schemas.batch import EVENT, Batch
from riftwatch.schemas.silence import silent_seconds
from riftwatch.schemas.times import DAY, HOUR, MINUTE, stamp
from riftwatch.streams.simulator import CALM, Topic
from tests.kafka.events import small_election
from tests.stored import read_state

START = 20_003 * DAY  # a Monday
QUICK = AnalysisSettings(enabled=False)


def feed(per_hour, days=14, seed=0):
    """Seconds from START, with nights a tenth as busy as noons and weekends half as busy."""
    random, hours = np.random.default_rng(seed), np.arange(24 * days)
    rates = per_hour * (1 - 0.82 * np.cos(2 * np.pi * hours / 24)) / (1 + (hours // 24 % 7 > 4))
    starts = np.repeat(hours, random.poisson(rates)) * HOUR
    return np.sort(starts + random.integers(HOUR, size=len(starts)))


def without(times, start, end):
    return times[(times < start) | (times >= end)]


def batch(times, layer="repost", topic=None):
    rows = np.zeros(len(times), EVENT)
    rows["time"], rows["topic"] = START + np.asarray(times), 0 if topic else -1
    return Batch(rows, (layer,), (topic,) if topic else ())


def found(*batches, until=14 * DAY, traffic=None):
    traffic = traffic or Traffic()
    for each in batches:
        traffic.add(each, 0 if each.layers == ("repost",) else None)
    return [
        (each.start - START, each.end - START, each.layer, each.topic)
        for each in traffic.silences(START + until)
    ]


@pytest.mark.parametrize("per_hour", [0.2, 2, 20, 2000])
def test_nights_weekends_and_chance_are_no_silence(per_hour):
    assert all(found(batch(feed(per_hour, seed=seed))) == [] for seed in range(5))


@pytest.mark.parametrize("unit", [MINUTE, HOUR, 6 * HOUR, DAY])
def test_nor_is_the_time_between_rounded_stamps(unit):
    assert found(batch(feed(500) // unit * unit)) == []


@pytest.mark.parametrize(
    ("per_hour", "day", "length"),
    [(5000, 9.5, 30 * MINUTE), (100, 9.5, 2 * HOUR), (100, 1.5, DAY), (2, 8, 5 * DAY)],
)
def test_an_outage_is_found_with_its_start_and_end(per_hour, day, length):
    start = int(day * DAY)
    times = without(feed(per_hour), start, start + length)
    ((first, last, layer, _),) = found(batch(times))
    assert layer is None
    assert times[times < start][-1] < first <= start
    assert start + length <= last <= times[times >= start][0]


def test_a_trickle_does_not_hide_an_outage_or_cut_it_up():
    times = np.append(
        without(feed(500), 8 * DAY, 13 * DAY), np.arange(8 * DAY + HOUR, 13 * DAY, HOUR)
    )
    assert found(batch(times)) == [(8 * DAY, 13 * DAY, None, None)]


def test_a_second_outage_straight_after_a_long_one_is_found_too():
    times = without(without(feed(500), 5 * DAY, 11 * DAY), 12 * DAY, 13 * DAY)
    assert [each[:2] for each in found(batch(times))] == [(5 * DAY, 11 * DAY), (12 * DAY, 13 * DAY)]


def test_reposts_or_one_topic_can_stop_while_the_rest_goes_on():
    likes, noon = batch(feed(900), "like"), 9 * DAY + 12 * HOUR
    reposts = batch(without(feed(900, seed=1), noon, noon + 3 * HOUR), topic="tax")
    assert found(likes, reposts) == [(noon, noon + 3 * HOUR, "repost", "all")]
    rail = batch(without(feed(900, seed=2), noon, noon + 2 * DAY), topic="rail")
    assert found(batch(feed(900), topic="tax"), rail) == [(noon, noon + 2 * DAY, "repost", "rail")]


def test_late_events_fill_a_silence_and_batches_change_nothing():
    times, traffic = without(feed(500), 3 * DAY, 4 * DAY), Traffic()
    early = without(times, 8 * DAY, 10 * DAY)
    for some in np.array_split(early, 40):
        so_far = found(batch(some), until=some[-1], traffic=traffic)
    assert [each[:2] for each in so_far] == [(3 * DAY, 4 * DAY), (8 * DAY, 10 * DAY)]
    late = batch(np.setdiff1d(times, early))
    assert found(late, until=times[-1], traffic=traffic) == [(3 * DAY, 4 * DAY, None, None)]


@given(st.lists(st.sampled_from([0, 0, 0, 0, 0, 0, 0, 1, 9]), max_size=60))
def test_the_scan_equals_a_plain_search_for_the_stretches_that_miss_the_most(counts):
    def missing(start, end):
        return 10 * (end - start) - 20 * sum(counts[start:end])

    expected, start = [], 0
    for now in range(1, len(counts) + 1):
        end = max(range(start, now + 1), key=lambda end: (missing(start, end), end))
        if counts[now - 1] and missing(start, now) <= max(missing(start, end) - 41, 0):
            expected += [(start, end)] * (missing(start, end) >= 50)
            start = now
    ended, _ = follow_day(Stretch(0, 0), np.array(counts, np.int32), 0, [np.full(288, 10)])
    assert ended == expected


def test_overlapping_silences_count_once():
    silences = [Silence(start=a, end=b) for a, b in ((5, 20), (0, 10), (6, 8), (30, 50))]
    assert silent_seconds(silences, 2, 40) == 18 + 10


@pytest.fixture(scope="module")
def cut():
    """Twenty-six days without the 19th to the 23rd, and the snapshots by day."""
    election, events = small_election(26, reposts_per_hour=200)
    first = events["time"].min() // DAY * DAY
    kept = events.filter(~pl.col("time").is_between(first + 18 * DAY, first + 23 * DAY, "left"))
    replay = Replay(kept, roster=election.roster, settings=Settings(window="20d", analyses=QUICK))
    return first, kept, replay, [None, *replay]


def test_no_gauge_calls_an_outage_watched(cut):
    *_, by_day = cut
    for day, snapshot in enumerate(by_day[17:], 17):
        is_silent = 18 < day <= 23
        assert [(each.labels, each.value) for each in snapshot.select("silent")] == [
            ({}, is_silent)
        ]
        assert {each.value for each in snapshot.select("spike_ready")} == {1 - is_silent}
        assert snapshot.value("shift_ready", topic="tax") == 1 - is_silent
        assert bool(snapshot.select("flow_expected")) != is_silent
    assert by_day[26].value("window_coverage") == pytest.approx(15 / 20, abs=0.001)


def test_the_flow_expects_nothing_of_silent_hours(cut):
    first, _, replay, _ = cut
    hours = replay.monitor.flow().with_columns(day=(pl.col("time").dt.epoch("s") - first) / DAY)
    unwatched = hours.filter(pl.col("day") > 10, pl.col("expected").is_null())["day"]
    assert (unwatched.min(), unwatched.max(), len(unwatched)) == pytest.approx(
        (18 + 1 / 24, 23, 5 * 24 * 4)
    )


def test_a_checkpoint_keeps_the_silences(cut):
    *_, replay, by_day = cut
    monitor = Monitor(replay.monitor.settings)
    monitor.take_over(read_state(replay.monitor.state(with_events=True).to_bytes()))
    assert len(monitor.silences()) == 1
    assert monitor.silences() == by_day[26].silences


@pytest.mark.parametrize("kept", [0, 0.1])
def test_a_draining_window_raises_no_shift(kept):
    """Taken as evidence, these days raise shifts in `climate` and in `all`."""
    election = simulate(Scenario(days=34, seed=2, **CALM))
    day = (pl.col("time") - pl.min("time")).dt.total_days()
    events = election.events.filter(
        ~day.is_between(20, 31) | (pl.int_range(pl.len()) % 10 < 10 * kept)
    )
    *_, last = Replay(events, settings=Settings(window="14d", analyses=QUICK))
    assert [alert for alert in last.alerts if alert.kind == "shift"] == []


def test_nor_does_a_topic_that_drains_by_itself():
    _, events = small_election(22, topics=(Topic("tax"), Topic("rail")), reposts_per_hour=100)
    ended = pl.col("topic").eq_missing("rail") & (pl.col("time") > pl.min("time") + 18 * DAY)
    *_, last = Replay(events.filter(~ended), settings=Settings(analyses=QUICK))
    ready = {each.label_values[:2]: each.value for each in last.select("shift_ready")}
    assert (ready["tax", ""], ready["rail", ""], ready["rail", "tax"]) == (1, 0, 0)


def test_the_midterms_have_their_two_outages_and_no_other(shared):
    settings = Settings(camps=CampSettings(enabled=False), analyses=QUICK)
    *earlier, last = Replay(shared / "data/us-midterms-2010/events.csv.gz", settings=settings)
    # Each began only half an hour before one of these midnights.
    silent = [stamp(each.time) for each in earlier if each.value("silent")]
    assert silent == ["2010-10-21T00:00:00Z", "2010-10-26T00:00:00Z"]
    assert [(stamp(each.start), stamp(each.end)) for each in last.silences] == [
        ("2010-10-20T23:30:00Z", "2010-10-21T06:10:00Z"),
        ("2010-10-25T23:30:00Z", "2010-10-26T03:10:00Z"),
    ]
