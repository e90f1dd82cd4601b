"""One worker process: its share of the intake, and the elections that it owns."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from aiokafka.errors import KafkaError

from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.pipeline import BROKER_UP, ROSTERS_STALE
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_ELECTIONS
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import HOUR, seconds
from riftwatch.streams.kafka.bridge import Bridge, Lane
from riftwatch.streams.kafka.checkpoints import sweep
from riftwatch.streams.kafka.connection import UnreachableError
from riftwatch.streams.kafka.deployment import Deployment
from riftwatch.streams.kafka.intake_agent import IntakeAgent
from riftwatch.streams.kafka.monitor_agent import MonitorAgent, View
from riftwatch.streams.kafka.registry import Registry, open_registry
from riftwatch.streams.kafka.rosters import Rosters
from riftwatch.streams.kafka.topics import Topics, ensure_topics

log = logging.getLogger(__name__)

_INTAKE_PAUSE = 0.8
# A worker that reaches Kafka and yet cannot join its group for this many seconds gives up.
_PATIENCE = 120


class Worker:
    """`run` works until it is cancelled. The other methods may be called from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._takeover_after = seconds(settings.kafka.takeover_after)
        self._rosters = Rosters(settings)
        self._bridge: Bridge | None = None
        self._intake: IntakeAgent | None = None
        self._monitors: Mapping[int, MonitorAgent] = {}  # replaced, never changed in place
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
        return None if self._is_member else "joining the other workers"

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
        return {each.name: each.view for each in self._monitors.values() if self._is_member}

    async def _wait_for_topics(self) -> Topics:
        said = False
        while True:
            try:
                return await asyncio.to_thread(ensure_topics, self._settings)
            except UnreachableError as error:
                if not said:
                    log.warning("Waiting, because %s", error)
                said = True
                await asyncio.sleep(1)

    async def _work(self, registry: Registry) -> None:
        key = await registry.agree_on_key()
        deployment = Deployment(self._settings, key, self._topics, registry, self._rosters)
        self._intake = IntakeAgent(deployment)
        self._bridge = bridge = Bridge(self._settings.kafka, self._topics)
        intake = Lane(self._topics.events.name, self._intake.take, _INTAKE_PAUSE)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(bridge.run())
                tasks.create_task(bridge.follow(intake))
                tasks.create_task(self._follow_registry(registry))
                tasks.create_task(self._keep_house())
                tasks.create_task(self._watch_health())
                await self._follow_assignment(deployment, bridge, tasks)
        finally:
            self._monitors = {}
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(bridge.leave(), 2)

    async def _follow_assignment(
        self, deployment: Deployment, bridge: Bridge, tasks: asyncio.TaskGroup
    ) -> None:
        running: dict[int, asyncio.Task[None]] = {}
        while True:
            opened = range(len(deployment.registry.elections))
            ours = bridge.assigned(self._topics.log.name).intersection(opened)
            monitors = {p: self._monitors.get(p) or MonitorAgent(deployment, p) for p in ours}
            for partition in running.keys() - ours:
                log.info("%s: handed to another worker", self._monitors[partition].name)
                running.pop(partition).cancel()
            for partition in ours - running.keys():
                log.info("%s: this worker owns the election", monitors[partition].name)
                running[partition] = tasks.create_task(monitors[partition].run(bridge))
            self._monitors = monitors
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

    async def _watch_health(self) -> None:
        said: str | None = "nothing yet"
        shut_out = 0  # seconds
        while shut_out < _PATIENCE + 2 * self._takeover_after:
            await asyncio.sleep(1)
            shut_out = shut_out + 1 if self._reaches_kafka and not self._is_member else 0
            if (problem := self.problem()) != said:
                log.info("Now %s", problem or f"reading {self._topics.events.name}")
                said = problem
        raise InputError("Kafka answers, but has kept this worker out of its consumer group")
