"""The running totals of the multiplex graph, kept up to date as events enter and leave."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.engine.window.accounts import Accounts
from riftwatch.engine.window.slots import END, SlotTable, find, insert, remove
from riftwatch.engine.window.vocabulary import Vocabulary
from riftwatch.schemas.arrays import Bools, Int32s, Int64s, Records, UInt8s
from riftwatch.schemas.events import PAIR_LAYERS
from riftwatch.schemas.limits import MAX_LAYERS


class Multiplex:
    """Per layer, the events and the party-by-party weights.

    Row and column 0 of a party matrix stand for the unaligned.
    """

    def __init__(self, accounts: Accounts, layers: Vocabulary) -> None:
        self._accounts = accounts
        self._counts_once = np.zeros(MAX_LAYERS, np.bool_)
        self._counts_once[[layers.names.index(name) for name in PAIR_LAYERS]] = True
        self.changes = 0
        self.events = np.zeros(MAX_LAYERS, np.int64)
        self.party_weights = np.zeros((MAX_LAYERS, 1, 1), np.int64)
        self.single_pairs = Pairs()  # by layer, for the layers in which a pair counts once

    def count(self, events: Records, change: int) -> None:
        """Add (+1) or take away (-1) these events of the ledger."""
        if not len(events):
            return
        self.changes += 1
        layers, sources, targets = events["layer"], events["source"], events["target"]
        self.events += change * np.bincount(layers, minlength=MAX_LAYERS)
        between_two = sources != targets
        once = between_two & self._counts_once[layers]
        weighs = between_two.copy()
        weighs[once] = self.single_pairs.count(layers[once], sources[once], targets[once], change)
        _weigh(self.party_weights, self._accounts.rows, events, weighs, change)

    def reweigh(self, parties: int, ledger_rows: Records, counted: Bools) -> None:
        """Start the party matrices again, after accounts have changed party."""
        self.party_weights = np.zeros((MAX_LAYERS, parties + 1, parties + 1), np.int64)
        weighs = counted & (ledger_rows["source"] != ledger_rows["target"])
        weighs[weighs] = ~self._counts_once[ledger_rows["layer"][weighs]]
        _weigh(self.party_weights, self._accounts.rows, ledger_rows, weighs, 1)
        layers, sources, targets = self.single_pairs.listed()
        cells = layers, self._accounts.parties(sources), self._accounts.parties(targets)
        np.add.at(self.party_weights, cells, 1)


@kernel
def _weigh(weights: Int64s, accounts: Records, events: Records, which: Bools, change: int) -> None:
    for i, event in enumerate(events):
        if which[i]:
            source, target = accounts[event["source"]], accounts[event["target"]]
            weights[event["layer"], source["party"], target["party"]] += change


# A key packs the group into 8 bits and each account's number into 28.
_BITS = 28
_MASK = (1 << _BITS) - 1


class Pairs(SlotTable):
    def __init__(self) -> None:
        super().__init__([("events", "i4")])

    def count(self, groups: UInt8s, sources: Int32s, targets: Int32s, change: int) -> Bools:
        """Add (+1) or take away (-1) events. Marks those that made a pair appear or vanish."""
        self.reserve(len(groups) if change > 0 else 0)
        return _count(*self.parts, groups, sources, targets, change)

    def listed(self) -> tuple[Int64s, Int64s, Int64s]:
        """Every pair's group, source and target."""
        keys = self.rows["key"][self.rows["events"] != 0].astype(np.int64)
        return keys >> 2 * _BITS, keys >> _BITS & _MASK, keys & _MASK


@kernel
def _count(
    rows: Records,
    heads: Int32s,
    counters: Int64s,
    groups: UInt8s,
    sources: Int32s,
    targets: Int32s,
    change: int,
) -> Bools:
    flipped = np.zeros(len(groups), np.bool_)
    for i in range(len(groups)):
        key = np.uint64((np.int64(groups[i]) << _BITS | sources[i]) << _BITS | targets[i])
        slot = find(rows, heads, key)
        if slot == END:
            slot = insert(rows, heads, counters, key)
            flipped[i] = True
        rows[slot]["events"] += change
        if rows[slot]["events"] == 0:
            remove(rows, heads, counters, slot)
            flipped[i] = True
    return flipped
