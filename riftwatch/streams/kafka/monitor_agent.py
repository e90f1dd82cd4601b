"""The owner of one election. Each turn keeps this order:

1. apply erasures, the roster and the log's new entries, and move the clock;
2. store the monitor's memory in Kafka, if it has changed;
3. only then show the results;
4. now and then, write a local checkpoint.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from riftwatch.engine.analyses import slow_samples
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
from riftwatch.streams.kafka.recurring import Recurring
from riftwatch.streams.kafka.state_store import OwnershipLostError, StateStore, own_state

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
        self._began = self._checkpointed_at = time.monotonic()
        self._adopt(self._from_checkpoint() or self._empty(), memory)

    def _adopt(self, election: Election, memory: bytes | None = None) -> None:
        self.election, self._monitor = election, election.monitor
        if memory:
            self._monitor.restore(memory)
        self._stored_version = self._monitor.memory_version
        self._forgotten = 0  # how many of the registry's erasures have been applied
        camps, analyses = self._deployment.settings.camps, self._deployment.settings.analyses
        self._refits = Recurring(election, seconds(camps.refit_every), self._monitor.refit_job)
        self._analyses = Recurring(election, seconds(analyses.live_every), self._analysis_job)
        self._slow_samples: tuple[Sample, ...] = ()

    @classmethod
    async def begin(cls, agent: MonitorAgent, store: StateStore) -> "_Tenure":
        deployment = agent.deployment
        async with lone_reader(deployment.settings.kafka) as reader:
            partition = TopicPartition(deployment.topics.log.name, agent.partition)
            offsets = await offset_range(reader, partition)
        return await asyncio.to_thread(cls, agent, store, await store.load(), offsets.stop)

    async def take(self, delivery: Delivery) -> None:
        (part,) = delivery.parts.values()
        await asyncio.to_thread(self._apply, part)
        name = self.election.name
        lag = () if part.lag is None else (LOG_LAG.sample(part.lag, name),)
        if part.next < self._log_end:  # showing this would take the results back in time
            self._agent.view = View(None, (REBUILDING.sample(1, name), *lag))
            return
        if self._stored_version != (version := self._monitor.memory_version):
            await self._store.save(await asyncio.to_thread(self._monitor.memory))
            self._stored_version = version
        snapshot = await asyncio.to_thread(self._snapshot)
        if snapshot and not self._agent.view.snapshot:
            log.info("%s: showing results, after %.1f s", name, time.monotonic() - self._began)
        samples = (REBUILDING.sample(0, name), *lag, *self.election.samples())
        self._agent.view = View(snapshot, samples)
        if snapshot:
            await self._start_slow_work(part.caught_up)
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

    def _apply(self, part: Part) -> None:
        if refit := self._refits.finished():
            self._monitor.accept(refit)
        if (samples := self._analyses.finished()) is not None:
            self._slow_samples = samples
        if len(forgotten := self._deployment.registry.forgotten) > self._forgotten:
            self._monitor.forget(forgotten)
            # What was worked out or saved with these accounts is made again at once.
            self._refits.reset()
            self._drop_analyses()
            self._forgotten, self._checkpointed_at = len(forgotten), float("-inf")
        if self._monitor.roster is not (roster := self._deployment.rosters.of(self.election.name)):
            self._monitor.set_roster(roster)
            self._drop_analyses()
        self.election.apply(part.values, part.first, part.next)
        if self.election.has_expired:
            log.info("%s: its last events have passed retention, and are deleted", self._agent.name)
            self._adopt(self._empty())
            self.election.position = part.next

    def _snapshot(self) -> Snapshot | None:
        return self._monitor.snapshot().extended(self._slow_samples) if self._monitor.time else None

    async def _start_slow_work(self, caught_up: bool) -> None:
        settings = self._deployment.settings
        if settings.camps.enabled:
            await self._refits.start_if_due(caught_up)
        # The analyses read the camps, and would start from old ones during a refit.
        if settings.analyses.enabled and not self._refits.running:
            await self._analyses.start_if_due(caught_up)

    def _analysis_job(self) -> Callable[[], tuple[Sample, ...]]:
        view = self._monitor.view(live=True)

        def job() -> tuple[Sample, ...]:
            try:
                return tuple(slow_samples(view, live=True))
            except Exception:  # they are extras, and no reason to stop watching
                log.exception("%s: the slow measures are left out for now", self.election.name)
                return ()

        return job

    def _drop_analyses(self) -> None:
        self._analyses.reset()
        self._slow_samples = ()

    async def _checkpoint_if_due(self) -> None:
        every = seconds(self._deployment.settings.kafka.checkpoint_every)
        if time.monotonic() - self._checkpointed_at >= every:
            await asyncio.to_thread(lambda: self._checkpoint.save(self.election.state()))
            self._checkpointed_at = time.monotonic()
