"""While the alerts take their time, the counts go on, and the end is still a replay's."""

import asyncio
from concurrent.futures import wait
from contextlib import suppress
from itertools import chain, count, pairwise
from threading import Event, current_thread

import numpy as np
import polars as pl
import pytest

from riftwatch import Monitor, Settings
from riftwatch.engine import monitor
from riftwatch.engine.fits import TopicFits
from riftwatch.schemas.catalogue.pipeline import SETTLED_TIME
from riftwatch.schemas.settings.tables import CampSettings
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from riftwatch.streams.live import loop as live_loop
from riftwatch.streams.live.loop import LiveLoop
from tests.kafka.events import COUNTS
from tests.live.lists import Feed, ListDays, ListLog, ListStore, new_loop, run
from tests.live.test_equals_replay import KEY, SETTINGS, election
from tests.servers.site import expected


@pytest.mark.parametrize("is_killed", [False, True])
def test_counts_never_wait_for_alerts_fits_or_the_store(tmp_path, monkeypatch, is_killed):
    events, roster, replayed = election()
    midnight = events["time"][0] // DAY * DAY + 9 * DAY
    ends = [*range(midnight - 10 * MINUTE, midnight + 20 * MINUTE, 40), midnight + 9 * DAY]
    pieces = [events.filter(pl.col("time").is_between(*it, "left")) for it in pairwise([0, *ends])]
    feed, days, seen = Feed(SETTINGS, KEY, roster), ListDays(), set()
    for piece in pieces:
        feed.send(piece)
    feed.fall_idle()
    counter = Monitor(Settings(window="6d", camps=CampSettings(enabled=False)), roster)
    loop, go_on = new_loop(tmp_path, SETTINGS, KEY, roster), Event()
    judge, start_midnight = monitor.Monitor._judge, TopicFits.start_midnight

    def slow_judge(self, watermark, wait):
        if current_thread().name.startswith("judging"):
            assert go_on.wait(60)
        judge(self, watermark, wait)

    def slow_fits(*arguments):
        fits, asked = start_midnight(*arguments), count()
        fits.done = lambda: next(asked) > 0
        return fits

    class Store(ListStore):
        async def save(self, states, alerts):
            if days.afters[1:]:
                await asyncio.to_thread(go_on.wait, 0.5)
            await super().save(states, alerts)

    def check(piece):
        if len(piece):
            counter.add_frame(piece)
        shown, inner = loop.shown, loop.monitor
        assert shown.snapshot.time > loop.progress.newest
        reference = counter.measure(shown.snapshot.time)
        assert expected(shown.snapshot, *COUNTS) == expected(reference, *COUNTS)
        assert all(store.record[alert.id].time == alert.time for alert in shown.record)
        (settled,) = (each.value for each in shown.samples if each.metric is SETTLED_TIME)
        assert settled <= inner.watermark
        states = {
            "judging": inner.judging,
            "waiting for late events": shown.snapshot.time > inner.time,
            "closing": inner.is_closing_day and settled == midnight,
            "storing": loop._storing and days[-1].snapshot.time == midnight,
        }
        seen.update(name for name, holds in states.items() if holds)
        if is_killed and states["closing"]:
            go_on.set()
            raise InterruptedError

    class Log(ListLog):
        """It lets the slow work go on only after every third turn."""

        async def follow(self, offset):
            number, fetches = 0, super().follow(offset)
            yield await anext(fetches)  # The log is empty at first.
            async for fetch in fetches:
                yield fetch
                if number < len(pieces) - 1:
                    check(pieces[number])
                number += 1
                if number % 3 == 0 or number >= len(pieces) - 1:
                    go_on.set()
                    wait(filter(None, [loop.monitor.judging]))
                    if loop._storing:
                        await loop._storing
                if number < len(pieces) - 1:
                    go_on.clear()

    monkeypatch.setattr(monitor.Monitor, "_judge", slow_judge)
    monkeypatch.setattr(TopicFits, "start_midnight", slow_fits)
    monkeypatch.setattr(live_loop, "_PATIENCE", 0)
    store = Store()
    with suppress(InterruptedError):
        run(loop, Log([], *feed.fetches), store, days)
    assert len(seen) == 4 - is_killed, seen
    if is_killed:
        loop = new_loop(tmp_path, SETTINGS, KEY, roster)
        run(loop, ListLog([*chain(*feed.fetches)]), store, days)
    replayed.assert_shown(loop.shown)
    replayed.assert_received(days)


def test_a_days_last_alerts_are_shown_before_its_fits_begin(tmp_path, monkeypatch):
    events, roster, replayed = election()
    midnight = events["time"][0] // DAY * DAY + 9 * DAY
    ends = [*range(midnight - 10 * MINUTE, midnight + 20 * MINUTE, MINUTE), midnight + 9 * DAY]
    feed, loop, shown = Feed(SETTINGS, KEY, roster), new_loop(tmp_path, SETTINGS, KEY, roster), {}
    for span in pairwise([0, *ends]):
        feed.send(events.filter(pl.col("time").is_between(*span, "left")))
    feed.fall_idle()
    start_midnight = TopicFits.start_midnight

    def noting(fits, links, time, settings):
        shown[time] = [each.value for each in loop.shown.samples if each.metric is SETTLED_TIME]
        return start_midnight(fits, links, time, settings)

    monkeypatch.setattr(TopicFits, "start_midnight", noting)
    monkeypatch.setattr(live_loop, "_PATIENCE", 60)
    monkeypatch.setattr(LiveLoop, "_start_background_work", lambda *_: asyncio.sleep(0))
    replayed.assert_shown(run(loop, ListLog([], *feed.fetches)))
    assert shown[midnight] == [midnight]


@pytest.mark.parametrize(("pause", "is_postponed"), [(0, False), (10**6, True)])
def test_a_backlog_is_judged_at_midnights_after_a_pause_and_at_its_end(
    tmp_path, monkeypatch, pause, is_postponed
):
    events, roster, replayed = election()
    midnight = events["time"][0] // DAY * DAY + 9 * DAY
    ends = [*range(midnight - 3 * HOUR, midnight + 3 * HOUR, 20 * MINUTE), midnight + 9 * DAY]
    feed, loop, settled = Feed(SETTINGS, KEY, roster), new_loop(tmp_path, SETTINGS, KEY, roster), []
    for span in pairwise([0, *ends]):
        piece = events.filter(pl.col("time").is_between(*span, "left"))
        feed.send(piece, caught_up=span[1] in ends[-2:])
    feed.fall_idle()

    class Log(ListLog):
        async def follow(self, offset):
            async for fetch in super().follow(offset):
                yield fetch
                settled.append(loop.monitor.watermark)

    monkeypatch.setattr(live_loop, "_BACKLOG_PAUSE", pause)
    monkeypatch.setattr(live_loop, "_PATIENCE", 60)
    replayed.assert_shown(run(loop, Log([], *feed.fetches)))
    steps = sorted({each for each in settled if 0 < each < midnight + 3 * HOUR})
    assert len(steps) == 3 if is_postponed else len(steps) > 12
    assert steps[-1] > midnight + 2 * HOUR


def test_an_erasure_closes_a_day_whose_fits_have_yet_to_begin():
    events, roster, _ = election()
    midnight, engine = events["time"][0] // DAY * DAY + DAY, Monitor(SETTINGS, roster)
    engine.add_frame(events.filter(pl.col("time") < midnight + HOUR))
    engine.advance(midnight - MINUTE)
    engine.start_judging(midnight + HOUR, midnight + MINUTE)
    engine.finish_judging()
    assert (engine.watermark, engine.is_closing_day) == (midnight, True)
    engine.forget(np.array([1], np.uint64))
    assert not engine.is_closing_day
    assert engine.state().alerts.last_midnight == midnight
