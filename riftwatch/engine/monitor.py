"""The one engine: batches of events in, snapshots out. Replays and workers both drive it."""

import io
import time as wall_clock
from collections import Counter
from collections.abc import Callable
from datetime import date

import numpy as np
import polars as pl

from riftwatch.engine.analyses import NO_TEXTS, WindowView, quick_samples, slow_samples
from riftwatch.engine.fits import Refit, TopicFits
from riftwatch.engine.pseudonyms import LOCAL_KEY, roster_pseudonyms
from riftwatch.engine.samples import window_samples
from riftwatch.engine.window import TopicLinks, Window
from riftwatch.schemas.arrays import Arrays, UInt64s, nest, unnest
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import ROSTER_ACCOUNTS
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, layer_name
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import DAY, next_multiple, seconds, unix_time
from riftwatch.streams.intake import OTHER_ELECTION, Intake
from riftwatch.streams.sources import Frame, Source, as_roster
from riftwatch.streams.watch import Watch

FORMAT_VERSION = 1  # of `memory` and `state`
FORGOTTEN = "an account has been forgotten"
# Larger batches are taken in pieces, which bounds the memory that a step needs.
_PIECE = 1 << 17


class Monitor:
    """One election's sliding window and its measures. Use it from one thread at a time.

    It keeps three weeks of alerts and a day of flow, or with `archive` all of both.

    >>> monitor = Monitor(Settings(window="7d"))
    >>> row = {"time": "2024-05-01T12:00Z", "source": "ann", "target": "bo", "layer": "like"}
    >>> refused = monitor.add_frame(pl.DataFrame([row]))
    >>> monitor.measure("2024-05-02").value("window_events", layer="like")
    1
    """

    def __init__(
        self,
        settings: Settings | None = None,
        roster: "Roster | Source | None" = None,
        *,
        key: bytes = LOCAL_KEY,
        archive: bool = False,
    ) -> None:
        self.settings = settings = settings or Settings()
        self._key = key
        self._topic_layer = layer_name(settings.camps.layer) if settings.camps.enabled else None
        self._window = Window(seconds(settings.window), self._topic_layer, settings.topics)
        self._watch = Watch(settings, archive=archive)
        self._fits = TopicFits(settings)
        self._forgotten: UInt64s = np.empty(0, np.uint64)
        self._last_midnight = 0  # the latest one whose fits are done
        self._changes_at_fit = 0
        self.set_roster(roster)

    @property
    def time(self) -> int:
        """The end of the window, in Unix seconds."""
        return self._window.end

    @property
    def dropped(self) -> Counter[str]:
        """How many valid events were not counted, or not in full, by reason."""
        return self._window.dropped

    def set_roster(self, roster: "Roster | Source | None") -> None:
        """Use this roster from now on, also for the events already in the window."""
        self.roster = roster = as_roster(roster, self.settings)
        parties = np.array(roster.party_numbers, np.int64) + 1
        members = roster_pseudonyms(roster, self._key)
        self._window.set_parties(members, parties)
        self._watch.set_roster(roster, members)
        self._intake = Intake(self.settings, self._key, roster)

    def add_frame(self, frame: Frame) -> pl.DataFrame:
        """Take raw events. Gives the `place` (row, from 0) and `reason` of those refused."""
        rows = self._intake.cleaner.numbered(frame)
        prepared = self._intake.prepare(rows, int(wall_clock.time()))
        refused = [prepared.refused]
        for election, batch in prepared.batches.items():
            if election == self.settings.election:
                self.add(batch)
            else:
                places = pl.DataFrame({PLACE: batch.rows[PLACE]})
                refused.append(places.with_columns(reason=pl.lit(OTHER_ELECTION)))
        return pl.concat(refused).sort(PLACE)

    def add(self, batch: Batch) -> None:
        """Take events in any order. Late ones count at once; early ones wait for the clock."""
        for start in range(0, len(batch), _PIECE):
            new = self._window.add(self._unforgotten(batch.select(slice(start, start + _PIECE))))
            if self._topic_layer:
                is_link = new.rows["layer"] == new.layers.index(self._topic_layer)
                self._watch.observe(
                    new.select(is_link & (new.rows["source"] != new.rows["target"]))
                )

    def advance(self, time: int | str | date, settled: int | None = None) -> None:
        """Move the clock forward, fitting the camps at each UTC midnight on the way.

        `settled` is the time before which no more events are expected, by default `time`.
        The clock waits at a midnight until that is settled.
        """
        end = max(unix_time(time), self.time)
        settled = end if settled is None else min(settled, end)
        midnight = self._next_midnight(end)
        while midnight <= settled:
            self._window.move_to(midnight)
            if midnight > self._last_midnight:
                self._close_day(midnight)
            midnight += DAY
        self._window.move_to(min(end, midnight))
        self._watch.advance(settled)

    def end_input(self, last_event: int) -> None:
        """The time after this is unknown, not quiet: it closes no spike and has no flow."""
        self._watch.last_event = last_event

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

    def snapshot(self) -> Snapshot:
        """Counts and party modularity as of now, and the camps as last fitted. This is quick."""
        quick = quick_samples(self._window.layers(), self._fits.latest, self.roster, self.settings)
        samples = [*self._main_samples(), *quick, *self._watch.samples()]
        if self.roster.members and self._window.since is not None:
            samples.append(ROSTER_ACCOUNTS.sample(self._window.active_members()))
        return Snapshot(self.time, tuple(samples), self._watch.episodes())

    def flow(self) -> pl.DataFrame:
        """Each camp's observed and expected mass-to-elite reposts, by the hour's end."""
        return self._watch.flow().with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))

    def view(self, texts: pl.DataFrame = NO_TEXTS, *, live: bool = False) -> WindowView:
        """A copy of the window, for the slow measures and for export.

        With `live`, a window beyond `analyses.live_most_events` gives only the roster's events.
        """
        window, layers = self._window, self._window.layers()
        events = sum(totals.events for totals in layers.values())
        whole = not live or events <= self.settings.analyses.live_most_events
        links = window.topic_links() if whole else TopicLinks.none()
        graphs = layers, window.interactions(whole=whole), links
        return WindowView(self.settings, self.roster, *graphs, self._fits.latest, texts, self._key)

    def refit_job(self) -> Callable[[], Refit]:
        """A refit of the window as it is now, to run once, in any thread, and to `accept`."""
        return self._fits.refit_job(self._window.topic_links(), self.time)

    def accept(self, refit: Refit) -> None:
        # A window that is still being rebuilt is older than the camps that were restored.
        if refit.time >= self._last_midnight:
            self._fits.accept(refit)

    def forget(self, pseudonyms: UInt64s) -> None:
        """Erase these accounts from the window and the camps, and refuse their events for good."""
        new = np.setdiff1d(pseudonyms, self._forgotten)
        if len(new):
            self._forgotten = np.union1d(self._forgotten, new)
            self._window.erase(new)
            self._fits.forget(new)
            self._watch.forget(new)

    @property
    def memory_version(self) -> int:
        """Goes up whenever `memory` must be stored again before results are shown."""
        return self._fits.version + self._watch.version

    def memory(self) -> bytes:
        """What cannot be rebuilt from the events that are still kept."""
        file = io.BytesIO()
        watch = np.frombuffer(self._watch.memory(), np.uint8)
        np.savez(file, allow_pickle=False, watch=watch, **self._memory())
        return file.getvalue()

    def restore(self, memory: bytes) -> None:
        """Take over a stored memory. The midnights that it has seen are not fitted again."""
        with np.load(io.BytesIO(memory), allow_pickle=False) as arrays:
            _require_known_format(stored := dict(arrays))
        self._watch.restore(stored["watch"].tobytes())
        self._load_memory(stored)

    def state(self) -> Arrays:
        """Everything, for a checkpoint. Store the arrays before the monitor next changes."""
        window, watch = self._window.state(), self._watch.state()
        return self._memory() | nest("window", window) | nest("watch", watch)

    def load_state(self, state: Arrays) -> None:
        _require_known_format(state)
        self._window.load_state(unnest("window", state))
        self._watch.load_state(unnest("watch", state))
        self.set_roster(self.roster)
        self._load_memory(state)

    def _next_midnight(self, end: int) -> int:
        if self.time == 0:
            first = self._window.first_waiting()
            return next_multiple(end - 1 if first is None else min(first, end - 1), DAY)
        is_waiting_at_midnight = self.time % DAY == 0 and self.time > self._last_midnight
        return self.time if is_waiting_at_midnight else next_multiple(self.time, DAY)

    def _close_day(self, midnight: int) -> None:
        self._fits.fit_midnight(self._window.topic_links, midnight)
        self._changes_at_fit = self._window.changes
        self._last_midnight = midnight
        self._watch.new_day(midnight, self._fits.daily, self._main_samples())

    def _main_samples(self) -> list[Sample]:
        return [*window_samples(self._window), *self._fits.samples(self.time)]

    def _unforgotten(self, batch: Batch) -> Batch:
        if not len(self._forgotten):
            return batch
        barred = np.isin(batch.rows["source"], self._forgotten)
        barred |= np.isin(batch.rows["target"], self._forgotten)
        self.dropped.update({FORGOTTEN: int(barred.sum())} if barred.any() else {})
        return batch.select(~barred)

    def _memory(self) -> Arrays:
        return {
            "format": np.array(FORMAT_VERSION),
            "last_midnight": np.array(self._last_midnight),
            "forgotten": self._forgotten,
            **nest("fits", self._fits.state()),
        }

    def _load_memory(self, memory: Arrays) -> None:
        self._last_midnight = int(memory["last_midnight"])
        self._changes_at_fit = -1
        self._fits.load_state(unnest("fits", memory))
        erased, self._forgotten = self._forgotten, np.empty(0, np.uint64)
        self.forget(np.union1d(erased, memory["forgotten"]))


def _require_known_format(stored: Arrays) -> None:
    if stored["format"] != FORMAT_VERSION:
        raise InputError(
            f"the stored state has format {stored['format']}, but this release reads "
            f"{FORMAT_VERSION}: upgrade Riftwatch"
        )
