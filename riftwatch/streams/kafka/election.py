"""One election's monitor, driven by its log. Nothing here talks to Kafka."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from riftwatch.engine.monitor import Monitor
from riftwatch.schemas.arrays import Arrays, nest, unnest
from riftwatch.schemas.catalogue import pipeline
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import seconds
from riftwatch.streams.kafka import log
from riftwatch.streams.kafka.progress import Progress
from riftwatch.streams.kafka.topics import RETENTION_MARGIN, reach
from riftwatch.streams.keys import fingerprint


class Election:
    def __init__(self, name: str, settings: Settings, roster: Roster, key: bytes) -> None:
        self.name = name
        self.monitor = Monitor(msgspec.structs.replace(settings, election=name), roster, key=key)
        self.progress = Progress(seconds(settings.lateness), seconds(settings.kafka.idle_after))
        self.position = 0  # in the log
        self.events = 0  # applied by this process
        self._reach = reach(settings)
        self._fingerprint = fingerprint(key)
        self._has_skipped = False

    def apply(self, messages: Sequence[bytes], first: int, next: int) -> None:
        """Take the log's messages from offset `first` to before `next`, and move the clock."""
        self._has_skipped |= first > self.position
        fresh = []
        for entry in filter(None, map(log.decode, messages)):
            if entry.fingerprint != self._fingerprint:
                raise InputError(f"the log of {self.name} was written with another pseudonym key")
            if self._has_skipped:
                self.progress.lose_everything_before(entry)
                self._has_skipped = False
            fresh.append(self.progress.take(entry))
        self.position = next
        batch = log.merged(fresh)
        self.monitor.add(batch)
        self.events += len(batch)
        self.progress.settle()
        if self.progress.settled is not None:
            self.monitor.advance(self.progress.time, settled=self.progress.settled)

    @property
    def has_expired(self) -> bool:
        """The clock stops with the events, so the window would outlive its log and never empty."""
        silence = self.progress.read_at - self.progress.fed_at
        return bool(self.progress.fed_at) and silence > self._reach + RETENTION_MARGIN

    def samples(self) -> Iterator[Sample]:
        lost_until = self.progress.lost_until
        is_short = (
            lost_until and lost_until > (self.monitor.time or self.progress.read_at) - self._reach
        )
        yield pipeline.WINDOW_COMPLETE.sample(0 if is_short or self._has_skipped else 1, self.name)
        if self.progress.newest:
            yield pipeline.LAST_EVENT_TIME.sample(self.progress.newest, self.name)
        if self.progress.settled is not None:
            yield pipeline.SETTLED_TIME.sample(self.progress.settled, self.name)
        for reason, count in self.monitor.dropped.items():
            yield pipeline.EVENTS_DROPPED.sample(count, self.name, reason)

    def state(self) -> Arrays:
        place = msgspec.json.encode((self.position, self._has_skipped, self.progress))
        return {"place": np.frombuffer(place, np.uint8), **nest("monitor", self.monitor.state())}

    def load_state(self, state: Arrays) -> None:
        self.position, self._has_skipped, self.progress = msgspec.json.decode(
            state["place"].tobytes(), type=tuple[int, bool, Progress]
        )
        self.monitor.load_state(unnest("monitor", state))
