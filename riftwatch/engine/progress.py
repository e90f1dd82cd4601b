"""How far an election's log has been applied, and so where its clock and its watermark stand.

All of this follows from the log alone, so a rebuild arrives at the same place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from riftwatch.engine.strays import main_days
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.batch import EVENT, Batch
from riftwatch.schemas.limits import MAX_SECONDS_AHEAD
from riftwatch.schemas.log import (
    NO_EVENTS,
    REPORT_EVERY,
    Entry,
    Span,
    as_entry,
    merged,
    trimmed,
    with_newest_before,
    without_accounts,
    without_offsets_before,
)
from riftwatch.schemas.times import DAY, next_multiple

_KEPT_DAYS = 60


@dataclass
class InputPartition:
    next: int  # The offsets before this one have been applied.
    reported_at: float
    caught_up: bool = False
    newest: int = 0  # event time
    watermark: int | None = None  # No earlier event is expected from here.
    silence: float = 0  # seconds
    newest_before_silence: int = 0  # among all partitions


@dataclass
class Progress:
    lateness: int
    idle_after: int
    window: int
    position: int = 0  # of the next entry in the log
    # Entries have expired unread. The next entry will tell until when events may be missing.
    has_skipped: bool = False
    source: str = ""  # the id of the input, whose offsets `inputs` hold
    partitions: int = 0
    inputs: dict[int, InputPartition] = field(default_factory=dict)
    read_at: float = 0
    fed_at: float = 0  # the `read_at` of the last entry with events
    newest: int = 0
    watermark: int | None = None  # It is unknown until every input partition has one.
    lost_until: int = 0  # Events before this time may be missing.
    delay: float = DAY  # from the newest event to its being read, in seconds
    # For each recent day, how many events it has and the time of the newest.
    days: dict[int, tuple[int, int]] = field(default_factory=dict)
    horizon: int = 2**32  # The few events from this time on are strays, and do not move the clock.
    # Up to this position the horizon is known from an earlier reading, and stays where it is.
    horizon_known_until: int = 0
    strays: Batch = field(default_factory=lambda: NO_EVENTS)  # They wait here for the horizon.
    began: int = 0  # the first time that the clock was given

    @property
    def caught_up(self) -> bool:
        return all(partition.caught_up for partition in self.inputs.values())

    @property
    def time(self) -> int:
        """Where the window should end.

        With nothing left to read, that is now. Old events end it at the midnight after the
        last of them, as in a replay, because the present would leave the window empty.
        """
        if not self.caught_up:
            return self.newest + 1
        return min(int(self.read_at) + 1, next_multiple(self.newest, DAY))

    @property
    def heard_until(self) -> int:
        """Up to this time the events of a live feed should have come. It is 0 for old history."""
        is_live = self.caught_up and self.delay < DAY
        return int(self.read_at - self.delay) - self.lateness if is_live else 0

    @property
    def began_on_strays(self) -> bool:
        """Whether all that has moved the clock turns out to lie far past the real events."""
        return self.began >= self.horizon

    def restarted(self) -> "Progress":
        """Ready to read the log again, with the strays known from the start."""
        fresh = Progress(self.lateness, self.idle_after, self.window)
        return replace(fresh, horizon=self.horizon, horizon_known_until=self.position)

    def take(self, entries: Sequence[Entry], first: int, next: int) -> Batch:
        """Note the log from position `first` up to `next`, and give the events that are new.

        Strays are held back, and given once the feed has really come so far.
        """
        self.has_skipped |= first > self.position
        self.position = next
        self._count_days(entries, may_move_horizon=first >= self.horizon_known_until)
        fresh = [self._take_entry(self._without_stray_times(entry)) for entry in entries]
        # Events that were held as strays take the clock on once enough more have joined them.
        self._reach(self.days.get(self.horizon // DAY - 1, (0, 0))[1], self.read_at)
        known = [each.watermark for each in self.inputs.values() if each.watermark is not None]
        if self.newest and len(known) >= self.partitions:
            bound = min(*known, int(self.read_at) - self.lateness)
            self.watermark = max(self.watermark or 0, bound)
        if not any(entry.rows for entry in entries):
            return NO_EVENTS
        batch = merged([as_entry(self.strays), *fresh])
        is_stray = batch.rows["time"] >= self.horizon
        self.strays = trimmed(batch.select(is_stray)) if is_stray.any() else NO_EVENTS
        return batch.select(~is_stray) if len(self.strays) else batch

    def forget(self, accounts: UInt64s) -> None:
        self.strays = without_accounts(self.strays, accounts)

    def _count_days(self, entries: Sequence[Entry], may_move_horizon: bool) -> None:
        times = np.sort(np.frombuffer(b"".join(entry.rows for entry in entries), EVENT)["time"])
        if not len(times):
            return
        for some in np.split(times, np.flatnonzero(np.diff(times // DAY)) + 1):
            events, newest = self.days.get(day := int(some[0]) // DAY, (0, 0))
            self.days[day] = events + len(some), max(newest, int(some[-1]))
        if may_move_horizon:
            _, last = main_days({day: each[0] for day, each in self.days.items()}, self.window)
            # The clock cannot go back, unless it has never been anywhere else.
            last = last if self.began // DAY > last else max(last, self.newest // DAY)
            self.horizon = (last + 1) * DAY
            self.days = {day: each for day, each in self.days.items() if day > last - _KEPT_DAYS}

    def _without_stray_times(self, entry: Entry) -> Entry:
        if all((span.newest or 0) < self.horizon for span in entry.spans):
            return entry
        return with_newest_before(entry, self.horizon)

    def _reach(self, time: int, read_at: float) -> None:
        if (time := min(time, int(read_at))) > self.newest:
            self.newest, self.delay, self.began = time, read_at - time, self.began or time

    def _take_entry(self, entry: Entry) -> Entry:
        """Note an entry, and give it back without the rows that have been applied before."""
        is_after_loss, self.has_skipped = self.has_skipped, False
        if entry.source != self.source:  # A new input counts its offsets from 0.
            self.source, self.partitions, self.inputs = entry.source, 0, {}
        self.partitions = max(self.partitions, entry.partitions)
        self.read_at = max(self.read_at, entry.read_at)
        self.fed_at = self.read_at if entry.rows else self.fed_at
        for span in entry.spans:
            self._reach(span.newest or 0, entry.read_at)
        applied = {}
        for span in entry.spans:
            partition = self.inputs.get(span.partition)
            if partition is None:
                partition = self.inputs[span.partition] = InputPartition(span.first, entry.read_at)
                partition.newest_before_silence = self.newest
                is_after_loss |= span.follows_loss
            is_after_loss |= span.first > partition.next
            if span.first < partition.next:
                applied[span.partition] = partition.next
            if span.next >= partition.next:
                self._note(partition, span, entry.read_at)
        if is_after_loss:
            self.lost_until = max(self.lost_until, int(entry.read_at) + MAX_SECONDS_AHEAD + 1)
        return without_offsets_before(entry, applied) if applied else entry

    def _note(self, partition: InputPartition, span: Span, read_at: float) -> None:
        # A gap between reports may be an outage that silenced the producers too.
        partition.silence += min(max(0, read_at - partition.reported_at), 2 * REPORT_EVERY)
        partition.next, partition.reported_at = span.next, read_at
        partition.caught_up = span.caught_up
        if span.newest is not None:
            partition.newest = max(partition.newest, min(span.newest, int(read_at)))
            partition.watermark = partition.newest - self.lateness
        elif not span.caught_up or partition.silence < self.idle_after:
            return
        elif partition.newest_before_silence:
            # An idle partition vouches only for the time up to its silence, since a backfill that
            # reached the others later may still be on its way here.
            partition.watermark = partition.newest_before_silence + 1
        partition.silence, partition.newest_before_silence = 0, self.newest
