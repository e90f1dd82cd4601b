"""The one engine: batches of events in, snapshots out. A replay or the live loop drives it."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from copy import copy
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from riftwatch.detectors.alerts.reposts import BUCKET, HISTORY_DAYS
from riftwatch.engine.alerting import Alerting, AlertStatus
from riftwatch.engine.analyses import NO_TEXTS, WindowView, slow_samples
from riftwatch.engine.bookmark import NEVER, Arrival
from riftwatch.engine.divides import PartyPlaces
from riftwatch.engine.fits import Fits, Refit, TopicFits, in_own_thread
from riftwatch.engine.pseudonyms import LOCAL_KEY, roster_pseudonyms
from riftwatch.engine.samples import (
    COUNTS,
    count_samples,
    largest_parties,
    quick_samples,
    whole_topics,
    window_samples,
)
from riftwatch.engine.silences import blinded, without_silent_hours
from riftwatch.engine.state import State
from riftwatch.engine.traffic import Traffic
from riftwatch.engine.weeks import Weeks, party_repost_samples
from riftwatch.engine.window import TopicLinks, Window, WindowTotals
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import ROSTER_ACCOUNTS
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import layer_name
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.silence import Silence, up_to
from riftwatch.schemas.snapshot import DayResults, Snapshot
from riftwatch.schemas.times import DAY, next_multiple, seconds, unix_time
from riftwatch.schemas.unmatched import Unmatched

FORGOTTEN = "an account has been forgotten"
# Larger batches are taken in pieces, which bounds the memory that a step needs.
_PIECE = 1 << 17
_REPLY_LAYERS = ("reply", "replies", "comment", "comments")


def reach(settings: Settings) -> int:
    """How many seconds of events the results rest on: the window, or the alerts' baseline."""
    return max(seconds(settings.window), (HISTORY_DAYS + 1) * DAY)


class _ClosingDay(NamedTuple):
    """A midnight whose fits are under way. The window moves on, so its totals are kept here."""

    totals: WindowTotals
    silences: tuple[Silence, ...]
    fits: Future[Fits]


class _Judging(NamedTuple):
    """Work in another thread, which has all of the monitor to itself except for the window."""

    work: Future[None]
    watermark: int  # that it may reach
    midnight: int  # the last one that took the window's links
    arrived: list[tuple[Batch, Batch]]  # meanwhile: the new events, and the retagged ones


class Monitor:
    """One election's sliding window and its measures. Use it from one thread at a time.

    It keeps three weeks of alerts and a day of flow, or with `archive` all of both.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        roster: Roster | None = None,
        *,
        key: bytes = LOCAL_KEY,
        archive: bool = False,
    ) -> None:
        self.settings = settings = settings or Settings()
        self._key = key
        self._topic_layer = layer_name(settings.camps.layer) if settings.camps.enabled else None
        self._window = Window.empty(seconds(settings.window), self._topic_layer, settings.topics)
        self._alerting = Alerting(settings, archive=archive)
        self._traffic = Traffic()
        self._heard_until = 0
        self._next_day: Callable[[], Batch] | None = None
        self._fits = TopicFits()
        self._forgotten: UInt64s = np.empty(0, np.uint64)
        self._changes_at_fit = 0
        self._weekly: list[Sample] | None = None  # None when they must be counted again
        self._week_end = 0
        self._closing: _ClosingDay | None = None
        self._judging: _Judging | None = None
        self._awaited: dict[int, Callable[[WindowTotals], None]] = {}  # by midnight
        # It is given each midnight's results, and the monitor as it stands then.
        self.on_midnight: Callable[[Monitor, DayResults], object] | None = None
        self.set_roster(roster)

    @property
    def time(self) -> int:
        """The end of the window, in Unix seconds."""
        return self._window.end

    @property
    def watermark(self) -> int:
        """Alerts have been judged up to this time."""
        return self._alerting.state.watermark

    @property
    def is_closing_day(self) -> bool:
        """Whether the alerts are held at a midnight, until its fits are done."""
        is_at_midnight = self.watermark % DAY == 0 and self.watermark > self._last_midnight
        return self._closing is not None or is_at_midnight

    @property
    def judging(self) -> Future[None] | None:
        """What `start_judging` has begun, until `finish_judging`."""
        return self._judging.work if self._judging else None

    @property
    def dropped(self) -> Counter[str]:
        """How many valid events were not counted, or not in full, by reason."""
        return self._window.dropped

    def set_roster(self, roster: Roster | None) -> None:
        """Use this roster from now on, also for the events already in the window."""
        self.finish_day()
        self.roster = roster = roster or Roster()
        parties = np.array(roster.party_numbers, np.int64) + 1
        members = roster_pseudonyms(roster, self._key)
        self._window.set_parties(members, parties)
        self._alerting.set_roster(roster, members)
        self._weekly = None
        self._parties = PartyPlaces(roster, members, largest_parties(roster, self.settings))

    def add(self, batch: Batch) -> Arrival:
        """Take events in any order. Late ones count at once; early ones wait for the clock."""
        arrival, start_of_window = Arrival(), max(self.time - self._window.length, 0)
        judging = self._judging
        judged = (judging.watermark if judging else self.watermark) // BUCKET * BUCKET
        midnight = judging.midnight if judging else self._last_copied
        for start in range(0, len(batch), _PIECE):
            piece = self._unforgotten(batch.select(slice(start, start + _PIECE)))
            new, retagged, earlier = self._window.add(piece)
            arrival.note_too_old(piece, start_of_window)
            arrival.note_late(earlier, NEVER)
            for each in (new, retagged):
                arrival.new += len(each)
                # Every event is in a midnight's results, but only some are judged by the bucket.
                arrival.note_late(each, midnight)
            if self._topic_layer and piece.rows["time"].min(initial=judged) < judged:
                for events in (self._links(new), self._links(retagged), self._replies(new)):
                    arrival.note_late(events, judged, since=midnight)
            if judging:
                judging.arrived.append((new, retagged))
            else:
                self._remember(new, retagged)
        return arrival

    def advance(
        self, time: int | str | date, watermark: int | None = None, *, wait: bool = True
    ) -> None:
        """Move the clock forward, fitting the camps at each UTC midnight on the way.

        The `watermark` is the time before which no more events are expected, by default `time`.
        The clock waits at a midnight until the watermark reaches it. Unless it is to `wait`, the
        last midnight's fits may be left running, and a later call closes that day.
        """
        self._judge(self._move_window(unix_time(time), watermark), wait)

    def start_judging(self, time: int, watermark: int, *, may_fit: bool = True) -> None:
        """Like `advance` without waiting, but another thread judges, and closes any day.

        A day's fits begin only in a call after the one that judges its last bucket, and only with
        `may_fit`. So that bucket's alerts share neither the cores nor the memory with them.
        Until `finish_judging`, use only `add`, `move_clock` and `recounted`.
        """
        if may_fit and self.watermark >= self._next_midnight(time):
            watermark = self._move_window(time, watermark)
        else:
            self.move_clock(time)
            watermark = min(watermark, self.time)
        midnight = self._last_copied
        work = in_own_thread(partial(self._judge, watermark, wait=False), "judging")
        self._judging = _Judging(work, watermark, midnight, [])

    def move_clock(self, time: int) -> None:
        """Move the window forward, but not past a midnight that has yet to be fitted."""
        self._window.move_to(min(max(time, self.time), self._next_midnight(time)))

    def finish_judging(self) -> None:
        """Wait for the other thread, and give the alerts the events that came meanwhile."""
        if judging := self._judging:
            judging.work.result()
            self._judging = None
            while judging.arrived:
                self._remember(*judging.arrived.pop(0))

    def recounted(self, snapshot: Snapshot, time: int) -> Snapshot:
        """The snapshot with the counts and party modularity of `time`, even past the clock."""
        window = self._window
        layers = window.layers_at(time) if time > self.time else window.layers()
        rest = (sample for sample in snapshot.samples if sample.metric not in COUNTS)
        samples = *count_samples(layers), *rest
        return replace(snapshot, time=max(time, self.time), samples=samples)

    def finish_day(self) -> None:
        """Wait for the fits of a midnight, if any are under way, and close its day."""
        if day := self._take_fits():
            self._close_day(day)

    def end_input(self, last_event: int) -> None:
        """The time after this is unknown, not quiet: it closes no spike and has no flow."""
        self._alerting.context.last_event, self._weekly = last_event, None

    def ended(self, last_event: int, until: int) -> "Monitor":
        """A copy that has ended its input as a replay does. This one can still take more.

        The copy shares the window, whose clock must have reached `until`, and is only for reading.
        """
        self.finish_day()
        stored = State(self._forgotten, TopicFits(), self._alerting.state).to_bytes()
        alerts, own = State.read(io.BytesIO(stored), self.settings).alerts, self._alerting
        other = copy(self)
        other._fits, other._alerting = copy(self._fits), Alerting(self.settings)
        other._alerting.context.members = own.context.members
        other._alerting.take_over(alerts, own.history.copy(), own.replies.copy())
        other.end_input(last_event)
        other.advance(self.time, until)
        if other._last_midnight > self._last_midnight:
            self._fits.show_as(other._fits)
            self._weekly = other._week_samples(self._window.since)
            self._week_end = other._last_midnight
        return other

    def listen_until(self, time: int) -> None:
        """Events up to this time should have come. A live clock stops when they do."""
        self._heard_until = time

    def set_recording(
        self, gaps: Sequence[Silence], next_day: Callable[[], Batch] | None = None
    ) -> None:
        """Take a collector's gaps. A replay also knows the next day's events in advance."""
        if up_to(self._week_end, gaps) != up_to(self._week_end, self._traffic.gaps):
            self._weekly = None
        self._traffic.gaps, self._next_day = gaps, next_day

    def silences(self) -> tuple[Silence, ...]:
        """When the monitor could not see, in the window and just before; with `archive`, ever."""
        return self._silences_in_hindsight(max(self.watermark, self._heard_until))

    def unmatched(self, absent: Iterable[Member] | None = None) -> Unmatched:
        """What the settings name and no event has, with the members that the window lacks."""
        if absent is None:
            absent = compress(self.roster.members, ~self._window.active_members())
        return Unmatched.of(self.settings, *self._traffic.names(), absent)

    def measure(
        self, time: int | str | date, *, slow: bool = False, texts: pl.DataFrame = NO_TEXTS
    ) -> Snapshot:
        """Advance to `time` and give the results there, with the `slow` measures if asked."""
        if unix_time(time) < self.time:
            raise InputError("the clock cannot go back: measure times in ascending order")
        self.advance(time)
        if self._window.changes != self._changes_at_fit:
            self.accept(self.refit_job()())
            self._changes_at_fit = self._window.changes
        snapshot = self.snapshot()
        return snapshot.extended(slow_samples(self.view(texts), live=False)) if slow else snapshot

    def measure_soon(self, midnight: int) -> Future[Snapshot]:
        """Like `measure` at the next midnight, but the next day can be added during its fits.

        The result is ready once a later call has closed that day.
        """
        result, silences = Future[Snapshot](), self._silences_in_hindsight(midnight)
        self._awaited[midnight] = lambda totals: result.set_result(self._snapshot(totals, silences))
        self.advance(midnight, wait=False)
        return result

    def snapshot(self, episodes: Iterable[AlertStatus] | None = None) -> Snapshot:
        """Counts and party modularity as of now, and the camps as last fitted. This is quick.

        A live monitor gives the `episodes` as its record has them, for their gauges.
        """
        return self._snapshot(self._window.totals(), self.silences(), episodes)

    def episodes(self) -> list[AlertStatus]:
        """Those that are open or closed in the last three weeks."""
        return list(self._alerting.episodes())

    def nameable(self) -> set[str]:
        """The accounts that an alert may name."""
        members = self._alerting.context.members
        kept = np.setdiff1d(members.pseudonyms, self._forgotten)
        return {members.by_pseudonym[each].account for each in kept.tolist()}

    def flow(self) -> pl.DataFrame:
        """Each camp's observed and expected mass-to-elite reposts, by the hour's end."""
        return without_silent_hours(self._flow(), self.silences())

    def view(self, texts: pl.DataFrame = NO_TEXTS, *, live: bool = False) -> WindowView:
        """A copy of the window, for the slow measures and for export.

        With `live`, a window beyond `analyses.live_most_events` gives only the roster's events.
        """
        window, layers = self._window, self._window.layers()
        events = sum(totals.events for totals in layers.values())
        whole = not live or events <= self.settings.analyses.live_most_events
        links = self._topic_links() if whole else TopicLinks.none()
        graphs = layers, window.interactions(whole=whole), links
        return WindowView(self.settings, self.roster, *graphs, self._fits.latest, texts, self._key)

    def refit_job(self) -> Callable[[], Refit]:
        """A refit of the window as it is now, to run once, in any thread, and to `accept`."""
        return self._fits.refit_job(self._topic_links(), self.time, self.settings)

    def accept(self, refit: Refit, *, draft: bool = False) -> None:
        """Show a refit. The names of new camps last, unless it is a `draft`."""
        # A window that is still being rebuilt is older than the camps that were restored.
        if refit.time >= self._last_copied:
            self._fits.accept(refit, draft=draft)

    def forget(self, pseudonyms: UInt64s) -> None:
        """Erase these accounts from the window and the camps, and refuse their events for good."""
        new = np.setdiff1d(pseudonyms, self._forgotten)
        if len(new):
            if self.is_closing_day:  # Nothing can be stored until it is closed.
                self.advance(self.time, self.watermark)
            self._forgotten = np.union1d(self._forgotten, new)
            self._window.erase(new)
            self._fits.forget(new)
            self._alerting.forget(new)
            self._weekly = None

    @property
    def revision(self) -> int:
        """Goes up whenever `state` must be stored again before results are shown."""
        return self._fits.revision + self._alerting.revision

    def state(self, *, with_events: bool = False) -> State:
        """What the events cannot rebuild, or `with_events` everything.

        These are the live objects, not copies: write them before the monitor next changes.
        """
        if with_events:
            self.finish_day()
        state = State(self._forgotten, self._fits, self._alerting.state)
        if with_events:
            state.window, state.history = self._window, self._alerting.history
            state.replies, state.traffic = self._alerting.replies, self._traffic
            state.history.compact()
            state.replies.compact()
        return state

    def take_over(self, state: State) -> None:
        """Go on from a stored state. The midnights that it has seen are not fitted again."""
        self.finish_day()
        self._alerting.take_over(state.alerts, state.history, state.replies)
        if state.window and state.traffic:
            self._window, self._traffic = state.window, state.traffic
            self.set_roster(self.roster)
        self._fits, self._changes_at_fit, self._weekly = state.fits, -1, None
        erased, self._forgotten = self._forgotten, np.empty(0, np.uint64)
        self.forget(np.union1d(erased, state.forgotten))

    @property
    def _last_midnight(self) -> int:
        return self._alerting.state.last_midnight

    @property
    def _last_copied(self) -> int:
        """The last midnight that took the window's links. Events before it now come late."""
        return self._closing.totals.end if self._closing else self._last_midnight

    def _next_midnight(self, end: int) -> int:
        if self.time == 0:
            first = self._window.first_waiting()
            return next_multiple(end - 1 if first is None else min(first, end - 1), DAY)
        is_waiting_at_midnight = self.time % DAY == 0 and self.time > self._last_copied
        return self.time if is_waiting_at_midnight else next_multiple(self.time, DAY)

    def _remember(self, new: Batch, retagged: Batch) -> None:
        """Keep what the window has taken for the silences and the alerts."""
        self._traffic.add(new, self._window.topic_layer)
        self._traffic.add(retagged, self._window.topic_layer, again=True)
        if self._topic_layer:
            self._alerting.history.add(self._links(new))
            self._alerting.history.add(self._links(retagged), again=True)
            self._alerting.replies.add(self._replies(new))
        if any((each.rows["time"] < self._week_end).any() for each in (new, retagged)):
            self._weekly = None

    def _move_window(self, time: int, watermark: int | None) -> int:
        """Returns the time up to which the alerts are to be judged."""
        end = max(time, self.time)
        watermark = end if watermark is None else min(watermark, end)
        midnight = self._next_midnight(end)
        while midnight <= watermark:
            self._window.move_to(midnight)
            if midnight > self._last_copied:
                self._reach_midnight(midnight)
            midnight += DAY
        self._window.move_to(min(end, midnight))
        return watermark

    def _judge(self, watermark: int, wait: bool) -> None:
        if self._closing:
            self._alerting.advance(min(watermark, self._closing.totals.end))
            if wait or self._closing.fits.done():
                self.finish_day()
        if not self._closing:
            self._alerting.advance(watermark)

    def _reach_midnight(self, midnight: int) -> None:
        """Start this midnight's fits, and close the day before while they run."""
        day_before = self._take_fits()
        fits = self._fits.start_midnight(self._topic_links, midnight, self.settings)
        day = _ClosingDay(self._window.totals(), self._silences(midnight), fits)
        self._changes_at_fit = self._window.changes
        if day_before:
            self._close_day(day_before)
        self._closing = day

    def _take_fits(self) -> _ClosingDay | None:
        day, self._closing = self._closing, None
        if day:
            self._alerting.advance(day.totals.end)
            self._fits.accept_midnight(day.fits.result(), day.totals.end)
        return day

    def _close_day(self, day: _ClosingDay) -> None:
        totals, silences, midnight = day.totals, day.silences, day.totals.end
        is_blind = partial(self._traffic.is_blind, silences, midnight, totals.length)
        samples = self._main_samples(totals, silences)
        flow = self._flow() if self.on_midnight else pl.DataFrame()
        self._alerting.close_day(midnight, whole_topics(self._fits.daily), samples, is_blind)
        self._weekly = None
        if self.on_midnight:
            is_quiet = self._traffic.is_quiet(midnight, self._topic_layer)
            self.on_midnight(self, DayResults(self._snapshot(totals, silences), flow, is_quiet))
        if give_result := self._awaited.pop(midnight, None):
            give_result(totals)
        if not self._alerting.context.archive:
            self._traffic.drop_before(midnight - totals.length - DAY)

    def _snapshot(
        self,
        totals: WindowTotals,
        silences: tuple[Silence, ...],
        episodes: Iterable[AlertStatus] | None = None,
    ) -> Snapshot:
        quick = quick_samples(totals.layers, self._fits.latest, self.roster, self.settings)
        watched = blinded(self._alerting.samples(episodes), silences)
        main = self._main_samples(totals, silences)
        samples = [*main, *quick, *watched, *self._week_samples(totals.since)]
        if reposts := totals.layers.get(self._topic_layer or ""):
            samples += party_repost_samples(reposts, largest_parties(self.roster, self.settings))
        samples += self._parties.samples(whole_topics(self._fits.latest), self.settings.seed)
        if self.roster.members and totals.since is not None:
            samples.append(ROSTER_ACCOUNTS.sample(totals.active_members))
        return Snapshot(totals.end, tuple(samples), self._alerting.alerts(), silences)

    def _week_samples(self, since: int | None) -> list[Sample]:
        """The two weeks before the last midnight. Only the events before it have a say."""
        midnight, window, context = self._last_midnight, self._window, self._alerting.context
        if self._weekly is None and midnight and self._topic_layer and since is not None:
            start, end = max(since, self._began()), min(context.last_event + 1, midnight)
            self._alerting.history.admit(midnight // DAY - 1)
            weeks = Weeks(context.reposts, midnight, start, end, self._traffic.silences(end))
            fits = whole_topics(self._fits.daily)
            self._weekly = list(weeks.samples(fits, context.members, window.length))
            self._week_end = midnight
        return self._weekly or []

    def _began(self) -> int:
        # A replay has set early strays aside. A live monitor cannot, but they begin no coverage.
        return 0 if self._alerting.context.archive else self._traffic.began(self._window.length)

    def _flow(self) -> pl.DataFrame:
        flow = self._alerting.flow()
        return flow.with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))

    def _silences(self, until: int) -> tuple[Silence, ...]:
        known = max(self._alerting.context.last_event + 1, self._heard_until)
        return self._traffic.silences(min(until, known))

    def _silences_in_hindsight(self, time: int) -> tuple[Silence, ...]:
        silences, end = self._silences(time), self._alerting.context.last_event + 1
        layer = self._topic_layer
        if not (self._next_day and time < end and self._traffic.is_quiet(time, layer)):
            return silences
        return self._traffic.in_hindsight(time, self._next_day(), layer, min(time + DAY, end))

    def _main_samples(self, totals: WindowTotals, silences: Sequence[Silence]) -> list[Sample]:
        first, last_step = self._began(), totals.end - seconds(self.settings.step)
        return [*window_samples(totals, silences, first), *self._fits.samples(last_step)]

    def _topic_links(self) -> TopicLinks:
        return self._window.topic_links(self.settings.topics)

    def _links(self, events: Batch) -> Batch:
        rows = events.rows
        in_layer = rows["layer"] == self._window.topic_layer
        return events.select(in_layer & (rows["source"] != rows["target"]))

    def _replies(self, events: Batch) -> Batch:
        codes = [code for code, layer in enumerate(events.layers) if layer in _REPLY_LAYERS]
        rows = events.rows
        return events.select(np.isin(rows["layer"], codes) & (rows["source"] != rows["target"]))

    def _unforgotten(self, batch: Batch) -> Batch:
        if not len(self._forgotten):
            return batch
        barred = np.isin(batch.rows["source"], self._forgotten)
        barred |= np.isin(batch.rows["target"], self._forgotten)
        self.dropped.update({FORGOTTEN: int(barred.sum())} if barred.any() else {})
        return batch.select(~barred)
