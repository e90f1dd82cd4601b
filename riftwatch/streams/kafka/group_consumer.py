"""The worker's consumer. Only this module touches private parts of aiokafka."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CommitFailedError, IllegalStateError, OffsetOutOfRangeError

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.schemas.times import WEEK, seconds
from riftwatch.streams.kafka.assignor import SteadyAssignor
from riftwatch.streams.kafka.connection import client_options, is_passing
from riftwatch.streams.kafka.lanes import Delivery, Part
from riftwatch.streams.kafka.topics import Topic

# A read ends at the first of these, which bounds memory however large the backlog.
_READ_BYTES = 8 * 2**20
_READ_SECONDS = 0.5
_FETCH_BYTES_PER_PARTITION = 2**20

# aiokafka copies each parsed record into a dataclass, which costs more than parsing it. The
# parsed one has all that we use: offset, key, value and headers.
PartitionRecords._consumer_record = lambda self, partition, record: record


@dataclass(frozen=True)
class Membership:
    """The worker's place in the group, as the broker last confirmed it."""

    id: str = ""
    partitions: frozenset[TopicPartition] = frozenset()
    confirmed_at: float = float("-inf")


class GroupConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings, client_id: str) -> None:
        session = seconds(settings.takeover_after) * 1000
        super().__init__(
            group_id=settings.prefix,
            partition_assignment_strategy=[SteadyAssignor()],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            fetch_max_bytes=_READ_BYTES,
            max_partition_fetch_bytes=_FETCH_BYTES_PER_PARTITION,
            session_timeout_ms=session,
            rebalance_timeout_ms=session,
            request_timeout_ms=session + 20_000,
            heartbeat_interval_ms=min(1000, session // 8),
            max_poll_interval_ms=WEEK * 1000,  # a long fit is no reason to leave the group
            metadata_max_age_ms=30_000,
            **client_options(settings) | {"client_id": client_id},
        )

    async def confirm(self, offsets: Mapping[TopicPartition, tuple[int, str]]) -> Membership | None:
        """Commit. The broker refuses that to a worker whose partitions have gone to another."""
        try:
            # Unless its errors are collected, aiokafka stays out of the group for good.
            self._coordinator.check_errors()
            if (assignment := self._settled_assignment()) is None:
                return None
            membership = Membership(self._coordinator.member_id, assignment.tps, time.monotonic())
            if ours := offsets.keys() & assignment.tps:
                await self.commit({each: offsets[each] for each in ours})
        except Exception as error:
            if is_passing(error) or isinstance(error, CommitFailedError | IllegalStateError):
                return None
            raise
        return membership if membership.id and self._settled_assignment() is assignment else None

    async def leave(self) -> None:
        await self._coordinator.close()

    async def read(self, topic: Topic, wanted: Mapping[int, int | None]) -> Delivery | None:
        """None if the read has to be tried again."""
        try:
            return await self._read(topic, wanted)
        except Exception as error:
            if is_passing(error) or isinstance(error, IllegalStateError):
                return None
            raise

    def _settled_assignment(self) -> Any:
        state = self._subscription
        return None if state.reassignment_in_progress else state.subscription.assignment

    async def _read(self, topic: Topic, wanted: Mapping[int, int | None]) -> Delivery | None:
        assignment = self._settled_assignment()
        positions = {TopicPartition(topic.name, p): position for p, position in wanted.items()}
        if assignment is None or not positions.keys() <= assignment.tps:
            return None
        parts = {}
        for each, position in positions.items():
            first = await self._committed(topic, each) if position is None else position
            parts[each] = Part(first, first)
            self._seek(assignment, each, first)
        began, size = time.time(), 0
        while size < _READ_BYTES and time.time() < began + _READ_SECONDS:
            try:
                fetched = await self.getmany(*parts, timeout_ms=50, max_records=2000)
            except OffsetOutOfRangeError as error:
                (lost,) = error.args[0]
                parts[lost] = await self._after_expiry(lost, parts[lost])
                self._seek(assignment, lost, parts[lost].first)
                continue
            if self._settled_assignment() is not assignment:
                return None
            for each, part in parts.items():
                size += _extend(part, fetched.get(each, []), assignment.state_value(each), began)
            if all(part.caught_up for part in parts.values()):
                break
        return Delivery(began, {each.partition: part for each, part in parts.items()})

    async def _committed(self, topic: Topic, partition: TopicPartition) -> int:
        """A commit names its topic's id, so that one about a replaced topic is ignored."""
        commits = await self._coordinator.fetch_committed_offsets([partition])
        offset, topic_id = commits.get(partition, (0, ""))
        return max(0, int(offset)) if topic_id in ("", topic.id) else 0

    def _seek(self, assignment: Any, partition: TopicPartition, offset: int) -> None:
        state = assignment.state_value(partition)
        # A needless seek would throw away what has been fetched ahead.
        if not state.has_valid_position or state.position != offset:
            self.seek(partition, offset)

    async def _after_expiry(self, partition: TopicPartition, part: Part) -> Part:
        first = (await self.beginning_offsets([partition]))[partition]
        if first <= part.next:
            raise InputError(
                f"partition {partition.partition} of {partition.topic} no longer reaches offset "
                f"{part.next}: the topic was deleted and made anew, or the broker has lost data"
            )
        return Part(first, first, follows_loss=True)


def _extend(part: Part, records: list[Any], state: Any, began: float) -> int:
    """Gives about the bytes that the part has grown by."""
    values = [record.value or b"" for record in records]
    part.values += values
    part.offsets += [record.offset for record in records]
    part.next = state.position
    if state.lso is not None:  # the end of the committed messages, as of the last fetch
        part.lag = max(0, state.lso - state.position)
        part.caught_up = part.lag == 0 and state.timestamp >= int(began * 1000)
    return sum(map(len, values)) + 32 * len(values)
