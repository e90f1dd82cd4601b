"""A Faust app whose events are whole batches. Only this module touches private parts of Faust."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar, cast

import faust
from faust.app import base
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.streams.kafka.group_consumer import GroupConsumer
from riftwatch.streams.kafka.lanes import Turn

T = TypeVar("T")


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> GroupConsumer:
        app = cast(BatchApp, self.app)
        return GroupConsumer(app.kafka, app.member_name)


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        turn = await cast(BatchApp, self.app).turns.get()
        partition = TP(turn.lane.topic.name, min(turn.delivery.parts))
        if self.flow_active and partition in self._get_active_partitions():
            message = Message(*partition, 0, 0, 0, None, None, cast(Any, turn), None, tp=partition)
            message.generation_id = self.app.consumer_generation_id
            yield partition, message

    async def perform_seek(self) -> None:
        """Each read seeks for itself."""

    def on_buffer_full(self, tp: TP) -> None:
        """A lane has one turn waiting at most."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check assumes that it fetches and commits by itself."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class AsItIs(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Message, **options: Any) -> Any:
        return message.value


class BatchApp(faust.App):
    """Its agents get what is put in `turns`. A rebalance may drop some on the way."""

    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False
        enable_web = False

    def __init__(self, settings: KafkaSettings, client_id: str) -> None:
        self.kafka, self.member_name = settings, client_id
        self.turns: asyncio.Queue[Turn] = asyncio.Queue()
        super().__init__(
            settings.prefix,
            broker=[f"kafka://{broker}" for broker in settings.brokers],
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )

    @property
    def is_flowing(self) -> bool:
        """False during a rebalance."""
        return cast(_Consumer, self.consumer).flow_active

    async def with_consumer(self, work: Callable[[GroupConsumer], Coroutine[Any, Any, T]]) -> T:
        """The consumer has a thread of its own, so that heartbeats go on while the agents work.

        Faust's `call_thread` would run only two calls there at a time.
        """
        thread = cast(_Consumer, self.consumer)._thread
        running = work(thread._ensure_consumer())
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(running, thread.thread_loop)
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """There are no tables."""
