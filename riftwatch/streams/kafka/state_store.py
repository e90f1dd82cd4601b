"""An election's partition of the state topic, which holds what its log cannot rebuild.

Opening the store shuts out every earlier owner, by Kafka's transactions. So a worker that was
frozen cannot overwrite its successor's memory, and a memory is stored whole or not at all.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.streams.kafka.connection import (
    MAX_VALUE_BYTES,
    client_options,
    lone_reader,
    offset_range,
    read_range,
)
from riftwatch.streams.kafka.topics import Topic

FORMAT_VERSION = 1


class OwnershipLostError(Exception):
    """A write failed, so another worker may own the election. Open it again to find out."""


class StateStore:
    def __init__(
        self, settings: KafkaSettings, partition: TopicPartition, producer: AIOKafkaProducer
    ) -> None:
        self._settings = settings
        self._partition = partition
        self._producer = producer

    async def load(self) -> bytes | None:
        """The last memory that was stored. It reads back from the end, past no older ones."""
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
        if (version := int(dict(pieces[0].headers)["format"])) != FORMAT_VERSION:
            raise InputError(f"the state topic has format {version}: upgrade Riftwatch")
        return b"".join(piece.value for piece in pieces)

    async def save(self, memory: bytes) -> None:
        topic, partition = self._partition
        headers = [("format", str(FORMAT_VERSION).encode())]
        try:
            await self._producer.begin_transaction()
            # Each piece has its number as its key, so compaction drops the one that it replaces.
            for number, start in enumerate(range(0, len(memory), MAX_VALUE_BYTES)):
                piece, key = memory[start : start + MAX_VALUE_BYTES], str(number).encode()
                await self._producer.send_and_wait(topic, piece, key, partition, headers=headers)
            await self._producer.commit_transaction()
        except TopicAuthorizationFailedError:
            raise
        except KafkaError as error:
            raise OwnershipLostError(repr(error)) from error


@asynccontextmanager
async def own_state(
    settings: KafkaSettings, topic: Topic, partition: int
) -> AsyncIterator[StateStore]:
    identity = f"{topic.name}.{partition}"
    producer = AIOKafkaProducer(transactional_id=identity, **client_options(settings))
    try:
        await producer.start()
        yield StateStore(settings, TopicPartition(topic.name, partition), producer)
    finally:
        with suppress(KafkaError, TimeoutError):
            await asyncio.wait_for(producer.stop(), 1)
