"""What a window hands out: copies, which stay valid while it moves on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from threading import Lock

import numpy as np

from riftwatch.detectors.graph import Graph, link_pairs, pair_graph, rank_pairs, ranked
from riftwatch.schemas.arrays import Int16s, Int32s, Int64s, UInt64s
from riftwatch.schemas.events import ALL_TOPICS, TOPIC_SEPARATOR

_SetSpan = tuple[list[str], slice]  # some topics, and the links of the events that have just those
# Two topics that share under this much of the smaller one are compared as they are.
_NEGLIGIBLE = 0.02
_MOST_GROUPS = 4
_RANKING = Lock()  # Topics are fitted in several threads.


@dataclass(frozen=True)
class LayerTotals:
    events: int
    party_weights: Int64s  # from each party to each, with the unaligned in row and column 0


@dataclass(frozen=True)
class WindowTotals:
    """What a snapshot needs of the window [end - length, end)."""

    end: int
    length: int
    since: int | None  # the first event since the window was last empty
    layers: dict[str, LayerTotals]
    active_members: int


def apart_from(name: str) -> tuple[str, list[str]]:
    """A graph's topic, and the other topics whose posts it leaves out. Most leave out none."""
    topic, *others = name.split(TOPIC_SEPARATOR)
    return topic, others


def is_apart(name: str) -> bool:
    return TOPIC_SEPARATOR in name


@dataclass(eq=False)
class TopicLinks:
    """A copy of each topic's links. A pair holds two indices into `table`.

    The first use sorts the table and ranks the pairs, as `pair_graph` takes them. That takes as
    long as copying them, and need not hold up the window.
    """

    table: UInt64s
    pairs: Int64s
    spans: dict[str, list[slice]]  # of `pairs`, by the names that `apart_from` reads
    is_ranked: bool = False

    @classmethod
    def of(cls, accounts: UInt64s, ends: Mapping[str, tuple[Int32s, Int32s]]) -> "TopicLinks":
        """From each topic's sources and targets, which index `accounts`."""
        pairs = [link_pairs(sources, targets) for sources, targets in ends.values()]
        bounds = pairwise(accumulate(map(len, pairs), initial=0))
        spans = {topic: [slice(*bound)] for topic, bound in zip(ends, bounds, strict=True)}
        return cls(accounts, np.concatenate(pairs), spans)

    @classmethod
    def of_sets(cls, table: UInt64s, pairs: Int64s, sets: Sequence[_SetSpan]) -> "TopicLinks":
        """From pairs that are grouped by their events' sets of topics."""
        by_topic: dict[str, list[_SetSpan]] = {}
        for topics, span in sets:
            for topic in topics:
                by_topic.setdefault(topic, []).append((topics, span))
        spans = {ALL_TOPICS: [slice(0, len(pairs))]} if sets else {}
        spans |= {topic: [span for _, span in own] for topic, own in by_topic.items()}
        sizes = {topic: _size(spans[topic]) for topic in by_topic}
        for topic, own in by_topic.items():
            for others in _overlapping(topic, own, sizes):
                kept = [span for topics, span in own if set(others).isdisjoint(topics)]
                spans[TOPIC_SEPARATOR.join([topic, *others])] = kept
        return cls(table, pairs, spans)

    @classmethod
    def none(cls) -> "TopicLinks":
        return cls(np.empty(0, np.uint64), np.empty(0, np.int64), {})

    @property
    def topics(self) -> list[str]:
        return sorted(name for name in self.spans if not is_apart(name))

    def pairs_of(self, name: str) -> Int64s:
        self._rank()
        return np.concatenate([self.pairs[span] for span in self.spans.get(name) or [slice(0)]])

    def graph(self, name: str) -> Graph:
        return pair_graph(self.pairs_of(name), self.table)

    def into_graph(self) -> Graph:
        """The graph of all the links, made in their own memory. No links are left afterwards."""
        self._rank()
        self.spans.clear()
        return pair_graph(self.pairs, self.table)

    def _rank(self) -> None:
        with _RANKING:
            if not self.is_ranked:
                self.table, ranks = ranked(self.table)
                rank_pairs(self.pairs, ranks)
                self.is_ranked = True


def _overlapping(topic: str, sets: list[_SetSpan], sizes: Mapping[str, int]) -> list[list[str]]:
    """The topics that share posts with this one, in groups that each get a graph without them.

    A shared post puts the same links in two graphs, which would make any two topics look aligned.
    A graph for every pair would cost the square of the topics, so many are dealt into a few groups.
    """
    shared: Counter[str] = Counter()
    for topics, span in sets:
        shared.update(dict.fromkeys({*topics} - {topic}, span.stop - span.start))
    others = [o for o in sorted(shared) if shared[o] >= _NEGLIGIBLE * min(sizes[topic], sizes[o])]
    # One that holds most of this topic would leave too little for the rest of its group.
    large = [other for other in others if 2 * shared[other] > sizes[topic]]
    small = [other for other in others if other not in large]
    dealt = [small[first::_MOST_GROUPS] for first in range(min(len(small), _MOST_GROUPS))]
    return [[other] for other in large] + dealt


def _size(spans: list[slice]) -> int:
    return sum(span.stop - span.start for span in spans)


@dataclass(frozen=True)
class Interactions:
    """Directed events between two different accounts, one entry each, in no order."""

    accounts: UInt64s  # the pseudonyms that `members`, `sources` and `targets` index
    members: Int32s  # in the roster's order
    layer_names: tuple[str, ...]
    topic_sets: tuple[str, ...]
    sources: Int32s
    targets: Int32s
    layers: Int16s
    topics: Int16s  # indices into `topic_sets`, or NO_CODE
    is_whole: bool  # or else only those between two roster accounts
