import tracemalloc

import msgspec
import numpy as np
import pytest

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.times import DAY, HOUR
from tests.watch.world import (
    LISTED,
    ROSTER,
    START,
    at,
    background,
    batch,
    campaign,
    fit,
    move,
    new_watch,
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
    watch = watched(ROWS, until=END)
    assert len(watch.episodes()) == 5
    return watch


@pytest.mark.parametrize("cuts", [3, 40, 500])
def test_alerts_do_not_depend_on_batches_or_on_how_often_the_clock_moves(undisturbed, cuts):
    times = np.sort(np.random.default_rng(cuts).integers(at(7), END, cuts))
    watch = new_watch()
    list(streamed(watch, ROWS, [START, *times, END]))
    assert watch.episodes() == undisturbed.episodes()
    assert watch.samples() == undisturbed.samples()
    assert watch.flow().equals(undisturbed.flow())


@pytest.mark.parametrize("crash", [3.5, 7.62, 8.93, 9, 9.05, 9.7, 10.99])
def test_a_rebuild_from_the_last_stored_memory_gives_the_same_alerts(undisturbed, crash):
    first, stored, version = new_watch(), b"", 0
    for _ in streamed(first, ROWS, [START, *range(at(crash - 0.5), at(crash) + 1, HOUR)]):
        if first.version != version:
            stored, version = first.memory(), first.version
    second = new_watch()
    second.restore(stored)
    assert [alert.id for alert in second.episodes()] == [alert.id for alert in first.episodes()]
    list(streamed(second, ROWS, range(START, END + 1, 6 * HOUR)))
    assert second.episodes() == undisturbed.episodes()
    assert second.samples() == undisturbed.samples()


def test_a_checkpoint_needs_no_event_again(undisturbed):
    second = new_watch()
    second.load_state(watched(ROWS, until=at(8.93)).state())
    move(second, at(8.93), END)
    assert second.episodes() == undisturbed.episodes()


def test_a_calm_day_asks_to_be_stored_once():
    watch = new_watch()
    cuts = [START, *range(at(9), at(10) + 1, HOUR)]
    versions = [watch.version for _ in streamed(watch, background(10), cuts)]
    assert versions[-1] == versions[0] + 1


def test_a_forgotten_account_is_in_no_stored_state_and_no_alert():
    private = np.uint64(0x1122334455667788)
    watch = watched(background(10), campaign(sources=[private]))
    assert private.tobytes() not in watch.memory()
    assert any(private.tobytes() in array.tobytes() for array in watch.state().values())
    watch.forget(np.array([1, private], np.uint64))
    stored = b"".join(array.tobytes() for array in watch.state().values())
    assert private.tobytes() not in stored
    for name, is_kept in [("member_1", False), ("post_of_1", False), ("post_of_2", True)]:
        assert (msgspec.msgpack.encode(name) in stored) == is_kept
    named = [each.account for each in watch.episodes()[0].evidence.amplified_accounts]
    assert sorted(named) == ["member_2", "member_3", "member_9"]


def test_memory_is_flat_once_the_history_is_full():
    rows = [background(64, per_hour=20), *(campaign(day + 0.5) for day in range(8, 64, 4))]
    watch, sizes = new_watch(archive=False), {}
    days = streamed(watch, np.concatenate(rows), range(START, at(64) + 1, DAY), lambda _: FITS)
    tracemalloc.start()
    try:
        for day, _ in enumerate(days, 1):
            sizes[day] = tracemalloc.get_traced_memory()[0], len(watch.memory())
    finally:
        tracemalloc.stop()
    assert sizes[64] == pytest.approx(sizes[36], rel=0.03)


def test_an_archive_keeps_alerts_that_the_memory_has_dropped():
    watch = watched(background(32, per_hour=20), campaign(8.5), fits=lambda _: FITS)
    restored = new_watch()
    restored.restore(watch.memory())
    assert (len(watch.episodes()), len(restored.episodes())) == (1, 0)


def test_a_watch_without_camps_or_events_has_nothing_to_say():
    watch = new_watch()
    watch.observe(batch(ROWS[:0]))
    assert watch.samples() == []
    move(watch, START, at(3), lambda _: {})
    assert watch.episodes() == ()
    assert watch.flow().is_empty()


@pytest.mark.parametrize(
    ("stored", "message"), [(msgspec.msgpack.encode((2, {})), "upgrade"), (b"\x92\x01", "damaged")]
)
def test_a_memory_that_cannot_be_read_is_refused(stored, message):
    with pytest.raises(InputError, match=message):
        new_watch().restore(stored)


def test_an_account_that_joins_the_roster_has_all_its_reposts_counted_to_a_long_spikes_end():
    watch = new_watch()
    watch.set_roster(Roster(), LISTED[:0])
    rows = np.concatenate([background(18), campaign(8.99, hours=9 * 24, reposts=90_000)])
    watch.observe(batch(rows))
    watch.set_roster(ROSTER, LISTED)
    move(watch, START, at(18))
    alert = watch.episodes()[0]
    assert (alert.ended - alert.started).days >= 7
    evidence = alert.evidence
    assert evidence.amplified_posts[0].reposts == evidence.amplified_accounts[0].reposts > 60_000
