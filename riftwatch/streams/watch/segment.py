"""Reposts of one day, packed for the many passes that recount them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riftwatch.detectors.spikes.buckets import PER_DAY
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s

# Buckets count from 1970. A topic is a number in `History.topics`.
REPOST = np.dtype(
    [("source", "<u8"), ("target", "<u8"), ("post", "<u8"), ("bucket", "<i4"), ("topic", "<i4")]
)


class Segment(NamedTuple):
    """In order of topic. Accounts are places in `accounts`, and posts in `posts`."""

    accounts: UInt64s
    posts: UInt64s
    sources: Int32s
    targets: Int32s
    buckets: Int32s
    reposted: NDArray[np.unsignedinteger[Any]]
    starts: Int64s  # of each topic's rows, and then their end

    @classmethod
    def of(cls, reposts: Records) -> "Segment":
        # Narrow numbers get a radix sort.
        order = np.argsort(_narrow(reposts["topic"]), kind="stable")
        ends = np.concatenate([reposts["source"][order], reposts["target"][order]])
        accounts, places = np.unique(ends, return_inverse=True)
        sources, targets = np.split(places.astype(np.int32), 2)
        posts = np.unique(reposts["post"])
        reposted = _narrow(np.searchsorted(posts, reposts["post"]))[order]
        starts = np.append(0, np.cumsum(np.bincount(reposts["topic"])))
        return cls(accounts, posts, sources, targets, reposts["bucket"][order], reposted, starts)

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
        reposts["post"], reposts["bucket"] = self.posts[self.reposted[rows]], self.buckets[rows]
        reposts["topic"] = topics[rows]
        return reposts


def _narrow(numbers: Int32s | Int64s) -> NDArray[np.unsignedinteger[Any]]:
    return numbers.astype(np.min_scalar_type(numbers.max()))
