"""The window itself: what arrives, when it counts, and when it leaves."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from riftwatch.engine.window.accounts import UNALIGNED, Accounts
from riftwatch.engine.window.copies import Interactions, LayerTotals, TopicLinks, WindowTotals
from riftwatch.engine.window.ledger import (
    DUPLICATE,
    FREE,
    ID_OVERUSED,
    Ledger,
    Timeline,
    is_counted,
)
from riftwatch.engine.window.multiplex import Multiplex
from riftwatch.engine.window.vocabulary import NO_CODE, NO_ROOM, TopicSets, Vocabulary, busiest
from riftwatch.schemas.arrays import Bools, Int16s, Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.events import USUAL_LAYERS, topic_set
from riftwatch.schemas.limits import (
    MAX_EVENTS_PER_ID,
    MAX_LAYERS,
    MAX_NAMES,
    MAX_TOPIC_SETS,
    MAX_TOPICS,
)

_PIECE = 1 << 15  # events

TOO_OLD = "older than the window"
REPEATED = "duplicate: the same id, layer and target again, or the same row in another file"
OVERUSED = f"the id is on more than {MAX_EVENTS_PER_ID} events"
TOO_MANY_LAYERS = f"in a layer that is not among the window's {MAX_LAYERS} busiest"
TOO_MANY_TOPICS = f"counted without a topic that is not among the window's {MAX_TOPICS} busiest"
NO_ROOM_FOR_LAYER = f"the window already has {MAX_NAMES:,} layers"
NO_ROOM_FOR_TOPIC = (
    f"counted without a topic: the window already has {MAX_NAMES:,} topics, "
    f"or {MAX_TOPIC_SETS:,} combinations of them"
)


class Added(NamedTuple):
    """What a batch has brought, with names as the window has them."""

    new: Batch
    retagged: Batch  # copies of events that were held before, with just the topics that they add
    earlier: Batch  # copies that are dated before the held event, which a replay would take instead


@dataclass(eq=False)
class Window:
    """Counts the events of [end - length, end). Later ones wait for `move_to`.

    After loading a stored window, call `set_parties`.
    """

    length: int
    layer_codes: Vocabulary
    topic_codes: TopicSets
    topic_layer: int | None  # the code of the layer that makes the topic graphs, if any does
    end: int = 0
    since: int | None = None  # the first event since the window was last empty
    accounts: Accounts = field(default_factory=Accounts.empty)
    members: Int32s = field(default_factory=lambda: np.empty(0, np.int32))  # the roster's accounts
    ledger: Ledger = field(default_factory=Ledger.empty)
    entering: Timeline = field(default_factory=Timeline)  # the events that wait for the clock
    leaving: Timeline = field(default_factory=Timeline)  # all events, each until it expires
    graph: Multiplex = field(default_factory=Multiplex)

    @classmethod
    def empty(cls, length: int, topic_layer: str | None, topics: Iterable[str] = ()) -> "Window":
        layers = Vocabulary.of(MAX_NAMES, [*USUAL_LAYERS, topic_layer or "repost"])
        code = layers.names.index(topic_layer) if topic_layer else None
        return cls(length, layers, TopicSets.of(MAX_TOPIC_SETS, topics), code)

    def __post_init__(self) -> None:
        self.dropped: Counter[str] = Counter()

    @property
    def changes(self) -> int:
        """Goes up whenever the graph changes."""
        return self.graph.changes

    def first_waiting(self) -> int | None:
        """The time of the earliest event that is still ahead of the clock."""
        return self.entering.earliest()

    def add(self, batch: Batch) -> Added:
        """Take events in any order."""
        recent = batch.rows["time"] >= max(self.end - self.length, 0)
        rows = self._keep(batch.rows, recent, TOO_OLD)
        layers = self.layer_codes.encode(batch.layers, rows["layer"])
        has_room = layers != NO_ROOM
        rows, layers = self._keep(rows, has_room, NO_ROOM_FOR_LAYER), layers[has_room]
        topics = self.topic_codes.encode(batch.topics, rows["topic"])
        lacking = self.topic_codes.lack_a_topic(batch.topics, rows["topic"])
        self._note(lacking | (topics == NO_ROOM), NO_ROOM_FOR_TOPIC)
        topics[topics == NO_ROOM] = NO_CODE

        sources = self.accounts.acquire(rows["source"])
        targets = self.accounts.acquire(rows["target"])
        times = rows["time"].copy()
        slots, originals = self.ledger.store(
            rows["id"].copy(), times, sources, targets, layers, topics
        )
        stored = slots >= 0
        self._note(slots == DUPLICATE, REPEATED)
        self._note(slots == ID_OVERUSED, OVERUSED)
        self.accounts.release(np.concatenate([sources[~stored], targets[~stored]]))
        self.layer_codes.count(layers[stored], +1)
        self.topic_codes.count(topics[stored], +1)
        layer_names = tuple(self.layer_codes.names)
        copies = np.flatnonzero((slots == DUPLICATE) & (topics != NO_CODE))
        gained, gains = self._unite_topics(originals[copies], topics[copies])
        retagged = rows.take(copies)
        retagged["layer"], retagged["topic"] = layers[copies], gained
        retagged = retagged[(gained != NO_CODE) & ~np.isin(originals[copies], slots)]
        self._release_codes()
        repeats = np.flatnonzero(slots == DUPLICATE)
        earlier = repeats[times[repeats] < self.ledger.rows["time"][originals[repeats]]]

        is_early = stored & (times >= self.end)
        self.leaving.add(self.ledger, slots[stored], times[stored])
        self.entering.add(self.ledger, slots[is_early], times[is_early])
        self._admit(slots[stored & ~is_early])
        new = rows.compress(stored)
        new["layer"] = layers[stored]
        new["topic"] = self.ledger.rows["topic"][slots[stored]]
        return Added(
            Batch(new, layer_names, tuple(self.topic_codes.names), batch.post_names),
            Batch(retagged, layer_names, gains, batch.post_names),
            replace(batch, rows=rows.take(earlier)),
        )

    def move_to(self, end: int) -> None:
        """Move the window's end forward."""
        old_end, self.end = self.end, max(self.end, end)
        self._admit(self.entering.take(self.ledger, old_end, self.end))
        expired = self.leaving.take(self.ledger, 0, self.end - self.length)
        if not len(expired):
            return
        events = self.ledger.discard(expired)
        self.graph.count(self.accounts, events.compress(is_counted(events)), -1)
        self.accounts.release(np.concatenate([events["source"], events["target"]]))
        self.layer_codes.count(events["layer"], -1)
        self.topic_codes.count(events["topic"], -1)
        self._release_codes()
        if (earliest := self.leaving.earliest()) is None or earliest >= self.end:
            self.since = None

    def set_parties(self, members: UInt64s, parties: Int64s) -> None:
        """Give each roster account its party, numbered from 1, or UNALIGNED."""
        self.accounts.rows["party"][self.members] = UNALIGNED
        self.accounts.release(self.members)
        self.members = self.accounts.acquire(members)
        self.accounts.rows["party"][self.members] = parties
        self._reweigh(int(parties.max(initial=0)))

    def erase(self, pseudonyms: UInt64s) -> None:
        """Take out every event of these accounts, and the accounts themselves."""
        doomed = np.isin(self.accounts.pseudonyms(), pseudonyms)
        rows = self.ledger.rows
        slots = np.flatnonzero(
            (rows["state"] != FREE) & (doomed[rows["source"]] | doomed[rows["target"]])
        )
        events = rows.take(slots)
        self.graph.count(self.accounts, events.compress(is_counted(events)), -1)
        self.accounts.release(np.concatenate([events["source"], events["target"]]))
        self.ledger.blank(slots.astype(np.int32))

    def layers(self) -> dict[str, LayerTotals]:
        """The totals of each layer that has any events, or of the busiest."""
        graph, codes = self.graph, self._busiest_layers()
        if (graph.matrices[codes] < 0).any():
            self._reweigh(graph.party_weights.shape[1] - 1)
        self._note_most(int(graph.events.sum() - graph.events[codes].sum()), TOO_MANY_LAYERS)
        return self._layer_totals(codes)

    def layers_at(self, end: int) -> dict[str, LayerTotals]:
        """What `layers` would give after `move_to(end)`. The window stays as it is."""
        ledger, graph, start, changes = self.ledger, self.graph, end - self.length, self.changes
        entering, victims = ledger.effect(self.entering.peek(ledger, self.end, end))
        entering = entering.compress(entering["time"] >= max(start, 0))
        leaving = ledger.counted(np.union1d(victims, self.leaving.peek(ledger, 0, start)))
        graph.count(self.accounts, entering, +1)
        graph.count(self.accounts, leaving, -1)
        # A layer that is new among the busiest gets its matrix only when the window moves.
        layers = self._layer_totals(c for c in self._busiest_layers() if graph.matrices[c] >= 0)
        graph.count(self.accounts, leaving, +1)
        graph.count(self.accounts, entering, -1)
        graph.changes = changes
        return layers

    def totals(self) -> WindowTotals:
        active = int(self.active_members().sum()) if len(self.members) else 0
        return WindowTotals(self.end, self.length, self.since, self.layers(), active)

    def active_members(self) -> Bools:
        """Which roster accounts have an event here, other than those that wait for the clock."""
        waiting, rows = self.entering.peek(self.ledger, self.end), self.ledger.rows
        ends = np.concatenate([rows["source"][waiting], rows["target"][waiting]])
        ends = np.sort(ends[self._is_member()[ends]])
        early = ends.searchsorted(self.members, "right") - ends.searchsorted(self.members)
        # The roster itself is one reference.
        active: Bools = self.accounts.rows["references"][self.members] - early > 1
        return active

    def topic_links(self, declared: Container[str] = ()) -> TopicLinks:
        """The links of each topic, or of those that the settings declare and the busiest."""
        if self.topic_layer is None:
            return TopicLinks.none()
        sets = self.topic_codes
        pairs, by_code = self.ledger.links(self.topic_layer, len(sets.names))
        spans, links = [(sets.topics(code), span) for code, span in by_code.items()], Counter[str]()
        for topics, span in spans:
            links.update(dict.fromkeys(topics, span.stop - span.start))
        kept = busiest(links, declared, MAX_TOPICS)
        lacking = (span for topics, span in spans if not kept.issuperset(topics))
        self._note_most(sum(span.stop - span.start for span in lacking), TOO_MANY_TOPICS)
        spans = [([topic for topic in topics if topic in kept], span) for topics, span in spans]
        return TopicLinks.of_sets(self.accounts.pseudonyms(), pairs, spans)

    def interactions(self, *, whole: bool) -> Interactions:
        rows = self.ledger.rows
        if not whole:
            # Pieces stay in the processor's cache, and numpy widens only their indices.
            is_member, pieces = self._is_member(), np.array_split(rows, len(rows) // _PIECE + 1)
            by_members = (each.compress(is_member[each["source"]]) for each in pieces)
            rows = np.concatenate([each.compress(is_member[each["target"]]) for each in by_members])
        chosen = is_counted(rows) & (rows["source"] != rows["target"])
        chosen &= np.isin(rows["layer"], self._busiest_layers())
        return Interactions(
            self.accounts.pseudonyms(),
            self.members.copy(),
            tuple(self.layer_codes.names),
            tuple(self.topic_codes.names),
            rows["source"][chosen],
            rows["target"][chosen],
            rows["layer"][chosen],
            rows["topic"][chosen],
            whole,
        )

    def _layer_totals(self, codes: Iterable[int]) -> dict[str, LayerTotals]:
        graph = self.graph
        return {
            self.layer_codes.names[code]: LayerTotals(
                int(graph.events[code]), graph.party_weights[graph.matrices[code]].copy()
            )
            for code in codes
        }

    def _busiest_layers(self) -> list[int]:
        """Their codes. This depends on the window's events alone, and not on their order."""
        names, events = self.layer_codes.names, self.graph.events
        codes = {names[code]: code for code in np.flatnonzero(events).tolist()}
        favoured = {*USUAL_LAYERS, names[self.topic_layer or 0]}
        kept = busiest({name: events[code] for name, code in codes.items()}, favoured, MAX_LAYERS)
        return [code for name, code in codes.items() if name in kept]

    def _is_member(self) -> Bools:
        """Whether the account of each number is on the roster."""
        is_member = np.zeros(self.accounts.extent, np.bool_)
        is_member[self.members] = True
        return is_member

    def _reweigh(self, parties: int) -> None:
        rows = self.ledger.rows
        self.graph.reweigh(self.accounts, parties, rows, is_counted(rows), self._busiest_layers())

    def _unite_topics(self, originals: Int32s, topics: Int16s) -> tuple[Int16s, tuple[str, ...]]:
        """Give held events the topics of their copies, as when two searches found one post.

        Returns the topics that each copy has added, as an index into a list of sets, or NO_CODE.
        """
        sets, held = self.topic_codes, self.ledger.rows["topic"]
        gained, gains = np.full(len(topics), NO_CODE, np.int16), dict[str, int]()
        for code in np.unique(topics[held[originals] != topics]).tolist():
            copies = np.flatnonzero(topics == code)
            copies = copies[np.unique(originals[copies], return_index=True)[1]]
            before = held[originals[copies]]
            for old in np.unique(before).tolist():
                which = copies[before == old]
                united = sets.code(topic_set(sets.topics(old) + sets.topics(code)))
                if united == NO_ROOM:
                    self.dropped[NO_ROOM_FOR_TOPIC] += len(which)
                elif united != old:
                    sets.count(held[originals[which]], -1)
                    self.ledger.retag(originals[which], united)
                    sets.count(held[originals[which]], +1)
                    gain = topic_set({*sets.topics(code)} - {*sets.topics(old)})
                    gained[which] = gains.setdefault(gain, len(gains))
                    self.graph.changes += 1
        return gained, tuple(gains)

    def _release_codes(self) -> None:
        self.layer_codes.release()
        self.topic_codes.release()

    def _admit(self, slots: Int32s) -> None:
        if not len(slots):
            return
        counted, deleted = self.ledger.admit(slots)
        self.graph.count(self.accounts, counted, +1)
        self.graph.count(self.accounts, deleted, -1)
        earliest = int(self.ledger.rows["time"][slots].min())
        self.since = earliest if self.since is None else min(self.since, earliest)

    def _keep(self, rows: Records, kept: Bools, reason: str) -> Records:
        self._note(~kept, reason)
        return rows if kept.all() else rows.compress(kept)

    def _note(self, affected: Bools, reason: str) -> None:
        if count := int(np.count_nonzero(affected)):
            self.dropped[reason] += count

    def _note_most(self, count: int, reason: str) -> None:
        """A name may yet earn its place, so this keeps the most that were left out at one time."""
        if count > self.dropped[reason]:
            self.dropped[reason] = count
