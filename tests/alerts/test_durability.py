import tracemalloc

import msgspec
import numpy as np
import pytest

from riftwatch.engine import history
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.times import DAY, HOUR
from tests.alerts.world import (
    LISTED,
    ROSTER,
    START,
    at,
    background,
    batch,
    campaign,
    fit,
    move,
    new_alerting,
    restored,
    stored,
    streamed,
    untagged,
    watched,
)

END = at(11)
FITS = {"tax": fit()}
ROWS = np.concatenate(
    [
        background(11),
        untagged(background(11, seed=2)),
        campaign(7.6, hours=0.3, reposts=400),
        campaign(8.9, hours=5, reposts=1500),
        campaign(8.95, hours=1, reposts=2500, target=11),
        untagged(campaign(9.6, hours=4, reposts=3000, target=12), 0.6),
        campaign(10.9, hours=2.3),
    ]
)


@pytest.fixture(scope="module")
def undisturbed():
    alerting = watched(ROWS, until=END)
    assert len(alerting.alerts()) == 5
    return alerting


@pytest.mark.parametrize("cuts", [3, 40, 500])
def test_alerts_do_not_depend_on_batches_or_on_how_often_the_clock_moves(undisturbed, cuts):
    times = np.sort(np.random.default_rng(cuts).integers(at(7), END, cuts))
    alerting = new_alerting()
    list(streamed(alerting, ROWS, [START, *times, END]))
    assert alerting.alerts() == undisturbed.alerts()
    assert [*alerting.samples()] == [*undisturbed.samples()]
    assert alerting.flow().equals(undisturbed.flow())


def test_days_too_busy_for_one_segment_give_the_same_alerts(undisturbed, monkeypatch):
    monkeypatch.setattr(history, "_SMALL_SEGMENT", 300)
    monkeypatch.setattr(history, "_LARGEST_SEGMENT", 1200)
    alerting = new_alerting()
    list(streamed(alerting, ROWS, [START, *range(at(8), END + 1, 2 * HOUR)]))
    assert min(map(len, alerting.history.by_day.values())) > 1
    assert alerting.alerts() == undisturbed.alerts()
    assert [*alerting.samples()] == [*undisturbed.samples()]


@pytest.mark.parametrize("crash", [3.5, 7.62, 8.93, 9, 9.05, 9.7, 10.99])
def test_a_rebuild_from_the_last_stored_state_gives_the_same_alerts(undisturbed, crash):
    first, state, version = new_alerting(), b"", 0
    for _ in streamed(first, ROWS, [START, *range(at(crash - 0.5), at(crash) + 1, HOUR)]):
        if first.revision != version:
            state, version = stored(first), first.revision
    second = restored(state)
    assert [alert.id for alert in second.alerts()] == [alert.id for alert in first.alerts()]
    list(streamed(second, ROWS, range(START, END + 1, 6 * HOUR)))
    assert second.alerts() == undisturbed.alerts()
    assert [*second.samples()] == [*undisturbed.samples()]


def test_a_checkpoint_needs_no_event_again(undisturbed):
    second = restored(stored(watched(ROWS, until=at(8.93)), with_reposts=True))
    move(second, at(8.93), END)
    assert second.alerts() == undisturbed.alerts()


def test_a_calm_day_asks_to_be_stored_once():
    alerting = new_alerting()
    cuts = [START, *range(at(9), at(10) + 1, HOUR)]
    versions = [alerting.revision for _ in streamed(alerting, background(10), cuts)]
    assert versions[-1] == versions[0] + 1


def test_a_forgotten_account_is_in_no_stored_state_and_no_alert():
    private = np.uint64(0x1122334455667788)
    alerting = watched(
        background(10),
        campaign(sources=np.append(private, np.arange(10**7, 10**7 + 899, dtype=np.uint64))),
    )
    assert private.tobytes() not in stored(alerting)
    assert private.tobytes() in stored(alerting, with_reposts=True)
    alerting.forget(np.array([1, private], np.uint64))
    state = stored(alerting, with_reposts=True)
    assert private.tobytes() not in state
    for name, is_kept in [("member_1", False), ("post_of_1", False), ("post_of_2", True)]:
        assert (msgspec.msgpack.encode(name) in state) == is_kept
    (alert,) = alerting.alerts()
    assert (alert.account, alert.evidence.amplified_accounts) == (None, ())
    assert "member_1" not in alert.summary


def test_memory_is_flat_once_the_history_is_full():
    rows = [background(64, per_hour=20), *(campaign(day + 0.5) for day in range(8, 64, 4))]
    alerting, sizes = new_alerting(archive=False), {}
    days = streamed(alerting, np.concatenate(rows), range(START, at(64) + 1, DAY), lambda _: FITS)
    tracemalloc.start()
    try:
        for day, _ in enumerate(days, 1):
            sizes[day] = tracemalloc.get_traced_memory()[0], len(stored(alerting))
    finally:
        tracemalloc.stop()
    assert sizes[64] == pytest.approx(sizes[36], rel=0.03)


def test_an_archive_keeps_alerts_that_the_state_has_dropped():
    alerting = watched(background(32, per_hour=20), campaign(8.5), fits=lambda _: FITS)
    successor = restored(stored(alerting))
    assert (len(alerting.alerts()), len(successor.alerts())) == (1, 0)


def test_alerting_without_camps_or_events_has_nothing_to_say():
    alerting = new_alerting()
    alerting.history.add(batch(ROWS[:0]))
    assert not list(alerting.samples())
    move(alerting, START, at(3), lambda _: {})
    assert alerting.alerts() == ()
    assert alerting.flow().is_empty()


def test_an_account_that_joins_the_roster_has_all_its_reposts_counted_to_a_long_spikes_end():
    alerting = new_alerting()
    alerting.set_roster(Roster(), LISTED[:0])
    rows = np.concatenate([background(18), campaign(8.99, hours=9 * 24, reposts=90_000)])
    alerting.history.add(batch(rows))
    alerting.set_roster(ROSTER, LISTED)
    move(alerting, START, at(18))
    alert = alerting.alerts()[0]
    assert (alert.ended - alert.started).days >= 7
    evidence = alert.evidence
    assert evidence.amplified_posts[0].reposts == evidence.amplified_accounts[0].reposts > 60_000


def test_the_detectors_share_out_exactly_the_false_alerts_that_the_settings_allow():
    assert sum(each.FALSE_ALERT_SHARE for each in new_alerting().state.detectors) == 1
