"""The running totals of the multiplex graph, kept up to date as events enter and leave."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.engine.window.accounts import Accounts
from riftwatch.engine.window.slots import END, SlotTable, fetch_ahead, find, insert, remove
from riftwatch.schemas.arrays import Bools, Int16s, Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.events import PAIR_LAYERS
from riftwatch.schemas.limits import MAX_LAYERS, MAX_NAMES

# A key packs the layer into 8 bits and each account's number into 28.
_BITS = 28
_MASK = (1 << _BITS) - 1


class Pairs(SlotTable):
    """How many events join each pair of accounts, within a layer."""

    COLUMNS = (("events", "i4"),)

    def count(self, layers: Int16s, sources: Int32s, targets: Int32s, change: int) -> Bools:
        """Add (+1) or take away (-1) events. Marks those that made a pair appear or vanish."""
        self.reserve(len(layers) if change > 0 else 0)
        keys = (layers.astype(np.int64) << _BITS | sources) << _BITS | targets
        flipped = np.zeros(len(keys), np.bool_)
        if len(keys):
            _count(self.rows, *self.parts, keys.view(np.uint64), change, flipped)
        return flipped

    def listed(self) -> tuple[Int64s, Int64s, Int64s]:
        """Every pair's layer, source and target."""
        keys = self.rows["key"][self.rows["events"] != 0].astype(np.int64)
        return keys >> 2 * _BITS, keys >> _BITS & _MASK, keys & _MASK


@dataclass(eq=False)
class Multiplex:
    """The number of events in each layer, and the party-by-party weights of some layers.

    The layers in which a pair counts once must have the lowest codes.
    """

    events: Int64s = field(default_factory=lambda: np.zeros(MAX_NAMES, np.int64))  # by code
    single_pairs: Pairs = field(default_factory=Pairs.empty)  # of the layers in PAIR_LAYERS

    def __post_init__(self) -> None:
        self.changes = 0
        # Row and column 0 stand for the unaligned. `reweigh` rebuilds this, so it is not stored.
        self.party_weights = np.zeros((MAX_LAYERS, 1, 1), np.int64)
        self.matrices = _matrices_for([])  # each code's index in `party_weights`, or -1

    def count(self, accounts: Accounts, events: Records, change: int) -> None:
        """Add (+1) or take away (-1) these events of the ledger."""
        if not len(events):
            return
        self.changes += 1
        layers, sources, targets = events["layer"], events["source"], events["target"]
        by_code = np.bincount(layers)
        self.events[: len(by_code)] += change * by_code
        between_two = sources != targets
        once = between_two & (layers < len(PAIR_LAYERS))
        weighs = between_two.copy()
        weighs[once] = self.single_pairs.count(layers[once], sources[once], targets[once], change)
        _weigh(self.party_weights, self.matrices, accounts.rows, events, weighs, change)

    def reweigh(
        self,
        accounts: Accounts,
        parties: int,
        ledger_rows: Records,
        counted: Bools,
        codes: Sequence[int],
    ) -> None:
        """Start the party matrices again, for at least the layers with these codes."""
        self.party_weights = np.zeros((MAX_LAYERS, parties + 1, parties + 1), np.int64)
        self.matrices = _matrices_for(codes)
        weighs = counted & (ledger_rows["source"] != ledger_rows["target"])
        weighs[weighs] = ledger_rows["layer"][weighs] >= len(PAIR_LAYERS)
        _weigh(self.party_weights, self.matrices, accounts.rows, ledger_rows, weighs, 1)
        layers, sources, targets = self.single_pairs.listed()
        cells = self.matrices[layers], accounts.parties(sources), accounts.parties(targets)
        np.add.at(self.party_weights, cells, 1)


def _matrices_for(codes: Sequence[int]) -> Int16s:
    """Spare matrices go to the lowest codes, so that a new layer seldom needs a new start."""
    matrices = np.full(MAX_NAMES, -1, np.int16)
    matrices[[*dict.fromkeys([*codes, *range(MAX_LAYERS)])][:MAX_LAYERS]] = range(MAX_LAYERS)
    return matrices


@kernel
def _weigh(
    weights: Int64s, matrices: Int16s, accounts: Records, events: Records, which: Bools, change: int
) -> None:
    for i in range(len(events)):
        if i + AHEAD < len(events):
            prefetch(accounts, events[i + AHEAD]["source"])
            prefetch(accounts, events[i + AHEAD]["target"])
        event = events[i]
        if which[i] and matrices[event["layer"]] >= 0:
            source, target = accounts[event["source"]], accounts[event["target"]]
            weights[matrices[event["layer"]], source["party"], target["party"]] += change


@kernel
def _count(
    rows: Records,
    chains: Records,
    heads: Int32s,
    counters: Int64s,
    keys: UInt64s,
    change: int,
    flipped: Bools,
) -> None:
    for i in range(len(keys)):
        fetch_ahead(chains, heads, keys, i)
        slot = find(chains, heads, keys[i])
        if slot == END:
            slot = np.int32(insert(chains, heads, counters, keys[i]))
            flipped[i] = True
        rows[slot]["events"] += change
        if rows[slot]["events"] == 0:
            remove(chains, heads, counters, slot)
            flipped[i] = True
