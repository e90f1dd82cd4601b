"""The live path on a real broker: throughput, freshness, a rebuild, overload and a second worker.

python -m benchmarks.kafka_speed [throughput | freshness | overload | second_worker]...

Workers are timed from outside, by the CPU seconds and counts on their own /metrics.
"""

import asyncio
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from aiokafka import AIOKafkaProducer

from riftwatch import Scenario, Settings, simulate
from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.schemas.times import STAMP_FORMAT, seconds
from riftwatch.streams.kafka.publish import as_messages
from riftwatch.streams.simulator import CALM
from tests.servers import eventually
from tests.servers.kafka import running_kafka
from tests.servers.site import QUICK, Site, Worker, series

CPU = series("process_cpu_seconds_total")
READ = series("messages_read_total")
NEWEST = series("last_event_time_seconds", election="default")
SETTLED = series("settled_time_seconds", election="default")
_LATENESS = seconds(Settings().lateness)
WARM_UP = 20_000  # events that compile and load the kernels before any clock starts


class Rate(NamedTuple):
    events: int
    cpu: float  # seconds
    wall: float

    def __str__(self) -> str:
        return (
            f"{self.events / self.cpu:,.0f} events per CPU-second, {self.events / self.wall:,.0f} "
            f"per second ({self.events:,} events in {self.cpu:.1f} s CPU, {self.wall:.1f} s wall)"
        )


class Throughput(NamedTuple):
    ours: Rate
    plain_faust: Rate
    rebuild: Rate  # from the start of a process with an empty disk
    ratio: float  # of events per CPU-second


class Freshness(NamedTuple):
    events_per_second: float  # that were really sent
    refits: int  # that showed meanwhile
    probes: int
    median: float  # seconds
    p99: float
    worst: float


def one_day(count: int, seed: int) -> pl.DataFrame:
    """All within one UTC day, so that no midnight's fit is timed as if it were intake."""
    quiet = CALM | {"campaigns": (), "news": (), "outages": ()}
    scenario = Scenario(seed=seed, days=1, accounts=500_000, reposts_per_hour=count / 80, **quiet)
    events = simulate(scenario).events.head(count)
    assert len(events) == count
    return events.with_columns(pl.col("time").dt.strftime(STAMP_FORMAT))


@contextmanager
def default_site(folder: Path, **settings) -> Iterator[Site]:
    """A broker of its own, and the default settings in place of the quick ones of the tests."""
    defaults = {key: getattr(KafkaSettings(), key) for key in QUICK}
    kafka = defaults | settings.pop("kafka", {})
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        running_kafka(Path(scratch, "kafka")) as broker,
        closing(Site(Path(scratch, "site"), broker.address, kafka=kafka, **settings)) as site,
    ):
        yield site


def _counted(scraped: dict) -> float:
    """The events that have reached the window, whether it kept them or not."""
    names = ("window_events", "events_dropped_total")
    return sum(value for (name, _), value in scraped.items() if name in names)


def _when_counted(worker: Worker, count: int) -> dict:
    """The first scrape that has all the events, and alerts that are level with them."""

    def scrape():
        time.sleep(0.15)  # a scrape costs the worker some of the CPU time that is measured
        scraped = worker.scrape()
        assert _counted(scraped) == count, (_counted(scraped), count, worker.log)
        assert scraped[SETTLED] // BUCKET >= (scraped[NEWEST] - _LATENESS) // BUCKET
        return scraped

    return eventually(scrape, 900)


def _load_while_frozen(site: Site, messages: list[bytes]) -> None:
    """So that the workers find a backlog, and do not compete with its producer."""
    for worker in site.workers:
        worker.process.send_signal(signal.SIGSTOP)
    site.send(messages)
    for worker in site.workers:
        worker.process.send_signal(signal.SIGCONT)


def _wait_for_camps(worker: Worker) -> None:
    def check():
        assert worker.value("camps", election="default", topic="all")

    eventually(check, 900)


def throughput(folder: Path, count: int = 3_000_000, seed: int = 11) -> Throughput:
    """One JSON event a message, through both agents, until all are counted and judged."""
    messages = as_messages(one_day(WARM_UP + count, seed))
    with default_site(folder, kafka={"takeover_after": "5m"}, camps={"refit_every": "2d"}) as site:
        site.send(messages[:WARM_UP])
        worker = site.start_worker()
        _wait_for_camps(worker)
        before = _when_counted(worker, WARM_UP)
        _load_while_frozen(site, messages[WARM_UP:])
        began = time.perf_counter()
        after = _when_counted(worker, len(messages))
        ours = Rate(count, after[CPU] - before[CPU], time.perf_counter() - began)
        worker.process.terminate()
        worker.process.wait()

        shutil.rmtree(site.folder / "cache", ignore_errors=True)
        began, worker = time.perf_counter(), site.start_worker()
        cpu = _when_counted(worker, len(messages))[CPU]
        rebuild = Rate(len(messages), cpu, time.perf_counter() - began)
        worker.kill()
        peer = _plain_faust(site, min(count, 100_000))
    return Throughput(ours, peer, rebuild, (ours.events / ours.cpu) / (peer.events / peer.cpu))


def _plain_faust(site: Site, count: int) -> Rate:
    script = Path(__file__).with_name("kafka_peer.py")
    arguments = [site.settings.kafka.brokers[0], site.topic("events"), str(count)]
    printed = subprocess.check_output([sys.executable, script, *arguments], cwd=site.folder)
    return Rate(count, *map(float, printed.split()))


def overload(folder: Path, seed: int = 14) -> dict[int, float]:
    """A worker's resident bytes after each million of a backlog that adds nothing to its window."""
    messages, marks = as_messages(one_day(250_000, seed)), range(10**6, 5 * 10**6, 10**6)
    with default_site(folder, camps={"enabled": False}) as site:
        site.send(messages * (marks[-1] // len(messages)))
        worker = site.start_worker()

        def memory_after(read: int) -> float:
            scraped = worker.scrape()
            assert scraped.get(READ, 0) >= read
            return scraped[series("process_resident_memory_bytes")]

        return {read: eventually(partial(memory_after, read), 900) for read in marks}


def second_worker(folder: Path, count: int = 2_000_000, seed: int = 12) -> dict[int, list[Rate]]:
    """Each worker's share of one backlog, with one worker and with two."""
    messages = as_messages(one_day(WARM_UP + count, seed))
    return {workers: _intake(folder, messages, workers) for workers in (1, 2)}


def _intake(folder: Path, messages: list[bytes], count: int) -> list[Rate]:
    with default_site(folder, kafka={"takeover_after": "5m"}, camps={"refit_every": "2d"}) as site:
        workers = [site.start_worker() for _ in range(count)]

        def scrape_when(read: int) -> list[dict]:
            scraped = [worker.scrape() for worker in workers]
            shares = [sum(name == "intake_lag_messages" for name, _ in one) for one in scraped]
            assert shares == [site.settings.kafka.partitions // count] * count
            assert sum(one[READ] for one in scraped) >= read
            return scraped

        eventually(lambda: scrape_when(0))
        site.send(messages[:WARM_UP])
        eventually(lambda: _some_camps(workers), 900)
        before = eventually(lambda: scrape_when(WARM_UP))
        _load_while_frozen(site, messages[WARM_UP:])
        began = time.perf_counter()
        after = eventually(lambda: scrape_when(len(messages)), 900)
        wall = time.perf_counter() - began
    pairs = zip(before, after, strict=True)
    return [Rate(int(new[READ] - old[READ]), new[CPU] - old[CPU], wall) for old, new in pairs]


def _some_camps(workers: list[Worker]) -> None:
    assert any(worker.value("camps", election="default", topic="all") for worker in workers)


def freshness(folder: Path, rate: int = 20_000, seconds: int = 90, seed: int = 13) -> Freshness:
    """From handing an event to the producer until /metrics counts it, with a refit every 5 s.

    Ten probes a second travel among the events, each in a layer named after its partition.
    """
    events = one_day(WARM_UP + rate * seconds, seed).drop("time")
    undated = [b"," + message[1:] for message in as_messages(events)]
    with default_site(folder, analyses={}, camps={"refit_every": "5s"}) as site:
        site.send(_dated(undated[:WARM_UP]))
        worker = site.start_worker()
        _wait_for_camps(worker)
        sent: list[float] = []
        producing = _produce(site, undated[WARM_UP:], rate // 10, sent)
        producer = threading.Thread(target=asyncio.run, args=(producing,))
        producer.start()
        shown, graph_sizes = _watch(worker, site.settings.kafka.partitions, 10 * seconds)
        producer.join()
    delays = np.array(shown) - np.array(sent)
    achieved = rate / 10 * (len(sent) - 1) / (sent[-1] - sent[0])
    return Freshness(
        achieved, len(graph_sizes) - 1, len(sent), *np.percentile(delays, [50, 99, 100])
    )


def _dated(undated: list[bytes]) -> list[bytes]:
    start = b'{"time":%d' % time.time()
    return [start + rest for rest in undated]


async def _produce(site: Site, undated: list[bytes], per_tick: int, sent: list[float]) -> None:
    partitions, began = site.settings.kafka.partitions, time.monotonic()
    brokers = list(site.settings.kafka.brokers)
    async with AIOKafkaProducer(bootstrap_servers=brokers, max_batch_size=2**19) as producer:
        for tick, start in enumerate(range(0, len(undated), per_tick)):
            await asyncio.sleep(began + tick / 10 - time.monotonic())
            sent.append(time.monotonic())
            dealt = [
                _dated(undated[start + p : start + per_tick : partitions])
                for p in range(partitions)
            ]
            probed = tick % partitions
            dealt[probed] += _dated([b',"source":"a","target":"b","layer":"probe%d"}' % probed])
            writes = (site.write(producer, "events", p, values) for p, values in enumerate(dealt))
            await asyncio.gather(*writes)


def _watch(worker: Worker, partitions: int, probes: int) -> tuple[list[float], set[float]]:
    shown: dict[int, float] = {}
    graph_sizes = set()
    deadline = time.monotonic() + probes / 10 + 600
    while len(shown) < probes:
        scraped, now = worker.scrape(), time.monotonic()
        assert now < deadline, worker.log
        graph_sizes.add(scraped.get(series("topic_links", election="default", topic="all")))
        for partition in range(partitions):
            layer = series("window_events", election="default", layer=f"probe{partition}")
            for number in range(int(scraped.get(layer, 0))):
                shown.setdefault(number * partitions + partition, now)
        time.sleep(0.1)
    return [shown[probe] for probe in range(probes)], graph_sizes


def main(names: list[str]) -> None:
    folder = Path(tempfile.gettempdir())
    if "throughput" in names:
        for name, figure in throughput(folder)._asdict().items():
            print(f"{name}: {figure}", flush=True)
    if "freshness" in names:
        print(freshness(folder), flush=True)
    if "overload" in names:
        for read, size in overload(folder).items():
            print(f"{size / 1e6:,.0f} MB after {read:,} messages", flush=True)
    if "second_worker" in names:
        for count, rates in second_worker(folder).items():
            print(f"{count} at work:", *rates, sep="\n  ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["throughput", "freshness", "overload", "second_worker"])
