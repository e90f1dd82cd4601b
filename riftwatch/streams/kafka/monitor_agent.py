"""The owner of one election. Each turn keeps this order:

1. apply erasures, the roster and the log's new entries, and move the clock;
2. store the monitor's memory in Kafka, if it has changed;
3. only then show the results;
4. now and then, write a local checkpoint.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.pipeline import LOG_LAG, REBUILDING
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import seconds
from riftwatch.streams.kafka.bridge import Bridge
from riftwatch.streams.kafka.checkpoints import Checkpoint
from riftwatch.streams.kafka.connection import is_passing, lone_reader, offset_range
from riftwatch.streams.kafka.deployment import Deployment
from riftwatch.streams.kafka.election import Election
from riftwatch.streams.kafka.lanes import Delivery, Lane, Part
from riftwatch.streams.kafka.state_store import OwnershipLostError, StateStore, own_state
from riftwatch.streams.topic_fits import Refit

log = logging.getLogger(__name__)

_PAUSE = 0.25


@dataclass(frozen=True)
class View:
    """What a scrape sees of one election."""

    snapshot: Snapshot | None = None
    samples: tuple[Sample, ...] = ()


@dataclass
class MonitorAgent:
    deployment: Deployment
    partition: int
    view: View = field(default_factory=View)

    @property
    def name(self) -> str:
        return self.deployment.registry.elections[self.partition]

    async def run(self, bridge: Bridge) -> None:
        """Own the election until cancelled."""
        kafka, topics = self.deployment.settings.kafka, self.deployment.topics
        while True:
            self.view = View(None, (REBUILDING.sample(1, self.name),))
            try:
                async with own_state(kafka, topics.state, self.partition) as store:
                    tenure = await _Tenure.begin(self, store)
                    positions = {self.partition: tenure.election.position}
                    await bridge.follow(Lane(topics.log, tenure.take, _PAUSE, positions))
            except Exception as error:
                if not is_passing(error) and not isinstance(error, OwnershipLostError):
                    raise
                log.warning("%s: starting again from what Kafka holds, after %r", self.name, error)
            self.view = View()
            # If the election has another owner, the worker learns of it and cancels this.
            while True:
                await asyncio.sleep(2)
                if bridge.unconfirmed_for < 2:
                    break


class _Tenure:
    """From taking an election over until losing it."""

    def __init__(
        self, agent: MonitorAgent, store: StateStore, memory: bytes | None, log_end: int
    ) -> None:
        self._agent, self._store, self._log_end = agent, store, log_end
        self._deployment = deployment = agent.deployment
        self._checkpoint = Checkpoint(
            deployment.settings, deployment.key, deployment.topics.log, agent.partition
        )
        self.election = self._from_checkpoint() or self._empty()
        self._monitor = self.election.monitor
        if memory:
            self._monitor.restore(memory)
        self._stored_version = self._monitor.memory_version
        self._forgotten = self._deployment.registry.forgotten[:0]
        self._began = self._checkpointed_at = time.monotonic()
        self._refit: asyncio.Task[Refit] | None = None
        self._refitted_at = (float("-inf"), 0)  # by the wall clock and in event time

    @classmethod
    async def begin(cls, agent: MonitorAgent, store: StateStore) -> "_Tenure":
        deployment = agent.deployment
        async with lone_reader(deployment.settings.kafka) as reader:
            partition = TopicPartition(deployment.topics.log.name, agent.partition)
            offsets = await offset_range(reader, partition)
        return await asyncio.to_thread(cls, agent, store, await store.load(), offsets.stop)

    async def take(self, delivery: Delivery) -> None:
        (part,) = delivery.parts.values()
        await asyncio.to_thread(self._apply, part, self._finished_refit())
        name = self.election.name
        lag = () if part.lag is None else (LOG_LAG.sample(part.lag, name),)
        if part.next < self._log_end:  # showing this would take the results back in time
            self._agent.view = View(None, (REBUILDING.sample(1, name), *lag))
            return
        if self._stored_version != (version := self._monitor.memory_version):
            await self._store.save(await asyncio.to_thread(self._monitor.memory))
            self._stored_version = version
        snapshot = await asyncio.to_thread(self._monitor.snapshot) if self._monitor.time else None
        if snapshot and not self._agent.view.snapshot:
            log.info("%s: showing results, after %.1f s", name, time.monotonic() - self._began)
        samples = (REBUILDING.sample(0, name), *lag, *self.election.samples())
        self._agent.view = View(snapshot, samples)
        if snapshot and part.caught_up:
            await self._refit_if_due()
        await self._checkpoint_if_due()

    def _empty(self) -> Election:
        deployment, name = self._deployment, self._agent.name
        return Election(name, deployment.settings, deployment.rosters.of(name), deployment.key)

    def _from_checkpoint(self) -> Election | None:
        election = self._empty()
        try:
            if (state := self._checkpoint.load()) is None:
                return None
            election.load_state(state)
        except Exception:  # a damaged file can fail in any way, and the log can replace it
            self._checkpoint.set_aside()
            return None
        if election.position > self._log_end:
            return None
        log.info("%s: resuming from %s", election.name, self._checkpoint.file)
        return election

    def _apply(self, part: Part, refit: Refit | None) -> None:
        if refit:
            self._monitor.accept(refit)
        if self._forgotten is not (forgotten := self._deployment.registry.forgotten):
            self._monitor.forget(forgotten)
            # The next refit and checkpoint come at once, so that neither keeps a trace.
            if len(forgotten) > len(self._forgotten):
                self._refit, self._refitted_at = None, (float("-inf"), 0)
                self._checkpointed_at = float("-inf")
            self._forgotten = forgotten
        if self._monitor.roster is not (roster := self._deployment.rosters.of(self.election.name)):
            self._monitor.set_roster(roster)
        self.election.apply(part.values, part.first, part.next)

    def _finished_refit(self) -> Refit | None:
        if not self._refit or not self._refit.done():
            return None
        finished, self._refit = self._refit, None
        return finished.result()

    async def _refit_if_due(self) -> None:
        camps, progress = self._deployment.settings.camps, self.election.progress
        # Event time counts too: after a backfill the camps should not be a day old.
        now = (time.monotonic(), min(progress.newest, self._monitor.time))
        waited = max(now[0] - self._refitted_at[0], now[1] - self._refitted_at[1])
        is_due = waited >= seconds(camps.refit_every) and progress.caught_up
        if camps.enabled and is_due and not self._refit:
            job = await asyncio.to_thread(self._monitor.refit_job)
            self._refit, self._refitted_at = asyncio.create_task(asyncio.to_thread(job)), now

    async def _checkpoint_if_due(self) -> None:
        every = seconds(self._deployment.settings.kafka.checkpoint_every)
        if time.monotonic() - self._checkpointed_at >= every:
            await asyncio.to_thread(lambda: self._checkpoint.save(self.election.state()))
            self._checkpointed_at = time.monotonic()
