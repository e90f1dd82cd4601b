"""Reposts of one day, packed for the many passes that recount them."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.spikes.buckets import PER_DAY
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT

# Buckets count from 1970. A topic is a number in `History.topics`.
REPOST = np.dtype(
    [("source", "<u8"), ("target", "<u8"), ("post", "<u8"), ("bucket", "<i4"), ("topic", "<i4")]
)


class Segment(NamedTuple):
    """In order of topic. Accounts are places in `accounts`."""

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

    @property
    def day(self) -> int:
        return int(self.buckets[0]) // PER_DAY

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
