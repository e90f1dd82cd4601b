"""A real worker on a real broker, through the midnight of a national election night.

python -m benchmarks.full_size [SHARE [PACE]]

A share of 1 is 100 million events in the window, and then 20,000 more a second from 23:55 on. For
a quick trial, a pace of 10 plays those minutes ten times as fast. Everything is measured from
outside: on /metrics, in /proc and in the checkpoints' folder.

Two things make loading quick. The history goes straight to the election's log, as intake would
write it. And the stored state says that all but the last midnights have been fitted, so that the
worker, which rebuilds its window from that log, fits only those.
"""

import asyncio
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import count, groupby, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from aiokafka import AIOKafkaProducer

from benchmarks.kafka_speed import default_site
from benchmarks.row import Row
from benchmarks.scale import PLAIN, TOPICS
from benchmarks.timing import in_fresh_process, status_bytes
from riftwatch import Scenario, Settings, simulate
from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.engine.bookmark import Bookmark
from riftwatch.engine.monitor import Monitor
from riftwatch.schemas import log
from riftwatch.schemas.times import DAY, MINUTE, seconds, unix_time
from riftwatch.streams.intake import Intake
from riftwatch.streams.kafka.connection import client_options
from riftwatch.streams.kafka.publish import as_messages
from riftwatch.streams.kafka.registry import Place
from riftwatch.streams.kafka.storage import own_state
from riftwatch.streams.kafka.topics import ensure_topics
from riftwatch.streams.keys import fingerprint
from riftwatch.streams.live.base import LATEST
from riftwatch.streams.live.checkpoints import checkpoint_folder
from tests.servers import fetch
from tests.servers.site import Site, Worker

SEED = 2027
MOST_DELAY, MOST_BYTES = 5, 72
_KEY = "the benchmark's own key"
_DAYS = 61  # of history, so that the window already slides
_FITTED_DAYS = 4  # With fewer midnights behind it, one test of the alerts would not run.
_MIDNIGHT = unix_time(Scenario().start) + _DAYS * DAY
_START, _END = _MIDNIGHT - 5 * MINUTE, _MIDNIGHT + 8 * MINUTE
_RATE = 20_000
_TICKS = 10  # a second. Each sends its events and one probe.
_ENTRY = 12_000  # events, which with their posts' names fit in one message
_STALL = 2.5  # seconds
_PATIENCE = 30 * MINUTE  # for the rebuild, and again for the worker to catch up at the end
_GAUGE = re.compile(
    r"^riftwatch_(window_events|settled_time_seconds|rebuilding|topic_links|late_events_total)"
    r"\{(.*)\} (\S+)$",
    re.MULTILINE,
)


class Scrape(NamedTuple):
    at: float  # by the monotonic clock, when the answer had come
    events: int
    probes: dict[int, int]  # by partition
    settled: float
    links: float  # of all fits. This changes when a fit is shown.
    late: float
    checkpoint: float  # when the file was written, or 0


class Memory(NamedTuple):
    at: float
    own: int  # bytes
    children: int
    peak: int  # the sum of the two, or the most that the worker alone has had, if that is more
    events: int  # in the window


class Night(NamedTuple):
    """Delays are in seconds of the wall clock."""

    loaded: int  # events in the window at the start
    events: int  # and at the end
    rate: float  # events that were really sent each second
    counts: np.ndarray  # each probe's delay
    alerts: dict[int, float]  # each bucket's delay, by its end
    bytes_an_event: float
    peak_bytes: int
    fits: int  # that were shown, the midnight's included
    checkpoints: int
    late: int


def election_night(folder: Path, share: float = 1, pace: int = 1) -> Night:
    """It prints what happens and when, to standard error."""
    _play(folder, 0.002, pace=60)  # This compiles the kernels.
    return _measured(*_play(folder, share, pace), pace)


def _play(folder: Path, share: float, pace: int) -> tuple["_Watch", float, float]:
    began, roster, night = time.monotonic(), folder / "roster.csv", folder / "night.parquet"
    every = seconds(Settings().kafka.checkpoint_every) // pace
    with default_site(folder, analyses={}, kafka={"checkpoint_every": f"{every}s"}) as site:
        loaded = in_fresh_process(_load, site.settings, share, roster, night).result
        _say(f"{loaded:,} events are in the log after {time.monotonic() - began:.0f} s")
        command = site.command("worker", "--port", 0, "--roster", roster)
        environment = site.environment | {"RIFTWATCH_KEY": _KEY}
        worker = Worker(command, environment, site.folder / "worker.log")
        site.workers.append(worker)
        watch = _Watch(site, worker, loaded * (_DAYS - 1) // _DAYS)
        try:
            started, rate = asyncio.run(_produce(site, watch, pl.read_parquet(night), pace))
        finally:
            watch.stop()
            _say(worker.log[-4000:])
    _say(f"The night began after {started - began:.0f} s")
    return watch, started, rate


def full_size_rows(folder: Path, share: float = 1, pace: int = 1) -> Iterator[Row]:
    night = election_night(folder, share, pace)
    is_whole = night.fits >= 2 and night.checkpoints >= 1 and not night.late
    is_whole &= night.rate >= 0.99 * _RATE * share * pace and night.loaded >= 1e8 * share
    yield Row(
        "A worker through a midnight",
        f"{night.loaded / 1e6:.1f} million events, then {night.rate:,.0f} a second up to "
        f"{night.events / 1e6:.1f} million; {night.fits} fits, {night.checkpoints} checkpoints, "
        f"{night.late} late events",
        f"{100 * share:g} million, {_RATE * share * pace:,.0f}, 2, 1, 0",
        is_whole,
    )
    for name, delays in (("counts", night.counts), ("alerts", list(night.alerts.values()))):
        median, p99, worst = np.percentile(delays, [50, 99, 100], method="higher")
        measured = f"median {median:.1f} s, 99th percentile **{p99:.1f} s**, worst {worst:.1f} s"
        yield Row(f"Delay of its {name}", measured, f"{MOST_DELAY} s", bool(p99 <= MOST_DELAY))
    size = night.bytes_an_event
    measured = f"**{size:.1f}** bytes an event; at most {night.peak_bytes / 1e9:.2f} GB"
    yield Row("Its peak memory, children included", measured, f"{MOST_BYTES}", size <= MOST_BYTES)


def _load(settings: Settings, share: float, roster: Path, night: Path) -> int:
    """Write the history to Kafka, and the night's events to a file. Gives the history's size."""
    scenario = Scenario(
        seed=SEED,
        days=_DAYS + 12,
        accounts=int(5_000_000 * share),
        topics=TOPICS,
        reposts_per_hour=3300 * share,
        **PLAIN,
    )
    election = simulate(scenario)
    pl.DataFrame(map(asdict, election.roster.members)).select("account", "party").write_csv(roster)
    days, intake = election.days(), Intake(settings, _KEY.encode(), election.roster)
    history = (day.filter(pl.col("time").dt.epoch("s") < _START) for day in islice(days, _DAYS))
    loaded = asyncio.run(_write_log(settings, intake, history))
    # The night's events are those of the next days, shuffled into its few minutes.
    wanted, later = round(_RATE * share * (_END - _START)), pl.concat(days).drop("time")
    assert len(later) >= wanted
    later.head(wanted).sample(fraction=1, shuffle=True, seed=SEED).write_parquet(night)
    return loaded


async def _write_log(settings: Settings, intake: Intake, days: Iterator[pl.DataFrame]) -> int:
    topics, events, entries = ensure_topics(settings), 0, 0
    async with AIOKafkaProducer(**client_options(settings.kafka)) as producer:
        for day in days:
            placed = day.with_columns(place=pl.int_range(pl.len()) + events)
            (batch,) = intake.prepare(placed, int(time.time())).batches.values()
            assert len(batch) == len(day)
            for start in range(0, len(batch), _ENTRY):
                part = log.trimmed(batch.select(slice(start, start + _ENTRY)))
                spans = (log.Span(0, events, events + len(part), caught_up=False),)
                heading = log.Entry(fingerprint(_KEY.encode()), "history", 1, time.time(), spans)
                for message in log.encode(heading, part):
                    await producer.send_and_wait(topics.log.name, message, partition=0)
                    entries += 1
                events += len(part)
    state = Monitor(settings).state()
    state.alerts.watermark = state.alerts.last_midnight = _MIDNIGHT - (_FITTED_DAYS + 1) * DAY
    state.bookmark = Bookmark(entries)
    async with own_state(settings.kafka, topics, 0, Place(settings.election)) as store:
        await store.save({LATEST: state.to_bytes()}, [])
    return events


class _Watch:
    """Reads the worker's gauges and its memory, each in a thread, until it is stopped."""

    def __init__(self, site: Site, worker: Worker, events: int) -> None:
        self.scrapes: list[Scrape] = []  # from the first results on
        self.memory: list[Memory] = []
        self.worker, self._url, self._events = worker, worker.url, events
        cache = Path(site.environment["XDG_CACHE_HOME"], "riftwatch")
        self._checkpoint = cache / checkpoint_folder(site.settings).name / "election-0.npz"
        self._stopped = threading.Event()
        for look, pause in ((self._scrape, 0.7), (self._weigh, 0.2)):
            threading.Thread(target=self._repeat, args=(look, pause), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self, look, pause: float) -> None:
        while not self._stopped.wait(pause):
            look()

    def _scrape(self) -> None:
        """The parser of the tests would take a good part of a core."""
        _, text = fetch(self._url)
        now, totals, probes = time.monotonic(), dict[str, float](), {}
        for name, labels, value in _GAUGE.findall(text):
            totals[name] = totals.get(name, 0) + float(value)
            if probe := re.search(r'layer="probe(\d+)"', labels):
                probes[int(probe[1])] = int(float(value))
        if "window_events" in totals and "settled_time_seconds" in totals:
            self._events = int(totals["window_events"])
            gauges = ("settled_time_seconds", "topic_links", "late_events_total")
            written = self._checkpoint.stat().st_mtime if self._checkpoint.exists() else 0
            values = (totals.get(name, 0) for name in gauges)
            self.scrapes.append(Scrape(now, self._events, probes, *values, written))

    def _weigh(self) -> None:
        with suppress(OSError, IndexError):  # A process has just ended.
            pid = self.worker.process.pid
            own, *children = (status_bytes("VmRSS", each) for each in _family(pid))
            peak = max(status_bytes("VmHWM", pid), own + sum(children))
            self.memory.append(Memory(time.monotonic(), own, sum(children), peak, self._events))


def _family(pid: int) -> list[int]:
    """A process and its descendants, but for one that still shares the first one's memory."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(file.parent.name)] = int(file.read_bytes().rpartition(b")")[2].split()[1])
    family, command = [pid], Path(f"/proc/{pid}/cmdline").read_bytes()
    for member in family:
        children = (child for child, parent in parents.items() if parent == member)
        family += (c for c in children if Path(f"/proc/{c}/cmdline").read_bytes() != command)
    return family


async def _produce(
    site: Site, watch: _Watch, events: pl.DataFrame, pace: int
) -> tuple[float, float]:
    """Gives the time at which the night began, and the events sent each second.

    Before the night and after it a trickle goes on, since a feed that stops is another case.
    """
    partitions, ticks = site.settings.kafka.partitions, (_END - _START) * _TICKS // pace
    options = client_options(site.settings.kafka)
    async with AIOKafkaProducer(max_batch_size=2**19, **options) as producer:

        async def send(tick: int, now: int, layer: str, messages: list[bytes]) -> None:
            if watch.worker.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("the worker has ended, or is too far behind")
            dealt = [messages[number::partitions] for number in range(partitions)]
            probe = f'{{"time":{now},"source":"a","target":"b","layer":"{layer}"}}'
            dealt[tick % partitions].append(probe.encode())
            await asyncio.gather(*(site.write(producer, "events", *it) for it in enumerate(dealt)))

        deadline = time.monotonic() + _PATIENCE
        for tick in count():
            await send(tick, _START - 1, "like", [])
            await asyncio.sleep(1 / _TICKS)
            if watch.scrapes:
                break
        started = time.monotonic()
        deadline = started + ticks / _TICKS + _PATIENCE
        for tick in count():
            await asyncio.sleep(started + tick / _TICKS - time.monotonic())
            now = min(_START + tick * pace // _TICKS, _END)
            if tick < ticks:
                own = events[tick * len(events) // ticks : (tick + 1) * len(events) // ticks]
                messages = as_messages(own.with_columns(time=now))
                await send(tick, now, f"probe{tick % partitions}", messages)
                rate = len(events) / (time.monotonic() - started)
                continue
            await send(tick, now, "like", [])
            last = watch.scrapes[-1]
            is_done = sum(last.probes.values()) == ticks and last.settled >= _MIDNIGHT + BUCKET
            if is_done:
                return started, rate
    raise AssertionError


def _measured(watch: _Watch, started: float, rate: float, pace: int) -> Night:
    """A delay counts from when an event was due to be sent, so a slow producer hides nothing."""
    scrapes, defaults = watch.scrapes.copy(), Settings()
    times, partitions = np.array([each.at for each in scrapes]), defaults.kafka.partitions

    def first_time(values: list[float], least: np.ndarray) -> np.ndarray:
        return times[np.searchsorted(np.maximum.accumulate(values), least)]

    ticks = np.arange(sum(scrapes[-1].probes.values()))
    due, shown = started + ticks / _TICKS, np.empty(len(ticks))
    for number in range(partitions):
        counted, own = [s.probes.get(number, 0) for s in scrapes], slice(number, None, partitions)
        shown[own] = first_time(counted, ticks[own] // partitions + 1)
    ends = np.arange(_START, _MIDNIGHT + BUCKET + 1, BUCKET)
    ripe = started + (ends + seconds(defaults.lateness) - _START) / pace
    judged = first_time([each.settled for each in scrapes], ends)

    counts, alerts = shown - due, dict(zip(ends.tolist(), (judged - ripe).tolist(), strict=True))
    notes = [
        (at, f"the bucket up to {_clock(end)} is judged, {alerts[end]:.1f} s after it could be")
        for end, at in zip(alerts, judged, strict=True)
    ]
    is_stalled = np.diff(counts > _STALL, prepend=False, append=False)
    for first, stop in np.flatnonzero(is_stalled).reshape(-1, 2):
        worst, length = counts[first:stop].max(), (stop - first) / _TICKS
        notes.append((due[first], f"for {length:.1f} s, counts are up to {worst:.1f} s behind"))
    pairs = list(pairwise(scrapes))
    fits = [new.at for old, new in pairs if new.links != old.links]
    checkpoints = [new.at for old, new in pairs if new.checkpoint != old.checkpoint]
    notes += [(at, "new fits are shown") for at in fits]
    notes += [(at, "a checkpoint is written") for at in checkpoints]
    for _, minute in groupby(watch.memory, lambda each: (each.at - started) * pace // MINUTE):
        at, own, children, _, events = max(minute, key=lambda each: each.own + each.children)
        sizes = f"{own / 1e9:.2f} GB, and {children / 1e9:.2f} in children"
        notes.append((at, f"this minute's peak: {sizes}; {(own + children) / events:.1f} an event"))
    for at, note in sorted(notes):
        _say(f"{_clock(_START + (at - started) * pace) if at >= started else 'rebuild '} {note}")
    return Night(
        loaded=scrapes[0].events,
        events=scrapes[-1].events,
        rate=rate,
        counts=counts,
        alerts=alerts,
        bytes_an_event=max(each.peak / each.events for each in watch.memory),
        peak_bytes=max(each.peak for each in watch.memory),
        fits=len(fits),
        checkpoints=len(checkpoints),
        late=int(scrapes[-1].late),
    )


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%H:%M:%S}"


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    share, pace = [*sys.argv[1:], 1, 1][:2]
    with tempfile.TemporaryDirectory() as scratch:
        print(*full_size_rows(Path(scratch), float(share), int(pace)), sep="\n")
