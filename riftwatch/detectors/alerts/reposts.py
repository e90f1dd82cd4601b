"""The recent reposts, as detectors read them. Time is counted in buckets of five minutes."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.accounts import is_among, numbered, places_in
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt16s, UInt64s
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.events import ALL_TOPICS, TOPIC_SEPARATOR, topics_in
from riftwatch.schemas.times import DAY, HOUR, MINUTE

BUCKET = 5 * MINUTE
PER_HOUR = HOUR // BUCKET
PER_DAY = DAY // BUCKET
HISTORY_DAYS = 21
LONGEST_SPIKE_DAYS = 7

# A set of topics that starts with this is for second copies of reposts, which are not in `all`.
AGAIN = TOPIC_SEPARATOR

Rows = slice | Int64s

# Buckets count from 1970. `topic` is the number of a set of topics, in `Reposts.topics`.
REPOST = np.dtype(
    [
        *(("source", "<u8"), ("target", "<u8"), ("post", "<u8")),
        *(("bucket", "<i4"), ("topic", "<i4"), ("second", "<u2")),
    ]
)


def ranges(starts: Int64s, ends: Int64s) -> Int64s:
    """The numbers from each start up to its end."""
    sizes = ends - starts
    numbers: Int64s = np.arange(sizes.sum()) + (ends - sizes.cumsum()).repeat(sizes)
    return numbers


class Segment(NamedTuple):
    """Reposts of one day in order of topic, packed for the many passes that recount them.

    `sources` and `targets` are places in `accounts`.
    """

    accounts: UInt64s
    sources: Int32s
    targets: Int32s
    buckets: Int32s
    posts: UInt64s  # empty once they are of no more use
    starts: Int64s  # of each topic's rows, and then their end
    seconds: UInt16s  # into the bucket

    @classmethod
    def of(cls, reposts: Records) -> "Segment":
        # Narrow numbers get a radix sort.
        narrow = reposts["topic"].astype(np.min_scalar_type(reposts["topic"].max()))
        order = np.argsort(narrow, kind="stable")
        accounts, places = numbered(np.concatenate([reposts["source"], reposts["target"]]))
        sources, targets = places.reshape(2, -1).take(order, axis=1)
        starts = np.append(0, np.cumsum(np.bincount(reposts["topic"])))
        buckets, posts, seconds = (
            reposts[name].take(order) for name in ("bucket", "post", "second")
        )
        return cls(accounts, sources, targets, buckets, posts, starts, seconds)

    def rows(self, numbers: Int64s) -> Rows:
        """The rows of these ascending sets of topics: if it can be, a slice, which is no copy."""
        if len(numbers) and numbers.item(-1) - numbers.item(0) < len(numbers):
            first, last = numbers.item(0), numbers.item(-1) + 1
            return slice(*self.starts.take((first, last), mode="clip").tolist())
        numbers = numbers[numbers + 1 < len(self.starts)]
        starts, ends = self.starts[numbers], self.starts[numbers + 1]
        starts, ends = starts[starts < ends], ends[starts < ends]
        if (starts[1:] == ends[:-1]).all():
            return slice(starts[0], ends[-1]) if len(starts) else slice(0, 0)
        return ranges(starts, ends)

    def topics(self, rows: Int64s) -> Int32s:
        """The number of each row's set of topics. The rows ascend."""
        sizes = np.diff(rows.searchsorted(self.starts))
        return np.arange(len(sizes), dtype=np.int32).repeat(sizes)

    def active(self, rows: Int64s) -> UInt64s:
        """The accounts at either end of these rows, ascending."""
        if len(rows) == len(self.buckets):
            return self.accounts
        is_active = np.zeros(len(self.accounts), np.bool_)
        is_active[self.sources.take(rows)] = is_active[self.targets.take(rows)] = True
        return self.accounts.compress(is_active)

    def reposts(self, rows: Int64s | None = None) -> Records:
        rows = np.arange(len(self.buckets)) if rows is None else rows
        reposts = np.empty(len(rows), REPOST)
        reposts["source"] = self.accounts[self.sources[rows]]
        reposts["target"] = self.accounts[self.targets[rows]]
        reposts["post"] = self.posts[rows] if len(self.posts) else ABSENT
        reposts["bucket"], reposts["topic"] = self.buckets[rows], self.topics(rows)
        reposts["second"] = self.seconds[rows]
        return reposts


@dataclass(eq=False)
class Reposts:
    """The last three weeks. Days count from 1970, and a day's new segments go to its end."""

    topics: dict[str, int] = field(default_factory=dict)
    by_day: dict[int, list[Segment]] = field(default_factory=dict)
    # The text ids of the roster's posts that were reposted on each day, by pseudonym.
    post_names: dict[int, dict[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._numbers: dict[str, Int64s] = {}
        for name, number in {"": 0, **self.topics}.items():
            self._index(name, number)

    def number(self, topic_set: str) -> int:
        """The number of a set of topics, which is above 0. Reposts without a topic have 0."""
        if topic_set not in self.topics:
            self._index(topic_set, self.topics.setdefault(topic_set, len(self.topics) + 1))
        return self.topics[topic_set]

    def numbers(self, topic: str) -> Int64s:
        """The numbers of the sets that hold this topic, ascending."""
        return self._numbers.get(topic, np.empty(0, np.int64))

    def names(self) -> list[str]:
        """Every topic that has been seen, and `all`."""
        return sorted(self._numbers.keys() - {""})

    def segments(self, first_day: int, last_day: int) -> Iterator[Segment]:
        for day in range(first_day, last_day + 1):
            yield from self.by_day.get(day, ())

    def rows(self, segment: Segment, topic: str) -> Rows:
        return segment.rows(self.numbers(topic))

    def during(
        self, start: int, end: int, targets: UInt64s | None = None
    ) -> Iterator[tuple[Segment, Int64s]]:
        """The rows that hold each repost in these buckets once; or of the ascending `targets`."""
        for segment in self.segments(start // PER_DAY, (end - 1) // PER_DAY):
            chosen = (segment.buckets >= start) & (segment.buckets < end)
            if not chosen.any():
                continue
            if targets is not None:
                chosen &= is_among(segment.accounts, targets).take(segment.targets)
            in_all = np.zeros_like(chosen)
            in_all[self.rows(segment, ALL_TOPICS)] = True
            if len(rows := np.flatnonzero(chosen & in_all)):
                yield segment, rows

    def between(self, start: int, end: int, targets: UInt64s | None = None) -> Records:
        """The reposts that `during` finds, in no order."""
        parts = [segment.reposts(rows) for segment, rows in self.during(start, end, targets)]
        return np.concatenate(parts) if parts else np.empty(0, REPOST)

    def any_between(self, start: int, end: int) -> bool:
        return any(self.during(start, end))

    def counts(self, start: int, end: int) -> Int64s:
        """The number of reposts in each of these buckets."""
        counts = np.zeros(end - start, np.int64)
        for segment, rows in self.during(start, end):
            counts += np.bincount(segment.buckets[rows] - start, minlength=len(counts))
        return counts

    def seen_before(self, accounts: UInt64s, bucket: int) -> Bools:
        """Whether each of these ascending accounts reposted, or was reposted, before the bucket."""
        day, unseen = bucket // PER_DAY, np.arange(len(accounts))
        for segment in self.segments(min(self.by_day, default=day), day):
            is_earlier = segment.buckets < bucket
            known = segment.accounts
            if not is_earlier.all():
                known = segment.active(np.flatnonzero(is_earlier))
            unseen = unseen[places_in(known, accounts[unseen]) < 0]
        seen = np.ones(len(accounts), np.bool_)
        seen[unseen] = False
        return seen

    def post_names_since(self, first_day: int) -> Mapping[int, str]:
        return ChainMap(*(names for day, names in self.post_names.items() if day >= first_day))

    def _index(self, topic_set: str, number: int) -> None:
        for topic in topics_in(topic_set) + [ALL_TOPICS] * (not topic_set.startswith(AGAIN)):
            self._numbers[topic] = np.append(self.numbers(topic), number)
