"""All that the slow measures know of a window: copies, so that it can move on meanwhile."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.window import Interactions, LayerTotals, TopicLinks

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
