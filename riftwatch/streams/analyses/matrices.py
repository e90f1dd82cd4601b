"""A window's events as one matrix for each layer."""

from collections.abc import Iterator

import numpy as np

from riftwatch.detectors.multiplex.layer import Layer, layer_of
from riftwatch.schemas.events import PAIR_LAYERS
from riftwatch.streams.window import Interactions


def layer_matrices(events: Interactions) -> Iterator[tuple[str, Layer]]:
    """Each layer that has links, in order of name, over the numbers of all accounts."""
    codes = np.flatnonzero(np.bincount(events.layers)).tolist()
    for name, code in sorted((events.layer_names[code], code) for code in codes):
        chosen = events.layers == code
        layer = layer_of(events.sources[chosen], events.targets[chosen], len(events.accounts))
        yield name, layer.sign() if name in PAIR_LAYERS else layer
