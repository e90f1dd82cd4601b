"""Every event that the window holds, indexed by id for duplicates and deletions, and by time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from threading import Lock

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.engine.window.accounts import NOBODY
from riftwatch.engine.window.slots import END, SlotTable, bucket, fetch_ahead, insert, remove
from riftwatch.engine.window.vocabulary import NO_CODE
from riftwatch.schemas.arrays import (
    Bools,
    Int16s,
    Int32s,
    Int64s,
    Records,
    UInt32s,
    UInt64s,
)
from riftwatch.schemas.limits import MAX_EVENTS_PER_ID

TOMBSTONE = NO_CODE  # the layer of a deletion, which is held and expires like any event

# An event waits for the clock and is then counted. A deleted one is void, and stays so that
# a second copy is still known as a duplicate.
FREE, WAITING, COUNTED, VOID = range(4)

# In place of a slot, for an event that was not stored.
DUPLICATE, ID_OVERUSED = -2, -3

_PIECE = 1 << 18  # rows


class Ledger(SlotTable):
    """The key is the event's id."""

    COLUMNS = (
        *(("time", "u4"), ("source", "i4"), ("target", "i4")),
        *(("layer", "i2"), ("topic", "i2"), ("state", "u1")),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.heads):  # It was stored from `frozen_rows`.
            self.link_anew(np.flatnonzero(self.rows["state"][: self.extent] == FREE))
        # While the rows are frozen: the slots of each change, and what they held before it.
        self._undo: list[tuple[Int32s, Records]] | None = None
        self._storing = Lock()

    def store(
        self,
        ids: UInt64s,
        times: UInt32s,
        sources: Int32s,
        targets: Int32s,
        layers: Int16s,
        topics: Int16s,
    ) -> tuple[Int32s, Int32s]:
        """Hold these events. Gives each one's slot, or DUPLICATE or ID_OVERUSED.

        It also gives the slot of each duplicate's original, and END for the other events.
        """
        slots, originals = np.empty(len(ids), np.int32), np.full(len(ids), END, np.int32)
        with self._storing:  # The rows may move, and which slots are taken is known only after.
            self.reserve(len(ids), keyed=int(np.count_nonzero(ids)))
            rows, parts = self.rows, self.parts
            _store(rows, *parts, ids, times, sources, targets, layers, topics, slots, originals)
            if (undo := self._undo) is not None:
                undo.append((slots.copy(), np.zeros(len(slots), rows.dtype)))
        return slots, originals

    def effect(self, slots: Int32s) -> tuple[Records, Int32s]:
        """What admitting these would do: the events that would count, and the slots made void."""
        events = self.rows.take(slots)
        is_waiting, is_deletion = events["state"] == WAITING, events["layer"] == TOMBSTONE
        victims, counts = np.empty(0, np.int32), is_waiting & ~is_deletion
        if len(deletions := slots[is_waiting & is_deletion]):
            victims = np.empty(_victims(self.rows, self.heads, deletions, victims), np.int32)
            _victims(self.rows, self.heads, deletions, victims)
            counts &= ~np.isin(slots, victims)
        return events if counts.all() else events.compress(counts), victims

    def admit(self, slots: Int32s) -> tuple[Records, Records]:
        """Let waiting events take effect. Gives those now counted, and those now deleted."""
        (counted, victims), states = self.effect(slots), self.rows["state"]
        deleted = self.counted(victims)
        self._preserve(slots, victims)
        states[slots[states[slots] == WAITING]] = COUNTED
        states[victims] = VOID
        return counted, deleted

    def counted(self, slots: Int32s) -> Records:
        """Those of these events that are in the graph."""
        events = self.rows.take(slots)
        return events.compress(is_counted(events))

    def discard(self, slots: Int32s) -> Records:
        """Free these slots, and give what they held."""
        events = self.rows.take(slots)
        self._preserve(slots)
        self.free(slots)
        self.rows["state"][slots] = FREE
        return events

    def links(self, layer: int, codes: int) -> tuple[Int64s, dict[int, slice]]:
        """The layer's counted events but for loops, as pairs of accounts, and each code's span."""
        rows, bounds = self.rows[: self.extent], np.zeros(codes - NO_CODE + 1, np.int64)
        _deal_links(rows, layer, bounds[1:], np.empty(0, np.int64))
        bounds = np.cumsum(bounds)
        pairs = np.empty(bounds[-1], np.int64)
        _deal_links(rows, layer, bounds.copy(), pairs)
        spans = enumerate(pairwise(bounds.tolist()), NO_CODE)
        return pairs, {code: slice(a, b) for code, (a, b) in spans if a < b}

    def blank(self, slots: Int32s) -> None:
        """Make these events void and nameless. Their slots stay taken until they expire."""
        self._preserve(slots)
        _unindex(*self.parts, slots)
        for column, value in (("source", NOBODY), ("target", NOBODY), ("state", VOID)):
            self.rows[column][slots] = value

    def retag(self, slots: Int32s, topic: int) -> None:
        self._preserve(slots)
        self.rows["topic"][slots] = topic

    @contextmanager
    def frozen_rows(self) -> Iterator[Iterator[Records]]:
        """The rows as they are now, in pieces that a thread can read while the ledger goes on.

        Nothing keeps track of changes to the chains, so these rows are `unlinked`.
        """
        size, undo = len(self.rows), list[tuple[Int32s, Records]]()

        def piece(start: int) -> Records:
            with self._storing:
                rows = self.rows[start : min(start + _PIECE, size)].copy()
                changes = undo[::-1]
            for slots, before in changes:
                is_here = (slots >= start) & (slots < start + len(rows))
                rows[slots[is_here] - start] = before[is_here]
            rows["next"] = END
            return rows

        self._undo = undo
        try:
            yield map(piece, range(0, size, _PIECE))
        finally:
            self._undo = None

    def _preserve(self, *slots: Int32s) -> None:
        """Call this before any change to these slots."""
        if (undo := self._undo) is not None:
            undo.extend([(some.copy(), self.rows.take(some)) for some in slots])


def is_counted(events: Records) -> Bools:
    """Which of these events are in the graph."""
    counted: Bools = (events["state"] == COUNTED) & (events["layer"] != TOMBSTONE)
    return counted


@kernel
def _store(
    rows: Records,
    chains: Records,
    heads: Int32s,
    counters: Int64s,
    ids: UInt64s,
    times: UInt32s,
    sources: Int32s,
    targets: Int32s,
    layers: Int16s,
    topics: Int16s,
    slots: Int32s,
    originals: Int32s,
) -> None:
    for i in range(len(ids)):
        fetch_ahead(chains, heads, ids, i)
        state, same_id = WAITING, 0
        slot = heads[bucket(heads, ids[i])] if ids[i] else END
        while slot != END and originals[i] == END:
            other = rows[slot]
            if other["key"] == ids[i]:
                same_id += 1
                if other["layer"] != TOMBSTONE:
                    if other["layer"] == layers[i] and other["target"] == targets[i]:
                        originals[i] = slot
                elif other["source"] == sources[i]:
                    if layers[i] == TOMBSTONE:
                        originals[i] = slot
                    elif other["state"] == COUNTED:
                        state = VOID
            slot = other["next"]
        if originals[i] != END:
            slots[i] = DUPLICATE
        # A deletion gets more room, so that an id at its limit can still be deleted.
        elif same_id >= MAX_EVENTS_PER_ID * (2 if layers[i] == TOMBSTONE else 1):
            slots[i] = ID_OVERUSED
        else:
            slots[i] = insert(chains, heads, counters, ids[i])
            row = rows[slots[i]]
            row["time"], row["source"], row["target"] = times[i], sources[i], targets[i]
            row["layer"], row["topic"], row["state"] = layers[i], topics[i], state


@kernel
def _victims(rows: Records, heads: Int32s, deletions: Int32s, victims: Int32s) -> int:
    """Count the events that these delete, and list their slots if `victims` has room."""
    count = 0
    for deletion in deletions:
        row = rows[deletion]
        slot = heads[bucket(heads, row["key"])]
        while slot != END:
            other = rows[slot]
            if slot != deletion and other["key"] == row["key"] and other["source"] == row["source"]:
                if len(victims):
                    victims[count] = slot
                count += 1
            slot = other["next"]
    return count


@kernel
def _unindex(rows: Records, heads: Int32s, counters: Int64s, slots: Int32s) -> None:
    for slot in slots:
        remove(rows, heads, counters, slot)
        insert(rows, heads, counters, np.uint64(0))  # This takes the slot just freed.


@kernel
def _deal_links(rows: Records, layer: int, places: Int64s, pairs: Int64s) -> None:
    """Move each topic's place on by its links, and write them there if `pairs` has room."""
    for slot in range(len(rows)):
        row = rows[slot]
        if row["state"] == COUNTED and row["layer"] == layer and row["source"] != row["target"]:
            topic = row["topic"] - NO_CODE
            if len(pairs):
                pairs[places[topic]] = (np.int64(row["source"]) << 32) | row["target"]
            places[topic] += 1


# Events that arrive together lie together, so finding those that are due looks at few blocks.
_BLOCK = 128  # slots
_NEVER = np.iinfo(np.uint32).max


@dataclass(eq=False)
class Timeline:
    """For each block of the ledger's slots, the earliest time that has not been taken."""

    by_block: UInt32s = field(default_factory=lambda: np.empty(0, np.uint32))

    def earliest(self) -> int | None:
        time = int(self.by_block.min(initial=_NEVER))
        return None if time == _NEVER else time

    def add(self, ledger: Ledger, slots: Int32s, times: UInt32s) -> None:
        if (missing := len(ledger.rows) // _BLOCK + 1 - len(self.by_block)) > 0:
            self.by_block = np.append(self.by_block, np.full(missing, _NEVER, np.uint32))
        np.minimum.at(self.by_block, slots // _BLOCK, times)

    def take(self, ledger: Ledger, start: int, end: int) -> Int32s:
        """The slots of the events in [start, end). All earlier ones must have been taken."""
        blocks = np.flatnonzero(self.by_block < min(end, _NEVER))
        taken = np.empty(len(blocks) * _BLOCK, np.int32)
        if not len(blocks):
            return taken
        self.by_block[blocks] = _NEVER
        return taken[: _take(ledger.rows, blocks, self.by_block, start, end, taken)]

    def peek(self, ledger: Ledger, start: int, end: int = _NEVER) -> Int32s:
        """Like `take`, but the events stay to be taken."""
        return Timeline(self.by_block.copy()).take(ledger, start, end)


@kernel
def _take(
    rows: Records, blocks: Int64s, earliest: UInt32s, start: int, end: int, taken: Int32s
) -> int:
    count = 0
    for block in blocks:
        for slot in range(block * _BLOCK, (block + 1) * _BLOCK):
            if slot >= len(rows) or rows[slot]["state"] == FREE or rows[slot]["time"] < start:
                continue
            if rows[slot]["time"] < end:
                taken[count] = slot
                count += 1
            elif rows[slot]["time"] < earliest[block]:
                earliest[block] = rows[slot]["time"]
    return count
