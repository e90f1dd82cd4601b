"""How far an election's log has been applied, and so where its clock and its watermark stand.

All of this follows from the log alone, so a rebuild arrives at the same place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from riftwatch.schemas.batch import Batch
from riftwatch.schemas.limits import MAX_SECONDS_AHEAD
from riftwatch.schemas.log import REPORT_EVERY, Entry, Span, merged, without_offsets_before
from riftwatch.schemas.times import DAY, next_multiple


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

    def take(self, entries: Sequence[Entry], first: int, next: int) -> Batch:
        """Note the log from position `first` up to `next`, and give the events that are new."""
        self.has_skipped |= first > self.position
        self.position = next
        fresh = [self._take_entry(entry) for entry in entries]
        known = [each.watermark for each in self.inputs.values() if each.watermark is not None]
        if self.newest and len(known) >= self.partitions:
            bound = min(*known, int(self.read_at) - self.lateness)
            self.watermark = max(self.watermark or 0, bound)
        return merged(fresh)

    def _take_entry(self, entry: Entry) -> Entry:
        """Note an entry, and give it back without the rows that have been applied before."""
        is_after_loss, self.has_skipped = self.has_skipped, False
        if entry.source != self.source:  # A new input counts its offsets from 0.
            self.source, self.partitions, self.inputs = entry.source, 0, {}
        self.partitions = max(self.partitions, entry.partitions)
        self.read_at = max(self.read_at, entry.read_at)
        self.fed_at = self.read_at if entry.rows else self.fed_at
        for span in entry.spans:
            self.newest = max(self.newest, min(span.newest or 0, int(entry.read_at)))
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
