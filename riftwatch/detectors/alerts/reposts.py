"""The recent reposts, as detectors read them. Time is counted in buckets of five minutes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.times import DAY, HOUR, MINUTE

BUCKET = 5 * MINUTE
PER_HOUR = HOUR // BUCKET
PER_DAY = DAY // BUCKET
HISTORY_DAYS = 21
LONGEST_SPIKE_DAYS = 7

# Buckets count from 1970. A topic is a number in `Reposts.topics`.
REPOST = np.dtype(
    [("source", "<u8"), ("target", "<u8"), ("post", "<u8"), ("bucket", "<i4"), ("topic", "<i4")]
)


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

    @classmethod
    def of(cls, reposts: Records) -> "Segment":
        # Narrow numbers get a radix sort.
        narrow = reposts["topic"].astype(np.min_scalar_type(reposts["topic"].max()))
        order = np.argsort(narrow, kind="stable")
        ends = np.concatenate([reposts["source"][order], reposts["target"][order]])
        accounts, places = np.unique(ends, return_inverse=True)
        sources, targets = np.split(places.astype(np.int32), 2)
        starts = np.append(0, np.cumsum(np.bincount(reposts["topic"])))
        return cls(
            accounts, sources, targets, reposts["bucket"][order], reposts["post"][order], starts
        )

    def rows(self, topic: int | None) -> slice:
        if topic is None:
            return slice(0, len(self.buckets))
        is_here = topic + 1 < len(self.starts)
        return slice(*self.starts[topic : topic + 2].tolist()) if is_here else slice(0, 0)

    def reposts(self, rows: Int64s | slice = slice(None)) -> Records:
        topics = np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))
        reposts = np.empty(len(topics[rows]), REPOST)
        reposts["source"] = self.accounts[self.sources[rows]]
        reposts["target"] = self.accounts[self.targets[rows]]
        reposts["post"] = self.posts[rows] if len(self.posts) else ABSENT
        reposts["bucket"], reposts["topic"] = self.buckets[rows], topics[rows]
        return reposts


@dataclass(eq=False)
class Reposts:
    """The last three weeks. Days count from 1970, and a day's new segments go to its end."""

    topics: dict[str, int] = field(default_factory=dict)
    by_day: dict[int, list[Segment]] = field(default_factory=dict)
    # The text ids of the roster's posts that were reposted on each day, by pseudonym.
    post_names: dict[int, dict[int, str]] = field(default_factory=dict)

    def segments(self, first_day: int, last_day: int) -> Iterator[Segment]:
        for day in range(first_day, last_day + 1):
            yield from self.by_day.get(day, ())

    def rows(self, segment: Segment, topic: str) -> slice:
        if topic == ALL_TOPICS:
            return segment.rows(None)
        return segment.rows(self.topics[topic]) if topic in self.topics else slice(0, 0)

    def seen_before(self, accounts: UInt64s, bucket: int) -> Bools:
        """Whether each of these ascending accounts reposted, or was reposted, before the bucket."""
        day = bucket // PER_DAY
        seen = np.zeros(len(accounts), bool)
        for segment in self.segments(min(self.by_day, default=day), day - 1):
            seen |= places_in(segment.accounts, accounts) >= 0
        for segment in self.segments(day, day):
            earlier = segment.buckets < bucket
            was_active = np.zeros(len(segment.accounts), bool)
            was_active[segment.sources[earlier]] = was_active[segment.targets[earlier]] = True
            seen |= places_in(segment.accounts[was_active], accounts) >= 0
        return seen

    def post_names_since(self, first_day: int) -> dict[int, str]:
        days = (names for day, names in self.post_names.items() if day >= first_day)
        return {post: name for names in days for post, name in names.items()}
