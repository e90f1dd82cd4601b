"""What a window hands out: copies, which stay valid while it moves on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from riftwatch.detectors.graph import Graph, link_pairs, pair_graph, ranked
from riftwatch.schemas.arrays import Int32s, Int64s, UInt8s, UInt64s


@dataclass(frozen=True)
class LayerTotals:
    events: int
    party_weights: Int64s  # from each party to each, with the unaligned in row and column 0


@dataclass(frozen=True)
class TopicLinks:
    """A copy of each topic's links, as `pair_graph` takes them."""

    table: UInt64s
    pairs: Int64s
    spans: dict[str, slice]  # of `pairs`

    @classmethod
    def of(cls, accounts: UInt64s, ends: Mapping[str, tuple[Int32s, Int32s]]) -> "TopicLinks":
        """From each topic's sources and targets, which index `accounts`."""
        table, ranks = ranked(accounts)
        pairs = [link_pairs(sources, targets, ranks) for sources, targets in ends.values()]
        bounds = pairwise(accumulate(map(len, pairs), initial=0))
        spans = {topic: slice(*bound) for topic, bound in zip(ends, bounds, strict=True)}
        return cls(table, np.concatenate(pairs), spans)

    @classmethod
    def none(cls) -> "TopicLinks":
        return cls(np.empty(0, np.uint64), np.empty(0, np.int64), {})

    def graph(self, topic: str) -> Graph:
        return pair_graph(self.pairs[self.spans.get(topic, slice(0))].copy(), self.table)

    def into_graph(self) -> Graph:
        """The graph of all the links, made in their own memory. No links are left afterwards."""
        self.spans.clear()
        return pair_graph(self.pairs, self.table)


@dataclass(frozen=True)
class Interactions:
    """Directed events between two different accounts, one entry each, in no order."""

    accounts: UInt64s  # the pseudonyms that `members`, `sources` and `targets` index
    members: Int32s  # in the roster's order
    layer_names: tuple[str, ...]
    topic_names: tuple[str, ...]
    sources: Int32s
    targets: Int32s
    layers: UInt8s
    topics: UInt8s  # NO_CODE for none
    is_whole: bool  # or else only those between two roster accounts
