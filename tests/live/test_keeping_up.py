"""While the alerts take their time, the counts go on, and the end is still a replay's."""

from concurrent.futures import wait
from itertools import pairwise
from threading import Event, current_thread

import polars as pl

from riftwatch import Monitor, Settings
from riftwatch.engine import monitor
from riftwatch.schemas.catalogue.pipeline import SETTLED_TIME
from riftwatch.schemas.settings.tables import CampSettings
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from riftwatch.streams.live import loop as live_loop
from tests.kafka.events import COUNTS
from tests.live.lists import Feed, ListDays, ListLog, new_loop, run
from tests.live.test_equals_replay import KEY, SETTINGS, election
from tests.servers.site import expected


def test_counts_never_wait_for_the_alerts_or_at_a_midnight(tmp_path, monkeypatch):
    events, roster, replayed = election()
    midnight = events["time"][0] // DAY * DAY + 9 * DAY
    ends = [*range(midnight - 20 * MINUTE, midnight + HOUR // 2, 50), midnight + 9 * DAY]
    pieces = [events.filter(pl.col("time").is_between(*it, "left")) for it in pairwise([0, *ends])]
    feed, days = Feed(SETTINGS, KEY, roster), ListDays()
    for piece in pieces:
        feed.send(piece)
    feed.fall_idle()
    counter = Monitor(Settings(window="6d", camps=CampSettings(enabled=False)), roster)
    loop, seen = new_loop(tmp_path, SETTINGS, KEY, roster), set()
    go_on, judge = Event(), monitor.Monitor._judge

    def slow_judge(self, watermark, wait):
        if current_thread().name.startswith("judging"):
            assert go_on.wait(60)
        judge(self, watermark, wait)

    def check(piece):
        if len(piece):
            counter.add_frame(piece)
        shown, inner = loop.shown, loop.monitor
        assert shown.snapshot.time > loop.progress.newest
        reference = counter.measure(shown.snapshot.time)
        assert expected(shown.snapshot, *COUNTS) == expected(reference, *COUNTS)
        (settled,) = (each.value for each in shown.samples if each.metric is SETTLED_TIME)
        assert settled <= inner.watermark
        seen.add((bool(inner.judging), shown.snapshot.time > inner.time))

    class Log(ListLog):
        """It lets the alerts be judged only on every third turn."""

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
                if number < len(pieces) - 1:
                    go_on.clear()

    monkeypatch.setattr(monitor.Monitor, "_judge", slow_judge)
    monkeypatch.setattr(live_loop, "_QUICK_JUDGING", 0)
    entries = Log([], *feed.fetches)
    run(loop, entries, days=days)
    assert seen == {(False, False), (False, True), (True, False), (True, True)}
    replayed.assert_shown(loop.shown)
    replayed.assert_received(days)
