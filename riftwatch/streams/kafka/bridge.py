"""Faust, fed whole batches. Only this module touches private parts of Faust and aiokafka.

Faust's own path costs about 150 microseconds a message and can commit past one that was lost.
Here an agent gets one `Delivery` at a time for each `Lane`, and the lane moves on only when the
agent has finished. Every read names its offsets, so a fetch that a rebalance discards is repeated.
"""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CommitFailedError, IllegalStateError, OffsetOutOfRangeError
from faust.app import base
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_ELECTIONS
from riftwatch.schemas.settings.kafka import KafkaSettings
from riftwatch.schemas.times import WEEK, seconds
from riftwatch.streams.kafka.connection import client_options, is_passing
from riftwatch.streams.kafka.topics import Topics

T = TypeVar("T")

# A read ends at the first of these, which bounds memory however large the backlog.
_READ_BYTES = 8 * 2**20
_READ_SECONDS = 0.5
_FETCH_BYTES_PER_PARTITION = 2**20

# aiokafka copies each parsed record into a dataclass, which costs more than parsing it. The
# parsed one has all that we use: offset, key, value and headers.
PartitionRecords._consumer_record = lambda self, partition, record: record


@dataclass
class Part:
    """What one read took from one partition. `first` is later than was asked if data expired."""

    first: int
    next: int
    records: list[Any] = field(default_factory=list)
    caught_up: bool = False
    lag: int | None = None


@dataclass
class Delivery:
    read_at: float  # by the wall clock, when the read began
    parts: dict[int, Part]  # by partition, ascending


@dataclass(eq=False)
class Lane:
    """Partitions that are read together, and the agent's function that takes what was read."""

    topic: str
    take: Callable[[Delivery], Awaitable[None]]
    pause: float  # seconds to wait when caught up, so that the next batch is worth its cost
    positions: dict[int, int] | None = None  # None: all that are assigned, from their commits


@dataclass
class _Turn:
    """The value of a Faust event."""

    partition: TP
    work: Callable[[], Awaitable[None]]
    outcome: asyncio.Future[None]
    started: bool = False


class Bridge:
    """A Faust app with an intake agent and a monitor agent, and its place in the group."""

    def __init__(self, settings: KafkaSettings, topics: Topics) -> None:
        self.takeover_after = seconds(settings.takeover_after)
        self._app = _App(settings)
        self._handled: dict[Lane, dict[int, int]] = {}
        self._confirmed_at = float("-inf")
        # An agent may still be busy with an election that has moved away, so there are spares.
        agents = {"intake": (topics.events, 1), "monitor": (topics.log, 2 * MAX_ELECTIONS)}
        for name, (topic, concurrency) in agents.items():
            channel = self._app.topic(topic.name, schema=_AsItIs(), acks=False)
            self._app.agent(channel, name=name, concurrency=concurrency)(_take_turns)

    @property
    def unconfirmed_for(self) -> float:
        """Seconds since the group last accepted this worker. Others may take over after a while."""
        return time.monotonic() - self._confirmed_at

    def assigned(self, topic: str) -> set[int]:
        """The partitions that were last given to this worker."""
        return {each.partition for each in self._app._assignment or () if each.topic == topic}

    async def run(self) -> None:
        """Stay in the group, committing each second what the agents have finished."""
        await self._app.start()
        while not self._app.crashed:
            began = time.monotonic()
            offsets = {
                TopicPartition(lane.topic, partition): offset
                for lane, positions in self._handled.items()
                for partition, offset in positions.items()
            }
            if await self._thread.do(self._thread.confirm(offsets)):
                self._confirmed_at = began
            await asyncio.sleep(min(1, self.takeover_after / 8))
        raise RuntimeError("Faust has stopped") from self._app.crash_reason

    async def leave(self) -> None:
        """Let the others take over at once."""
        if self._app._assignment is not None:
            await self._thread.do(self._thread.leave())

    async def follow(self, lane: Lane) -> None:
        """Feed the lane to its agent until cancelled. An agent's exception is raised here."""
        positions = self._handled[lane] = dict(lane.positions or {})
        try:
            while True:
                ours = self.assigned(lane.topic)
                if lane.positions is None:
                    for moved in positions.keys() - ours:
                        del positions[moved]
                wanted = {p: positions.get(p) for p in sorted(lane.positions or ours) if p in ours}
                delivery = await self._read(lane.topic, wanted)
                if delivery and await self._hand_over(lane, delivery):
                    positions.update({p: part.next for p, part in delivery.parts.items()})
                    if not all(part.caught_up for part in delivery.parts.values()):
                        continue
                await asyncio.sleep(lane.pause)
        finally:
            del self._handled[lane]

    @property
    def _consumer(self) -> "_Consumer":
        return cast(_Consumer, self._app.consumer)

    @property
    def _thread(self) -> "_ConsumerThread":
        return cast(_ConsumerThread, self._consumer._thread)

    async def _read(self, topic: str, wanted: Mapping[int, int | None]) -> Delivery | None:
        if not wanted or not self._consumer.flow_active:
            return None
        return await self._thread.do(self._thread.read(topic, wanted))

    async def _hand_over(self, lane: Lane, delivery: Delivery) -> bool:
        outcome = asyncio.get_running_loop().create_future()
        turn = _Turn(TP(lane.topic, min(delivery.parts)), lambda: lane.take(delivery), outcome)
        self._consumer.turns.put_nowait(turn)
        try:
            await asyncio.wait([outcome], timeout=2)
            if turn.started:  # else Faust has emptied its queues in a rebalance
                await outcome
            return turn.started
        finally:
            outcome.cancel()


async def _take_turns(stream: faust.StreamT[_Turn]) -> None:
    async for turn in stream:
        if turn.outcome.done():
            continue
        turn.started = True
        # The lane may be given up meanwhile, and then nobody wants the outcome.
        with suppress(asyncio.InvalidStateError):
            try:
                await turn.work()
            except Exception as error:
                turn.outcome.set_exception(error)
            else:
                turn.outcome.set_result(None)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    """Runs on its own event loop, so that heartbeats go on while the agents work."""

    async def do(self, work: Coroutine[Any, Any, T]) -> T:
        """Run one of the methods below there. Faust's `call_thread` runs only two at a time."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.thread_loop))

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings = cast(_App, self.app).kafka
        session = seconds(settings.takeover_after) * 1000
        # Partitions are dealt in order of client id, so a restarted worker tends to get its own.
        options = client_options(settings) | {"client_id": f"riftwatch-{socket.gethostname()}"}
        return AIOKafkaConsumer(
            group_id=settings.prefix,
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
            **options,
        )

    async def confirm(self, offsets: Mapping[TopicPartition, int]) -> bool:
        """Commit. The broker refuses that to a worker whose partitions have gone to another."""
        consumer = self._ensure_consumer()
        try:
            # Unless its errors are collected, aiokafka stays out of the group for good.
            consumer._coordinator.check_errors()
            if self._assignment() is None:
                return False
            if ours := offsets.keys() & consumer.assignment():
                await consumer.commit({each: offsets[each] for each in ours})
        except Exception as error:
            if is_passing(error) or isinstance(error, CommitFailedError | IllegalStateError):
                return False
            raise
        return True

    async def leave(self) -> None:
        await self._ensure_consumer()._coordinator.close()

    async def read(self, topic: str, wanted: Mapping[int, int | None]) -> Delivery | None:
        """None if the read has to be tried again."""
        try:
            return await self._read({TopicPartition(topic, p): at for p, at in wanted.items()})
        except Exception as error:
            if is_passing(error) or isinstance(error, IllegalStateError):
                return None
            raise

    def _assignment(self) -> Any:
        state = self._ensure_consumer()._subscription
        return None if state.reassignment_in_progress else state.subscription.assignment

    async def _read(self, wanted: Mapping[TopicPartition, int | None]) -> Delivery | None:
        consumer, assignment = self._ensure_consumer(), self._assignment()
        if assignment is None or not wanted.keys() <= assignment.tps:
            return None
        parts = {}
        for each, position in wanted.items():
            first = await consumer.committed(each) or 0 if position is None else position
            parts[each] = Part(first, first)
            self._seek(assignment, each, first)
        began, size = time.time(), 0
        while size < _READ_BYTES and time.time() < began + _READ_SECONDS:
            try:
                fetched = await consumer.getmany(*parts, timeout_ms=20)
            except OffsetOutOfRangeError as error:
                (lost,) = error.args[0]
                parts[lost] = await self._after_expiry(lost, parts[lost])
                self._seek(assignment, lost, parts[lost].first)
                continue
            if self._assignment() is not assignment:
                return None
            for each, part in parts.items():
                records = fetched.get(each, [])
                size += sum([len(record.value or b"") for record in records]) + 32 * len(records)
                _extend(part, records, assignment.state_value(each), began)
            if all(part.caught_up for part in parts.values()):
                break
        return Delivery(began, {each.partition: part for each, part in parts.items()})

    def _seek(self, assignment: Any, partition: TopicPartition, offset: int) -> None:
        state = assignment.state_value(partition)
        # A needless seek would throw away what has been fetched ahead.
        if not state.has_valid_position or state.position != offset:
            self._ensure_consumer().seek(partition, offset)

    async def _after_expiry(self, partition: TopicPartition, part: Part) -> Part:
        first = (await self._ensure_consumer().beginning_offsets([partition]))[partition]
        if first <= part.next:
            raise InputError(
                f"partition {partition.partition} of {partition.topic} no longer reaches offset "
                f"{part.next}: the topic was deleted, or the broker has lost data"
            )
        return Part(first, first)


def _extend(part: Part, records: list[Any], state: Any, began: float) -> None:
    part.records += records
    part.next = state.position
    if state.lso is not None:  # the end of the committed messages, as of the last fetch
        part.lag = max(0, state.lso - state.position)
        part.caught_up = part.lag == 0 and state.timestamp >= int(began * 1000)


class _Consumer(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.turns: asyncio.Queue[_Turn] = asyncio.Queue()

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        turn = await self.turns.get()
        if self.flow_active and turn.partition in self._get_active_partitions():
            message = Message(*turn.partition, 0, 0, 0, None, None, None, None, tp=turn.partition)
            message.value, message.generation_id = cast(Any, turn), self.app.consumer_generation_id
            yield turn.partition, message

    async def perform_seek(self) -> None:
        """Each read seeks for itself."""

    def on_buffer_full(self, tp: TP) -> None:
        """A lane has one turn waiting at most."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check assumes that it fetches and commits by itself."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _AsItIs(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Message, **options: Any) -> Any:
        return message.value


class _App(faust.App):
    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False
        enable_web = False

    def __init__(self, settings: KafkaSettings) -> None:
        self.kafka = settings
        super().__init__(
            settings.prefix,
            broker=[f"kafka://{broker}" for broker in settings.brokers],
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """There are no tables."""
