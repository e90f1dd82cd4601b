"""The window itself: what arrives, when it counts, and when it leaves."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from riftwatch.detectors.graph import ranked
from riftwatch.engine.window.accounts import UNALIGNED, Accounts
from riftwatch.engine.window.copies import Interactions, LayerTotals, TopicLinks
from riftwatch.engine.window.ledger import (
    DUPLICATE,
    FREE,
    ID_OVERUSED,
    Ledger,
    Timeline,
    is_counted,
)
from riftwatch.engine.window.multiplex import Multiplex
from riftwatch.engine.window.slots import SlotTable
from riftwatch.engine.window.vocabulary import DISPUTED, NO_CODE, NO_ROOM, Vocabulary
from riftwatch.schemas.arrays import Arrays, Bools, Int32s, Int64s, Records, UInt64s, nest, unnest
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.events import ALL_TOPICS, PAIR_LAYERS
from riftwatch.schemas.limits import MAX_EVENTS_PER_ID, MAX_LAYERS, MAX_TOPICS

TOO_OLD = "older than the window"
REPEATED = "duplicate: the same id, layer and target again"
OVERUSED = f"the id is on more than {MAX_EVENTS_PER_ID} events"
TOO_MANY_LAYERS = f"the window already has {MAX_LAYERS} layers"
TOO_MANY_TOPICS = f"counted without its topic: the window already has {MAX_TOPICS} topics"


class Window:
    """Counts the events of [end - length, end). Later ones wait for `move_to`.

    `topic_layer` is the layer that makes the topic graphs, or None for no graphs.
    """

    def __init__(self, length: int, topic_layer: str | None, topics: Iterable[str] = ()) -> None:
        self.length = length
        self.end = 0
        self.since: int | None = None  # the first event since the window was last empty
        self.dropped: Counter[str] = Counter()
        self._accounts = Accounts()
        self._members = np.empty(0, np.int32)
        self._ledger = Ledger()
        self._waiting, self._held = Timeline(self._ledger), Timeline(self._ledger)
        self._layers = Vocabulary(MAX_LAYERS, [*sorted(PAIR_LAYERS), topic_layer or "repost"])
        self._topics = Vocabulary(MAX_TOPICS, topics)
        self._graph = Multiplex(self._accounts, self._layers)
        self._topic_layer = self._layers.names.index(topic_layer) if topic_layer else None

    @property
    def changes(self) -> int:
        """Goes up whenever the graph changes."""
        return self._graph.changes

    def first_waiting(self) -> int | None:
        """The time of the earliest event that is still ahead of the clock."""
        return self._waiting.earliest()

    def add(self, batch: Batch) -> Batch:
        """Take events in any order. Gives back the new ones, with names as the window has them."""
        recent = batch.rows["time"] >= max(self.end - self.length, 0)
        rows = self._keep(batch.rows, recent, TOO_OLD)
        layers = self._layers.encode(batch.layers, rows["layer"])
        has_room = layers != NO_ROOM
        rows, layers = self._keep(rows, has_room, TOO_MANY_LAYERS), layers[has_room]
        topics = self._topics.encode(batch.topics, rows["topic"])
        self._note(topics == NO_ROOM, TOO_MANY_TOPICS)
        topics[topics == NO_ROOM] = NO_CODE

        sources = self._accounts.acquire(rows["source"])
        targets = self._accounts.acquire(rows["target"])
        times = rows["time"].copy()
        slots, gains = self._ledger.store(
            rows["id"].copy(), times, sources, targets, layers, topics
        )
        stored = slots >= 0
        self._note(slots == DUPLICATE, REPEATED)
        self._note(slots == ID_OVERUSED, OVERUSED)
        self._accounts.release(np.concatenate([sources[~stored], targets[~stored]]))
        self._layers.count(layers[stored], +1)
        self._topics.add_uses(gains)
        self._graph.changes += bool((slots == DUPLICATE).any())  # one may have changed a topic

        is_early = stored & (times >= self.end)
        self._held.add(slots[stored], times[stored])
        self._waiting.add(slots[is_early], times[is_early])
        self._admit(slots[stored & ~is_early])
        new = rows.compress(stored)
        # As a signed byte, NO_CODE is a batch's DELETION and NO_TOPIC.
        new["layer"] = layers[stored].view(np.int8)
        new["topic"] = self._ledger.topics(slots[stored]).view(np.int8)
        return Batch(new, tuple(self._layers.names), tuple(self._topics.names), batch.post_names)

    def move_to(self, end: int) -> None:
        """Move the window's end forward."""
        old_end, self.end = self.end, max(self.end, end)
        self._admit(self._waiting.take(old_end, self.end))
        expired = self._held.take(0, self.end - self.length)
        if not len(expired):
            return
        events = self._ledger.discard(expired)
        self._graph.count(events.compress(is_counted(events)), -1)
        self._accounts.release(np.concatenate([events["source"], events["target"]]))
        self._layers.count(events["layer"], -1)
        self._topics.count(events["topic"], -1)
        if (earliest := self._held.earliest()) is None or earliest >= self.end:
            self.since = None

    def set_parties(self, members: UInt64s, parties: Int64s) -> None:
        """Give each roster account its party, numbered from 1, or UNALIGNED."""
        self._accounts.rows["party"][self._members] = UNALIGNED
        self._accounts.release(self._members)
        self._members = self._accounts.acquire(members)
        self._accounts.rows["party"][self._members] = parties
        rows = self._ledger.rows
        self._graph.reweigh(int(parties.max(initial=0)), rows, is_counted(rows))

    def erase(self, pseudonyms: UInt64s) -> None:
        """Take out every event of these accounts, and the accounts themselves."""
        doomed = np.isin(self._accounts.pseudonyms(), pseudonyms)
        rows = self._ledger.rows
        slots = np.flatnonzero(
            (rows["state"] != FREE) & (doomed[rows["source"]] | doomed[rows["target"]])
        )
        events = rows.take(slots)
        self._graph.count(events.compress(is_counted(events)), -1)
        self._accounts.release(np.concatenate([events["source"], events["target"]]))
        self._ledger.blank(slots.astype(np.int32))

    def layers(self) -> dict[str, LayerTotals]:
        """The totals of each layer that has any events."""
        events, weights = self._graph.events, self._graph.party_weights
        return {
            self._layers.names[code]: LayerTotals(int(events[code]), weights[code].copy())
            for code in np.flatnonzero(events)
        }

    def active_members(self) -> int:
        """How many roster accounts have an event here. The roster itself is one reference."""
        return int(np.count_nonzero(self._accounts.rows["references"][self._members] > 1))

    def topic_links(self) -> TopicLinks:
        if self._topic_layer is None:
            return TopicLinks.none()
        table, ranks = ranked(self._accounts.pseudonyms())
        pairs, by_code = self._ledger.links(self._topic_layer, ranks)
        spans = {ALL_TOPICS: slice(0, len(pairs))} if by_code else {}
        for code, span in by_code.items():
            if code not in (NO_CODE, DISPUTED):
                spans[self._topics.names[code]] = span
        return TopicLinks(table, pairs, spans)

    def interactions(self, *, whole: bool) -> Interactions:
        rows = self._ledger.rows
        chosen = is_counted(rows) & (rows["source"] != rows["target"])
        if not whole:
            on_roster = np.zeros(self._accounts.extent, np.bool_)
            on_roster[self._members] = True
            chosen &= on_roster[rows["source"]]
            chosen &= on_roster[rows["target"]]
        return Interactions(
            self._accounts.pseudonyms(),
            self._members.copy(),
            tuple(self._layers.names),
            tuple(self._topics.names),
            rows["source"][chosen],
            rows["target"][chosen],
            rows["layer"][chosen],
            self._ledger.topics(chosen),
            whole,
        )

    def state(self) -> Arrays:
        """The live arrays, not copies: store them before the window next changes."""
        state = {
            "clock": np.array([self.end, -1 if self.since is None else self.since]),
            "members": self._members,
            "events": self._graph.events,
        }
        for name, part in self._parts().items():
            state |= nest(name, part.state())
        return state

    def load_state(self, state: Arrays) -> None:
        """Take over a stored window. Call `set_parties` next."""
        self.end, since = state["clock"].tolist()
        self.since = None if since < 0 else since
        self._members, self._graph.events = state["members"].copy(), state["events"].copy()
        for name, part in self._parts().items():
            part.load_state(unnest(name, state))

    def _parts(self) -> dict[str, SlotTable | Timeline | Vocabulary]:
        return {
            "accounts": self._accounts,
            "ledger": self._ledger,
            "waiting": self._waiting,
            "held": self._held,
            "layers": self._layers,
            "topics": self._topics,
            "single_pairs": self._graph.single_pairs,
        }

    def _admit(self, slots: Int32s) -> None:
        if not len(slots):
            return
        counted, deleted = self._ledger.admit(slots)
        self._graph.count(counted, +1)
        self._graph.count(deleted, -1)
        earliest = int(self._ledger.rows["time"][slots].min())
        self.since = earliest if self.since is None else min(self.since, earliest)

    def _keep(self, rows: Records, kept: Bools, reason: str) -> Records:
        self._note(~kept, reason)
        return rows if kept.all() else rows.compress(kept)

    def _note(self, affected: Bools, reason: str) -> None:
        if count := int(np.count_nonzero(affected)):
            self.dropped[reason] += count
