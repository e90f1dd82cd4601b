"""The worker's place in the consumer group, which only deals out partitions and keeps offsets.

The group's consumer keeps its partitions paused. Each reader has a consumer of its own outside the
group, so a rebalance can neither move a reader's position nor discard what it has fetched.
"""

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

import kafka
from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from riftwatch.engine.state import VERSION
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import WEEK, seconds
from riftwatch.streams.kafka.assignor import StickyAssignor
from riftwatch.streams.kafka.connection import (
    administering,
    client_options,
    is_passing,
    persistently,
    stop_quietly,
)
from riftwatch.streams.kafka.topics import KafkaTopic

log = logging.getLogger(__name__)

_GRACE = 5  # seconds


class Ownership(NamedTuple):
    """One worker's hold on a partition. It ends if the worker drops out of the group."""

    topic: KafkaTopic
    partition: int
    member: str


class ConsumerGroup:
    """`owned` and `unconfirmed_for` may be called from any thread."""

    def __init__(self, settings: Settings, topics: Iterable[KafkaTopic]) -> None:
        self.finished: dict[Ownership, int] = {}  # The offsets before these may be committed.
        self._settings, self._topics = settings.kafka, {topic.name: topic for topic in topics}
        self._takeover_after = seconds(settings.kafka.takeover_after)
        self._confirmed: frozenset[Ownership] = frozenset()
        self._confirmed_at = float("-inf")
        # Workers that differ in these would each treat their share of one stream in their own way.
        self._assignor = StickyAssignor(f"riftwatch-{VERSION}-{settings.digest()}")
        session = self._takeover_after * 1000
        self._consumer = AIOKafkaConsumer(
            group_id=settings.kafka.prefix,
            partition_assignment_strategy=[self._assignor],
            enable_auto_commit=False,
            session_timeout_ms=session,
            rebalance_timeout_ms=session,
            request_timeout_ms=session + 20_000,
            heartbeat_interval_ms=min(1000, session // 8),
            max_poll_interval_ms=WEEK * 1000,  # A long fit is no reason to leave the group.
            metadata_max_age_ms=30_000,
            **client_options(settings.kafka),
        )

    @property
    def unconfirmed_for(self) -> float:
        """Seconds since the broker last accepted this worker. Others take over after a while."""
        return time.monotonic() - self._confirmed_at

    def owned(self, topic: KafkaTopic) -> set[Ownership]:
        """The partitions that the broker has confirmed, and no rebalance has taken since."""
        return {each for each in self._confirmed & self._assigned() if each.topic == topic}

    async def run(self) -> None:
        """Join, and commit twice a second."""
        await persistently(self._consumer.start)
        self._consumer.subscribe(list(self._topics))
        refused_at = None
        while True:
            try:
                await self._confirm()
                refused_at = None
            except errors.InconsistentGroupProtocolError:
                # A dead worker stays in the group for a while, so one that differs is waited for.
                if refused_at is None:
                    refused_at = time.monotonic()
                    log.warning("Waiting for a worker with other settings, or of another release")
                if time.monotonic() - refused_at > self._takeover_after + _GRACE:
                    raise InputError(
                        "a worker with other settings is running on the "
                        f"{self._settings.prefix}.* topics, or one of another release: give this "
                        "one the same --config, or stop them all before you change either"
                    ) from None
            except (errors.CommitFailedError, errors.IllegalStateError):
                pass  # A rebalance has overtaken the commit.
            except errors.KafkaError as error:
                if type(error) is errors.KafkaError:
                    # aiokafka raises this for an answer that it does not expect, such as that of a
                    # broker that is still loading. Its heartbeats then stop until it joins again.
                    log.warning("Joining the group again, after %r", error)
                    self._consumer.subscribe(list(self._topics))
                elif not is_passing(error):
                    raise
            await asyncio.sleep(min(0.5, self._takeover_after / 8))

    async def leave(self) -> None:
        """Let the others take over at once."""
        await stop_quietly(self._consumer)

    async def committed(self, wanted: Iterable[Ownership]) -> dict[Ownership, int]:
        """Each partition's committed offset, or 0 if there is none or its topic was replaced."""

        def fetch() -> dict[Ownership, int]:
            with administering(self._settings) as admin:
                (commits,) = admin.list_group_offsets(self._settings.prefix).values()
            offsets = dict.fromkeys(wanted, 0)
            for each in offsets:
                commit = commits.get(kafka.TopicPartition(each.topic.name, each.partition))
                if commit and commit.metadata in ("", each.topic.id):
                    offsets[each] = max(commit.offset, 0)
            return offsets

        return await asyncio.to_thread(fetch)

    def _assigned(self) -> frozenset[Ownership]:
        member, partitions = self._assignor.member, self._consumer.assignment()
        return frozenset(Ownership(self._topics[name], p, member) for name, p in partitions)

    async def _confirm(self) -> None:
        """Commit. The broker refuses that to a worker whose partitions have gone to another."""
        # This waits out a rebalance, and raises the errors that keep aiokafka from joining again.
        await self._consumer.getmany(max_records=1)
        self._consumer.pause(*self._consumer.assignment())
        assigned, asked_at = self._assigned(), time.monotonic()
        self.finished = {each: at for each, at in self.finished.items() if each in assigned}
        offsets = {
            TopicPartition(each.topic.name, each.partition): (offset, each.topic.id)
            for each, offset in self.finished.items()
        }
        if offsets:
            await self._consumer.commit(offsets)
        if self._assigned() == assigned:
            self._confirmed, self._confirmed_at = assigned, asked_at
