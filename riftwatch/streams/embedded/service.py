"""One process that follows folders and judges their events. Four tasks share the store:

1. the importer reads files into the log;
2. the live loop follows the log, and is replaced whenever the log is revised;
3. whenever the loop has caught up, its results are handed on;
4. after that, the last days' files are searched for rising terms.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.pipeline import ROSTERS_STALE
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import AnalysisSettings
from riftwatch.schemas.snapshot import DayResults, Snapshot
from riftwatch.streams.embedded.cadence import is_overdue
from riftwatch.streams.embedded.importer import Importer
from riftwatch.streams.embedded.keywords import Keywords
from riftwatch.streams.embedded.listing import expire
from riftwatch.streams.embedded.log import EmbeddedLog, SupersededError
from riftwatch.streams.embedded.results import LiveResults, gather, last_slow_samples
from riftwatch.streams.embedded.rising import RisingTerms
from riftwatch.streams.embedded.store import EmbeddedStore
from riftwatch.streams.live.checkpoints import Checkpoint
from riftwatch.streams.live.loop import LiveLoop
from riftwatch.streams.live.rosters import Rosters
from riftwatch.streams.locks import try_lock
from riftwatch.streams.replay import Replay
from riftwatch.streams.simulator import Scenario, simulate
from riftwatch.streams.simulator.scenario import Topic

logger = logging.getLogger(__name__)

# These are seconds.
_PAUSE = 0.2
_FEED_PAUSE = 10  # between two handovers of a live feed's results, unless an alert is new
_QUIET_BEFORE_SLOW = 2  # The slow measures wait for this, since more files may be on their way.
_TIME_TO_RESUME = 60  # After a start or a sleep, a feed has this long before it counts as stopped.
_LONGEST_REST = 60  # A search for terms rests `_TERMS_REST` times as long as it took, up to this.

_TERMS_REST = 9
GETTING_READY = "Getting ready. After an install, that takes up to a minute."


class _Version(NamedTuple):
    """What a handover of results rests on."""

    log_number: int
    position: int
    notes: int
    alerts: tuple[tuple[object, ...], ...] = ()


class Service:
    """`run` works until it is cancelled. The rest may be used from any thread.

    The store is kept in `home`. `ours` are files that may lie in the folders and hold no events.
    `config` is the file of the settings, whose keywords are followed.
    """

    def __init__(
        self,
        folders: Sequence[Path],
        home: Path,
        settings: Settings,
        ours: Iterable[Path] = (),
        *,
        config: Path | None = None,
        afresh: bool = False,
        key: bytes | None = None,
    ) -> None:
        self._settings = settings = replace(settings, step="1d")
        self.rosters, self.keywords = Rosters(settings), Keywords(settings, config)
        with ExitStack() as held:
            self._store = store = held.enter_context(closing(EmbeddedStore(home)))
            if not held.enter_context(try_lock(store.folder / "lock", patience=2)):
                raise InputError(f"another `riftwatch serve` writes to {home}: stop that one first")
            self._key = store.agree_on_key(key)
            if afresh:
                store.drop_files()
            rosters = [*filter(None, [settings.roster]), *settings.kafka.rosters.values()]
            self.importer = Importer(store, settings, self._key, folders, [*rosters, *ours])
            self.terms = RisingTerms(store, self._key)
            self._inventory = store.inventory()
            self.close = held.pop_all().close
        self._running: tuple[LiveLoop, EmbeddedLog] | None = None
        self._handed_on: _Version | None = None
        self._handed_at = float("-inf")  # by the monotonic clock
        self._is_settled = False
        self.is_warming_up = True
        self.looks = 0  # at the folders, so far
        self._awake_since = self._looked_at = time.time()

    @property
    def election(self) -> str:
        return self._inventory.election or self._settings.election

    @property
    def is_behind(self) -> bool:
        """Whether files have come that the results which were handed on lack."""
        inventory, version = self._inventory, self._handed_on
        if self.importer.status.is_reading or inventory.log_end == inventory.log_start:
            return self.importer.status.is_reading
        if not version or version.log_number != inventory.log_number:
            return True
        return inventory.is_complete and version.position < inventory.log_end

    @property
    def is_redoing(self) -> bool:
        loop, version = self._running and self._running[0], self._handed_on
        is_new_log = version and version.log_number != self._inventory.log_number and self.is_behind
        return bool(is_new_log or (loop and loop.shown.redoing_from is not None))

    @property
    def is_settled(self) -> bool:
        """Whether the results hold all that the folders did at the last look, and all measures."""
        has_all_notes = self._handed_on and self._handed_on.notes == self.importer.revision
        is_all_read = not (self.is_behind or self.importer.status.is_waiting)
        return self._is_settled and bool(has_all_notes) and is_all_read

    @property
    def stopped_since(self) -> int | None:
        return int(self._inventory.deliveries[-1][0]) if self._inventory.has_stopped else None

    def snapshots(self) -> dict[str, Snapshot]:
        loop = self._running and self._running[0]
        return {loop.election: loop.shown.snapshot} if loop and loop.shown.snapshot else {}

    def samples(self) -> Iterator[Sample]:
        yield ROSTERS_STALE.sample(len(self.rosters.stale))
        if running := self._running:
            yield from running[0].shown.samples

    async def run(self, hand_on: Callable[[LiveResults], object]) -> None:
        """`hand_on` is called in another thread, one call at a time."""
        await asyncio.to_thread(self._look)
        works = self._follow_folders(), self._judge(), self._hand_on_results(hand_on)
        await run_together(*works, self._find_terms(), self._warm_up())

    async def _warm_up(self) -> None:
        """Compile the kernels while nothing waits, or the first campaign would wait for that."""
        logger.info(GETTING_READY)
        if self._inventory.log_end or self.importer.status.is_waiting:
            self.is_warming_up = False
            while not self._is_settled:
                await asyncio.sleep(_PAUSE)
            await asyncio.to_thread(_rehearse)
        else:
            await asyncio.to_thread(_rehearse)
            self.is_warming_up = False
        logger.info("Ready for files.")

    async def _follow_folders(self) -> None:
        while True:
            # A folder of very many files is listed less often.
            await asyncio.sleep(max(_PAUSE, 10 * self.importer.listing_seconds))
            await asyncio.to_thread(self._look)

    def _look(self) -> None:
        self.rosters.refresh()
        self.keywords.refresh()
        if self.keywords.topics != self._settings.topics:
            self._settings = replace(self._settings, topics=self.keywords.topics)
            self.importer.topics = self.keywords.topics
        expire(self._store, self._settings)
        self.importer.poll(self.rosters.of(self.election), on_listed=self._read_inventory)
        self._store.remove_old_checkpoints()
        self._check_for_a_stop(time.time())
        self.looks += 1

    async def _find_terms(self) -> None:
        """This waits for the alerts, and rests so that a live feed does not keep it busy."""
        importer, searched = self.importer, None
        while True:
            await asyncio.sleep(_PAUSE)
            version = importer.revision, self._inventory.log_number, self._inventory.log_start
            if version != searched and not self.is_behind:
                began, searched = time.monotonic(), version
                settings = replace(self._settings, election=self.election)
                roster, rereadings = importer.roster, importer.rereadings.copy()
                try:
                    await asyncio.to_thread(self.terms.refresh, settings, roster, rereadings)
                except Exception as error:  # Alerts matter more. The message could quote a text.
                    logger.warning("No rising terms for now, after a %s.", type(error).__name__)
                    self.terms = RisingTerms(self._store, self._key)
                await asyncio.sleep(min(_TERMS_REST * (time.monotonic() - began), _LONGEST_REST))

    def _check_for_a_stop(self, now: float) -> None:
        if not 0 <= now - self._looked_at < _TIME_TO_RESUME:
            self._awake_since = now
        self._looked_at = now
        has_been_awake = now - self._awake_since >= _TIME_TO_RESUME
        if has_been_awake and is_overdue(self._inventory, now) and not self._inventory.has_stopped:
            with self._store.changing() as inventory:
                inventory.has_stopped = True
            logger.warning("Input has stopped: nothing new has come for longer than usual.")
            self._read_inventory()

    def _read_inventory(self) -> None:
        self._inventory = self._store.inventory()

    async def _judge(self) -> None:
        while True:
            if (inventory := self._inventory).log_end > inventory.log_start:
                running = await asyncio.to_thread(self._new_loop, inventory.log_number)
                self._running = loop, log = running
                with suppress(SupersededError):
                    await loop.run(log, log, log)
                self._running = None
            await asyncio.sleep(_PAUSE)

    def _new_loop(self, number: int) -> tuple[LiveLoop, EmbeddedLog]:
        """A new roster or an erasure revises the log, so neither changes under one loop."""
        settings, store = self._settings, self._store
        roster, forgotten = self.importer.roster, store.forgotten()
        kafka = replace(settings.kafka, checkpoints=store.checkpoint_folder(number))
        checkpoint = Checkpoint(replace(settings, kafka=kafka), self._key, str(number), 0)
        loop = LiveLoop(
            self.election,
            settings,
            self._key,
            checkpoint,
            roster=lambda: roster,
            forgotten=lambda: forgotten,
            gaps=lambda: self.importer.gaps,
        )
        return loop, EmbeddedLog(store, number)

    async def _hand_on_results(self, hand_on: Callable[[LiveResults], object]) -> None:
        """Results go out as soon as they are there, and again once the slow measures are."""
        results: LiveResults | None = None
        slow: tuple[_Version, asyncio.Task[list[Sample]]] | None = None
        while True:
            inventory = self._inventory
            await asyncio.sleep(_PAUSE)
            if not self._running or self._running[1].number != inventory.log_number:
                continue
            loop, log = self._running
            async with loop.turn:
                is_shown = loop.shown.snapshot and loop.shown.redoing_from is None
                if not is_shown or loop.is_behind or loop.progress.position < inventory.log_end:
                    continue
                version, waited = self._version(loop, log), time.monotonic() - self._handed_at
                if is_due := self._is_due(
                    version, may_wait=not loop.ended and waited < _FEED_PAUSE
                ):
                    results = await asyncio.to_thread(self._gather, loop, log)
                    self._is_settled = False
                elif loop.ended and not (slow or self._is_settled) and waited >= _QUIET_BEFORE_SLOW:
                    view, end = await asyncio.to_thread(loop.ended.view), loop.ended.time
                    job = asyncio.to_thread(last_slow_samples, self._store, view, end)
                    slow = version, asyncio.create_task(job)
            if results and is_due:
                await asyncio.to_thread(hand_on, results)
                self._handed_on, self._handed_at = version, time.monotonic()
                self._is_settled = not (loop.ended and self._settings.analyses.enabled)
            if results and slow and slow[1].done():
                (measured, task), slow = slow, None
                if measured == self._handed_on:
                    await asyncio.to_thread(hand_on, results.extended(task.result()))
                    self._is_settled = True

    def _version(self, loop: LiveLoop, log: EmbeddedLog) -> _Version:
        alerts = tuple((each.id, each.severity, len(each.revisions)) for each in loop.shown.record)
        position, notes = loop.progress.position, self.importer.revision
        is_reading, inventory = self.importer.status.is_reading, self._inventory
        has_judged_all = (log.number, position) == (inventory.log_number, inventory.log_end)
        if self._handed_on and (is_reading or not has_judged_all):
            notes = self._handed_on.notes  # Or the old results would go out with the new counts.
        return _Version(log.number, position, notes, alerts)

    def _is_due(self, version: _Version, *, may_wait: bool) -> bool:
        """A live feed changes all the time, so its results may wait unless an alert is new."""
        if may_wait and self._handed_on:
            return version.alerts != self._handed_on.alerts
        return version != self._handed_on

    def _gather(self, loop: LiveLoop, log: EmbeddedLog) -> LiveResults:
        monitor, present = loop.ended or loop.monitor, loop.shown.snapshot
        days = [day for _, day in sorted(log.days.items())]
        if present and not loop.ended:
            # A later day was made when the input seemed to have ended.
            limit = min(monitor.watermark, present.time - 1)
            days = [day for day in days if day.snapshot.time <= limit]
            days.append(DayResults(present, monitor.flow()))
        return gather(self._store, self._key, monitor, loop.progress, days, loop.shown.record)


@cache
def _rehearse() -> None:
    """Replay a tiny election that is just long enough for every detector to run."""
    thin = Scenario(
        days=9,
        accounts=600,
        topics=(Topic("any"),),
        reposts_per_hour=40,
        chatter=0.2,
        campaigns=(),
        news=(),
        outages=(),
    )
    election, settings = simulate(thin), Settings(analyses=AnalysisSettings(enabled=False))
    deque(Replay(election.events, roster=election.roster, settings=settings), maxlen=0)


async def run_together(*works: Coroutine[Any, Any, None]) -> None:
    """Run until all have ended. The first failure cancels the others, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for work in works:
                tasks.create_task(work)
    except* Exception as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
