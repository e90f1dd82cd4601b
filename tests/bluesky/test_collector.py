"""The collector in this process, against the local server."""

import asyncio
import csv
import json
import re
import sqlite3
import stat
from collections import Counter
from contextlib import closing

import pytest

from riftwatch import InputError, Settings
from riftwatch.schemas.settings.servers import BlueskySettings
from riftwatch.schemas.times import DAY, HOUR, stamp
from riftwatch.streams.bluesky import collector, connection, tally
from riftwatch.streams.bluesky.collector import Collector
from riftwatch.streams.bluesky.files import DailyFiles, GapFile
from riftwatch.streams.bluesky.position import NOT_REPLAYED, PAUSED
from riftwatch.streams.bluesky.selection import Selector
from riftwatch.streams.bluesky.state import STATE_FORMAT, open_state
from tests.bluesky.feed import MP, ROSTER, START, TOPICS, Feed, busy_feed, kept, uri
from tests.bluesky.process import event_files, written
from tests.servers.jetstream import Jetstream

both_versions = pytest.mark.parametrize("version", [1, 2])


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(connection, "_BATCH_SECONDS", 0.03)
    monkeypatch.setattr(collector, "_SHORTEST_PAUSE", 0.01)
    monkeypatch.setattr(collector, "_LONGEST_PAUSE", 0.02)


def collect(folder, url, until, *, since=None, topics=TOPICS, window="60d", **bluesky):
    """Run until the message `until` has been dealt with, and give what was said."""
    settings = Settings(
        topics=topics, window=window, bluesky=BlueskySettings(jetstream=url, **bluesky)
    )
    said = []

    async def run(state):
        selector, stop = Selector(settings, ROSTER, state.index), asyncio.Event()
        deliver = DailyFiles(folder).deliver
        subject = Collector(
            settings, state, selector, GapFile(folder), deliver, tally.Tally(said.append)
        )
        task = asyncio.create_task(subject.run(stop, since))
        async with asyncio.timeout(60):
            while not task.done() and getattr(state.position(), "time_us", 0) != until["time_us"]:
                await asyncio.sleep(0.005)
            stop.set()
            await task

    with open_state(folder) as state:
        asyncio.run(run(state))
    return "\n".join(said)


def gaps(folder):
    with (folder / "gaps.csv").open(encoding="utf-8") as file:
        return [(row["from"], row["to"], row["cause"]) for row in csv.DictReader(file)]


def gap(before, after, cause):
    return stamp(before["time_us"] // 10**6), stamp(after["time_us"] // 10**6 + 1), cause


def follows(count):
    feed = Feed()
    for _ in range(count):
        feed.follow("ann", MP)
    return feed


@both_versions
def test_connections_that_end_in_every_way_lose_and_repeat_nothing(tmp_path, version):
    feed = busy_feed(1500)
    with Jetstream(feed) as server:
        ends = ["cut", "reset", "close", "too slow"]
        server.faults = [(size, end) for size in (200, 1, 0, 150) for end in ends]
        server.refusals = [503, 429]
        said = collect(tmp_path, server.url(version), feed[-1])
        assert not server.faults
    assert Counter(written(tmp_path)) == Counter(kept(feed))
    assert gaps(tmp_path) == []
    assert "HTTP 503" in said
    assert "ConsumerTooSlow" in said


def test_a_connection_with_pings_but_no_messages_is_replaced(tmp_path):
    feed = busy_feed(200)
    with Jetstream(feed) as server:
        server.faults = [(100, "silence")]
        said = collect(tmp_path, server.url(2), feed[-1], silence="2s")
    assert "no message came for 2 s" in said
    assert Counter(written(tmp_path)) == Counter(kept(feed))


def test_pauses_double_up_to_a_limit_and_start_anew_after_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "_SHORTEST_PAUSE", 0.1)
    monkeypatch.setattr(collector, "_LONGEST_PAUSE", 0.4)
    monkeypatch.setattr(collector.random, "uniform", max)
    feed = follows(5)
    with Jetstream(feed) as server:
        server.refusals, server.faults = [502] * 4, [(3, "close")]
        said = collect(tmp_path, server.url(1), feed[-1])
    assert re.findall(r"again in (\S+) s", said) == ["0.1", "0.2", "0.4", "0.4", "0.1"]


@both_versions
def test_topics_and_kept_ids_are_remembered_through_a_restart(tmp_path, version):
    feed = Feed()
    post = feed.post("ann", "tax")
    like = feed.like("bo", post)
    for _ in range(30):  # longer than the overlap
        feed.post("cy", "cats")
    with Jetstream(feed) as server:
        collect(tmp_path, server.url(version), feed[-1])
        server.add([feed.repost("cy", post), feed.delete(like)])
        collect(tmp_path, server.url(version), feed[-1])
        assert int(server.requests[-1]["cursor"]) == {1: START + 21 * 10**6, 2: 32}[version]
    assert [event[3:5] for event in written(tmp_path)] == [
        ("like", "tax"),
        ("repost", "tax"),
        (None, None),
    ]


def test_a_topic_that_has_left_the_settings_is_no_longer_given(tmp_path):
    feed = Feed()
    post = feed.post("ann", "tax")
    with Jetstream(feed) as server:
        collect(tmp_path, server.url(1), post)
        server.add([feed.repost("bo", post)])
        collect(tmp_path, server.url(1), feed[-1], topics={"climate": ("climate",)})
    assert written(tmp_path) == []


@both_versions
@pytest.mark.parametrize(("oldest", "is_gap"), [(19, False), (21, True), (40, True)])
def test_a_cursor_that_has_aged_out_leaves_a_gap_on_record(tmp_path, version, oldest, is_gap):
    feed = follows(50)
    with Jetstream(feed[:20]) as server:
        collect(tmp_path, server.url(version), feed[19])
        server.add(feed[20:])
        server.oldest = oldest
        said = collect(tmp_path, server.url(version), feed[-1])
    assert gaps(tmp_path) == [gap(feed[19], feed[oldest], NOT_REPLAYED)] * is_gap
    assert ("GAP from" in said) == is_gap
    assert written(tmp_path) == kept(feed[:20] + feed[max(20, oldest) :])


@pytest.mark.parametrize(("pause", "is_gap"), [(29, False), (30, True)])
def test_a_pause_in_the_servers_own_time_is_a_gap(tmp_path, pause, is_gap):
    feed = follows(2)
    feed.wait(pause)
    feed.follow("bo", MP)
    with Jetstream(feed) as server:
        collect(tmp_path, server.url(1), feed[-1])
    assert gaps(tmp_path) == [gap(feed[1], feed[2], PAUSED)] * is_gap


def test_one_time_far_ahead_does_not_strand_the_cursor(tmp_path):
    feed = follows(60)
    feed[5]["time_us"] += HOUR * 10**6
    with Jetstream(feed) as server:
        collect(tmp_path, server.url(1), feed[-1])
    with open_state(tmp_path) as state:
        assert state.position().time_us == feed[-1]["time_us"]


@pytest.mark.parametrize("first_seq", [1, 90, 110, 5000])
def test_a_server_with_new_numbers_is_resumed_by_time(tmp_path, first_seq):
    feed = follows(60)
    with Jetstream(feed[:30], first_seq=100) as server:
        collect(tmp_path, server.url(2), feed[29])
        server.add(feed[30:])
        server.renumber(first_seq)
        collect(tmp_path, server.url(2), feed[-1])
    assert written(tmp_path) == kept(feed)
    assert gaps(tmp_path) == []


def test_another_server_whose_clock_is_behind_loses_nothing(tmp_path):
    feed = follows(300)
    behind = [message | {"time_us": message["time_us"] - 60 * 10**6} for message in feed]
    with Jetstream(feed[:200]) as first, Jetstream(behind, first_seq=7) as second:
        collect(tmp_path, first.url(2), feed[199])
        collect(tmp_path, second.url(2), behind[-1])
    assert [event[-1] for event in written(tmp_path)] == list(map(uri, feed))


@both_versions
def test_since_starts_a_new_folder_in_the_past_and_leaves_an_old_one_alone(tmp_path, version):
    feed = follows(60)
    with Jetstream(feed) as server:
        server.live_from = 60
        collect(tmp_path, server.url(version), feed[-1], since=START // 10**6 + 40)
        server.add([feed.follow("bo", MP)])
        collect(tmp_path, server.url(version), feed[-1], since=START // 10**6)
    assert written(tmp_path) == kept(feed[30:])


@pytest.mark.parametrize(
    ("owner", "step", "copies"),
    [(GapFile, "add", 1), (DailyFiles, "deliver", 1), (Collector, "_forget", 2)],
    ids=["noting the gap", "delivering", "saving"],
)
def test_a_failure_at_any_step_loses_nothing(tmp_path, monkeypatch, owner, step, copies):
    def fail(*_):
        raise OSError("no space left")

    feed = Feed()
    post = feed.post("ann", "tax")
    feed.wait(60)
    feed.repost("bo", post)
    with Jetstream([post]) as server:
        collect(tmp_path, server.url(2), post)
        server.add(feed[1:])
        with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
            patch.setattr(owner, step, fail)
            collect(tmp_path, server.url(2), feed[-1])
        collect(tmp_path, server.url(2), feed[-1])
    assert written(tmp_path) == kept(feed) * copies
    assert gaps(tmp_path) == [gap(*feed, PAUSED)]


def test_a_failure_in_the_very_first_batch_is_resumed_too(tmp_path, monkeypatch):
    feed = follows(5)
    with Jetstream(feed) as server:
        with monkeypatch.context() as patch, pytest.raises(TypeError):
            patch.setattr(DailyFiles, "deliver", None)
            collect(tmp_path, server.url(1), feed[-1])
        server.live_from = len(feed)
        collect(tmp_path, server.url(1), feed[-1])
    assert written(tmp_path) == kept(feed)


def test_unreadable_messages_are_counted_and_cost_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "_FIRST_REPORT_SECONDS", 0)
    monkeypatch.setattr(tally, "MINUTE", 0)
    feed = follows(3)
    with Jetstream([feed[0], "{", "[]", *feed[1:]]) as server:
        said = collect(tmp_path, server.url(1), feed[-1])
    assert written(tmp_path) == kept(feed)
    assert "Read 5 messages (2 unreadable); kept 3 events (0 with a topic) and 0 deletions" in said


def remembered(folder):
    with closing(sqlite3.connect(folder / "state.sqlite")) as database:
        return [key for (key,) in database.execute("SELECT path FROM records ORDER BY arrival")]


def test_a_full_index_forgets_the_oldest_and_says_so(tmp_path):
    feed = follows(1500)
    with Jetstream(feed) as server:
        said = collect(tmp_path, server.url(1), feed[-1], memory=1000)
    assert remembered(tmp_path) == [uri(message).split("/", 3)[3] for message in feed[500:]]
    assert said.count("raise `bluesky.memory`") == 1


def test_records_are_forgotten_once_they_have_left_the_window(tmp_path):
    feed = follows(100)
    with Jetstream(feed) as server:
        said = collect(tmp_path, server.url(1), feed[-1], window="60s")
    assert len(remembered(tmp_path)) == 61
    assert "memory" not in said


def test_files_hold_a_day_each_are_private_and_have_no_text(tmp_path):
    feed, folder = Feed(step=DAY * 10**6), tmp_path / "new"
    post = feed.reply("ann", "tax secret", feed.post("bo", "secret"))
    feed.delete(post)
    with Jetstream(feed) as server:
        said = collect(folder, server.url(1), feed[-1])
    names = [file.name for file in event_files(folder)]
    assert names == ["events-2026-05-29.jsonl", "events-2026-05-30.jsonl"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for file in folder.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert b"secret" not in file.read_bytes()
        assert (b"did:plc" in file.read_bytes()) == (file.name in names)
    assert "did:" not in said


def test_a_line_that_a_kill_cut_short_is_mended_at_the_next_start(tmp_path):
    feed = follows(40)
    with Jetstream(feed[:20]) as server:
        collect(tmp_path, server.url(1), feed[19])
        with event_files(tmp_path)[0].open("ab") as file:
            file.write(b'{"time":"2026-')
        server.add(feed[20:])
        collect(tmp_path, server.url(1), feed[-1])
    assert written(tmp_path) == kept(feed)
    assert json.loads(event_files(tmp_path)[0].read_bytes().splitlines()[20])


def test_a_wrong_path_is_an_error_and_is_not_tried_for_ever(tmp_path):
    with Jetstream() as server, pytest.raises(InputError, match=r"404.*bluesky\.jetstream"):
        collect(tmp_path, server.url(1) + "s", {"time_us": 1})


def test_a_state_of_another_version_or_none_is_refused_and_left_as_it_is(tmp_path):
    path = tmp_path / "state.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {STATE_FORMAT + 1}")
    with pytest.raises(InputError, match="another version"), open_state(tmp_path):
        pass
    path.write_bytes(b"something else" * 100)
    with pytest.raises(InputError, match="not a database"), open_state(tmp_path):
        pass
    assert path.read_bytes() == b"something else" * 100
