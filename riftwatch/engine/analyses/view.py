"""All that the slow measures know of a window: copies, so that it can move on meanwhile."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.layer import Layer, layer_of
from riftwatch.engine.window import Interactions, LayerTotals, TopicLinks
from riftwatch.schemas.events import PAIR_LAYERS
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings

# The layers in which an event's text was written by its source. A repost's or a like's was not.
TEXT_LAYERS = ("comment", "mention", "quote", "reply")
NO_TEXTS = pl.DataFrame(schema={"member": pl.Int64, "layer": pl.String, "text": pl.String})


@dataclass(frozen=True, eq=False)
class WindowView:
    settings: Settings
    roster: Roster
    layers: dict[str, LayerTotals]
    interactions: Interactions
    links: TopicLinks
    fits: Mapping[str, TopicFit]
    texts: pl.DataFrame  # like NO_TEXTS: roster accounts' events, by their index in the roster
    key: bytes = field(repr=False)  # of the pseudonyms, to tell a word from a citizen's id


def layer_matrices(events: Interactions) -> Iterator[tuple[str, Layer]]:
    """Each layer that has links, in order of name, over the numbers of all accounts."""
    codes = np.flatnonzero(np.bincount(events.layers)).tolist()
    for name, code in sorted((events.layer_names[code], code) for code in codes):
        chosen = events.layers == code
        layer = layer_of(events.sources[chosen], events.targets[chosen], len(events.accounts))
        yield name, layer.sign() if name in PAIR_LAYERS else layer
