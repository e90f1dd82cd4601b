"""How far an election's input has been read, and so where its clock stands.

All of this follows from the log alone, so a rebuild arrives at the same place.
"""

import msgspec

from riftwatch.schemas.limits import MAX_SECONDS_AHEAD
from riftwatch.schemas.times import DAY, next_multiple
from riftwatch.streams.kafka.log import Entry, Span, without_offsets_before

# Intake reports at least this often, in seconds, on a partition where nothing happens.
REPORT_EVERY = 2


class Input(msgspec.Struct):
    """One partition of the events topic."""

    next: int  # the offsets before this one have been applied
    reported_at: float
    caught_up: bool = False
    newest: int = 0  # event time
    promise: int | None = None  # no earlier event is expected from here
    silence: float = 0  # seconds
    newest_before_silence: int = 0  # among all partitions


class Progress(msgspec.Struct):
    lateness: int
    idle_after: int
    source: str = ""
    partitions: int = 0
    inputs: dict[int, Input] = {}
    read_at: float = 0
    fed_at: float = 0  # the `read_at` of the last entry with events
    newest: int = 0
    settled: int | None = None  # unknown until every partition has had its say
    lost_until: int = 0  # events before this time may be missing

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

    def lose_everything_before(self, entry: Entry) -> None:
        self.lost_until = max(self.lost_until, int(entry.read_at) + MAX_SECONDS_AHEAD + 1)

    def take(self, entry: Entry) -> Entry:
        """Note an entry, and give it back without the rows that have been applied before."""
        if entry.source != self.source:  # a new topic counts its offsets from 0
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
                partition = self.inputs[span.partition] = Input(span.first, entry.read_at)
                partition.newest_before_silence = self.newest
                if span.follows_loss:
                    self.lose_everything_before(entry)
            if span.first > partition.next:
                self.lose_everything_before(entry)
            elif span.first < partition.next:
                applied[span.partition] = partition.next
            if span.next >= partition.next:
                self._note(partition, span, entry.read_at)
        return without_offsets_before(entry, applied) if applied else entry

    def settle(self) -> None:
        """Move `settled` up to what every partition promises."""
        promises = [each.promise for each in self.inputs.values() if each.promise is not None]
        if self.newest and len(promises) >= self.partitions:
            bound = min(*promises, int(self.read_at) - self.lateness)
            self.settled = max(self.settled or 0, bound)

    def _note(self, partition: Input, span: Span, read_at: float) -> None:
        # A gap between reports may be an outage that silenced the producers too.
        partition.silence += min(max(0, read_at - partition.reported_at), 2 * REPORT_EVERY)
        partition.next, partition.reported_at = span.next, read_at
        partition.caught_up = span.caught_up
        if span.newest is not None:
            partition.newest = max(partition.newest, min(span.newest, int(read_at)))
            partition.promise = partition.newest - self.lateness
        elif not span.caught_up or partition.silence < self.idle_after:
            return
        elif partition.newest_before_silence:
            # It has stayed empty since then. What came elsewhere later may yet be matched here.
            partition.promise = partition.newest_before_silence + 1
        partition.silence, partition.newest_before_silence = 0, self.newest
