"""One worker process: its share of the intake, and the elections that it owns."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from aiokafka.errors import KafkaError

from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.pipeline import BROKER_UP, ROSTERS_STALE
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_ELECTIONS
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import HOUR, seconds
from riftwatch.streams.kafka.bridge import Bridge
from riftwatch.streams.kafka.checkpoints import sweep
from riftwatch.streams.kafka.connection import UnreachableError
from riftwatch.streams.kafka.deployment import Deployment
from riftwatch.streams.kafka.intake_agent import IntakeAgent
from riftwatch.streams.kafka.lanes import Lane
from riftwatch.streams.kafka.monitor_agent import MonitorAgent, View
from riftwatch.streams.kafka.peers import client_id, require_like_settings
from riftwatch.streams.kafka.registry import Registry, open_registry
from riftwatch.streams.kafka.rosters import Rosters
from riftwatch.streams.kafka.topics import Topics, ensure_topics, require_unreplaced

log = logging.getLogger(__name__)

_INTAKE_PAUSE = 0.8
# A worker that reaches Kafka and yet cannot work for this many seconds gives up.
_PATIENCE = 120


class Title(NamedTuple):
    """The right to an election. It ends with the membership, even if the partition comes back."""

    member: str
    partition: int


class Worker:
    """`run` works until it is cancelled. The other methods may be called from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._takeover_after = seconds(settings.kafka.takeover_after)
        self._rosters = Rosters(settings)
        self._bridge: Bridge | None = None
        self._intake: IntakeAgent | None = None
        self._monitors: Mapping[Title, MonitorAgent] = {}  # replaced, never changed in place
        self._heard_at = float("-inf")

    def snapshots(self) -> dict[str, Snapshot]:
        return {name: view.snapshot for name, view in self._views().items() if view.snapshot}

    def samples(self) -> Iterator[Sample]:
        yield BROKER_UP.sample(int(self._reaches_kafka))
        yield ROSTERS_STALE.sample(len(self._rosters.stale))
        if self._intake:
            yield from self._intake.samples
        if self._intake and self._bridge and self._is_member:
            yield from self._intake.lag_samples(self._bridge.assigned(self._topics.events.name))
        for view in self._views().values():
            yield from view.samples

    def problem(self) -> str | None:
        if not self._reaches_kafka:
            return f"waiting for Kafka at {', '.join(self._settings.kafka.brokers)}"
        if not self._bridge or not self._is_member:
            return "joining the other workers"
        starved = self._bridge.starved()
        return f"unable to read {', '.join(sorted(starved))}" if starved else None

    async def run(self) -> None:
        # Each election can have a step and a refit under way, and neither may hold up intake.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(4 * MAX_ELECTIONS))
        self._topics = await self._wait_for_topics()
        try:
            async with open_registry(self._settings.kafka, self._topics.registry) as registry:
                await self._work(registry)
        except* Exception as errors:
            error = errors.exceptions[0]
            if isinstance(error, KafkaError):
                raise InputError(f"Kafka refused the worker: {error!r}") from error
            raise error from error.__cause__

    @property
    def _reaches_kafka(self) -> bool:
        return time.monotonic() - self._heard_at < self._takeover_after

    @property
    def _is_member(self) -> bool:
        return self._bridge is not None and self._bridge.unconfirmed_for < self._takeover_after

    def _views(self) -> dict[str, View]:
        # Once another worker may own an election, this one must not speak for it.
        valid = self._titles() if self._is_member else set()
        return {agent.name: agent.view for title, agent in self._monitors.items() if title in valid}

    def _titles(self) -> set[Title]:
        if not (bridge := self._bridge):
            return set()
        return {Title(bridge.member, p) for p in bridge.assigned(self._topics.log.name)}

    async def _wait_for_topics(self) -> Topics:
        said = False
        while True:
            try:
                await asyncio.to_thread(require_like_settings, self._settings)
                return await asyncio.to_thread(ensure_topics, self._settings, lengthen=True)
            except UnreachableError as error:
                if not said:
                    log.warning("Waiting, because %s", error)
                said = True
                await asyncio.sleep(1)

    async def _work(self, registry: Registry) -> None:
        key = await registry.agree_on_key()
        deployment = Deployment(self._settings, key, self._topics, registry, self._rosters)
        self._intake = IntakeAgent(deployment)
        self._bridge = bridge = Bridge(
            self._settings.kafka, self._topics, client_id(self._settings)
        )
        intake = Lane(self._topics.events, self._intake.take, _INTAKE_PAUSE)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(bridge.run())
                tasks.create_task(bridge.follow(intake))
                tasks.create_task(self._follow_registry(registry))
                tasks.create_task(self._keep_house())
                tasks.create_task(self._watch_topics())
                tasks.create_task(self._watch_health())
                await self._follow_assignment(deployment, bridge, tasks)
        finally:
            self._monitors = {}
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(bridge.leave(), 2)

    async def _follow_assignment(
        self, deployment: Deployment, bridge: Bridge, tasks: asyncio.TaskGroup
    ) -> None:
        running: dict[Title, asyncio.Task[None]] = {}
        while True:
            elections = deployment.registry.elections
            ours = {title for title in self._titles() if title.partition < len(elections)}
            for title in running.keys() - ours:
                log.info("%s: letting go of the election", elections[title.partition])
                running.pop(title).cancel()
            self._monitors = {
                title: self._monitors.get(title) or MonitorAgent(deployment, title.partition)
                for title in ours
            }
            for title in ours - running.keys():
                log.info("%s: this worker owns the election", elections[title.partition])
                running[title] = tasks.create_task(self._monitors[title].run(bridge))
            await asyncio.sleep(0.1)

    async def _follow_registry(self, registry: Registry) -> None:
        while True:
            await registry.refresh()
            self._heard_at = time.monotonic()
            await asyncio.sleep(0.5)

    async def _keep_house(self) -> None:
        while True:
            await asyncio.to_thread(sweep, self._settings.kafka)
            for _ in range(HOUR):
                await asyncio.sleep(1)
                await asyncio.to_thread(self._rosters.refresh)

    async def _watch_topics(self) -> None:
        while True:
            await asyncio.sleep(self._takeover_after)
            await asyncio.to_thread(require_unreplaced, self._settings, self._topics)

    async def _watch_health(self) -> None:
        said = self.problem()
        stuck_for = 0  # seconds
        while stuck_for < _PATIENCE + 2 * self._takeover_after:
            await asyncio.sleep(1)
            problem = self.problem()
            stuck_for = stuck_for + 1 if problem and self._reaches_kafka else 0
            if problem != said:
                log.info("Now %s", problem or f"reading {self._topics.events.name}")
                said = problem
        raise InputError(f"Kafka answers, but after {stuck_for} s the worker is still {said}")
