"""Between Kafka and the Faust agents, a batch at a time.

Faust's own path costs about 100 microseconds a message and can commit past one that was lost.
Here an agent gets one `Delivery` at a time for each `Lane`, and the lane moves on only when the
agent has finished. Every read names its offsets, so a fetch that a rebalance discards is repeated.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import faust
from aiokafka import TopicPartition

from riftwatch.schemas.limits import MAX_ELECTIONS
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.schemas.times import seconds
from riftwatch.streams.kafka.faust_app import AsItIs, BatchApp
from riftwatch.streams.kafka.group_consumer import GroupConsumer, Membership
from riftwatch.streams.kafka.lanes import Delivery, Lane, Turn
from riftwatch.streams.kafka.topics import Topic, Topics

_BUSY = 1000  # messages in one delivery


class Bridge:
    """A Faust app with an intake agent and a monitor agent, and its place in the group."""

    def __init__(self, settings: KafkaSettings, topics: Topics, client_id: str) -> None:
        self._takeover_after = seconds(settings.takeover_after)
        self._app = BatchApp(settings, client_id)
        self._handled: dict[Lane, dict[int, int]] = {}
        self._membership = Membership()
        # An agent may still be busy with an election that has moved away, so there are spares.
        agents = {"intake": (topics.events, 1), "monitor": (topics.log, 2 * MAX_ELECTIONS)}
        for name, (topic, concurrency) in agents.items():
            channel = self._app.topic(topic.name, schema=AsItIs(), acks=False)
            self._app.agent(channel, name=name, concurrency=concurrency)(_take_turns)

    @property
    def unconfirmed_for(self) -> float:
        """Seconds since the group last accepted this worker. Others may take over after a while."""
        return time.monotonic() - self._membership.confirmed_at

    @property
    def member(self) -> str:
        """Changes when the worker has been out of the group, and others have done its work."""
        return self._membership.id

    def assigned(self, topic: str) -> set[int]:
        """The partitions that the broker has confirmed, and no rebalance has taken since."""
        confirmed = self._membership.partitions
        ours = confirmed and confirmed & self._app.consumer.assignment()
        return {each.partition for each in ours if each.topic == topic}

    def starved(self) -> set[str]:
        """The topics from which nothing has reached an agent for long, not even an empty read."""
        limit = time.monotonic() - self._takeover_after
        lanes = list(self._handled)
        return {lane.topic.name for lane in lanes if (lane.waiting_since or limit) < limit}

    async def run(self) -> None:
        """Stay in the group, committing each second what the agents have finished."""
        await self._app.start()
        while not self._app.crashed:
            offsets = {
                TopicPartition(lane.topic.name, partition): (offset, lane.topic.id)
                for lane, positions in self._handled.items()
                for partition, offset in positions.items()
            }
            confirmed = await self._app.with_consumer(
                partial(GroupConsumer.confirm, offsets=offsets)
            )
            self._membership = confirmed or self._membership
            await asyncio.sleep(min(1, self._takeover_after / 8) if confirmed else 0.1)
        raise RuntimeError("Faust has stopped") from self._app.crash_reason

    async def leave(self) -> None:
        """Let the others take over at once."""
        if self.member:
            await self._app.with_consumer(GroupConsumer.leave)

    async def follow(self, lane: Lane) -> None:
        """Feed the lane to its agent until cancelled. An agent's exception is raised here."""
        positions = self._handled[lane] = dict(lane.positions or {})
        member = self.member
        try:
            while True:
                ours = self.assigned(lane.topic.name)
                if lane.positions is None:
                    for moved in positions.keys() - (ours if member == self.member else set()):
                        del positions[moved]
                member = self.member
                wanted = {p: positions.get(p) for p in sorted(lane.positions or ours) if p in ours}
                lane.waiting_since = (lane.waiting_since or time.monotonic()) if wanted else None
                delivery = await self._read(lane.topic, wanted)
                if delivery and await self._hand_over(lane, delivery):
                    positions.update({p: part.next for p, part in delivery.parts.items()})
                    await asyncio.sleep(_pause_after(delivery, lane.pause))
                else:
                    await asyncio.sleep(lane.pause)
        finally:
            del self._handled[lane]

    async def _read(self, topic: Topic, wanted: Mapping[int, int | None]) -> Delivery | None:
        if not wanted or not self._app.is_flowing:
            return None
        return await self._app.with_consumer(lambda consumer: consumer.read(topic, wanted))

    async def _hand_over(self, lane: Lane, delivery: Delivery) -> bool:
        outcome = asyncio.get_running_loop().create_future()
        turn = Turn(lane, delivery, outcome)
        self._app.turns.put_nowait(turn)
        try:
            await asyncio.wait([outcome], timeout=2)
            if turn.started:  # else Faust has emptied its queues in a rebalance
                await outcome
            return turn.started
        finally:
            outcome.cancel()


def _pause_after(delivery: Delivery, longest: float) -> float:
    """Let a thin stream gather a batch that is worth its cost. A busy one has it sooner."""
    parts = delivery.parts.values()
    if not all(part.caught_up for part in parts):
        return 0
    return longest / 4 if sum(len(part.values) for part in parts) > _BUSY else longest


async def _take_turns(stream: faust.StreamT[Turn]) -> None:
    async for turn in stream:
        if turn.outcome.done():
            continue
        turn.started = True
        if any(part.values or part.caught_up for part in turn.delivery.parts.values()):
            turn.lane.waiting_since = None
        # The lane may be given up meanwhile, and then nobody wants the outcome.
        with suppress(asyncio.InvalidStateError):
            try:
                await turn.lane.take(turn.delivery)
            except Exception as error:
                turn.outcome.set_exception(error)
            else:
                turn.outcome.set_result(None)
