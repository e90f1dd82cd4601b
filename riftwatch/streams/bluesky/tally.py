"""What a collector tells its operator. It names no account."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from riftwatch.schemas.times import MINUTE, stamp
from riftwatch.streams.bluesky.messages import MICROSECONDS, Decoded, ServerNotice
from riftwatch.streams.bluesky.position import Position

Say = Callable[[str], object]

_FIRST_REPORT_SECONDS = 5


@dataclass
class Tally:
    """Counts what this run has read and kept, and reports it each minute."""

    say: Say
    messages: int = 0
    unreadable: int = 0
    events: int = 0
    with_topic: int = 0
    deletions: int = 0
    _due: float = field(default_factory=lambda: time.monotonic() + _FIRST_REPORT_SECONDS)

    def count_messages(self, batch: list[Decoded]) -> None:
        self.messages += len(batch)
        self.unreadable += sum(1 for m in batch if not isinstance(m, ServerNotice) and m.problem)

    def count_delivered(self, events: pl.DataFrame) -> None:
        deletions = int(events["deleted"].sum())
        self.events += len(events) - deletions
        self.with_topic += events["topic"].count()
        self.deletions += deletions

    def report_if_due(self, position: Position | None) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + MINUTE
        if position is None:
            self.say(str(self))
            return
        reached = position.time_us // MICROSECONDS
        self.say(f"{self} At {stamp(reached)}, {max(0, int(time.time()) - reached):,} s behind.")

    def __str__(self) -> str:
        return (
            f"Read {self.messages:,} messages ({self.unreadable:,} unreadable); kept "
            f"{self.events:,} events ({self.with_topic:,} with a topic) and "
            f"{self.deletions:,} deletions."
        )
