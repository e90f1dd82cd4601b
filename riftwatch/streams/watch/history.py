"""The last three weeks of reposts, kept so that the flow can be recounted for each new elite."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from riftwatch.detectors.matching import places_in
from riftwatch.detectors.spikes.buckets import BUCKET, PER_DAY
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.events import ALL_TOPICS

HISTORY_DAYS = 21
UNTAGGED = 0
# Buckets count from 1970. A topic is a number in `History.topics`.
REPOST = np.dtype(
    [("source", "<u8"), ("target", "<u8"), ("post", "<u8"), ("bucket", "<i4"), ("topic", "<i4")]
)


@dataclass(frozen=True, eq=False)
class Segment:
    """Reposts of one day, in order of topic. Accounts are places in `accounts`."""

    accounts: UInt64s
    sources: Int32s
    targets: Int32s
    buckets: Int32s
    posts: UInt64s
    starts: list[int]  # of each topic's rows, and then their end

    @classmethod
    def of(cls, reposts: Records) -> "Segment":
        # Narrow numbers get a radix sort.
        narrow = reposts["topic"].astype(np.min_scalar_type(reposts["topic"].max()))
        order = np.argsort(narrow, kind="stable")
        ends = np.concatenate([reposts["source"][order], reposts["target"][order]])
        accounts, places = np.unique(ends, return_inverse=True)
        sources, targets = np.split(places.astype(np.int32), 2)
        starts = [0, *np.cumsum(np.bincount(reposts["topic"])).tolist()]
        return cls(
            accounts, sources, targets, reposts["bucket"][order], reposts["post"][order], starts
        )

    def rows(self, topic: int | None) -> slice:
        if topic is None:
            return slice(0, self.starts[-1])
        return (
            slice(*self.starts[topic : topic + 2]) if topic + 1 < len(self.starts) else slice(0, 0)
        )

    def reposts(self, rows: Int64s | slice = slice(None)) -> Records:
        topics = np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))
        reposts = np.empty(len(topics[rows]), REPOST)
        reposts["source"] = self.accounts[self.sources[rows]]
        reposts["target"] = self.accounts[self.targets[rows]]
        reposts["post"], reposts["bucket"] = self.posts[rows], self.buckets[rows]
        reposts["topic"] = topics[rows]
        return reposts


class History:
    """Reposts wait, by day, until `admit` makes segments of them."""

    def __init__(self) -> None:
        self.topics: dict[str, int] = {}
        self._first_day = 0
        self._waiting: defaultdict[int, list[Records]] = defaultdict(list)
        self._segments: dict[int, list[Segment]] = {}
        self._post_names: defaultdict[int, dict[int, str]] = defaultdict(dict)

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        # The last entry serves NO_TOPIC, which is -1.
        numbers = np.full(len(batch.topics) + 1, UNTAGGED, np.int32)
        for index in np.flatnonzero(np.bincount(batch.rows["topic"] + 1)[1:]):
            numbers[index] = self.topics.setdefault(batch.topics[index], len(self.topics) + 1)
        reposts = np.empty(len(batch), REPOST)
        for field in ("source", "target", "post"):
            reposts[field] = batch.rows[field]
        reposts["bucket"] = batch.rows["time"] // BUCKET
        reposts["topic"] = numbers[batch.rows["topic"]]
        self.add_reposts(reposts, batch.post_names)

    def add_reposts(self, reposts: Records, post_names: Mapping[int, str]) -> None:
        days = reposts["bucket"] // PER_DAY
        order = np.argsort(days, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
            if len(rows) and (day := int(days[rows[0]])) >= self._first_day:
                self._waiting[day].append(reposts.take(rows))
                if post_names:
                    named = post_names.keys() & np.unique(reposts["post"][rows]).tolist()
                    self._post_names[day].update((post, post_names[post]) for post in named)

    def post_names(self, first_day: int = 0) -> dict[int, str]:
        """The text ids of the roster's posts that were reposted on that day or later."""
        names: dict[int, str] = {}
        for day, of_day in self._post_names.items():
            if day >= first_day:
                names |= of_day
        return names

    def turn_to(self, today: int) -> None:
        """Drop what is too old, and leave each past day in one segment."""
        self._first_day = today - HISTORY_DAYS
        for days in (self._waiting, self._segments, self._post_names):
            for day in [day for day in days if day < self._first_day]:
                del days[day]
        for day, segments in self._segments.items():
            if len(segments) > 1:
                self._waiting[day] += [segment.reposts() for segment in segments]
                segments.clear()
        self.admit(today - 1)

    def admit(self, today: int) -> list[Segment]:
        """Make segments of all that waits up to the end of today, and give the new ones."""
        admitted = []
        for day in range(self._first_day, today + 1):
            if day in self._waiting:
                admitted.append(Segment.of(np.concatenate(self._waiting.pop(day))))
                self._segments.setdefault(day, []).append(admitted[-1])
        return admitted

    def segments(self, first_day: int, last_day: int) -> Iterator[Segment]:
        for day in range(first_day, last_day + 1):
            yield from self._segments.get(day, ())

    def rows(self, segment: Segment, topic: str) -> slice:
        if topic == ALL_TOPICS:
            return segment.rows(None)
        return segment.rows(self.topics[topic]) if topic in self.topics else slice(0, 0)

    def between(self, topic: str, start: int, end: int) -> Records:
        """The topic's admitted reposts in these buckets."""
        parts = [np.empty(0, REPOST)]
        for segment in self.segments(start // PER_DAY, (end - 1) // PER_DAY):
            rows = self.rows(segment, topic)
            inside = (segment.buckets[rows] >= start) & (segment.buckets[rows] < end)
            parts.append(segment.reposts(rows.start + np.flatnonzero(inside)))
        return np.concatenate(parts)

    def seen_before(self, accounts: UInt64s, bucket: int) -> Bools:
        """Whether each of these ascending accounts reposted, or was reposted, before the bucket."""
        day = bucket // PER_DAY
        seen = np.zeros(len(accounts), bool)
        for segment in self.segments(self._first_day, day - 1):
            seen |= places_in(segment.accounts, accounts) >= 0
        for segment in self.segments(day, day):
            earlier = segment.buckets < bucket
            was_active = np.zeros(len(segment.accounts), bool)
            was_active[segment.sources[earlier]] = was_active[segment.targets[earlier]] = True
            seen |= places_in(segment.accounts[was_active], accounts) >= 0
        return seen

    def everything(self) -> Records:
        admitted = [each.reposts() for segments in self._segments.values() for each in segments]
        waiting = [reposts for parts in self._waiting.values() for reposts in parts]
        return np.concatenate([np.empty(0, REPOST), *admitted, *waiting])

    def forget(self, accounts: UInt64s) -> None:
        reposts = self.everything()
        erased = np.isin(reposts["source"], accounts) | np.isin(reposts["target"], accounts)
        names = self.post_names()
        for days in (self._waiting, self._segments, self._post_names):
            days.clear()
        self.add_reposts(reposts[~erased], names)
