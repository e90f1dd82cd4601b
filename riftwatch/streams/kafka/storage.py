"""The live loop's log and store, as one election's partitions of two Kafka topics.

Opening the store shuts out every earlier owner, by Kafka's transactions. So a worker that was
frozen cannot overwrite its successor's state, and a state is stored whole or not at all.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError

from riftwatch.engine.state import VERSION, require_readable
from riftwatch.schemas.limits import MAX_VALUE_BYTES
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.streams.kafka.connection import (
    client_options,
    lone_reader,
    offset_range,
    read_range,
)
from riftwatch.streams.kafka.group import ConsumerGroup, Ownership
from riftwatch.streams.kafka.reader import Reader
from riftwatch.streams.kafka.topics import KafkaTopic
from riftwatch.streams.live.base import Fetch

_PAUSE = 0.25  # seconds


class KafkaLog:
    def __init__(self, settings: KafkaSettings, group: ConsumerGroup, ownership: Ownership) -> None:
        self.reader = Reader(settings, ownership.topic.name, _PAUSE)
        self._settings, self._group, self._ownership = settings, group, ownership

    async def end(self) -> int:
        partition = TopicPartition(self.reader.topic, self._ownership.partition)
        async with lone_reader(self._settings) as consumer:
            return (await offset_range(consumer, partition)).stop

    async def follow(self, offset: int) -> AsyncGenerator[Fetch]:
        async with aclosing(self.reader.follow({self._ownership.partition: offset})) as deliveries:
            async for delivery in deliveries:
                (fetch,) = delivery.fetches.values()
                # Nobody resumes from this offset. Committing it proves the ownership to the broker.
                self._group.finished[self._ownership] = fetch.first
                yield fetch


class OwnershipLostError(Exception):
    """A write failed, so another worker may own the election. Open it again to find out."""


class KafkaStore:
    def __init__(
        self, settings: KafkaSettings, partition: TopicPartition, producer: AIOKafkaProducer
    ) -> None:
        self._settings = settings
        self._partition = partition
        self._producer = producer

    async def load(self) -> bytes | None:
        """The last state that was stored. It reads back from the end only as far as it must."""
        async with lone_reader(self._settings) as reader:
            offsets, count = await offset_range(reader, self._partition), 4
            while True:
                records = await read_range(reader, self._partition, offsets[-count:])
                starts = [i for i, record in enumerate(records) if record.key == b"0"]
                if starts:
                    break
                if count >= len(offsets):
                    return None
                count *= 2
        pieces = records[starts[-1] :]
        require_readable(int(dict(pieces[0].headers)["format"]))
        return b"".join(piece.value for piece in pieces)

    async def save(self, state: bytes) -> None:
        topic, partition = self._partition
        headers = [("format", str(VERSION).encode())]
        try:
            await self._producer.begin_transaction()
            # Each piece has its number as its key, so compaction drops the one that it replaces.
            for number, start in enumerate(range(0, len(state), MAX_VALUE_BYTES)):
                piece, key = state[start : start + MAX_VALUE_BYTES], str(number).encode()
                await self._producer.send_and_wait(topic, piece, key, partition, headers=headers)
            await self._producer.commit_transaction()
        except TopicAuthorizationFailedError:
            raise
        except KafkaError as error:
            raise OwnershipLostError(repr(error)) from error


@asynccontextmanager
async def own_state(
    settings: KafkaSettings, topic: KafkaTopic, partition: int
) -> AsyncIterator[KafkaStore]:
    identity = f"{topic.name}.{partition}"
    producer = AIOKafkaProducer(transactional_id=identity, **client_options(settings))
    try:
        await producer.start()
        yield KafkaStore(settings, TopicPartition(topic.name, partition), producer)
    finally:
        with suppress(KafkaError, TimeoutError):
            await asyncio.wait_for(producer.stop(), 1)
