"""What all workers must agree on: the key, the elections' partitions, and who is forgotten.

The registry is one partition that is only ever added to. Everyone reads it in the same order,
so the first claim wins and no worker has to lead.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_ELECTIONS
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.streams.kafka.connection import (
    client_options,
    lone_reader,
    persistently,
    read_range,
)
from riftwatch.streams.kafka.topics import KafkaTopic
from riftwatch.streams.keys import create_key, default_key_file, find_key, fingerprint

FORMAT_VERSION = 1
_ACCOUNTS_PER_NOTICE = 10_000


class Notice(msgspec.Struct, omit_defaults=True):
    format: int
    key: str | None = None  # a fingerprint
    election: str | None = None
    forget: tuple[int, ...] = ()  # pseudonyms


class Registry:
    def __init__(
        self, topic: KafkaTopic, reader: AIOKafkaConsumer, producer: AIOKafkaProducer
    ) -> None:
        self.producer = producer
        self.fingerprint: str | None = None
        self.elections: list[str] = []  # An election's index is its partition.
        self.forgotten: UInt64s = np.empty(0, np.uint64)  # replaced, never changed in place
        self._partition = TopicPartition(topic.name, 0)
        self._reader = reader
        self._position = 0
        self._reading = asyncio.Lock()

    async def refresh(self) -> None:
        """Learn everything that was written before this call."""
        async with self._reading:
            ends = await persistently(self._reader.end_offsets, [self._partition])
            unread = range(self._position, ends[self._partition])
            for record in await read_range(self._reader, self._partition, unread):
                self._apply(record.value)
            self._position = unread.stop

    async def agree_on_key(self) -> bytes:
        """This deployment's key. The first worker sets it, and makes one if it was given none."""
        key = find_key()
        if self.fingerprint is None:
            key = key or create_key()
            await self._post(Notice(FORMAT_VERSION, key=fingerprint(key)))
        if key is None or fingerprint(key) != self.fingerprint:
            prefix = self._partition.topic.removesuffix(".registry")
            raise InputError(
                f"the {prefix}.* topics were written with "
                f"{'another pseudonym key' if key else 'a pseudonym key that is not here'}. Give "
                f"that key in RIFTWATCH_KEY, RIFTWATCH_KEY_FILE or {default_key_file()}, or start "
                "afresh with another `kafka.prefix`."
            )
        return key

    async def claim(self, elections: Iterable[str], reserved: set[str]) -> None:
        """Give each election a partition, while that leaves room for the `reserved` ones."""
        for election in elections:
            taken = self.elections if election in reserved else {*self.elections, *reserved}
            if election not in self.elections and len(taken) < MAX_ELECTIONS:
                await self._post(Notice(FORMAT_VERSION, election=election))

    async def forget(self, accounts: UInt64s) -> None:
        new = np.setdiff1d(accounts, self.forgotten).tolist()
        for start in range(0, len(new), _ACCOUNTS_PER_NOTICE):
            some = tuple(new[start : start + _ACCOUNTS_PER_NOTICE])
            await self._post(Notice(FORMAT_VERSION, forget=some))

    async def _post(self, notice: Notice) -> None:
        value = msgspec.json.encode(notice)
        await persistently(self.producer.send_and_wait, self._partition.topic, value, partition=0)
        await self.refresh()

    def _apply(self, value: bytes | None) -> None:
        try:
            notice = msgspec.json.decode(value or b"", type=Notice)
        except msgspec.DecodeError:
            return  # Riftwatch did not write this.
        if notice.format != FORMAT_VERSION:
            raise InputError(f"the registry has format {notice.format}: upgrade Riftwatch")
        self.fingerprint = self.fingerprint or notice.key
        is_new = notice.election not in self.elections
        if notice.election and is_new and len(self.elections) < MAX_ELECTIONS:
            self.elections.append(notice.election)
        if notice.forget:
            self.forgotten = np.union1d(self.forgotten, np.array(notice.forget, np.uint64))


@asynccontextmanager
async def open_registry(settings: KafkaSettings, topic: KafkaTopic) -> AsyncIterator[Registry]:
    async with AsyncExitStack() as stack:
        reader = await stack.enter_async_context(lone_reader(settings))
        producer = AIOKafkaProducer(acks="all", **client_options(settings))
        registry = Registry(topic, reader, await stack.enter_async_context(producer))
        await registry.refresh()
        yield registry
