"""Reads partitions from given offsets, many messages at a time."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass

import numpy as np
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.streams.kafka.connection import lone_reader, offset_range
from riftwatch.streams.live.base import Fetch

# A read ends at the first of these, which bounds memory however large the backlog.
_READ_BYTES = 8 * 2**20
_READ_SECONDS = 0.5
_BUSY = 1000  # messages in one read


@dataclass
class Delivery:
    """What one read took from all of its partitions."""

    read_at: float  # by the wall clock, when the read began
    fetches: dict[int, Fetch]  # by partition, ascending


class Reader:
    """`pause` is the most seconds to wait between two reads."""

    def __init__(self, settings: KafkaSettings, topic: str, pause: float) -> None:
        self.topic = topic
        self.waiting_since: float | None = None  # for a read that reaches the broker
        self._settings, self._pause = settings, pause

    def start_waiting(self) -> None:
        """A retry keeps the first attempt's time, so that reads which keep failing are noticed."""
        self.waiting_since = self.waiting_since or time.monotonic()

    async def follow(self, offsets: Mapping[int, int]) -> AsyncGenerator[Delivery]:
        """Read on from these offsets, by partition, for ever."""
        self.start_waiting()
        options = {"fetch_max_wait_ms": 100, "fetch_max_bytes": _READ_BYTES}
        async with lone_reader(self._settings, auto_offset_reset="none", **options) as consumer:
            partitions = [TopicPartition(self.topic, number) for number in sorted(offsets)]
            # Nothing is awaited between these, so the consumer never looks for an offset itself.
            consumer.assign(partitions)
            for each in partitions:
                consumer.seek(each, offsets[each.partition])
            while True:
                self.start_waiting()
                delivery = await _read(consumer, partitions)
                fetches = delivery.fetches.values()
                if any(fetch.values or fetch.caught_up for fetch in fetches):
                    self.waiting_since = None
                yield delivery
                # A pause lets a larger batch gather, and a busy stream needs a shorter one.
                if all(fetch.caught_up for fetch in fetches):
                    is_busy = sum(len(fetch.values) for fetch in fetches) > _BUSY
                    await asyncio.sleep(self._pause / 4 if is_busy else self._pause)


async def _read(consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> Delivery:
    began, size = time.time(), 0
    positions = {each: await consumer.position(each) for each in partitions}
    fetches = {each: Fetch(first, first) for each, first in positions.items()}
    while size < _READ_BYTES and time.time() < began + _READ_SECONDS:
        try:
            fetched = await consumer.getmany(timeout_ms=50, max_records=2000)
        except OffsetOutOfRangeError as error:
            (lost,) = error.args[0]
            fetches[lost] = await _skip_expired(consumer, lost, fetches[lost].next)
            continue
        for each, fetch in fetches.items():
            if records := fetched.get(each):
                values = [record.value or b"" for record in records]
                fetch.values += values
                fetch.offsets.append(_offsets(records))
                size += sum(map(len, values)) + 32 * len(values)
            fetch.next = await consumer.position(each)
            if (end := consumer.last_stable_offset(each)) is not None:
                fetch.lag = max(0, end - fetch.next)
                is_fresh = consumer.last_poll_timestamp(each) >= int(began * 1000)
                fetch.caught_up = is_fresh and not fetch.lag
        if all(fetch.caught_up for fetch in fetches.values()):
            break
    return Delivery(began, {each.partition: fetch for each, fetch in fetches.items()})


def _offsets(records: list[ConsumerRecord]) -> Int64s:
    """Offsets are consecutive unless a transaction or compaction left a gap, which is rare."""
    offsets = np.arange(records[0].offset, records[0].offset + len(records))
    if offsets[-1] != records[-1].offset:
        offsets[:] = [record.offset for record in records]
    return offsets


async def _skip_expired(
    consumer: AIOKafkaConsumer, partition: TopicPartition, wanted: int
) -> Fetch:
    first = (await offset_range(consumer, partition)).start
    if first <= wanted:
        raise InputError(
            f"partition {partition.partition} of {partition.topic} no longer reaches offset "
            f"{wanted}: the topic was deleted and made anew, or the broker has lost data"
        )
    consumer.seek(partition, first)
    return Fetch(first, first, follows_loss=True)
