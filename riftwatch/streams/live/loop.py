"""The live loop of one election. Each turn keeps this order:

1. apply erasures, the roster and the log's new entries, and move the clock;
2. hand over any new midnight's results;
3. store the monitor's state and the record of alerts, if they have changed;
4. only then show the results;
5. now and then, write a local checkpoint, or start to redo the results for late events.

In a large election, judging a bucket, closing a day and storing each take a while. They go on
beside the loop, whose turns meanwhile only take in new events and show the window's counts.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.engine.alerting import AlertStatus
from riftwatch.engine.analyses import slow_samples
from riftwatch.engine.bookmark import NEVER, Arrival, Bookmark
from riftwatch.engine.fits import Refit, trim_heap
from riftwatch.engine.monitor import Monitor, reach
from riftwatch.engine.progress import Progress
from riftwatch.engine.record import Record, Standing
from riftwatch.schemas.alerts import WARNING, Alert
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.catalogue import pipeline
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.log import RETENTION_MARGIN
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.silence import Silence
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import DAY, HOUR, MINUTE, seconds
from riftwatch.streams.live.background import BackgroundJob, StreamStatus
from riftwatch.streams.live.base import LATEST, DayReceiver, Fetch, Log, Store
from riftwatch.streams.live.checkpoints import Checkpoint
from riftwatch.streams.live.judgement import Judgement, Setup, midnight_name
from riftwatch.streams.live.notices import Notices
from riftwatch.streams.live.redoing import Redoing
from riftwatch.streams.live.rereading import Rereading

logger = logging.getLogger(__name__)

_MOST_MARKED = 200  # This bounds the series that say which warnings notify.
_PATIENCE = 0.5  # A turn waits this many seconds for the judging or storing that it has begun.
_HEAVY_JUDGING = 2  # seconds
# Each judging reads the six hours before it too, so a backlog is judged only every so many seconds.
_BACKLOG_PAUSE = 10


@dataclass(frozen=True)
class Shown:
    """What a scrape sees of one election: its results, and the health of its loop."""

    snapshot: Snapshot | None = None  # Its alerts are the record without the withdrawn.
    samples: tuple[Sample, ...] = ()
    record: tuple[Alert, ...] = ()  # every alert of the mission, the withdrawn too, by time
    redoing_from: int | None = None  # The results from this event time on are being redone.


class LiveLoop:
    """`roster`, `forgotten` and `gaps` are asked at each turn. Any thread may read `shown`.

    If the log's writer cannot tell whether more history is on its way, as Kafka's intake cannot,
    `waits_for_pause` keeps old events from counting as the present until the input is idle.
    A first load is then taken for history, and not for today's export.
    """

    def __init__(
        self,
        election: str,
        settings: Settings,
        key: bytes,
        checkpoint: Checkpoint,
        roster: Callable[[], Roster],
        forgotten: Callable[[], UInt64s],
        *,
        gaps: Callable[[], Sequence[Silence]] = tuple,
        waits_for_pause: bool = False,
    ) -> None:
        self.election = election
        self._settings = msgspec.structs.replace(settings, election=election)
        self._setup = Setup(self._settings, key, roster, forgotten, gaps)
        self._checkpoint, self._waits_for_pause = checkpoint, waits_for_pause
        self._rebuilding = pipeline.REBUILDING.sample(1, election)
        self.shown = Shown(None, (self._rebuilding,))
        self.turn = asyncio.Lock()  # Hold it to read the monitor, unless that `is_behind`.
        self._settled: int | None = None  # the watermark of the alerts that are shown
        self._marked: tuple[Sample, ...] = ()
        self._notices = Notices(election)
        self._erasures = 0
        self._judging_since, self._heavy_judging_ended = 0.0, float("-inf")
        self._bucket_shown_at = float("-inf")
        self._storing: asyncio.Task[list[AlertStatus]] | None = None  # It gives what to show.
        self._checkpointing: asyncio.Task[None] | None = None  # It goes on beside the turns.
        # These count each entry of the log once, however often it is judged.
        self._counted_until = self._received = self._late = self._redone = 0
        self._dropped: Counter[str] = Counter()

    @property
    def monitor(self) -> Monitor:
        return self._judgement.monitor

    @property
    def progress(self) -> Progress:
        return self._judgement.progress

    @property
    def ended(self) -> Monitor | None:
        """For a stream that has stopped, a monitor that has judged it to its end."""
        return self._judgement.ended

    @property
    def is_behind(self) -> bool:
        """Whether the alerts are not yet level with the counts. Ask once results are shown."""
        return bool(self._storing) or self._judgement.is_behind

    @property
    def _has_new_bucket(self) -> bool:
        return self.monitor.watermark // BUCKET > (self._settled or 0) // BUCKET

    async def run(self, log: Log, store: Store, days: DayReceiver | None = None) -> None:
        """Take the election over, and follow its log. Call this once."""
        self._log, self._store, self._days = log, store, days
        self._began = self._checkpointed_at = time.monotonic()
        self._redoing = Redoing(self._setup, log, store)
        self._record = Record(await store.alerts())
        self._shows_from = await log.end()  # Showing less would take the results back in time.
        await self._take_over()
        try:
            while redone := await self._follow():
                async with self.turn:
                    self._replace_judgement(redone)
            if self._checkpointing:
                await self._checkpointing
        finally:
            self._redoing.cancel()
            if self._storing:
                self._storing.cancel()

    async def _follow(self) -> Judgement | None:
        """Follow the log until redone results are ready, or it ends."""
        async with aclosing(self._log.follow(self.progress.position)) as fetches:
            async for fetch in fetches:
                async with self.turn:
                    if redone := await self._take_turn(fetch):
                        return redone
        # A log that has ended leaves nothing to wait for.
        async with self.turn:
            if self._storing:
                await self._show(fetch)
            if self.is_behind:
                await asyncio.to_thread(self.monitor.finish_judging)
                await asyncio.to_thread(self._judgement.move_clock)
                await self._show(fetch)
        if self._judgement.bookmark.unjudged:
            if redone := await self._redoing.finish(self._judgement):
                return redone
            async with self.turn:
                await self._show(fetch)
        return None

    async def _take_turn(self, fetch: Fetch) -> Judgement | None:
        was_judging = bool(self.monitor.judging)
        await asyncio.to_thread(self._apply, fetch)
        if fetch.next < self._shows_from:
            self._show_rebuilding(fetch)
            return None
        if judging := self.monitor.judging:
            self._judging_since = self._judging_since if was_judging else time.monotonic()
            await asyncio.to_thread(wait, [judging], 0 if was_judging else _PATIENCE)
            if not judging.done():
                await self._show_counts(fetch)
                return None
            await asyncio.to_thread(self.monitor.finish_judging)
            if time.monotonic() - self._judging_since > _HEAVY_JUDGING:
                await asyncio.to_thread(trim_heap)
                if self._has_new_bucket:
                    self._heavy_judging_ended = time.monotonic()
        if not self._storing:
            if redone := self._redoing.finished(self._judgement):
                return redone
            storing = await self._start_storing(fetch)
            await asyncio.wait([storing], timeout=_PATIENCE if self._is_shown else None)
        if self._storing and not self._storing.done():
            await self._show_counts(fetch)
            return None
        await self._show(fetch)
        self._redoing.start_if_due(self._judgement)
        await self._checkpoint_if_due()
        return None

    async def _take_over(self) -> None:
        setup, log_end, stored = self._setup, self._shows_from, await self._store.load(LATEST)
        states = [await asyncio.to_thread(setup.read, stored)] if stored else []
        bookmark = states[0].bookmark if states else None
        saved = await asyncio.to_thread(self._checkpoint.load)
        redone = saved.bookmark.redone if saved and saved.bookmark else 0
        if saved and saved.progress and saved.progress.position <= log_end:
            bookmark = bookmark or saved.bookmark
        else:
            saved = None
        # The first release stored no bookmark, and had no record.
        lacks_record, bookmark = bool(states) and not bookmark, bookmark or Bookmark(log_end)
        bookmark.position = min(bookmark.position, log_end)
        if saved and saved.progress and redone == bookmark.redone:
            logger.info("%s: resuming from %s", self.election, self._checkpoint.file)
            parts = setup, saved.progress, bookmark, [saved, *states]
            judgement = await asyncio.to_thread(Judgement, *parts)
        else:
            rereading = Rereading(setup)
            await rereading.read(self._log, bookmark.position, self._show_rebuilding)
            judgement = await rereading.judged(bookmark, states)
            if not states:
                self._received = rereading.events
                self._dropped += judgement.monitor.dropped
        self._counted_until = bookmark.position
        self._use(judgement)
        if lacks_record:
            self._record.adopt(self.monitor.episodes())

    def _replace_judgement(self, redone: Judgement) -> None:
        old = self._judgement
        redone.succeed(old)
        self._shows_from = old.progress.position
        self._redone, self._checkpointed_at = self._redone + 1, float("-inf")
        self._use(redone)

    def _use(self, judgement: Judgement) -> None:
        self._judgement, self._events, self._is_shown = judgement, 0, False
        self._dropped_before = judgement.monitor.dropped.copy()
        self._refits = BackgroundJob[Refit](seconds(self._settings.camps.refit_every))
        self._analyses = BackgroundJob[tuple[Sample, ...]](
            seconds(self._settings.analyses.live_every)
        )
        self._slow_samples: tuple[Sample, ...] = ()
        self._record.name_only(self.monitor.nameable())
        trim_heap()

    def _apply_changes(self) -> None:
        judgement, monitor = self._judgement, self.monitor
        if refit := self._refits.finished():
            monitor.accept(refit, draft=True)
        if (samples := self._analyses.finished()) is not None:
            self._slow_samples = samples
        if judgement.follow_setup():
            self._record.name_only(monitor.nameable())
            self._drop_analyses()
        if judgement.erasures > self._erasures:
            # What was worked out or saved with these accounts is made again at once.
            self._refits.reset()
            self._erasures, self._checkpointed_at = judgement.erasures, float("-inf")

    def _apply(self, fetch: Fetch) -> None:
        judgement, monitor, progress = self._judgement, self.monitor, self.progress
        is_busy = bool(monitor.judging or self._storing)
        if not is_busy:
            self._apply_changes()
        for part in fetch.cut(judgement.bookmark.position, self._counted_until):
            events, arrival = judgement.apply(part)
            if is_busy or monitor.judging:
                monitor.move_clock(progress.time)
            elif self._is_shown:
                was_just_judged = time.monotonic() - self._bucket_shown_at < _BACKLOG_PAUSE
                may_postpone = was_just_judged and not (fetch.caught_up and progress.caught_up)
                judgement.keep_up(
                    is_refitting=bool(self._refits.running), may_postpone=may_postpone
                )
            else:
                judgement.move_clock()
            self._events += arrival.new
            if part.first >= self._counted_until:
                self._received, self._late = self._received + events, self._late + arrival.late
                self._dropped += monitor.dropped - self._dropped_before
            self._dropped_before = monitor.dropped.copy()
            if arrival.earliest < NEVER:
                self._redoing.note_late_events()
        self._notices.of_strays(progress.horizon.strays)
        self._counted_until = max(self._counted_until, fetch.next)

        # The clock stops with the events, so a silent election would otherwise outlive its log.
        silence = progress.read_at - progress.fed_at
        if progress.fed_at and silence > reach(self._settings) + RETENTION_MARGIN and not is_busy:
            logger.info("%s: its last events have passed retention, and are deleted", self.election)
            self._redoing.cancel()
            self._use(judgement.emptied())
        elif fetch.next >= self._shows_from and (since := judgement.misjudged_from()) is not None:
            judgement.doubt(Arrival(late_from=since), fetch.next)

    def _show_rebuilding(self, fetch: Fetch) -> None:
        if not self.shown.snapshot:  # Results that are being redone stay until the new are ready.
            self.shown = Shown(None, (self._rebuilding, *self._lag(fetch)))

    async def _show(self, fetch: Fetch) -> None:
        episodes = await (self._storing or await self._start_storing(fetch))
        self._storing = None
        record = self._record.alerts()
        snapshot = await asyncio.to_thread(self._snapshot, episodes, record)
        if snapshot and not self.shown.snapshot:
            waited = time.monotonic() - self._began
            logger.info("%s: showing results, after %.1f s", self.election, waited)
        self._bucket_shown_at = time.monotonic() if self._has_new_bucket else self._bucket_shown_at
        self._settled = self.monitor.watermark if self.is_behind else self.progress.watermark
        self._marked, self._is_shown = tuple(self._marks(episodes, record)), bool(snapshot)
        self._publish(fetch, snapshot, record)
        if snapshot:
            self._notices.of_results(self.monitor, snapshot)
            await self._start_background_work(fetch.caught_up)

    async def _show_counts(self, fetch: Fetch) -> None:
        """The log alone gives the counts, so nothing has to be stored for them."""
        if snapshot := self.shown.snapshot:
            time = self._judgement.counted_time
            snapshot = await asyncio.to_thread(self.monitor.recounted, snapshot, time)
        self._publish(fetch, snapshot, self.shown.record)

    def _publish(self, fetch: Fetch, snapshot: Snapshot | None, record: tuple[Alert, ...]) -> None:
        samples = *self._lag(fetch), *self._health_samples(), *self._marked
        unjudged = self._judgement.bookmark.unjudged
        redoing_from = unjudged.events.earliest if unjudged else None
        self.shown = Shown(snapshot, samples, record, redoing_from)

    def _update_record(self, caught_up: bool) -> list[AlertStatus]:
        judgement, now = self._judgement, int(time.time())
        progress, bookmark = judgement.progress, judgement.bookmark
        is_recent = progress.newest > progress.read_at - HOUR
        has_paused = not self._waits_for_pause or is_recent or progress.is_idle
        is_level = caught_up and progress.caught_up and has_paused
        episodes, known_after = judgement.take_episodes()
        standing = Standing(
            now=now,
            newest=progress.newest,
            watermark=(self.ended or self.monitor).watermark,
            known_after=known_after,
            final_until=bookmark.final_until,
            watched_until=bookmark.watched_until,
            is_level=is_level,
            first_news=HOUR if self._waits_for_pause else DAY,
        )
        shown = self._record.update(episodes, standing)
        # What redoing finds is news if the events that came with the late ones were.
        if is_level and (not bookmark.unjudged or judgement.redone_after is not None):
            bookmark.watched_until = self.monitor.watermark
        return shown

    async def _start_storing(self, fetch: Fetch) -> asyncio.Task[list[AlertStatus]]:
        judgement, store = self._judgement, self._store
        if fetch.caught_up and await asyncio.to_thread(judgement.end_if_stopped):
            self._refits.reset()
            self._analyses.reset()
        episodes = self._update_record(fetch.caught_up)
        bookmark, states, days = judgement.bookmark, judgement.states, judgement.days
        after = judgement.redone_after
        if self._days is not None and (days or after is not None):
            await self._days.replace(days[0].snapshot.time - 1 if after is None else after, days)
        if bookmark.erased < judgement.erasures:
            for name in map(midnight_name, bookmark.midnights):
                if state := states.get(name) or await store.load(name):
                    states[name] = await asyncio.to_thread(judgement.without_forgotten, state)
            bookmark.erased = judgement.erasures
        # No monitor can go on from the middle of closing a day. After a crash the day's last
        # bucket is judged again, and its alerts are found in the record.
        if judgement.stored_revision != self.monitor.revision and not self.monitor.is_closing_day:
            judgement.stored_revision = self.monitor.revision
            states[LATEST] = await asyncio.to_thread(judgement.state().to_bytes)
        alerts = self._record.take_unsaved()
        judgement.states, judgement.days, judgement.redone_after = {}, [], None

        async def save() -> list[AlertStatus]:
            if states or alerts:
                await store.save(states, alerts)
            for alert in alerts:
                self._notices.of_alert(alert)
            return episodes

        self._storing = asyncio.create_task(save())
        return self._storing

    def _snapshot(self, episodes: list[AlertStatus], record: Sequence[Alert]) -> Snapshot | None:
        if not self.monitor.time:
            return None
        snapshot = self.monitor.snapshot(episodes).extended(self._slow_samples)
        if (time := self._judgement.counted_time) > snapshot.time:
            snapshot = self.monitor.recounted(snapshot, time)
        return replace(snapshot, alerts=tuple(each for each in record if not each.is_withdrawn))

    def _lag(self, fetch: Fetch) -> list[Sample]:
        return [] if fetch.lag is None else [pipeline.LOG_LAG.sample(fetch.lag, self.election)]

    def _health_samples(self) -> Iterator[Sample]:
        progress, election = self.progress, self.election
        needed_since = (self.monitor.time or progress.read_at) - reach(self._settings)
        has_gap = progress.has_skipped or progress.lost_until > max(needed_since, 0)
        strays = len(progress.horizon.strays) + sum(progress.horizon.early.values())
        yield pipeline.REBUILDING.sample(0, election)
        yield pipeline.WINDOW_COMPLETE.sample(int(not has_gap), election)
        yield pipeline.STRAY_EVENTS.sample(strays, election)
        yield pipeline.EVENTS_RECEIVED.sample(self._received, election)
        yield pipeline.LATE_EVENTS.sample(self._late, election)
        yield pipeline.REDONE.sample(self._redone, election)
        yield pipeline.REDOING.sample(self._redoing.waited(self._judgement), election)
        if progress.newest:
            yield pipeline.LAST_EVENT_TIME.sample(progress.newest, election)
        if self._settled is not None:
            yield pipeline.SETTLED_TIME.sample(self._settled, election)
        for reason, count in self._dropped.items():
            yield pipeline.EVENTS_DROPPED.sample(count, election, reason)

    def _marks(self, episodes: list[AlertStatus], record: Sequence[Alert]) -> Iterator[Sample]:
        """The rules look back an hour, so they must also hear of warnings that have just gone."""
        yesterday = time.time() - DAY
        just_gone = [
            a for a in record if a.revisions and a.revisions[-1].at.timestamp() > yesterday
        ]
        warnings = (each.alert for each in episodes if each.alert.severity == WARNING)
        by_id = {alert.id: alert for alert in (*just_gone, *warnings)}
        for id_ in sorted(by_id)[-_MOST_MARKED:]:  # An id starts with its time.
            yield pipeline.ALERT_NOTIFIES.sample(int(by_id[id_].notifies), self.election, id_)
            if announced := by_id[id_].announced:
                yield pipeline.ALERT_ANNOUNCED.sample(announced.timestamp(), self.election, id_)

    async def _start_background_work(self, caught_up: bool) -> None:
        progress = self.progress
        if self.is_behind or self._judgement.is_near_midnight:
            return  # A midnight's fits are near, and need the memory.
        if MINUTE < time.monotonic() - self._heavy_judging_ended < BUCKET and not progress.is_idle:
            return  # So is the next heavy bucket. Work that starts just after one has most time.
        now = StreamStatus(
            event_time=min(progress.newest, self.monitor.time),
            events=self._events,
            caught_up=caught_up and progress.caught_up,
            is_silent=progress.is_idle,
        )
        if self._settings.camps.enabled and not self._judgement.has_closed_last_day:
            await self._refits.start_if_due(now, self.monitor.refit_job)
        # The analyses read the camps, and would start from old ones during a refit.
        if self._settings.analyses.enabled and not self._refits.running:
            await self._analyses.start_if_due(now, self._analysis_job)

    def _analysis_job(self) -> Callable[[], tuple[Sample, ...]]:
        view = self.monitor.view(live=True)

        def job() -> tuple[Sample, ...]:
            try:
                return tuple(slow_samples(view, live=True))
            except Exception:  # They are extras, and no reason to stop watching.
                logger.exception("%s: the slow measures are left out for now", self.election)
                return ()

        return job

    def _drop_analyses(self) -> None:
        self._analyses.reset()
        self._slow_samples = ()

    async def _checkpoint_if_due(self) -> None:
        every = seconds(self._settings.kafka.checkpoint_every)
        is_due = (
            time.monotonic() - self._checkpointed_at >= every and not self.monitor.is_closing_day
        )
        if self._checkpointing and (is_due or self._checkpointing.done()):
            await self._checkpointing
            self._checkpointing = None
        if is_due:
            state = await asyncio.to_thread(self._judgement.state, with_events=True)
            released = asyncio.Event()
            release = partial(asyncio.get_running_loop().call_soon_threadsafe, released.set)
            saving = asyncio.to_thread(self._checkpoint.save, state, release)
            self._checkpointing = asyncio.create_task(saving)
            self._checkpointing.add_done_callback(lambda _: released.set())
            await released.wait()
            self._checkpointed_at = time.monotonic()
