"""The running totals of the multiplex graph, kept up to date as events enter and leave."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Int64s, Records
from riftwatch.schemas.events import PAIR_LAYERS
from riftwatch.schemas.limits import MAX_LAYERS
from riftwatch.streams.window.accounts import Accounts
from riftwatch.streams.window.pairs import Pairs
from riftwatch.streams.window.vocabulary import Vocabulary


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
