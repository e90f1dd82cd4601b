"""Riftwatch as a user deploys it: a settings file, commands and worker processes."""

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
import uuid
from contextlib import AsyncExitStack, closing
from functools import cached_property

from aiokafka import AIOKafkaProducer, TopicPartition
from kafka import KafkaAdminClient
from kafka import TopicPartition as KafkaPartition
from prometheus_client.parser import text_string_to_metric_families

from riftwatch.schemas.settings.text import load_settings
from riftwatch.streams.kafka.connection import (
    client_options,
    lone_reader,
    offset_range,
    persistently,
    read_range,
)
from riftwatch.streams.kafka.topics import ensure_topics
from tests.servers import eventually, fetch

RIFTWATCH = [sys.executable, "-c", "from riftwatch.cli import main; main()"]
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it logs each retry

QUICK = {"partitions": 3, "idle_after": "2s", "takeover_after": "10s"}


def toml(table, prefix=""):
    lines = (
        toml(value, f"{prefix}{json.dumps(key)}.")
        if isinstance(value, dict)
        else f"{prefix}{json.dumps(key)} = {json.dumps(value, default=str)}\n"
        for key, value in table.items()
    )
    return "".join(lines)


def series(name, /, **labels):
    """The key of one series in what `scrape` returns."""
    return name, frozenset(labels.items())


def results(scraped, election, *names):
    """Some metrics of an election, in the form of `expected`."""
    return {
        (name, labels - {("election", election)}): value
        for (name, labels), value in scraped.items()
        if name in names and ("election", election) in labels
    }


def expected(snapshot, *names):
    samples = (sample for name in names for sample in snapshot.select(name))
    return {series(sample.metric.name, **sample.labels): sample.value for sample in samples}


class Worker:
    def __init__(self, command, environment, log):
        self._log = log
        with log.open("wb") as file:
            self.process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def url(self):
        return self.wait_for_log(r"Metrics: (\S+)")[1]

    def wait_for_log(self, pattern):
        def find():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            if has_ended and not match:
                raise RuntimeError(f"the worker has ended:\n{self.log}")
            assert match, self.log
            return match

        return eventually(find)

    def health(self):
        return fetch(self.url.replace("/metrics", "/health"))

    def scrape(self):
        status, text = fetch(self.url)
        if self.process.poll() is not None:
            raise RuntimeError(f"the worker has ended:\n{self.log}")
        assert status == 200, text
        return {
            series(sample.name.removeprefix("riftwatch_"), **sample.labels): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    def value(self, name, /, **labels):
        return self.scrape().get(series(name, **labels))

    def wait_for(self, value, name, /, **labels):
        def check():
            found = self.value(name, **labels)
            assert found == value, f"{name} {labels} is {found}, not {value}\n{self.log}"

        eventually(check)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Site:
    """Has topics of its own, so that many can share a broker, and a home folder of its own."""

    def __init__(self, folder, broker, **settings):
        self.folder = folder
        self.config = folder / "riftwatch.toml"
        self._kafka = {"brokers": [broker], "prefix": f"t{uuid.uuid4().hex[:8]}", **QUICK}
        self.workers = []
        self.configure(**settings)
        self.environment = {
            **{name: value for name, value in os.environ.items() if "RIFTWATCH" not in name},
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def configure(self, kafka=None, **settings):
        self.folder.mkdir(parents=True, exist_ok=True)
        table = {"analyses": {"enabled": False}} | settings | {"kafka": self._kafka | (kafka or {})}
        self.config.write_text(toml(table), encoding="utf-8")
        self.settings = load_settings(self.config)

    @cached_property
    def topics(self):
        return ensure_topics(self.settings)

    def topic(self, name):
        return f"{self.settings.kafka.prefix}.{name}"

    def command(self, *arguments):
        return [*RIFTWATCH, *map(str, arguments), "--config", str(self.config)]

    def run(self, *arguments, **variables):
        return subprocess.run(
            self.command(*arguments),
            env=self.environment | variables,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def start_worker(self, **variables):
        log = self.folder / f"worker-{len(self.workers)}.log"
        worker = Worker(self.command("worker", "--port", 0), self.environment | variables, log)
        self.workers.append(worker)
        return worker

    def admin(self):
        return closing(KafkaAdminClient(**client_options(self.settings.kafka)))

    def send(self, messages, partition=None, topic="events"):
        """Write dicts or bytes to one partition, or dealt over all of the events topic's."""
        count = self.topics.events.partitions
        values = [json.dumps(m).encode() if isinstance(m, dict) else m for m in messages]
        dealt = {p: values[p::count] for p in range(count)}
        by_partition = dealt if partition is None else {partition: values}
        asyncio.run(persistently(self._send, topic, by_partition))

    async def _send(self, topic, by_partition):
        options = client_options(self.settings.kafka)
        async with AsyncExitStack() as stack:
            producer = AIOKafkaProducer(max_batch_size=2**19, **options)
            stack.push_async_callback(producer.stop)  # also if it fails to start
            await producer.start()
            each = (self.write(producer, topic, *item) for item in by_partition.items())
            await asyncio.gather(*each)

    async def write(self, producer, topic, partition, values):
        done = 0
        while done < len(values):
            batch = producer.create_batch()
            while done < len(values) and batch.append(key=None, value=values[done], timestamp=None):
                done += 1
            await (await producer.send_batch(batch, self.topic(topic), partition=partition))

    def expire(self, topic, partition, before=-1):
        """Do what retention does: remove the records before an offset, or all of them."""
        with self.admin() as admin:
            admin.delete_records({KafkaPartition(self.topic(topic), partition): before})

    def records(self, topic, partition=0):
        async def read():
            async with lone_reader(self.settings.kafka) as reader:
                where = TopicPartition(self.topic(topic), partition)
                return await read_range(reader, where, await offset_range(reader, where))

        return asyncio.run(read())

    def close(self):
        for worker in self.workers:
            worker.kill()
